"""Any tag's value as a number: in metres, tonnes or km/h where its key has a unit."""

import re
from math import inf

from graphium.osm.rules import limits, speeds

_LENGTH_KEYS = ("width", "est_width", "height", "length")
_SPEED_KEYS = ("maxspeed", "minspeed")
_UNSTATED = ("signals", "variable", "unknown")
_PLAIN = re.compile(r"([-+]?(?:[0-9]{1,15}(?:[.,][0-9]+)?|\.[0-9]+)) *%?")


def tag_number(key: str, value: str) -> float | None:
    """Return infinity for no limit, and None if the value is no number."""
    stem, value = key.partition(":")[0], value.strip().lower()
    if value in _UNSTATED:
        return None
    if stem in limits.MEASURE_OF_KEY:
        return limits.amount(limits.MEASURE_OF_KEY[stem], value)
    if stem in _SPEED_KEYS:
        if (kmh := speeds.limit(value)) != speeds.UNKNOWN:
            return kmh
        return inf if stem == "maxspeed" else 0
    if plain := _PLAIN.fullmatch(value):
        return float(plain[1].replace(",", "."))
    return limits.metres(value, inf) if stem in _LENGTH_KEYS and value[:1].isdigit() else None
