"""How long turns take."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from graphium.routing.rules.kinds import RoadClass
from graphium.routing.rules.profile_tables import TurnTimes

# The share of a right angle's time that a turn by some degrees takes.
_DEGREES = (0, 20, 45, 90, 135, 180)
_SHARES = (0, 0, 0.4, 1, 1.3, 1.6)
_FREE_FLOWING = int(RoadClass.MOTORWAY | RoadClass.FERRY | RoadClass.ROUNDABOUT)


def turn_seconds(
    times: TurnTimes,
    angle: ArrayLike,
    degree: ArrayLike,
    from_classes: ArrayLike,
    to_classes: ArrayLike,
    is_u_turn: ArrayLike,
    on_left: ArrayLike,
) -> NDArray[np.float32]:
    angle, before, after = np.asarray(angle), np.asarray(from_classes), np.asarray(to_classes)
    shared, entered = before & after, after & ~before
    is_across = (angle < 0) != np.asarray(on_left)
    seconds = np.interp(np.abs(angle), _DEGREES, _SHARES)
    seconds *= np.where(is_across, times.across, times.near)
    seconds += times.give_way * (entered & int(RoadClass.MAJOR | RoadClass.ROUNDABOUT) != 0)
    seconds *= (np.asarray(degree) > 2) & (shared & _FREE_FLOWING == 0)
    seconds += times.boarding * (entered & int(RoadClass.FERRY) != 0)
    return np.where(is_u_turn, times.u_turn, seconds).astype(np.float32)
