"""How fast a mode travels one direction of a segment, by its tags and its columns."""

from collections.abc import Callable, Iterable
from functools import cache
from math import inf
from typing import NamedTuple

from graphium.osm.input.tags import Tags
from graphium.osm.rules import highways, speeds
from graphium.routing.rules.habits import Pace, entries
from graphium.routing.rules.provisions import (
    ALWAYS,
    Provision,
    Regulation,
    When,
    keys_of,
    side_of,
    values,
)
from graphium.routing.rules.traveller import Traveller

UNKNOWN_SPEED = 30
"""The km/h on a segment that states neither an expected speed nor a limit."""


class Going(NamedTuple):
    kmh: float
    """The most that any vehicle makes at any time."""
    factor: float = 1
    length_factor: float = 1
    regulations: tuple[Regulation, ...] = ()
    duration: int = 0
    """The seconds that a ferry takes along its whole way, or 0."""


@cache
def keys(traveller: Traveller) -> list[str]:
    habits = traveller.habits
    return [*speeds.KEYS, *keys_of("maxspeed"), *habits.pace_keys, *habits.top_speeds, "duration"]


def going(
    traveller: Traveller,
    tags: Tags,
    street_type: str,
    is_tow: bool,
    calc_speed: int,
    max_speed: int,
) -> Going:
    """Follow the tags, unless there are none or someone has changed the columns."""
    tagged_type = highways.street_type(tags)
    kind = street_type or tagged_type or ""
    stated = next((kmh for kmh in (calc_speed, max_speed) if kmh > 0), UNKNOWN_SPEED)
    if kind in highways.FERRIES:
        kmh = highways.CLASSES[kind].usual_speed if tagged_type and calc_speed <= 0 else stated
        return Going(kmh, duration=speeds.duration_seconds(tags.get("duration", "")))
    if not tagged_type:
        return Going(min(stated, traveller.top_speed))

    habits, imported = traveller.habits, speeds.speeds(tags)
    tagged_speed = imported.calc_speed_tow if is_tow else imported.calc_speed_bkw
    tagged_limit = imported.max_speed_tow if is_tow else imported.max_speed_bkw
    top_speed = min([traveller.top_speed, *entries(habits.top_speeds, {**tags, "highway": kind})])
    limit = max_speed if max_speed > 0 else tagged_limit
    usual = habits.pace(kind, tags, limit)
    if 0 < calc_speed != tagged_speed:
        most = traveller.top_speed if traveller.is_in_traffic else min(usual.kmh, top_speed)
        return Going(min(calc_speed, most), usual.factor, usual.length_factor)

    limits = [
        (trips, limit if trips == ALWAYS and own == tagged_limit else own)
        for trips, value in values(tags, "maxspeed", int(traveller.access), side_of(is_tow))
        if (own := speeds.limit(value)) is not None
    ]
    return _under_limits(
        usual,
        [(ALWAYS, limit), *limits],
        lambda own: min(habits.pace(kind, tags, own).kmh, top_speed),
    )


def _under_limits(
    usual: Pace, limits: Iterable[tuple[When, int]], kmh_at: Callable[[int], float]
) -> Going:
    """A lorry's own limit lifts no lower one that holds for everybody at night."""
    kmhs: dict[When, float] = {ALWAYS: inf}
    for trips, limit in limits:
        kmh = kmh_at(limit)
        if trips == ALWAYS:
            kmhs = {earlier: min(own, kmh) for earlier, own in kmhs.items()}
        else:
            kmhs.pop(trips, None)
        kmhs[trips] = kmh
    best = max(kmhs.values())
    tops = tuple(Provision(own, top_speed=kmh if kmh < best else None) for own, kmh in kmhs.items())
    regulations = (tops,) if min(kmhs.values()) < best else ()
    return Going(best, usual.factor, usual.length_factor, regulations)
