"""Cheapest paths between the states of a network, for one traveller."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.geometry.polylines import Position
from graphium.routing.kernels.arrays import (
    ARRIVAL,
    ARRIVING,
    BETWEEN,
    DONE,
    LEAVING,
    PHASES,
    SEED,
    TARGET,
    TIME_WINDOW_EXCEEDED,
    Context,
    Goal,
    Labels,
    Shortcuts,
)
from graphium.routing.kernels.bounds import backward_bounds, count_reachable
from graphium.routing.kernels.paths import furthest, trace
from graphium.routing.kernels.search import search
from graphium.routing.kernels.shortcuts import Known, collect
from graphium.routing.network import Network, in_centimetres
from graphium.routing.searching.contexts import SearchContext
from graphium.routing.topology.turns import States

SMALL_COMPONENT_STATES = 1000
"""A small component has fewer states than this, and no way in or no way out."""

_LABELS_KEPT = 2**20
"""The memory of a search that made more labels goes back to the system."""
_USUAL_SEEDS = 256
_NO_SHORTCUTS = Shortcuts.empty(0, 0)
_NOWHERE = np.zeros(3, np.int32)


class TimeWindowExceeded(Exception):
    """A search came to a time for which it lacks the rules and layers."""


class Seed(NamedTuple):
    """See `kernels.arrays.SEED`."""

    state: int
    phase: int
    share: float
    weight: float = 0.0
    elapsed: float = 0.0


class Target(NamedTuple):
    state: int
    last_phase: int
    share: float


class PreparedTargets(NamedTuple):
    """Groups of targets, made ready for any number of searches."""

    goal: Goal
    upstream: dict[int, set[int]]
    """For each target in a small component, all the states that lead to it."""
    position: Position | None


def _goal(targets: np.ndarray, groups: Sequence[Sequence[Target]], bound_offsets: Labels) -> Goal:
    return Goal(
        targets,
        np.cumsum([0, *map(len, groups)]),
        _NOWHERE,
        np.empty(0),
        False,
        _NO_SHORTCUTS,
        bound_offsets,
        not groups or ARRIVING in targets["last_phase"].tolist(),
        inf,
        np.array([inf]),
    )


class Workspace:
    def __init__(self, states: int) -> None:
        most = len(PHASES) * states + _USUAL_SEEDS
        self.labels, self.bound_offsets = Labels.empty(states, most), Labels.empty(states, most)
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
        try:
            yield workspace
        finally:
            if workspace.most_labels <= _LABELS_KEPT:
                self._spare.append(workspace)


class Search:
    """For one thread. Each call replaces the labels of the one before."""

    def __init__(self, network: Network, context: SearchContext, workspace: Workspace) -> None:
        self.network, self._workspace = network, workspace
        self._context, self.rules = context
        self.departure = self._context.departure

    @property
    def context(self) -> Context:
        if self._context.periods is not self.rules.periods:
            self._context = self._context._replace(periods=self.rules.periods)
        return self._context

    @property
    def labels(self) -> Labels:
        return self._workspace.labels

    def uses(self, states: Ints, moment: float) -> tuple[NDArray[np.uint8], Floats]:
        """Return the use of each of some states at a moment, and until when that holds."""
        uses, until = self.rules.at(self.network.rule[states], moment)
        uses = np.minimum(uses, self.network.use[states])
        if exclude := self._context.exclude:
            uses[self.network.classes[states] & exclude != 0] = 0
        return uses, until

    def turn_uses(self, links: Ints, moment: float) -> NDArray[np.uint8]:
        uses, _ = self.rules.at(self.network.turn_rule[links], moment)
        return np.minimum(uses, self.network.turn_use[links])

    def is_connected(self, state: int, backward: bool, moment: float) -> bool:
        """Tell whether a state leads out of any small component, or is reached from outside."""
        self._call(count_reachable, state, backward, moment, SMALL_COMPONENT_STATES, self.labels)
        return len(self.labels.made) >= SMALL_COMPONENT_STATES

    def prepare_targets(
        self,
        groups: Sequence[Sequence[Target]],
        may_leave: bool,
        position: Position | None = None,
    ) -> PreparedTargets:
        """Prepare for searches, whose seeds are in the phase `LEAVING` only if they may be.

        A position near the targets guides a search, and cannot change a weight.
        """
        targets = np.array([(*target, 0.0, 0.0) for group in groups for target in group], TARGET)
        labels, bound_offsets, upstream = self.labels, self._workspace.bound_offsets, {}
        bound_offsets.sizes[:] = 0
        first_phase = LEAVING if may_leave else BETWEEN
        for n in range(len(targets)):
            target = targets[n : n + 1]
            arguments = target, first_phase, SMALL_COMPONENT_STATES, labels, bound_offsets
            self._call(backward_bounds, *arguments)
            if not labels.sizes[1]:
                upstream[n] = {int(targets["state"][n]), *labels.made["state"].tolist()}
        return PreparedTargets(_goal(targets, groups, bound_offsets), upstream, position)

    def collect(
        self, shortcuts: Shortcuts, seeds: Sequence[Seed], known: Known, ball: tuple[Floats, float]
    ) -> None:
        """Fill empty shortcuts with the edges that some seeds lead to."""
        goal = _goal(np.empty(0, TARGET), [], _NO_SHORTCUTS.region)._replace(shortcuts=shortcuts)
        self._call(collect, np.array(seeds, SEED), goal, known, ball, self.labels)

    def run(self, seeds: Sequence[Seed], prepared: PreparedTargets) -> np.ndarray:
        """Return an `ARRIVAL` for each group of targets."""
        targets, states = prepared.goal.targets.copy(), [seed.state for seed in seeds]
        components = self.network.component
        is_apart = (components[targets["state"], None] != components[states]).all(axis=1)
        targets["lower_bound"][is_apart] = inf
        for n, upstream in prepared.upstream.items():
            if upstream.isdisjoint(states):
                targets["lower_bound"][n] = inf
        goal = prepared.goal._replace(targets=targets)
        if prepared.position:
            goal = self._guided(goal, prepared.position)
        return self._run(seeds, goal)

    def reachable(self, seeds: Sequence[Seed], seconds: float) -> tuple[States, Floats]:
        """Return the states that can be travelled within some seconds, in whole or in part.

        Four rows say at which share each starts and ends, and after how many seconds.
        """
        self._run(seeds, self.prepare_targets([], True).goal._replace(most_seconds=float(seconds)))
        made = self.labels.made
        starts = np.zeros(len(made))
        starts[: len(seeds)] = [seed.share for seed in seeds]
        in_time = (made["position"] < 0) & (made["elapsed"] <= seconds)
        made, starts, found = made[in_time], starts[in_time], np.empty((2, in_time.sum()))
        furthest(self.context, made, starts, float(seconds), found)
        return made["state"], np.stack([starts, found[0], made["elapsed"], found[1]])

    def path(self, label: int) -> tuple[int, States]:
        """Return the number of the seed that leads to a label, and the states from it on."""
        path = self._workspace.path
        count = trace(self.labels, label, path)
        return int(path[count - 1]), self.labels.records["state"][path[count - 1 :: -1]]

    def _run(self, seeds: Sequence[Seed], goal: Goal) -> np.ndarray:
        workspace, slots = self._workspace, self.labels.slots
        if slots.size + len(seeds) > len(self.labels.records):
            workspace.labels = Labels.empty(slots.shape[1], slots.size + len(seeds))
        arrivals = np.zeros(len(goal.groups) - 1, ARRIVAL)
        self.labels.sizes[:] = 0
        self._call(search, np.array(seeds, SEED), goal, self.labels, arrivals)
        workspace.most_labels = max(workspace.most_labels, len(self.labels.made))
        if (self.departure + 1000 * arrivals["elapsed"] >= self._context.until).any():
            raise TimeWindowExceeded
        return arrivals

    def _guided(self, goal: Goal, position: Position) -> Goal:
        """Set the floors and the landmarks' weights so that no estimate is too high."""
        roads, ratio, targets = self._context.roads, self._context.least_ratio, goal.targets
        point, states = in_centimetres(*np.array([position]).T)[0], targets["state"]
        offsets = (roads.entries[states] - point).astype(float)
        lower_bounds = targets["lower_bound"]
        lower_bounds -= np.sqrt((offsets**2).sum(axis=1)) * roads.least_per_cm * ratio
        wanted = lower_bounds < inf
        if len(goal.groups) == 2:  # The landmarks then tell which of the targets is the best.
            lower_bounds[wanted] = lower_bounds.min()
        beyond = (targets["last"] - lower_bounds)[wanted, None] / ratio
        weights = (roads.landmarks[states[wanted]] + beyond).min(axis=0, initial=inf)
        weights[weights == inf] = -inf
        return goal._replace(position=point, landmarks=weights, is_guided=True)

    def _call(self, kernel: Callable[..., int], *arguments: object) -> None:
        while (rule := kernel(self.context, *arguments)) != DONE:
            if rule == TIME_WINDOW_EXCEEDED:
                raise TimeWindowExceeded
            self.rules.evaluate(rule)
