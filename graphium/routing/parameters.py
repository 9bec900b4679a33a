"""What a traveller asks for, read from the text of a query or a command line."""

import re
from collections.abc import Iterable, Mapping
from functools import partial

from graphium.errors import InvalidInput, TooLarge
from graphium.models.modes import Mode, parse_mode
from graphium.routing.request import Where, as_location, check_ranges
from graphium.routing.rules.kinds import RoadClass
from graphium.routing.vehicles import MEASURES, Vehicle
from graphium.util.times import iso_moment, parse_time, zone_at

EXCLUDABLE = {
    "toll": RoadClass.TOLL,
    "motorway": RoadClass.MOTORWAY,
    "ferry": RoadClass.FERRY,
    "tunnel": RoadClass.TUNNEL,
}
"""The classes of road that a traveller can keep off."""

MAX_ISOCHRONES = 10
MAX_MINUTES = 300
LORRY_TONNES = 3.5
"""Signs for lorries bind goods vehicles that weigh more."""

_YES, _NO = ("true", "yes", "1"), ("false", "no", "0")
_SMALLER_UNITS = {"metres": ("cm", 100), "tonnes": ("kg", 1000)}
_THOUSANDS = re.compile(r"[., ](?=\d{3}\b)")


def parse_vehicle(texts: Mapping[str, str | None]) -> Vehicle:
    """Read the measures and `hazmat`. What is missing or empty keeps the mode's default."""
    given = {name: text.strip() for name, text in texts.items() if text and text.strip()}
    measures = {name: _measure(name, given[name]) for name in MEASURES if name in given}
    return Vehicle(**measures, hazmat=parse_flag("hazmat", given.get("hazmat")))


def mode_of(name: str | None, vehicle: Vehicle) -> Mode:
    """Return the mode that is named, or else a car, unless the vehicle may well be a lorry."""
    if name and name.strip():
        return parse_mode(name)
    if max(vehicle.weight or 0, vehicle.axleload or 0) > LORRY_TONNES:
        raise InvalidInput(
            f"a vehicle of more than {LORRY_TONNES:g} tonnes needs a mode: give truck or bus, "
            "or car if signs for lorries do not bind it"
        )
    return Mode.CAR


def parse_flag(name: str, text: str | None) -> bool:
    """Read true or false, which is the default."""
    word = (text or "false").strip().lower()
    if word not in _YES + _NO:
        raise InvalidInput(f"{name} must be true or false, not {word[:30]!r}")
    return word in _YES


def parse_exclude(text: str) -> int:
    """Return the flags of some classes of road, such as "toll,ferry"."""
    names = set(text.lower().replace(",", " ").split()) - {"none"}
    if unknown := names - EXCLUDABLE.keys():
        raise InvalidInput(f"exclude takes {', '.join(EXCLUDABLE)}, not {min(unknown)[:30]!r}")
    return sum(EXCLUDABLE[name] for name in names)


def parse_departure(text: str, start: Where) -> int:
    """Return the milliseconds since 1970. Without an offset, a time is local at the start."""
    check_ranges([start])
    location = as_location(start)
    zone = partial(zone_at, location.lon, location.lat)
    return parse_time(iso_moment(text, zone), zone)


def parse_minutes(text: str) -> list[float]:
    """Read the limits of isochrones, such as "5,10,15"."""
    text = re.sub(r"(?i)(?<=\d) ?min(ute)?s?\b", "", text)
    if half := re.search(r"(?<!\S)(\d{1,3}),5(?!\S)", text):
        raise InvalidInput(
            f"minutes {half[0]} could be one limit or two: write {half[1]}.5, or {half[1]}.0,5.0"
        )
    try:
        if ";" in text and "," in text:
            raise ValueError("one of them may be a decimal mark")
        minutes = [float(word) for word in text.replace(",", " ").replace(";", " ").split()]
    except ValueError:
        raise InvalidInput(
            f"minutes must be numbers with commas between them, as in 7.5,15, not {text[:60]!r}"
        ) from None
    return checked_minutes(minutes)


def checked_minutes(minutes: Iterable[float]) -> list[float]:
    """Return the distinct limits, rising. Whole numbers become integers."""
    limits = sorted(set(minutes))
    if not limits:
        raise InvalidInput("minutes is missing: give one or more limits, as in 5,10,15")
    if len(limits) > MAX_ISOCHRONES:
        raise TooLarge(f"minutes may have at most {MAX_ISOCHRONES} limits, not {len(limits)}")
    for limit in limits:
        if limit > MAX_MINUTES:
            raise TooLarge(f"a limit may be at most {MAX_MINUTES} minutes, not {limit:g}")
        if not limit > 0:
            raise InvalidInput(f"a limit must be more than 0 minutes, not {limit:g}")
    return [int(limit) if limit == int(limit) else limit for limit in limits]


def _measure(name: str, text: str) -> float:
    unit, _ = MEASURES[name]
    smaller, per_unit = _SMALLER_UNITS[unit]
    try:
        if (number := text.lower()).endswith(smaller):
            return float(_THOUSANDS.sub("", number.removesuffix(smaller))) / per_unit
        return float(number.removesuffix(unit[0]).replace(",", "."))
    except ValueError:
        raise InvalidInput(f"{name} must be {unit}, such as 3.5, not {text[:30]!r}") from None
