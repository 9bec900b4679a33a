"""Landmarks: states at the edge of a network, with the least weight from them to every state.

If a goal lies an hour from a landmark and a state twenty minutes, the state is at least forty
minutes from the goal. Rules and closures only raise weights, so that stays true. Weights *to* a
landmark give such a bound too, and serve in the same way once they are negated.
"""

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, Mask
from graphium.routing.building.states import StateColumns
from graphium.routing.kernels.penalties import LOCAL_PENALTY, MINOR_PENALTY, PRIVATE_PENALTY
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.topology.turns import TurnsBothWays

Weights = NDArray[np.float32]

_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
_LONG_AXIS = 2
"""So many of the directions, the first ones, are those of the long axis."""
_SAMPLE = 20_000


class Landmarks:
    """Each large component has one at both ends of its long axis, and of its short one."""

    def __init__(
        self, turns: TurnsBothWays, roads: StateColumns, component: Ints, is_in_large: Mask
    ) -> None:
        is_fit = is_in_large & (roads.use == int(Use.THROUGH))
        states = np.flatnonzero(is_fit & (roads.classes & int(RoadClass.FERRY) == 0))
        states = states[component[states].argsort(kind="stable")]
        by_component = np.split(states, np.flatnonzero(np.diff(component[states])) + 1)
        chosen = [_outermost(own, roads.entries) for own in by_component if len(own) > 2]
        self._turns, self._roads, self._by_direction = turns, roads, np.array(chosen).T

    def metres(self) -> Weights:
        weights = self._weights(self._roads.centimetres, self._roads.length_factor)
        weights /= 100
        return self._to_states(weights, None, self._by_direction[:_LONG_AXIS])

    def seconds(self, of_turns: Weights) -> Weights:
        roads = self._roads
        weights = self._weights(roads.seconds, roads.factor) + roads.delay
        return self._to_states(weights, of_turns, self._by_direction[:0])

    def _weights(self, usual: Weights, factor: Weights) -> Weights:
        penalties = np.zeros((2, len(Use)), np.float32)
        penalties[:, Use.PRIVATE] = PRIVATE_PENALTY
        penalties[:, Use.LOCAL] = LOCAL_PENALTY, MINOR_PENALTY
        is_minor = (self._roads.classes & int(RoadClass.MINOR) != 0).view(np.uint8)
        return np.asarray(usual * (factor + penalties.take(is_minor * len(Use) + self._roads.use)))

    def _to_states(self, of_states: Weights, of_turns: Weights | None, back: Ints) -> Weights:
        """Return the least weight from each direction's landmark to the start of each state.

        The negated weights back to some of them follow, which count no turns.
        """
        outward = self._by_direction
        found = np.empty((len(of_states), len(outward) + len(back)), np.float32)
        if not len(outward):
            return found
        from graphium.routing.building.least_weights import least_weights  # loads the compiler

        for column, states in enumerate(outward):
            found[:, column] = least_weights(self._turns.onward, of_states, of_turns, states)
        for column, states in enumerate(back, len(outward)):
            least = least_weights(self._turns.backward, of_states, None, states)
            least += of_states
            np.minimum(least, least.max(where=np.isfinite(least), initial=0), out=least)
            np.negative(least, out=found[:, column], casting="same_kind")
            del least
        return found


def _outermost(states: Ints, entries: NDArray[np.int32]) -> Ints:
    sample = states[:: len(states) // _SAMPLE + 1]
    points = entries[sample] - entries[sample].mean(axis=0)
    along_axes = np.linalg.svd(points, full_matrices=False)[0][:, :2]
    return np.asarray(sample[(along_axes @ _DIRECTIONS.T).argmax(axis=0)])
