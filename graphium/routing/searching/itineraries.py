"""From locations to the best legs between them."""

from collections.abc import Sequence

import numpy as np

from graphium.routing.options import RouteOptions
from graphium.routing.request import Location
from graphium.routing.results import Itinerary
from graphium.routing.searching.legs import cheapest_itinerary
from graphium.routing.searching.snapping import Snapper
from graphium.routing.searching.stops import snap_all, snap_at_arrival, snap_to_connected


def find_itinerary(
    snapper: Snapper, locations: Sequence[Location], options: RouteOptions
) -> Itinerary:
    snaps = snap_all(snapper, locations, options.mode)
    found = cheapest_itinerary(snapper.search, snaps, not options.continue_straight)
    if (legs := found.legs) is None:
        last = len(snaps) - 1
        moved = [
            snap_to_connected(snapper, location, snap, to_reach=n > 0, to_leave=n < last)
            for n, (location, snap) in enumerate(zip(locations, snaps, strict=True))
        ]
    else:
        times = np.cumsum([0, *(leg.seconds.sum() + leg.turn_seconds.sum() for leg in legs)])
        stops = zip(locations, snaps, times.tolist(), strict=True)
        moved = [snap_at_arrival(snapper, *stop) for stop in stops]
    if moved == snaps:
        return found
    other = cheapest_itinerary(snapper.search, moved, not options.continue_straight)
    return other if other.legs else found
