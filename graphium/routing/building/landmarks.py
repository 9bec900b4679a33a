"""Landmarks: states at the edge of a network, with the least weight from them to every state.

If a goal lies an hour from a landmark and a state twenty minutes, the state is at least forty
minutes from the goal. Rules and closures only raise weights, so that stays true. Weights *to* a
landmark give such a bound too, and serve in the same way once they are negated.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from graphium.graph.columnar.arrays import Ints
from graphium.routing.building.areas import MAIN_STATES
from graphium.routing.building.states import StateColumns
from graphium.routing.kernels.penalties import LOCAL_PENALTY, MINOR_PENALTY, PRIVATE_PENALTY
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.topology.connectivity import strong_components
from graphium.routing.topology.turns import Links

_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
_SAMPLE = 20_000


class Landmarks:
    """Each large component has one at both ends of its long axis, and of its short one."""

    def __init__(self, links: Links, roads: StateColumns, component: Ints) -> None:
        strong = strong_components(links)
        is_main = (np.bincount(strong) >= MAIN_STATES)[strong]
        states = np.flatnonzero(
            is_main & (roads.use == Use.THROUGH) & (roads.classes & RoadClass.FERRY == 0)
        )
        states = states[component[states].argsort(kind="stable")]
        by_component = np.split(states, np.flatnonzero(np.diff(component[states])) + 1)
        chosen = [_outermost(own, roads.entries) for own in by_component if len(own) > 2]
        self._links, self._by_direction = links, np.array(chosen).T
        is_local, is_minor = roads.use == Use.LOCAL, roads.classes & RoadClass.MINOR != 0
        self._penalties = np.select(
            [roads.use == Use.PRIVATE, is_local & is_minor, is_local],
            np.array([PRIVATE_PENALTY, MINOR_PENALTY, LOCAL_PENALTY], np.float32),
        )

    def to_states(
        self,
        usual: NDArray[np.floating],
        factor: NDArray[np.float32],
        delay: NDArray[np.float32] | float,
        turns: NDArray[np.float32] | float,
        ways_back: int = 0,
    ) -> NDArray[np.float32]:
        """Return the least weight from each direction's landmark to each state.

        The negated weights back to the first `ways_back` landmarks follow.
        """
        of_states = usual * (factor + self._penalties.astype(float)) + delay
        (offsets, heads), count = self._links, len(of_states)
        outward, back = self._by_direction, self._by_direction[:ways_back]
        found = np.empty((count, len(outward) + len(back)), np.float32)
        weights = of_states.repeat(np.diff(offsets))
        weights += turns
        matrix = csr_array((weights, heads, offsets.astype(np.int32)), shape=(count, count))
        for column, states in enumerate(outward):
            found[:, column] = dijkstra(matrix, indices=states, min_only=True)
        if len(back):
            matrix = matrix.T.tocsr()
        for column, states in enumerate(back, len(outward)):
            least = dijkstra(matrix, indices=states, min_only=True)
            found[:, column] = -np.minimum(least, least[np.isfinite(least)].max())
        return found


def _outermost(states: Ints, entries: NDArray[np.int32]) -> Ints:
    sample = states[:: len(states) // _SAMPLE + 1]
    points = entries[sample] - entries[sample].mean(axis=0)
    along_axes = np.linalg.svd(points, full_matrices=False)[0][:, :2]
    return np.asarray(sample[(along_axes @ _DIRECTIONS.T).argmax(axis=0)])
