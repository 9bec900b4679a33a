"""The form in which rules that depend on the vehicle or the time are kept."""

from collections.abc import Iterator, Set
from functools import cache
from math import inf, nextafter
from typing import NamedTuple

from graphium.osm.input.tags import Tags
from graphium.osm.rules import conditions, limits
from graphium.osm.rules.modes import EVERYONE, MODES_OF_KEY
from graphium.routing.rules.kinds import Use
from graphium.routing.vehicles import MEASURES, Vehicle

PURPOSES = (Use.PRIVATE, Use.LOCAL, Use.THROUGH)
"""A trip's purposes on a road, each named by the least use that admits it."""

_MEASURES = [*MEASURES, "axles", "bogieweight", "hazmat"]
_POSITIONS = {measure: position for position, measure in enumerate(_MEASURES)}
_ANY = 1e6


def measures_of(vehicle: Vehicle) -> tuple[float, ...]:
    """Return the measures in their order, and then 1 for dangerous goods or else 0."""
    return tuple(float(getattr(vehicle, measure) or 0) for measure in _POSITIONS)


class TripFilter(NamedTuple):
    """The trips that a clause concerns."""

    hours: tuple[str, ...] = ()
    """All of these must hold."""
    least: tuple[float, ...] = (0.0,) * len(_POSITIONS)
    most: tuple[float, ...] = (_ANY,) * len(_POSITIONS)
    """Bounds on what `measures_of` returns."""
    purpose: Use = Use.THROUGH
    """It concerns this purpose and the lower ones."""
    spares_school_holidays: bool = False
    """If so, it is in doubt whenever its hours hold."""

    def holds(self, measures: tuple[float, ...], purpose: Use, hours: Set[str]) -> bool:
        return (
            purpose <= self.purpose
            and all(own in hours for own in self.hours)
            and all(a <= b <= c for a, b, c in zip(self.least, measures, self.most, strict=True))
        )

    def __and__(self, other: "TripFilter") -> "TripFilter":
        return TripFilter(
            tuple(dict.fromkeys(self.hours + other.hours)),
            tuple(map(max, self.least, other.least)),
            tuple(map(min, self.most, other.most)),
            min(self.purpose, other.purpose),
            self.spares_school_holidays or other.spares_school_holidays,
        )


ANY_TRIP = TripFilter()


class Clause(NamedTuple):
    trips: TripFilter
    use: Use = Use.THROUGH
    top_speed: float | None = None
    is_opening_hours: bool = False
    """If so, no plain tag says what holds without it."""


Restriction = tuple[Clause, ...]
"""Clauses on one subject. The last that holds decides, and if none does the road is open."""


def compared(measure: str, operator: str, amount: float) -> TripFilter:
    """Return the trips whose vehicle has, for example, a "weight" that is ">" 7.5."""
    least, most = list(ANY_TRIP.least), list(ANY_TRIP.most)
    least[_POSITIONS[measure]], most[_POSITIONS[measure]] = {
        "<": (0.0, nextafter(amount, 0)),
        "<=": (0.0, amount),
        "=": (amount, amount),
        ">=": (amount, _ANY),
        ">": (nextafter(amount, inf), _ANY),
    }[operator]
    return TripFilter((), tuple(least), tuple(most))


WITH_HAZMAT = compared("hazmat", "=", 1.0)


def trip_filter(condition: conditions.Condition, mode: int = EVERYONE) -> TripFilter | None:
    """Return the trips of a mode for which a condition holds, or None if there are none."""
    if not condition.modes & mode:
        return None
    trips = TripFilter(condition.hours, spares_school_holidays=condition.spares_school_holidays)
    if condition.purposes & conditions.LOCAL:
        trips = trips._replace(purpose=Use.LOCAL)
    elif condition.purposes & conditions.PRIVATE:
        trips = trips._replace(purpose=Use.PRIVATE)
    elif condition.purposes:
        return None
    for comparison in condition.comparisons:
        trips &= compared(*comparison)
    return trips & WITH_HAZMAT if condition.hazmat else trips


def conditional_values(tags: Tags, key: str, mode: int) -> Iterator[tuple[TripFilter, str]]:
    """Yield the values of a key's conditional form, each with the trips that it holds for."""
    if text := tags.get(key + conditions.SUFFIX):
        for value, condition in conditions.parse(text):
            if trips := trip_filter(condition, mode):
                yield trips, value


def side_of(is_tow: bool) -> str:
    return ":forward" if is_tow else ":backward"


def keys_of(subject: str) -> list[str]:
    """Return the keys that `values` reads."""
    return [
        subject + ("" if name == "access" else f":{name}") + side + suffix
        for name in MODES_OF_KEY
        for side in limits.SIDES
        for suffix in ("", conditions.SUFFIX)
    ]


def values(tags: Tags, subject: str, mode: int, side: str) -> Iterator[tuple[TripFilter, str]]:
    """Yield what tags say on a subject such as `maxspeed`, so that a later value overrides.

    A narrower mode overrides a wider one. Within a mode, a tag for one direction overrides one
    for both, and within a direction, a conditional tag overrides a plain one.
    """
    for key, conditional in _keys_in_order(subject, mode, side):
        if key in tags:
            yield ANY_TRIP, tags[key]
        if conditional in tags:
            yield from conditional_values(tags, key, mode)


@cache
def _keys_in_order(subject: str, mode: int, side: str) -> list[tuple[str, str]]:
    names = [name for name, modes in MODES_OF_KEY.items() if modes & mode]
    stems = [subject if name == "access" else f"{subject}:{name}" for name in names]
    return [(key, key + conditions.SUFFIX) for stem in stems for key in (stem, stem + side)]
