"""The least weights between a few junctions and all others, as if every turn were allowed.

Two of three junctions lie on dead ends or along a road. They are taken out before the searches,
and get their weights from their neighbours afterwards.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from graphium.graph.columnar.arrays import (
    Ints,
    components,
    number_values,
    run_starts,
    sorted_with_order,
)
from graphium.graph.columnar.lists import offsets_of
from graphium.routing.topology.turns import Turns

Weights = NDArray[np.float32]

_LEAST_GAIN = 0.04
"""No further round follows one that took out less than this share of the roads."""
_SCATTER = np.uint32(2_654_435_761)


def compact_arcs(turns: Turns) -> NDArray[np.int32]:
    """Return each state's arc, numbered as if the graph had only the open segments."""
    base = turns.arcs[: turns.base_count]
    arcs = np.empty_like(turns.arcs)
    arcs[: len(base)] = 2 * (np.cumsum(run_starts(base >> 1), dtype=np.int32) - 1) + (base & 1)
    turns.copy_to_via_states(arcs)
    return arcs


def junctions_at_ends(turns: Turns, arcs: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return the junction at the end of each compact arc. Ends that a link joins are one junction.

    Node ids would not do, since an imported graph may have turns between different nodes.
    """
    ends, starts = arcs.repeat(np.diff(turns.onward.offsets)), (arcs ^ 1)[turns.onward.heads]
    labels = np.arange((arcs.max() | 1) + 1, dtype=np.int32)
    np.minimum.at(labels, ends, starts)
    np.minimum.at(labels, starts, ends)
    # That is all but right, since most ends at a junction have a link with each other.
    ends, starts = labels[ends], labels[starts]
    is_apart = ends != starts
    apart, numbers = number_values(np.append(ends[is_apart], starts[is_apart]).astype(np.int64))
    del ends, starts
    groups = components(numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :], len(apart))
    is_used, merged = np.zeros(len(labels), bool), np.arange(len(labels), dtype=np.int32)
    leaders = np.full(len(apart), len(labels))
    np.minimum.at(leaders, groups, apart)
    merged[apart] = leaders[groups]
    labels = merged[labels]
    is_used[labels] = True
    return (np.cumsum(is_used, dtype=np.int32) - 1)[labels]


class _Round(NamedTuple):
    """Junctions that were taken out together, none of them a neighbour of another."""

    junctions: Ints
    arcs: Ints
    """Two rows, with the arcs that lead to each junction. A dead end has one arc twice."""
    neighbours: Ints
    """Where those arcs begin."""
    kept: NDArray[np.bool_]
    """Whether each arc is left for the next round."""


class JunctionGraph:
    """Arcs 2n and 2n + 1 are opposite. A direction that is closed has an infinite weight."""

    def __init__(self, heads: NDArray[np.int32], needed: Ints) -> None:
        """Take the junction at the end of each arc, and those at which searches will start."""
        self._count, self._rounds = int(heads.max()) + 1, list[_Round]()
        heads, gain = heads.copy(), 1.0
        while gain > _LEAST_GAIN and len(heads):
            self._rounds.append(step := self._take_out(heads, needed))
            heads, gain = heads[step.kept], 1 - np.count_nonzero(step.kept) / len(heads)
        is_left = np.zeros(self._count, bool)
        is_left[heads] = is_left[needed] = True
        self._left, numbers = np.flatnonzero(is_left), np.cumsum(is_left, dtype=np.int32) - 1
        heads = numbers[heads]
        self._opposites = sorted_with_order(heads.astype(np.int64))[1]
        self._offsets = offsets_of(np.bincount(heads, minlength=len(self._left))).astype(np.int32)
        self._heads = heads[self._opposites ^ 1]

    def least_weights(
        self, weights: Weights, searches: list[tuple[Ints, bool]]
    ) -> Iterator[Weights]:
        """Yield for each search the least weight from any of its junctions to every junction.

        For a search whose second item is true, it is the weight back. `weights` is used up.
        """
        taken = []
        for step in self._rounds:
            inward, outward = weights.take(step.arcs), weights.take(step.arcs ^ 1)
            weights[step.arcs[0]] = inward[0] + outward[1]
            weights[step.arcs[0] ^ 1] = inward[1] + outward[0]
            weights = weights[step.kept]
            taken.append((inward, outward))
        shape = len(self._left), len(self._left)
        onward, backward = (
            csr_array((weights.take(arcs).astype(float), self._heads, self._offsets), shape)
            for arcs in (self._opposites ^ 1, self._opposites)
        )
        for junctions, is_back in searches:
            least = np.full(self._count, np.inf, np.float32)
            starts = self._left.searchsorted(junctions)
            least[self._left] = dijkstra(
                backward if is_back else onward, indices=starts, min_only=True
            )
            for step, own in zip(self._rounds[::-1], taken[::-1], strict=True):
                least[step.junctions] = np.minimum(*(least.take(step.neighbours) + own[is_back]))
            yield least

    def _take_out(self, heads: NDArray[np.int32], needed: Ints) -> _Round:
        """Choose junctions with one or two roads, and lead the first arc past each of them."""
        degrees = np.bincount(heads, minlength=self._count)
        may_go = (degrees <= 2) & (degrees > 0)
        may_go[needed] = False
        is_candidate = may_go[heads]
        rivals = 2 * np.flatnonzero(is_candidate[::2] & is_candidate[1::2])
        ones, others = heads[rivals], heads[rivals + 1]
        # Going by their numbers, only one junction of a long road would go in each round.
        is_first = ones.view(np.uint32) * _SCATTER < others.view(np.uint32) * _SCATTER
        may_go[np.where(is_first, others, ones)] = False

        arcs = np.flatnonzero(may_go[heads])
        junctions, order = sorted_with_order(heads[arcs].astype(np.int64))
        firsts = np.flatnonzero(run_starts(junctions))
        junctions = junctions[firsts]
        arcs = arcs[order].astype(np.int32)[np.stack([firsts, firsts + degrees[junctions] - 1])]
        neighbours = heads.take(arcs ^ 1)
        heads[arcs[0]] = neighbours[1]
        kept = heads[::2] != heads[1::2]
        kept[arcs[1] >> 1] = False
        return _Round(junctions.astype(np.int32), arcs, neighbours, kept.repeat(2))
