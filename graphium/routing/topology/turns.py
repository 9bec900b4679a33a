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

from graphium.graph.columnar.arrays import Ints, Mask, distinct, find
from graphium.graph.columnar.batches import numbered_batches
from graphium.graph.columnar.lists import offsets_of, rows_of, unnest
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
        return Links(np.asarray(offsets_of(kept), np.int64)[self.offsets], self.heads[kept])

    def reversed(self) -> "Links":
        return links_between(self.heads, self.tails(), len(self.offsets) - 1)


@dataclass(frozen=True)
class Turns:
    arcs: States
    """The arc of each state. The first `base_count` remember nothing, and the rest are via states.
    Both kinds are sorted by arc."""
    base_count: int
    onward: Links
    backward: Links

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


class Expanded(NamedTuple):
    """Turns with the via states that forbidden paths need."""

    turns: Turns
    sources: NDArray[np.int32]
    """For each link of `turns.onward`, the link between base states that it stands for."""
    rules: list[tuple[int, int]]
    """Each link that completes a path which is forbidden only at times, and that path's rule."""


def build_turns(table: pa.Table, profile: Profile) -> Turns:
    """Compute the states and turns of a graph for one mode, by its columns alone."""
    ids = table["id"].to_numpy()
    is_open = np.zeros(2 * len(table), bool)
    for row, batch in numbered_batches(table):
        is_open[2 * row : 2 * (row + len(batch))] = profile.may_travel(batch)
    arcs = np.flatnonzero(is_open).astype(np.int32)
    state_of = np.full(len(is_open), NOWHERE, np.int32)
    state_of[arcs] = np.arange(len(arcs), dtype=np.int32)

    pairs, paths = [np.empty((2, 0), np.int32)], list[ForbiddenPath]()
    for row, batch in numbered_batches(table):
        turns, modes = stored_turns(row, batch, ids)
        states = state_of[turns]
        pairs.append(states[:, (states != NOWHERE).all(axis=0) & (modes & profile.access != 0)])
        paths += (in_either_direction(path) for path, _ in stored_paths(batch, profile.access))
    tails, heads = np.concatenate(pairs, axis=1)
    pairs.clear()
    return expand(arcs, links_between(tails, heads, len(arcs)), paths, ids).turns


def stored_turns(first_row: int, batch: pa.RecordBatch, ids: Ints) -> tuple[Ints, Ints]:
    """Return the arcs before and after each connection, as two rows, and its modes."""
    offsets, turns = unnest(batch["connections"])
    to_rows, is_known = find(ids, turns.field("to_id").to_numpy())
    before = 2 * (first_row + rows_of(offsets)) + np.asarray(turns.field("from_tow"))
    after = 2 * to_rows + np.asarray(turns.field("to_tow"))
    return np.stack([before, after]), turns.field("access").to_numpy() * is_known


def links_between(tails: Ints, heads: States, count: int) -> Links:
    offsets = np.asarray(offsets_of(np.bincount(tails, minlength=count)), np.int64)
    return Links(offsets, heads[np.argsort(tails, kind="stable")])


def expand(arcs: States, links: Links, paths: Sequence[ForbiddenPath], ids: Ints) -> Expanded:
    """Add via states to the base states of some arcs, so that no walk is a forbidden path."""

    def links_of(state: int) -> Iterable[tuple[int, int]]:
        return enumerate(links.of(state).tolist(), int(links.offsets[state]))

    rows = ids.searchsorted([path.steps[0][0] for path in paths])
    starts, is_open = find(arcs, distinct(2 * rows, 2 * rows + 1).astype(np.int32))
    originals, moves = follow(paths, starts[is_open], links_of, ids, arcs)

    counts = np.append(np.diff(links.offsets), np.zeros(len(originals), np.int64))
    changed = sorted(moves)
    counts[changed] = [len(moves[state]) for state in changed]
    offsets = np.asarray(offsets_of(counts), np.int64)
    is_kept = np.ones(len(links.heads), bool)
    is_kept[[link for state in changed if state < len(arcs) for link, _ in links_of(state)]] = False
    made = [(int(offsets[s]) + n, move) for s in changed for n, move in enumerate(moves[s])]
    is_made = np.zeros(offsets[-1], bool)
    is_made[[link for link, _ in made]] = True

    sources = np.empty(offsets[-1], np.int32)
    sources[~is_made] = np.arange(len(is_kept), dtype=np.int32)[is_kept]
    sources[is_made] = [move.link for _, move in made]
    onward = Links(offsets, links.heads[sources])
    onward.heads[is_made] = [move.head for _, move in made]
    turns = Turns(np.append(arcs, arcs[originals]), len(arcs), onward, onward.reversed())
    return Expanded(turns, sources, [(link, rule) for link, move in made for rule in move.rules])
