"""Other good routes, found by searching again with a dislike of the roads already offered."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from graphium.layers.lsm import LayerStore
from graphium.routing.itinerary import Itinerary, Leg
from graphium.routing.options import RouteOptions
from graphium.routing.request import Location

if TYPE_CHECKING:
    from graphium.routing.router import Router

MOST_SHARED = 0.75
"""Of its length, with any route before it."""
MOST_SLOWER = 1.25
"""Times the best route's duration."""


def alternatives(
    router: "Router",
    locations: Sequence[Location],
    options: RouteOptions,
    layers: LayerStore,
    best: Itinerary,
    wanted: int,
) -> list[list[Leg]]:
    """Return the legs of up to `wanted` routes. As in OSRM, a route with via points has none."""
    if not wanted or best.legs is None or len(best.legs) > 1:
        return []
    offered, disliked = list(best.legs), best.legs[0].arcs
    for _ in range(wanted):
        found = router.find(locations, options, layers, disliked=disliked)
        if found.legs is None:
            break
        (leg,) = found.legs
        if np.isin(leg.arcs, disliked).all() or _seconds(leg) > MOST_SLOWER * _seconds(offered[0]):
            break
        shared = max(leg.metres[np.isin(leg.arcs, other.arcs)].sum() for other in offered)
        if shared <= MOST_SHARED * leg.metres.sum():
            offered.append(leg)
        disliked = np.union1d(disliked, leg.arcs)
    return [[leg] for leg in sorted(offered[1:], key=_seconds)]


def _seconds(leg: Leg) -> float:
    return float(leg.seconds.sum() + leg.turn_seconds.sum())
