"""How fast a mode travels one direction of a segment, by its tags and its columns."""

from collections.abc import Callable, Iterable
from functools import cache
from math import inf
from typing import NamedTuple

from graphium.osm.input.tags import Tags
from graphium.osm.rules import highways, speeds
from graphium.routing.rules.profile_tables import ProfileTables, RoadSpeed, entries
from graphium.routing.rules.restrictions import (
    ANY_TRIP,
    Clause,
    Restriction,
    TripFilter,
    keys_of,
    side_of,
    values,
)

UNKNOWN_SPEED = 30
"""The km/h on a segment that states neither an expected speed nor a limit."""


class ArcSpeed(NamedTuple):
    kmh: float
    """The most that any vehicle makes at any time."""
    factor: float = 1
    length_factor: float = 1
    restrictions: tuple[Restriction, ...] = ()
    duration: int = 0
    """The seconds that a ferry takes along its whole way, or 0."""


@cache
def keys(profile: ProfileTables) -> list[str]:
    return [
        *speeds.KEYS,
        *keys_of("maxspeed"),
        *profile.speed_keys,
        *profile.top_speeds,
        *speeds.DURATION_KEYS,
    ]


def arc_speed(
    profile: ProfileTables,
    tags: Tags,
    street_type: str,
    is_tow: bool,
    calc_speed: int,
    max_speed: int,
) -> ArcSpeed:
    """Follow the tags, unless there are none or someone has changed the columns."""
    tagged_type = highways.street_type(tags)
    kind = street_type or tagged_type or ""
    stated = next((kmh for kmh in (calc_speed, max_speed) if kmh > 0), UNKNOWN_SPEED)
    if kind in highways.FERRIES:
        kmh = highways.CLASSES[kind].usual_speed if tagged_type and calc_speed <= 0 else stated
        return ArcSpeed(kmh, duration=speeds.crossing_seconds(tags, side_of(is_tow)))
    if not tagged_type:
        return ArcSpeed(min(stated, profile.top_speed))

    imported = speeds.speeds(tags)
    tagged_speed = imported.calc_speed_tow if is_tow else imported.calc_speed_bkw
    tagged_limit = imported.max_speed_tow if is_tow else imported.max_speed_bkw
    top_speed = min([profile.top_speed, *entries(profile.top_speeds, {**tags, "highway": kind})])
    limit = max_speed if max_speed > 0 else tagged_limit
    usual = profile.road_speed(kind, tags, limit)
    if 0 < calc_speed != tagged_speed:
        most = profile.top_speed if profile.is_in_traffic else min(usual.kmh, top_speed)
        return ArcSpeed(min(calc_speed, most), usual.factor, usual.length_factor)

    limits = [
        (trips, limit if trips == ANY_TRIP and own == tagged_limit else own)
        for trips, value in values(tags, "maxspeed", int(profile.access), side_of(is_tow))
        if (own := speeds.limit(value)) is not None
    ]
    speed = _under_limits(
        usual,
        [(ANY_TRIP, limit), *limits],
        lambda own: min(profile.road_speed(kind, tags, own).kmh, top_speed),
    )
    # Measured speeds are those of traffic that a mode's own lower limit does not bind.
    always = [own for trips, own in limits if trips == ANY_TRIP]
    if always and 0 < always[-1] < min(limit or inf, profile.top_speed):
        cap = [Clause(trips, top_speed=own or None) for trips, own in limits]
        return speed._replace(restrictions=(*speed.restrictions, tuple(cap)))
    return speed


def _under_limits(
    usual: RoadSpeed, limits: Iterable[tuple[TripFilter, int]], kmh_at: Callable[[int], float]
) -> ArcSpeed:
    """A lorry's own limit lifts no lower one that holds for everybody at night."""
    kmhs: dict[TripFilter, float] = {ANY_TRIP: inf}
    for trips, limit in limits:
        kmh = kmh_at(limit)
        if trips == ANY_TRIP:
            kmhs = {earlier: min(own, kmh) for earlier, own in kmhs.items()}
        else:
            kmhs.pop(trips, None)
        kmhs[trips] = kmh
    best = max(kmhs.values())
    tops = tuple(Clause(own, top_speed=kmh if kmh < best else None) for own, kmh in kmhs.items())
    restrictions = (tops,) if min(kmhs.values()) < best else ()
    return ArcSpeed(best, usual.factor, usual.length_factor, restrictions)
