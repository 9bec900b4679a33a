"""The streets that closures or an update cut off.

Each island, or weak component, has a main network: its longest strong component. After a change,
its heir is the component that keeps most of it. A segment is cut off if it could be reached from
the main network and left for it, and now lacks one of the two, in whichever direction.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import orjson
import pyarrow as pa

from graphium.analysis.components.labels import joined, singletons
from graphium.analysis.components.report import CutOffSummary, Fate
from graphium.graph.columnar import strings
from graphium.graph.columnar.arrays import Floats, Ints, Mask, distinct, find, is_among
from graphium.graph.columnar.batches import array
from graphium.graph.lineage import trace
from graphium.routing.live.closures import Closures
from graphium.routing.request import Mode
from graphium.routing.topology.connectivity import Connectivity, profile_of
from graphium.routing.topology.turns import NOWHERE, build_turns
from graphium.util.json_lists import json_list

_PROPERTIES = ["id", "way_id", "name", "street_type", "length_cm"]
_FEATURES_AT_ONCE = 2048
NONE = -1
"""In place of a row or an island."""


class Lost(NamedTuple):
    """Which segments are open, but have lost their way from or to their main network."""

    way_in: Mask
    way_out: Mask
    homes: Ints
    """For each of them, the island on which that network now lies, if anything is left of it."""

    @property
    def either(self) -> Mask:
        return self.way_in | self.way_out


@dataclass(frozen=True)
class CutOff:
    graph: pa.Table
    summary: CutOffSummary
    fates: dict[Fate, Mask]
    """No segment has more than one."""

    @classmethod
    def of(cls, graph: pa.Table, lost: "Lost", is_closed: Mask, closed_turns: int = 0) -> Self:
        summary = CutOffSummary(
            closed=int(is_closed.sum()),
            closed_turns=closed_turns,
            cut_off=int(lost.either.sum()),
            cut_off_length=_length(graph, lost.either),
        )
        fates = {
            Fate.CUT_OFF: lost.way_in & lost.way_out,
            Fate.NO_WAY_IN: lost.way_in & ~lost.way_out,
            Fate.NO_WAY_OUT: lost.way_out & ~lost.way_in,
            Fate.CLOSED: is_closed & ~lost.either,
        }
        return cls(graph, summary, fates)

    def geojson(self) -> Iterator[bytes]:
        """Yield a feature collection in pieces, with the summary as a further member."""
        summary = self.summary.to_json().encode()
        yield b'{"type":"FeatureCollection","name":"cut_off","summary":%b,"features":' % summary
        yield from json_list(_features(self.graph, self.fates), b"\n")
        yield b"}\n"


class OpenRoads:
    """A graph's network for one mode while nothing is closed. It does not hold on to the graph."""

    def __init__(self, graph: pa.Table, mode: Mode = Mode.CAR, tracks: bool = True) -> None:
        self._turns = build_turns(graph, profile_of(mode, tracks))
        self._network = network = Connectivity.of(self._turns)
        self._metres = array(graph, "length_cm") / 100
        ends = network.rows[network.tails], network.rows[network.heads]
        self._islands = joined(singletons(len(graph)), *ends).astype(np.int64)
        _, mains = _mains(network, self._islands, self._metres)
        self._is_main = self._segments(np.isin(network.labels, network.labels[mains]))
        self.is_open = self._segments(slice(None))
        self.homes = np.where(
            np.logical_and(*self._in_and_out(network, mains)), self._islands, NONE
        )
        """The island of each segment that its main network serves."""

    def cut_off(self, graph: pa.Table, closures: Closures) -> CutOff:
        """Return what closures do to the graph that this was made of."""
        is_closed = np.zeros(len(graph), bool)
        is_closed[closures.arcs // 2] = True
        return CutOff.of(graph, self.lost_under(closures), is_closed, len(distinct(closures.turns)))

    def lost_under(self, closures: Closures) -> Lost:
        network, is_shut = self._under(closures)
        return self._lost(network, self.homes, self._is_main, self._segments(~is_shut))

    def closed_by(self, closures: Closures) -> Mask:
        """Return the segments that are left with no open direction."""
        return self.is_open & ~self._segments(~is_among(self._turns.arcs, closures.arcs))

    def lost_since(self, old: "OpenRoads", parents: Ints, earlier: Lost | None = None) -> Lost:
        """Return what an update has lost, with what the old version had lost and still lacks."""
        homes, is_main = old.homes, old._is_main
        if earlier is not None:
            homes = np.where(earlier.either, earlier.homes, homes)
            is_main = is_main & ~earlier.either
        homes, is_main = inherited(homes, parents, NONE), inherited(is_main, parents, False)
        return self._lost(self._network, homes, is_main, self.is_open)

    def _lost(self, network: Connectivity, homes: Ints, was_main: Mask, is_open: Mask) -> Lost:
        """Where an update puts several heirs on one island, only the longest is asked to serve."""
        owners, heirs = _mains(network, homes, self._metres * was_main)
        islands = self._islands[network.rows[heirs]]
        _, firsts, shared = np.unique(islands, return_index=True, return_inverse=True)
        is_lesser = network.labels[heirs] != network.labels[heirs[firsts]][shared]
        new_homes = np.full(homes.max(initial=0) + 2, NONE)
        new_homes[owners] = islands
        is_away = self._islands != new_homes[homes]
        counts = is_open & (homes != NONE) & (is_away | ~np.isin(homes, owners[is_lesser]))
        way_in, way_out = (
            counts & (is_away | ~has) for has in self._in_and_out(network, heirs[firsts])
        )
        return Lost(way_in, way_out, new_homes[homes])

    def _under(self, closures: Closures) -> tuple[Connectivity, Mask]:
        """Return the turns that remain, and which states are closed.

        Whoever closures leave no way on may turn back, as at any dead end.
        """
        turns, tails, heads = self._turns, self._network.tails, self._network.heads
        is_shut = is_among(turns.arcs, closures.arcs)
        kept = ~is_shut[tails] & ~is_shut[heads]
        if len(closures.turns):
            kept &= ~closures.ban(turns.arcs[tails], turns.arcs[heads])
        exits = np.bincount(tails[kept], minlength=len(is_shut))
        stuck = np.flatnonzero((exits == 0) & (np.diff(turns.onward.offsets) > 0) & ~is_shut)
        arcs = turns.arcs[stuck]
        backs = turns.base_states(arcs ^ 1)
        may_turn = (backs != NOWHERE) & ~closures.ban(arcs, arcs ^ 1)
        stuck, backs = stuck[may_turn], backs[may_turn]
        more = np.array([stuck, backs], np.int32)[:, ~is_shut[backs]]
        tails, heads = np.append(tails[kept], more[0]), np.append(heads[kept], more[1])
        return Connectivity(tails, heads, self._network.rows), is_shut

    def _in_and_out(self, network: Connectivity, mains: Ints) -> tuple[Mask, Mask]:
        return self._segments(network.reached(mains)), self._segments(network.reached(mains, True))

    def _segments(self, states: Ints | Mask | slice) -> Mask:
        marked = np.zeros(len(self._metres), bool)
        marked[self._network.rows[states]] = True
        return marked


def cut_off_by_update(
    old: pa.Table, new: pa.Table, mode: Mode = Mode.CAR, tracks: bool = True
) -> CutOff:
    """Return the segments of `new` that it cuts off, closes or joins.

    A segment is joined if the update, when undone, would cut it off.
    """
    before, after = OpenRoads(old, mode, tracks), OpenRoads(new, mode, tracks)
    parents, children = relatives(old, new)
    lost = after.lost_since(before, parents)
    found = CutOff.of(new, lost, inherited(before.is_open, parents, False) & ~after.is_open)
    is_joined = inherited(before.lost_since(after, children).either, parents, False)
    is_joined &= (after.homes != NONE) & ~lost.either
    counts = {"joined": int(is_joined.sum()), "joined_length": _length(new, is_joined)}
    return CutOff(new, found.summary.replace(**counts), found.fates | {Fate.JOINED: is_joined})


def relatives(old: pa.Table, new: pa.Table) -> tuple[Ints, Ints]:
    """Return the old row that each new segment has most of, and the new row for each old one."""
    links = trace(old, new).drop_null()
    sources, targets = (
        find(array(graph, "id"), array(links, name))[0]
        for graph, name in ((old, "old_id"), (new, "new_id"))
    )
    shares = array(links, "old_end") - array(links, "old_start")
    longest_first = np.argsort(-shares * array(old, "length_cm")[sources], kind="stable")

    def chosen(rows: Ints, others: Ints, count: int) -> Ints:
        found, firsts = np.full(count, NONE), np.unique(rows[longest_first], return_index=True)
        found[firsts[0]] = others[longest_first[firsts[1]]]
        return found

    return chosen(targets, sources, len(new)), chosen(sources, targets, len(old))


def inherited(values: np.ndarray, parents: Ints, otherwise: int) -> np.ndarray:
    """Given a value for each old row, return one for each new row."""
    return np.asarray(np.append(values, otherwise)[parents])


def _mains(network: Connectivity, groups: Ints, metres: Floats) -> tuple[Ints, Ints]:
    """Return groups of segments, and a state of the component that has most metres of each.

    The group whose component has most comes first.
    """
    labels, rows = network.memberships()
    pairs, numbers = np.unique(groups[rows] << 32 | labels, return_inverse=True)
    totals = np.bincount(numbers, metres[rows])
    pairs = pairs[np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]]
    pairs = pairs[np.sort(np.unique(pairs >> 32, return_index=True)[1])]
    return pairs >> 32, np.unique(network.labels, return_index=True)[1][pairs & 0xFFFFFFFF]


def _length(graph: pa.Table, marked: Mask) -> float:
    return int(array(graph, "length_cm")[marked].sum()) / 100


def _features(graph: pa.Table, fates: dict[Fate, Mask]) -> Iterator[dict[str, object]]:
    shown = graph.select([*_PROPERTIES, "lons", "lats"])
    for fate, marked in fates.items():
        for batch in filter(len, shown.filter(marked).to_batches(_FEATURES_AT_ONCE)):
            lines = strings.points(batch, ",", "],[", "]").to_pylist()
            for row, line in zip(batch.select(_PROPERTIES).to_pylist(), lines, strict=True):
                properties = {
                    "status": fate,
                    "id": row["id"],
                    "wayId": row["way_id"],
                    "name": row["name"],
                    "streetType": row["street_type"],
                    "length": row["length_cm"] / 100,
                }
                geometry = {"type": "LineString", "coordinates": orjson.Fragment(f"[[{line}]")}
                yield {"type": "Feature", "geometry": geometry, "properties": properties}
