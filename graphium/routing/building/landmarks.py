"""Landmarks: junctions at the edge of a network, with the least weight from them to every state.

If a goal lies an hour from a landmark and a state twenty minutes, the state is at least forty
minutes from the goal. Turns, rules and closures only raise weights, so that stays true. Weights
*to* a landmark give such a bound too, and serve in the same way once they are negated.
"""

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, Mask
from graphium.routing.building.junction_graph import (
    JunctionGraph,
    Weights,
    compact_arcs,
    junctions_at_ends,
)
from graphium.routing.building.states import StateColumns
from graphium.routing.kernels.penalties import LOCAL_PENALTY, MINOR_PENALTY, PRIVATE_PENALTY
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.topology.turns import Turns

_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
_WAYS_BACK = 2
"""The first directions, which are those of the long axis, have the weights back too."""
_LEAST_STEP, _SAMPLE = 7, 20_000


class Landmarks:
    """Each large component has one at both ends of its long axis, and of its short one."""

    def __init__(
        self, turns: Turns, roads: StateColumns, component: Ints, is_in_large: Mask
    ) -> None:
        self._roads, self._graph = roads, None
        is_fit = is_in_large & (roads.use == int(Use.THROUGH))
        states = np.flatnonzero(is_fit & (roads.classes & int(RoadClass.FERRY) == 0))[::_LEAST_STEP]
        states = states[component[states].argsort(kind="stable")]
        by_component = np.split(states, np.flatnonzero(np.diff(component[states])) + 1)
        if chosen := [_outermost(own, roads.entries) for own in by_component if len(own) > 2]:
            self._arcs = compact_arcs(turns)
            heads = junctions_at_ends(turns, self._arcs)
            self._arc_count, self._origins = len(heads), heads[self._arcs ^ 1]
            self._by_direction = self._origins[np.array(chosen).T]
            self._graph = JunctionGraph(heads, self._by_direction.ravel())

    def metres(self) -> Weights:
        return self._to_states(
            self._weights(self._roads.centimetres, self._roads.length_factor) / 100
        )

    def seconds(self) -> Weights:
        roads = self._roads
        return self._to_states(self._weights(roads.seconds, roads.factor) + roads.delay)

    def _weights(self, usual: Weights, factor: Weights) -> Weights:
        penalties = np.zeros((2, len(Use)), np.float32)
        penalties[:, Use.PRIVATE] = PRIVATE_PENALTY
        penalties[:, Use.LOCAL] = LOCAL_PENALTY, MINOR_PENALTY
        is_minor = (self._roads.classes & int(RoadClass.MINOR) != 0).view(np.uint8)
        return np.asarray(usual * (factor + penalties.take(is_minor * len(Use) + self._roads.use)))

    def _to_states(self, of_states: Weights) -> Weights:
        """Return the least weight from each direction's landmark to the start of each state.

        The negated weights back follow.
        """
        if self._graph is None:
            return np.empty((len(of_states), 0), np.float32)
        weights = np.full(self._arc_count, np.inf, np.float32)
        weights[self._arcs] = of_states
        searches = [(junctions, False) for junctions in self._by_direction]
        searches += [(junctions, True) for junctions in self._by_direction[:_WAYS_BACK]]
        columns = list(self._graph.least_weights(weights, searches))
        del weights, of_states
        for least in columns[-_WAYS_BACK:]:
            np.minimum(least, least.max(where=np.isfinite(least), initial=0), out=least)
            least *= -1
        found = np.column_stack(columns)
        del columns
        return np.asarray(found.take(self._origins, axis=0))


def _outermost(states: Ints, entries: NDArray[np.int32]) -> Ints:
    sample = states[:: len(states) // _SAMPLE + 1]
    points = entries[sample] - entries[sample].mean(axis=0)
    along_axes = np.linalg.svd(points, full_matrices=False)[0][:, :2]
    return np.asarray(sample[(along_axes @ _DIRECTIONS.T).argmax(axis=0)])
