"""Where a request's locations meet the road: at first, and if that leads to no route."""

from collections.abc import Sequence
from math import inf

import numpy as np

from graphium.errors import NoRoad
from graphium.routing.kernels.arrays import ARRIVING, BETWEEN, LEAVING
from graphium.routing.request import MAX_RADIUS_METRES, Location, Mode
from graphium.routing.results import Stop
from graphium.routing.searching.search import Seed, Target
from graphium.routing.searching.snapping import (
    ON_THE_ROAD_METRES,
    ArcPosition,
    Snap,
    Snapper,
    metres_allowed,
)
from graphium.routing.topology.turns import Turns


def snap_all(snapper: Snapper, locations: Sequence[Location], mode: Mode) -> list[Snap]:
    """Choose among the roads that are open at the departure."""
    snaps: dict[Location, Snap] = {}
    for index, location in enumerate(locations):
        if location not in snaps:
            if (snap := snapper.snap(location, snapper.search.departure)) is None:
                raise no_road(location, mode, index, is_barred=snapper.has_road(location))
            snaps[location] = snap
    return [snaps[location] for location in locations]


def nearest_stops(snapper: Snapper, location: Location, number: int, mode: Mode) -> list[Stop]:
    if stops := snapper.nearest(location, snapper.search.departure, number):
        return stops
    raise no_road(location, mode, is_barred=snapper.has_road(location))


def no_road(location: Location, mode: Mode, index: int = 0, *, is_barred: bool = False) -> NoRoad:
    """`is_barred` says that the mode has roads there, which this traveller may not use."""
    lon, lat = (round(float(degrees), 7) for degrees in (location.lon, location.lat))
    if is_barred and location.bearing is None:
        advice = " that is open to this vehicle at this time, and not excluded"
    elif location.radius in (None, MAX_RADIUS_METRES) and location.bearing is None:
        advice = "; check that the longitude comes first"
    else:
        advice = " that has its bearing" if location.bearing else ""
    return NoRoad(
        f"the point {lon},{lat} is more than {metres_allowed(location):g} m from any road for "
        f"the mode {mode}{advice}",
        index,
    )


def snap_to_connected(
    snapper: Snapper, location: Location, snap: Snap, *, to_reach: bool, to_leave: bool
) -> Snap:
    """Move a stop off a road that closes on the way, or that is cut off and merely beside it."""
    search, moment = snapper.search, snapper.search.departure

    def states(other: Snap) -> list[int]:
        return [state for arc, _ in other.places for state in search.network.turns.states(arc)]

    def is_connected(other: Snap) -> bool:
        return all(
            any(search.is_connected(state, backward, moment) for state in states(other))
            for backward, is_needed in ((True, to_reach), (False, to_leave))
            if is_needed
        )

    def connected(other: Snap) -> Snap:
        means_that_road = other.distance <= ON_THE_ROAD_METRES and not location.connected
        if location.any_road or means_that_road or is_connected(other):
            return other
        return snapper.snap(location, moment, is_connected) or other

    snap = connected(snap)
    if to_reach and snap.until < inf:
        uses, _ = search.uses(np.array(states(snap)), moment := snap.until)
        if not uses.all():
            return connected(snapper.snap(location, moment) or snap)
    return snap


def snap_at_arrival(snapper: Snapper, location: Location, snap: Snap, seconds: float) -> Snap:
    """Move a stop to a nearer road that has opened by the time the traveller comes."""
    moment = snapper.search.departure + 1000 * seconds
    later = snapper.snap(location, moment) if moment >= snap.nearer_opens else None
    return later if later and later.distance < snap.distance else snap


def first_phases(snap: Snap) -> tuple[int, ...]:
    """From a junction with a through road, no other road is needed in order to leave."""
    return (BETWEEN, ARRIVING) if snap.is_on_through_road else (LEAVING,)


def seeds_at(turns: Turns, snap: Snap) -> list[Seed]:
    return [
        Seed(turns.states(arc)[0], phase, share)
        for arc, share in snap.places
        for phase in first_phases(snap)
    ]


def targets_at(turns: Turns, snap: Snap) -> list[Target]:
    last_phase = BETWEEN if snap.is_on_through_road else ARRIVING
    return [
        Target(state, last_phase, share)
        for arc, share in snap.places
        for state in turns.states(arc)
    ]


def way_back(snap: Snap, arc: int, share: float) -> ArcPosition | None:
    """Return the same place in the other direction, if that is open."""
    backs = (p for p in snap.places if p.arc == arc ^ 1 and abs(p.share + share - 1) < 0.5)
    return next(backs, None)
