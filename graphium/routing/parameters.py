"""A route's vehicle and departure, from the text of a query or a command line."""

from collections.abc import Mapping
from functools import partial

from graphium.errors import InvalidInput
from graphium.routing.request import Where, as_location, check_ranges
from graphium.routing.vehicles import Vehicle
from graphium.util.times import parse_time, zone_at

MEASURES = {
    "height": "metres",
    "width": "metres",
    "length": "metres",
    "weight": "tonnes",
    "axleload": "tonnes",
}
"""A vehicle's numbers, and their units."""

_YES, _NO = ("true", "yes", "1"), ("false", "no", "0")


def parse_vehicle(texts: Mapping[str, str | None]) -> Vehicle:
    """Read the measures and `hazmat`. What is missing or empty keeps the mode's default."""
    given = {name: text.strip() for name, text in texts.items() if text and text.strip()}
    measures = {name: _measure(name, given[name]) for name in MEASURES if name in given}
    hazmat = given.get("hazmat", "false")
    if hazmat.lower() not in _YES + _NO:
        raise InvalidInput(f"hazmat must be true or false, not {hazmat[:30]!r}")
    return Vehicle(**measures, hazmat=hazmat.lower() in _YES)


def parse_departure(text: str, start: Where) -> int:
    """Return the milliseconds since 1970. Without an offset, a time is local at the start."""
    check_ranges([start])
    location = as_location(start)
    return parse_time(text, partial(zone_at, location.lon, location.lat))


def _measure(name: str, text: str) -> float:
    unit = MEASURES[name]
    try:
        return float(text.lower().removesuffix(unit[0]).replace(",", "."))
    except ValueError:
        raise InvalidInput(f"{name} must be {unit}, such as 3.5, not {text[:30]!r}") from None
