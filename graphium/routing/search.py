"""Cheapest paths between the states of a network."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats
from graphium.routing.kernels import a_star, flood, trace
from graphium.routing.network import Network
from graphium.routing.turns import Links, States
from graphium.routing.weights import Weights

SMALL_COMPONENT_STATES = 1000
"""A small component has fewer states than this, and no way in or no way out."""


class Terminal(NamedTuple):
    """A state where a path may begin or end, and the cost before or after entering it."""

    state: int
    cost: float


class Path(NamedTuple):
    target: int
    """Its position among the targets of the search."""
    cost: float
    states: list[int]


class Search:
    """A* on one network, for any number of threads."""

    def __init__(self, network: Network) -> None:
        self.network = network
        # Labels are lent out clean and come back clean, so no search pays to allocate them.
        self._spare_labels: deque[tuple[Floats, States]] = deque()

    def paths(
        self,
        weights: Weights,
        seeds: Sequence[Terminal],
        targets: Sequence[Terminal],
        goal: NDArray[np.int32],
        *,
        to_each: bool,
    ) -> list[Path]:
        """Return the cheapest path to each target that has one, or only the cheapest of all.

        No two seeds may share a state. `goal` is a position near the targets. It guides the
        search, and cannot change a cost.
        """
        wanted = [n for n, target in enumerate(targets) if self._may_reach(seeds, target.state)]
        if not (seeds and wanted):
            return []
        best, parents = self._borrow_labels()
        visited = a_star(
            *weights.onward,
            *weights.through,
            self.network.entries,
            goal,
            *_columns(seeds),
            *_columns([targets[n] for n in wanted]),
            to_each,
            best,
            parents,
        )
        totals = {n: float(best[targets[n].state]) + targets[n].cost for n in wanted}
        reached = sorted((n for n in wanted if totals[n] < np.inf), key=totals.__getitem__)
        paths = [
            Path(n, totals[n], trace(parents, targets[n].state))
            for n in (reached if to_each else reached[:1])
        ]
        best[visited] = np.inf
        self._spare_labels.append((best, parents))
        return paths

    def _may_reach(self, seeds: Sequence[Terminal], target: int) -> bool:
        """Rule out a target in a small component, for which A* would search the whole network."""
        upstream = small_component(self.network.turns.backward, target)
        return upstream is None or any(seed.state in upstream for seed in seeds)

    def _borrow_labels(self) -> tuple[Floats, States]:
        try:
            return self._spare_labels.pop()
        except IndexError:
            count = len(self.network.entries)
            return np.full(count, np.inf), np.empty(count, np.int32)


def small_component(links: Links, state: int) -> set[int] | None:
    """Return all that a state leads to, itself included, or None if that is no small component."""
    found = flood(*links, state, SMALL_COMPONENT_STATES)
    return None if found is None else set(found)


def _columns(terminals: Sequence[Terminal]) -> tuple[States, Floats]:
    states, costs = zip(*terminals, strict=True)
    return np.array(states, np.int32), np.array(costs, np.float64)
