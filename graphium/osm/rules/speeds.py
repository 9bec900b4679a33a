"""The legal speed limit of a way, and the speed to expect on it."""

import re
from functools import lru_cache
from typing import NamedTuple

from graphium.osm.input.tags import Tags
from graphium.osm.rules.highways import CLASSES, TYPE_KEYS, street_type
from graphium.osm.rules.zones import is_urban, zone_limit

UNKNOWN = 0
"""The limit of a road that has none, or none that its tags give."""

_FASTEST_LIMIT = 300
_KMH_PER_UNIT = {**dict.fromkeys(["", "km/h", "kmh", "kph"], 1.0), "mph": 1.609344, "knots": 1.852}
_NUMBER = re.compile(r"([0-9]{1,3}(?:[.,][0-9]+)?) *([a-z/]*)")
_WORDS = {"walk": 7, **dict.fromkeys(["none", "signals", "variable", "unknown"], UNKNOWN)}

_SHARE_OF_LIMIT = 0.9
_MAX_OVER_USUAL = 1.4
_SURFACE_SPEEDS = {
    **dict.fromkeys(["compacted", "fine_gravel"], 50),
    **dict.fromkeys(["unpaved", "gravel", "sett", "cobblestone", "pebblestone"], 30),
    **dict.fromkeys(["ground", "dirt", "earth", "unhewn_cobblestone"], 20),
    **dict.fromkeys(["grass", "sand", "mud"], 10),
}

_ZONE_KEYS = ("maxspeed:type", "source:maxspeed", "zone:maxspeed", "zone:traffic")
VALUE_KEYS = ("maxspeed", "maxspeed:forward", "maxspeed:backward")
KEYS = (*TYPE_KEYS, *VALUE_KEYS, *_ZONE_KEYS, "surface")


class Speeds(NamedTuple):
    max_speed_tow: int
    max_speed_bkw: int
    calc_speed_tow: int
    calc_speed_bkw: int
    urban: bool


def speeds(tags: Tags) -> Speeds:
    tow, bkw = _limit(tags, "maxspeed:forward"), _limit(tags, "maxspeed:backward")
    urban = any(is_urban(tags[key]) for key in ("maxspeed", *_ZONE_KEYS) if key in tags)
    return Speeds(tow, bkw, _expected(tags, tow), _expected(tags, bkw), urban)


def _limit(tags: Tags, own_key: str) -> int:
    for key in (own_key, "maxspeed", *_ZONE_KEYS):
        if key in tags and (kmh := limit(tags[key])) is not None:
            return kmh
    return UNKNOWN


def _expected(tags: Tags, limit: int) -> int:
    """Traffic stays a little under the limit, and a high limit makes no lane a highway."""
    speed: float = CLASSES[street_type(tags) or "road"].usual_speed
    if limit != UNKNOWN:
        speed = min(limit * _SHARE_OF_LIMIT, speed * _MAX_OVER_USUAL)
    return max(1, round(min(speed, _SURFACE_SPEEDS.get(tags.get("surface", ""), speed))))


@lru_cache(maxsize=1024)
def limit(value: str) -> int | None:
    """Return the km/h that a value means, or None if it is not understood.

    Of several limits, the lowest holds.
    """
    known = [kmh for item in re.split("[;|]", value) if (kmh := _one(item.strip())) is not None]
    return min(filter(None, known), default=UNKNOWN) if known else None


def _one(value: str) -> int | None:
    if (match := _NUMBER.fullmatch(value)) and match[2] in _KMH_PER_UNIT:
        kmh = round(float(match[1].replace(",", ".")) * _KMH_PER_UNIT[match[2]])
        return kmh if 0 < kmh <= _FASTEST_LIMIT else None
    return _WORDS.get(value, zone_limit(value))


def is_unknown(value: str) -> bool:
    return limit(value) is None


DURATION_KEYS = ("duration", "duration:forward", "duration:backward")

_LONGEST_CROSSING = 1000 * 3600
_CLOCK = re.compile(r"([0-9]{1,3}):([0-9]{1,2})(?::([0-9]{1,2}))?(?: ?h)?")
_AMOUNT = "([0-9]{1,5}(?:[.,][0-9]{1,2})?)"
_PERIOD = re.compile(
    f"(?:p(?:{_AMOUNT}d)?t?)?(?:{_AMOUNT} ?(?:h|hrs?|hours?) ?)?"
    f"(?:{_AMOUNT}(?: ?(?:m|mins?|minutes?) ?|$))?(?:{_AMOUNT} ?(?:s|secs?|seconds?))?"
)


def crossing_seconds(tags: Tags, side: str) -> int:
    """Return how long a ferry takes in one direction, or 0."""
    return duration_seconds(tags.get("duration" + side, "")) or duration_seconds(
        tags.get("duration", "")
    )


def duration_seconds(value: str) -> int:
    """Return the length of mm, hh:mm, hh:mm:ss, `1 h 30 min` or PT1H30M. Otherwise return 0."""
    match = _CLOCK.fullmatch(value) or _PERIOD.fullmatch(value)
    if match is None:
        return 0
    parts = [float((part or "0").replace(",", ".")) for part in reversed(match.groups())]
    seconds = sum(part * unit for part, unit in zip(parts, (1, 60, 3600, 86_400), strict=False))
    return round(seconds) if seconds <= _LONGEST_CROSSING else 0
