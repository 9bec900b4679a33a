"""A graph's turns in pgRouting's terms: vertices that allow every turn, and restrictions.

An arc is a segment in one direction: twice its row, plus one for "tow". A set of modes has the
bits of `BITS`.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.errors import TooLarge
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import end_nodes, numbered_batches
from graphium.graph.columnar.lists import offsets_of, rows_of, spread, unnest
from graphium.routing.profiles import PROFILES

Modes = NDArray[np.uint8]

BITS = {mode: 1 << number for number, mode in enumerate(PROFILES)}
MAX_ROADS_AT_A_NODE = 1000


class Junctions:
    def __init__(self, graph: pa.Table) -> None:
        self._graph = graph
        self._ids = graph["id"].to_numpy()
        self.open = np.zeros(2 * len(graph), np.uint8)
        """The modes that may travel each arc."""
        origins = np.empty(2 * len(graph), np.int64)
        for row, batch in numbered_batches(graph):
            arcs = slice(2 * row, 2 * (row + len(batch)))
            origins[arcs] = np.column_stack(end_nodes(batch)[::-1]).ravel()
            for mode, profile in PROFILES.items():
                self.open[arcs] |= profile.may_travel(batch) * np.uint8(BITS[mode])
        self._node_ids, self._origins = np.unique(origins, return_inverse=True)

        self._passing = np.zeros(len(self._node_ids), np.uint8)
        for row, batch in numbered_batches(graph):
            _, after, modes = self._turns(row, batch)
            np.bitwise_or.at(self._passing, self._origins[after], modes)
        self._barred = self._meeting() & ~self._passing

        self._exits = np.argsort(self._origins, kind="stable")
        self._exit_offsets = offsets_of(np.bincount(self._origins))
        self._exit_counts = np.diff(self._exit_offsets) * (self._passing != 0)
        for node in self._node_ids[self._exit_counts > MAX_ROADS_AT_A_NODE][:1]:
            raise TooLarge(f"more than {MAX_ROADS_AT_A_NODE:,} segments meet at node {node}")

    def vertices(self, arcs: Ints, bit: int) -> Ints:
        """Return where arcs begin: their node, or one of their own if the mode cannot pass that."""
        nodes = self._origins[arcs]
        own = self._node_ids.max(initial=0) + (1 + arcs)
        return np.where(self._barred[nodes] & bit, own, self._node_ids[nodes])

    def restrictions(self) -> Iterator[tuple[pa.LargeListArray, Modes]]:
        """Yield sequences of segment ids, each with the modes that may not travel it."""
        for row, batch in numbered_batches(self._graph):
            yield self._banned_turns(row, batch)
            offsets, paths = unnest(batch["forbidden_paths"])
            starts, rest = unnest(paths.field("to_ids"))
            ids = np.insert(rest.to_numpy(), starts[:-1], self._ids[row + rows_of(offsets)])
            whole = pa.LargeListArray.from_arrays(starts + np.arange(len(starts)), ids)
            yield whole, _modes(paths.field("access")) * (np.diff(starts) > 0)

    def _meeting(self) -> Modes:
        """Return for each node the modes that could arrive on one road and leave on another."""
        leaving, arriving = self.open, self.open.reshape(-1, 2)[:, ::-1].ravel()
        meeting = np.zeros(len(self._node_ids), np.uint8)
        for bit in BITS.values():
            exits, entries, roads = (
                np.bincount(self._origins[modes & bit != 0], minlength=len(meeting))
                for modes in (leaving, arriving, leaving | arriving)
            )
            meeting[(exits > 0) & (entries > 0) & (roads > 1)] |= bit
        return meeting

    def _turns(self, row: int, batch: pa.RecordBatch) -> tuple[Ints, Ints, Modes]:
        """Return the arcs before and after each turn but the U-turns, and who may take it."""
        offsets, turns = unnest(batch["connections"])
        to_ids = turns.field("to_id").to_numpy()
        to_rows = np.minimum(self._ids.searchsorted(to_ids), len(self._ids) - 1)
        before = 2 * (row + rows_of(offsets)) + np.asarray(turns.field("from_tow"))
        after = 2 * to_rows + np.asarray(turns.field("to_tow"))
        modes = _modes(turns.field("access")) & self.open[before] & self.open[after]
        real = (self._ids[to_rows] == to_ids) & (after != before ^ 1)
        real &= self._origins[after] == self._origins[before ^ 1]
        return before[real], after[real], modes[real]

    def _banned_turns(self, row: int, batch: pa.RecordBatch) -> tuple[pa.LargeListArray, Modes]:
        """List every turn that the vertices allow, and strike out those that the graph has."""
        arcs = np.arange(2 * row, 2 * (row + len(batch)))
        nodes = self._origins[arcs ^ 1]
        owners, places = spread(self._exit_offsets[nodes], self._exit_counts[nodes])
        before, after = arcs[owners], self._exits[places]
        modes = self.open[before] & self.open[after] & self._passing[nodes[owners]]

        tails, heads, allowed = self._turns(row, batch)
        found = np.searchsorted(before * len(self.open) + after, tails * len(self.open) + heads)
        np.bitwise_and.at(modes, found[allowed != 0], ~allowed[allowed != 0])
        banned = (modes != 0) & (before >> 1 != after >> 1)
        pairs = self._ids[np.column_stack([before[banned], after[banned]]).ravel() >> 1]
        return pa.LargeListArray.from_arrays(np.arange(0, len(pairs) + 1, 2), pairs), modes[banned]


def _modes(access: pa.Array) -> Modes:
    bits = access.to_numpy()
    modes = np.zeros(len(bits), np.uint8)
    for mode, profile in PROFILES.items():
        modes[bits & int(profile.access) != 0] |= BITS[mode]
    return modes
