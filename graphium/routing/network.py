"""A graph made ready for one mode: its states and turns, what they cost and who may use them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints
from graphium.graph.geometry.distance import to_cartesian
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.turns import TurnsBothWays

# The ellipsoid's least radius of curvature: no chord of this sphere is longer than the road.
_RADIUS_CM = 633_543_900


@dataclass(frozen=True)
class Network:
    """Its arrays are read-only views of a mapped file."""

    turns: TurnsBothWays
    rules: RuleTable

    # For each state. Those that `Arcs` has too are described there.
    use: NDArray[np.uint8]
    classes: NDArray[np.uint16]
    rule: NDArray[np.int32]
    centimetres: NDArray[np.float32]
    seconds: NDArray[np.float32]
    delay: NDArray[np.float32]
    factor: NDArray[np.float32]
    length_factor: NDArray[np.float32]
    entries: NDArray[np.int32]
    """Where the state's arc begins, as `in_centimetres` gives it."""
    own_use: NDArray[np.uint8]
    own_rule: NDArray[np.int32]
    """What the road itself has, whatever lies before it. The next version's network needs these."""
    component: NDArray[np.int32]
    """The weak component. No route leads from one to another."""

    # For each link of `turns.onward`: the turn together with the node that it passes.
    turn_seconds: NDArray[np.float32]
    turn_use: NDArray[np.uint8]
    turn_rule: NDArray[np.int32]

    least_cm_per_cm: float
    least_seconds_per_cm: float
    """No path is shorter or faster than these, for each centimetre as the crow flies."""
    landmark_metres: NDArray[np.float32]
    landmark_seconds: NDArray[np.float32]
    """For each state, the least weight of a path to it from each landmark. There may be none.
    The metres have further columns, with the negated weight back to a landmark."""


Keep = Callable[[str, np.ndarray], NDArray[Any]]
"""Takes a finished array with its name in the network, and returns it read-only."""


def in_centimetres(lons: Ints, lats: Ints) -> NDArray[np.int32]:
    """Return x, y and z, by which a search estimates how far it has to go."""
    return np.asarray(np.rint(to_cartesian(lons, lats, _RADIUS_CM)), np.int32)
