"""The turns that a mode may take, as a plain directed graph.

An *arc* is a segment in one direction: twice its row, plus one for "tow". A *state* is an arc
and what a traveller on it must remember. Each open arc has a state that remembers nothing.
An arc inside a forbidden path has further states, reached only by following that path, and the
last of them lacks the turn that would complete it. So a search need know nothing of the rules.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, Mask, distinct, find, sorted_with_order
from graphium.graph.columnar.batches import numbered_batches
from graphium.graph.columnar.lists import offsets_of, rows_of, unnest
from graphium.graph.columnar.splices import Splice
from graphium.routing.profiles import Profile
from graphium.routing.topology.forbidden_paths import (
    ForbiddenPath,
    follow,
    in_either_direction,
    stored_paths,
)

States = NDArray[np.int32]
NOWHERE = -1


def turn_keys(tails: Ints, heads: Ints) -> Ints:
    """Return one number for each pair of arcs or states, which sorts as the pairs do."""
    return np.asarray(tails.astype(np.int64) << 32 | heads)


class Links(NamedTuple):
    """State s leads to the states `heads[offsets[s]:offsets[s + 1]]`."""

    offsets: NDArray[np.int64]
    heads: States

    def of(self, state: int) -> States:
        return self.heads[self.offsets[state] : self.offsets[state + 1]]

    def tails(self) -> States:
        """Return the state that each link leaves."""
        return np.arange(len(self.offsets) - 1, dtype=np.int32).repeat(np.diff(self.offsets))

    def only(self, kept: Mask) -> "Links":
        before = np.zeros(len(kept) + 1, np.int32)
        np.cumsum(kept, dtype=np.int32, out=before[1:])
        return Links(before.take(self.offsets).astype(np.int64), self.heads[kept])

    def reversed(self) -> "Links":
        from scipy.sparse import csr_array  # slow to import

        count, ones = len(self.offsets) - 1, np.ones(len(self.heads), bool)
        matrix = csr_array(
            (ones, self.heads, self.offsets.astype(np.int32)), (count, count)
        ).tocsc()
        return Links(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False))


@dataclass(frozen=True)
class Turns:
    arcs: States
    """The arc of each state. The first `base_count` remember nothing, and the rest are via states.
    Both kinds are sorted by arc."""
    base_count: int
    onward: Links

    def states(self, arc: int) -> list[int]:
        """Return the states of an arc, the base one first. A closed arc has none."""
        state = int(self.arcs[: self.base_count].searchsorted(np.int32(arc)))
        if state == self.base_count or self.arcs[state] != arc:
            return []
        first, stop = self.arcs[self.base_count :].searchsorted(np.array([arc, arc + 1], np.int32))
        return [state, *range(self.base_count + first, self.base_count + stop)]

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


@dataclass(frozen=True)
class TurnsBothWays(Turns):
    backward: Links


class Expanded(NamedTuple):
    """Turns with the via states that forbidden paths need."""

    turns: Turns
    splice: Splice
    """It puts the links of the states that are new or changed among the others."""
    sources: Ints
    """For each of these links, the link between base states that it stands for."""
    rules: list[tuple[int, int]]
    """Each link that completes a path which is forbidden only at times, and that path's rule."""

    def of_links(self, values: np.ndarray) -> np.ndarray:
        """Return a value for each link of `turns.onward`, given those between base states."""
        return self.splice(values, values[self.sources])


def build_turns(table: pa.Table, profile: Profile) -> Turns:
    """Compute the states and turns of a graph for one mode, by its columns alone."""
    ids = table["id"].to_numpy()
    is_open = np.zeros(2 * len(table), bool)
    for row, batch in numbered_batches(table):
        is_open[2 * row : 2 * (row + len(batch))] = profile.may_travel(batch)
    arcs = np.flatnonzero(is_open).astype(np.int32)
    state_of = np.full(len(is_open), NOWHERE, np.int32)
    state_of[arcs] = np.arange(len(arcs), dtype=np.int32)

    counts, heads, paths = np.zeros(len(arcs), np.int32), [arcs[:0]], list[ForbiddenPath]()
    for row, batch in numbered_batches(table):
        before, after, _ = stored_turns(row, batch, ids, state_of, profile.access)
        first, stop = arcs.searchsorted(2 * np.array([row, row + len(batch)], np.int32))
        counts[first:stop] = np.bincount(before - first, minlength=stop - first)
        heads.append(after[before.argsort(kind="stable")])
        paths += (in_either_direction(path) for path, _ in stored_paths(batch, profile.access))
    links = Links(np.asarray(offsets_of(counts), np.int64), np.concatenate(heads))
    del heads, counts, state_of
    return expand(arcs, links, paths, ids).turns


def stored_turns(
    first_row: int, batch: pa.RecordBatch, ids: Ints, state_of: States, modes: int
) -> tuple[States, States, Ints]:
    """Return the tail, head and modes of each connection between open arcs that some modes have."""
    offsets, turns = unnest(batch["connections"])
    access = turns.field("access").to_numpy()
    wanted = np.flatnonzero(access & int(modes) != 0)
    from_tow, to_tow = (np.asarray(turns.field(name))[wanted] for name in ("from_tow", "to_tow"))
    to_ids, order = sorted_with_order(turns.field("to_id").to_numpy()[wanted])
    to_rows, is_known = np.empty(len(wanted), np.int64), np.empty(len(wanted), bool)
    to_rows[order], is_known[order] = find(ids, to_ids)  # several times as quick for rising ids
    tails = state_of[2 * (first_row + rows_of(offsets)[wanted]) + from_tow]
    heads = state_of[2 * to_rows + to_tow]
    is_open = is_known & (tails != NOWHERE) & (heads != NOWHERE)
    return tails[is_open], heads[is_open], access[wanted[is_open]]


def links_between(tails: Ints, heads: States, count: int) -> Links:
    offsets = np.asarray(offsets_of(np.bincount(tails, minlength=count)), np.int64)
    return Links(offsets, heads[sorted_with_order(tails.astype(np.int64))[1]])


def expand(arcs: States, links: Links, paths: Sequence[ForbiddenPath], ids: Ints) -> Expanded:
    """Add via states to the base states of some arcs, so that no walk is a forbidden path."""

    def links_of(state: int) -> Iterable[tuple[int, int]]:
        return enumerate(links.of(state).tolist(), int(links.offsets[state]))

    rows = ids.searchsorted([path.steps[0][0] for path in paths])
    starts, is_open = find(arcs, distinct(2 * rows, 2 * rows + 1).astype(np.int32))
    originals, moves = follow(paths, starts[is_open], links_of, ids, arcs)

    counts = np.zeros(len(arcs) + len(originals), np.int32)
    counts[: len(arcs)] = np.diff(links.offsets)
    changed = np.array(sorted(moves), np.int64)
    counts[changed] = [len(moves[state]) for state in changed]
    offsets = np.asarray(offsets_of(counts), np.int64)
    made = [(int(offsets[s]) + n, move) for s in changed for n, move in enumerate(moves[s])]
    firsts, stops = links.offsets.take([changed, changed + 1], mode="clip")
    splice = Splice(firsts, stops, offsets_of(counts[changed]))
    onward = Links(offsets, splice(links.heads, np.array([move.head for _, move in made], int)))
    return Expanded(
        Turns(np.append(arcs, arcs[originals]), len(arcs), onward),
        splice,
        np.array([move.link for _, move in made], int),
        [(link, rule) for link, move in made for rule in move.rules],
    )
