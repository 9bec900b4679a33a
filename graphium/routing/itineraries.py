"""From locations to the best legs between them."""

from collections.abc import Sequence

import numpy as np

from graphium.routing.itinerary import Itinerary, Leg
from graphium.routing.legs import cheapest_legs, places_passed
from graphium.routing.options import RouteOptions
from graphium.routing.request import Location
from graphium.routing.snapping import Snap, Snapper
from graphium.routing.stops import on_arrival, second_choice, snap_all


def find_itinerary(
    snapper: Snapper, locations: Sequence[Location], options: RouteOptions
) -> Itinerary:
    snaps = snap_all(snapper, locations, options.mode)
    legs = cheapest_legs(snapper.search, snaps, not options.continue_straight)

    def tried(moved: list[Snap]) -> tuple[list[Snap], list[Leg] | None]:
        if moved == snaps:
            return snaps, legs
        found = cheapest_legs(snapper.search, moved, not options.continue_straight)
        return (moved, found) if found else (snaps, legs)

    if legs is None:
        last = len(snaps) - 1
        snaps, legs = tried(
            [
                second_choice(snapper, location, snap, to_reach=n > 0, to_leave=n < last)
                for n, (location, snap) in enumerate(zip(locations, snaps, strict=True))
            ]
        )
    else:
        times = np.cumsum([0, *(leg.seconds.sum() + leg.turn_seconds.sum() for leg in legs)])
        stops = zip(locations, snaps, times.tolist(), strict=True)
        snaps, legs = tried([on_arrival(snapper, *stop) for stop in stops])
    if legs is None:
        return Itinerary([snap.stop() for snap in snaps], None)
    return Itinerary(list(map(Snap.stop, snaps, places_passed(legs))), legs)
