"""Cheapest paths between the states of a network, for one traveller."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.routing import kernels
from graphium.routing.conditions import Situation
from graphium.routing.context import (
    ARRIVAL,
    ARRIVING,
    BETWEEN,
    LEAVING,
    SEED,
    TARGET,
    Context,
    Goal,
    Labels,
)
from graphium.routing.network import Network
from graphium.routing.turns import States

SMALL_COMPONENT_STATES = 1000
"""A small component has fewer states than this, and no way in or no way out."""

_LABELS_KEPT = 2**20
"""The memory of a search that made more labels goes back to the system."""
_USUAL_SEEDS = 256
_NOWHERE = np.zeros(3, np.int32)


class Outlasted(Exception):
    """A search came to a time for which it lacks the rules and layers."""


class Seed(NamedTuple):
    """See `context.SEED`."""

    state: int
    phase: int
    share: float
    weight: float = 0.0
    elapsed: float = 0.0


class Target(NamedTuple):
    state: int
    last_phase: int
    share: float


class Aim(NamedTuple):
    """Groups of targets, made ready for any number of searches."""

    goal: Goal
    upstream: dict[int, set[int]]
    """For each target in a small component, all the states that lead to it."""


class Workspace:
    def __init__(self, states: int) -> None:
        self.labels, self.discounts = Labels.empty(states, _USUAL_SEEDS), Labels.empty(states, 0)
        self.path = np.empty(len(self.labels.records), np.int32)
        self.most_labels = 0


class Workspaces:
    """Lends memory to searches, so that none of them pays for allocating it."""

    def __init__(self, network: Network) -> None:
        self._states = len(network.entries)
        self._spare: deque[Workspace] = deque()

    @contextmanager
    def borrow(self) -> Iterator[Workspace]:
        try:
            workspace = self._spare.pop()
        except IndexError:
            workspace = Workspace(self._states)
        yield workspace
        if workspace.most_labels <= _LABELS_KEPT:
            self._spare.append(workspace)


class Search:
    """For one thread. Each call replaces the labels of the one before."""

    def __init__(self, network: Network, situation: Situation, workspace: Workspace) -> None:
        self.network, self._workspace = network, workspace
        self._context, self._rules, self._least_per_cm = situation
        self.departure = self._context.departure

    @property
    def context(self) -> Context:
        if self._context.periods is not self._rules.periods:
            self._context = self._context._replace(periods=self._rules.periods)
        return self._context

    @property
    def labels(self) -> Labels:
        return self._workspace.labels

    def uses(self, states: Ints, moment: float) -> tuple[NDArray[np.uint8], Floats]:
        """Return the use of each of some states at a moment, and until when that holds."""
        uses, until = self._rules.at(self.network.rule[states], moment)
        uses = np.minimum(uses, self.network.use[states])
        if exclude := self._context.exclude:
            uses[self.network.classes[states] & exclude != 0] = 0
        return uses, until

    def turn_uses(self, links: Ints, moment: float) -> NDArray[np.uint8]:
        uses, _ = self._rules.at(self.network.turn_rule[links], moment)
        return np.minimum(uses, self.network.turn_use[links])

    def is_connected(self, state: int, backward: bool, moment: float) -> bool:
        """Tell whether a state leads out of any small component, or is reached from outside."""
        self._call(kernels.flood, state, backward, moment, SMALL_COMPONENT_STATES, self.labels)
        return len(self.labels.made) >= SMALL_COMPONENT_STATES

    def aim(
        self,
        groups: Sequence[Sequence[Target]],
        may_leave: bool,
        position: NDArray[np.int32] | None = None,
    ) -> Aim:
        """Prepare for searches, whose seeds are in the phase `LEAVING` only if they may be.

        A position near the targets guides a search, and cannot change a weight.
        """
        targets = np.array([(*target, 0.0) for group in groups for target in group], TARGET)
        labels, discounts, upstream = self.labels, self._workspace.discounts, {}
        discounts.sizes[:] = 0
        first_phase = LEAVING if may_leave else BETWEEN
        for n in range(len(targets)):
            arguments = targets[n : n + 1], first_phase, SMALL_COMPONENT_STATES, labels, discounts
            self._call(kernels.look_back, *arguments)
            if not labels.sizes[1]:
                upstream[n] = {int(targets["state"][n]), *labels.made["state"].tolist()}
        goal = Goal(
            targets,
            np.cumsum([0, *map(len, groups)]),
            _NOWHERE if position is None else position,
            0.0 if position is None else self._least_per_cm,
            discounts,
            not groups or ARRIVING in targets["last_phase"].tolist(),
            inf,
            np.array([inf]),
        )
        return Aim(goal, upstream)

    def run(self, seeds: Sequence[Seed], aim: Aim) -> np.ndarray:
        """Return an `ARRIVAL` for each group of targets."""
        targets, states = aim.goal.targets.copy(), [seed.state for seed in seeds]
        for n, upstream in aim.upstream.items():
            if upstream.isdisjoint(states):
                targets["floor"][n] = inf
        return self._run(seeds, aim.goal._replace(targets=targets))

    def spread(self, seeds: Sequence[Seed], seconds: float) -> tuple[States, Floats]:
        """Return the states that can be travelled within some seconds, in whole or in part.

        Four rows say at which share each starts and ends, and after how many seconds.
        """
        self._run(seeds, self.aim([], True).goal._replace(most_seconds=float(seconds)))
        made = self.labels.made
        starts = np.zeros(len(made))
        starts[: len(seeds)] = [seed.share for seed in seeds]
        in_time = (made["position"] < 0) & (made["elapsed"] <= seconds)
        made, starts, found = made[in_time], starts[in_time], np.empty((2, in_time.sum()))
        kernels.furthest(self.context, made, starts, float(seconds), found)
        return made["state"], np.stack([starts, found[0], made["elapsed"], found[1]])

    def path(self, label: int) -> tuple[int, States]:
        """Return the number of the seed that leads to a label, and the states from it on."""
        path = self._workspace.path
        count = kernels.trace(self.labels, label, path)
        return int(path[count - 1]), self.labels.records["state"][path[count - 1 :: -1]]

    def _run(self, seeds: Sequence[Seed], goal: Goal) -> np.ndarray:
        workspace, slots = self._workspace, self.labels.slots
        if slots.size + len(seeds) > len(self.labels.records):
            workspace.labels = Labels.empty(slots.shape[1], len(seeds))
        arrivals = np.zeros(len(goal.groups) - 1, ARRIVAL)
        self.labels.sizes[:] = 0
        self._call(kernels.search, np.array(seeds, SEED), goal, self.labels, arrivals)
        workspace.most_labels = max(workspace.most_labels, len(self.labels.made))
        return arrivals

    def _call(self, kernel: Callable[..., int], *arguments: object) -> None:
        while (rule := kernel(self.context, *arguments)) != kernels.DONE:
            if rule == kernels.OUTLASTED:
                raise Outlasted
            self._rules.evaluate(rule)
