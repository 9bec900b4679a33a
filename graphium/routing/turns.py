"""The turns that a mode may take, as a plain directed graph.

An *arc* is a segment in one direction: twice its row, plus one for "tow". A *state* is an arc
and what a traveller on it must remember. Each open arc has a state that remembers nothing.
An arc inside a forbidden path has further states, reached only by following that path, and the
last of them lacks the turn that would complete it. So a search need know nothing of the rules.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, find
from graphium.graph.columnar.batches import numbered_batches
from graphium.graph.columnar.lists import offsets_of, rows_of, unnest
from graphium.routing.profiles import Profile

States = NDArray[np.int32]
NOWHERE = -1


class Links(NamedTuple):
    """State s leads to the states `heads[offsets[s]:offsets[s + 1]]`."""

    offsets: NDArray[np.int64]
    heads: States

    def of(self, state: int) -> States:
        return self.heads[self.offsets[state] : self.offsets[state + 1]]


@dataclass(frozen=True)
class Turns:
    arcs: States
    """The arc of each state. The first `base_count` remember nothing, and are sorted by arc."""
    base_count: int
    via_states: dict[int, list[int]]
    """The further states of the arcs that have any."""
    onward: Links
    backward: Links

    def states(self, arc: int) -> list[int]:
        """Return the states of an arc, the base one first. A closed arc has none."""
        state = int(self.arcs[: self.base_count].searchsorted(np.int32(arc)))
        if state == self.base_count or self.arcs[state] != arc:
            return []
        return [state, *self.via_states.get(arc, ())]

    def base_states(self, arcs: Ints) -> Ints:
        """Return the base state of each of some arcs, or `NOWHERE` if it is closed."""
        states, is_open = find(self.arcs[: self.base_count], arcs.astype(np.int32))
        return np.where(is_open, states, NOWHERE)

    def copy_to_via_states(self, values: np.ndarray) -> None:
        """Give the further states of each arc the value of its base state."""
        values[self.base_count :] = values[self.base_states(self.arcs[self.base_count :])]

    def is_open(self, rows: Ints) -> NDArray[np.bool_]:
        """Return whether each of some segments is open in at least one direction."""
        arcs, first = self.arcs[: self.base_count], (2 * rows).astype(np.int32)
        return np.asarray(arcs.searchsorted(first + 2) > arcs.searchsorted(first))


def build_turns(table: pa.Table, profile: Profile) -> Turns:
    """Compute the states and turns of a graph for one mode."""
    ids = table["id"].to_numpy()
    is_open = np.zeros(2 * len(table), bool)
    for row, batch in numbered_batches(table):
        is_open[2 * row : 2 * (row + len(batch))] = profile.may_travel(batch)
    arcs = np.flatnonzero(is_open).astype(np.int32)
    state_of = np.full(len(is_open), NOWHERE, np.int32)
    state_of[arcs] = np.arange(len(arcs), dtype=np.int32)

    pairs = [np.empty((2, 0), np.int32)]
    for row, batch in numbered_batches(table):
        states = state_of[_connections(row, batch, ids, profile)]
        pairs.append(states[:, (states != NOWHERE).all(axis=0)])
    tails, heads = np.concatenate(pairs, axis=1)
    pairs.clear()
    links = _links(tails, heads, len(arcs))

    paths = list(_forbidden_paths(table, profile))
    first_rows = ids.searchsorted(sorted({path[0] for path in paths}))
    starts = state_of.reshape(-1, 2)[first_rows].ravel()
    originals, changed = _forbid(paths, starts[starts != NOWHERE].tolist(), links, ids, arcs)
    kept = ~np.isin(tails, list(changed), kind="table") if changed else slice(None)
    added = [(tail, head) for tail, successors in changed.items() for head in successors]
    new_tails, new_heads = np.array(added, np.int32).reshape(-1, 2).T
    tails, heads = np.append(tails[kept], new_tails), np.append(heads[kept], new_heads)

    via_states: dict[int, list[int]] = {}
    for state, original in enumerate(originals, len(arcs)):
        via_states.setdefault(int(arcs[original]), []).append(state)
    count = len(arcs) + len(originals)
    return Turns(
        arcs=np.append(arcs, arcs[originals]),
        base_count=len(arcs),
        via_states=via_states,
        onward=_links(tails, heads, count),
        backward=_links(heads, tails, count),
    )


def _connections(first_row: int, batch: pa.RecordBatch, ids: Ints, profile: Profile) -> Ints:
    """Return the arcs before and after each turn that is open to a mode, as two rows."""
    offsets, turns = unnest(batch["connections"])
    to_ids = turns.field("to_id").to_numpy()
    from_rows = first_row + rows_of(offsets)
    to_rows = np.minimum(ids.searchsorted(to_ids), len(ids) - 1)
    allowed = turns.field("access").to_numpy() & int(profile.access) != 0
    before = 2 * from_rows + np.asarray(turns.field("from_tow"))
    after = 2 * to_rows + np.asarray(turns.field("to_tow"))
    return np.stack([before, after])[:, allowed & (ids[to_rows] == to_ids)]


def _links(tails: States, heads: States, count: int) -> Links:
    offsets = np.asarray(offsets_of(np.bincount(tails, minlength=count)), np.int64)
    return Links(offsets, heads[np.argsort(tails, kind="stable")])


def _forbidden_paths(table: pa.Table, profile: Profile) -> Iterator[list[int]]:
    """Yield the sequences of segment ids that a mode may not travel."""
    for _, batch in numbered_batches(table.select(["id", "forbidden_paths"])):
        offsets, paths = unnest(batch["forbidden_paths"])
        first_ids = batch["id"].to_numpy().repeat(np.diff(offsets))
        for first_id, path in zip(first_ids.tolist(), paths.to_pylist(), strict=True):
            if path["access"] & profile.access and path["to_ids"]:
                yield [first_id, *path["to_ids"]]


@dataclass(eq=False)
class _Prefix:
    """The beginning of one or more forbidden paths: a node of their trie."""

    longer: dict[int, "_Prefix"] = field(default_factory=dict)
    complete: bool = False


def _trie(paths: Iterable[Sequence[int]]) -> _Prefix:
    root = _Prefix()
    for path in paths:
        prefix = root
        for segment_id in path:
            prefix = prefix.longer.setdefault(segment_id, _Prefix())
        prefix.complete = True
    return root


def _forbid(
    paths: Iterable[Sequence[int]], starts: Iterable[int], links: Links, ids: Ints, arcs: States
) -> tuple[list[int], dict[int, list[int]]]:
    """Follow the forbidden paths from their first states, adding a state for each memory.

    A memory is the set of paths begun on earlier segments and followed so far, so paths may
    overlap in any way. Return the base state that each new one copies, and the successors
    of all states that are new or changed.
    """
    root = _trie(paths)
    numbers: dict[tuple[int, frozenset[_Prefix]], int] = {}
    successors: dict[int, list[int]] = {}
    pending = [(state, state, frozenset[_Prefix]()) for state in starts]

    def extend(prefixes: Iterable[_Prefix], base: int) -> frozenset[_Prefix]:
        segment_id = int(ids[arcs[base] // 2])
        return frozenset(p.longer[segment_id] for p in prefixes if segment_id in p.longer)

    while pending:
        state, base, memory = pending.pop()
        begun = memory | extend([root], base)
        successors[state] = []
        for head in links.of(base).tolist():
            followed = extend(begun, head)
            if any(prefix.complete for prefix in followed):
                continue
            if followed and (head, followed) not in numbers:
                numbers[head, followed] = len(arcs) + len(numbers)
                pending.append((numbers[head, followed], head, followed))
            successors[state].append(numbers.get((head, followed), head))
    return [base for base, _ in numbers], successors
