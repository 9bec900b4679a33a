"""Limits on a vehicle's size and weight, in metres and tonnes."""

import re
from collections.abc import Mapping
from functools import lru_cache
from math import inf

from graphium.osm.rules.modes import MODES_OF_KEY

MEASURE_OF_KEY = {
    "maxheight": "height",
    "maxwidth": "width",
    "maxlength": "length",
    "maxweight": "weight",
    "maxweightrating": "weight",
    "maxgcweight": "weight",
    "maxgcweightrating": "weight",
    "maxaxleload": "axleload",
    "maxbogieweight": "bogieweight",
    "maxaxles": "axles",
}
"""The keys, each with the measure of a vehicle that it limits."""

PHYSICAL_KEYS = {f"max{measure}:physical": measure for measure in ("height", "width", "length")}
"""These hold beside the legal limits, and know no exceptions."""

HAZMAT_KEYS = ["hazmat", *(f"hazmat:{kind}" for kind in ["water", "explosive", *"ABCDE"])]
"""These take the values of `access`, for dangerous goods or one kind of them."""

TRUCK_KINDS = ("goods", "trailer", "hgv:trailer", "hgv_articulated")
"""The keys for some lorries only. They take the values of `access`, and may end a limit's key."""

LOCAL_EXCEPTIONS = ("destination", "delivery")
"""`maxweight:destination=none` is an older spelling of `none @ destination`."""

SIDES = ("", ":forward", ":backward")
_VEHICLES = ["", *(f":{key}" for key in [*MODES_OF_KEY, *TRUCK_KINDS] if key != "access")]
LEGAL_KEYS = {
    key + vehicle + side: measure
    for key, measure in MEASURE_OF_KEY.items()
    for vehicle in _VEHICLES
    for side in SIDES
}
"""The keys that may have a conditional form too."""

PLAIN_KEYS = PHYSICAL_KEYS | {
    f"{key}:{ending}": measure
    for key, measure in MEASURE_OF_KEY.items()
    for ending in [*LOCAL_EXCEPTIONS, *(f"lanes{side}" for side in SIDES)]
}
"""The keys that are read only without a condition."""

WEIGHTS = ("weight", "axleload", "bogieweight")

_FOOT, _INCH, _POUND = 0.3048, 0.0254, 0.00045359237
_METRES = {
    **dict.fromkeys(["", "m", "metre", "metres", "meter", "meters"], 1.0),
    **{"mm": 0.001, "cm": 0.01, "km": 1000.0, "mi": 1609.344, "yd": 3 * _FOOT},
    **dict.fromkeys(["'", "ft", "foot", "feet"], _FOOT),
    **dict.fromkeys(['"', "in", "inch", "inches"], _INCH),
}
_TONNES = {
    **dict.fromkeys(["", "t", "to", "tonne", "tonnes"], 1.0),
    "kg": 0.001,
    **dict.fromkeys(["lb", "lbs", "pounds"], _POUND),
    **dict.fromkeys(["st", "ton", "tons"], 2000 * _POUND),  # of the tons, the short one is safe
    "lt": 2240 * _POUND,
    "cwt": 112 * _POUND,
}
_NO_LIMIT = {"none", "no", "default", "unsigned", "no_sign", "no_indications", "unknown"}
_BELOW_DEFAULT = 3.9
"""The metres under a bridge that has no sign, and is too low for the tallest lorries."""

# A number without a unit and with so many digits makes sense only in this unit.
_UNIT_OF_DIGITS = {
    **{(measure, 3): "cm" for measure in ("height", "width")},
    **{(measure, 4): "mm" for measure in ("height", "width")},
    **{(measure, digits): "kg" for measure in WEIGHTS for digits in (4, 5)},
}

# Any other large number was meant in another unit, and nothing tells in which.
_MOST_METRES, _MOST_TONNES = 200, 1000

_MARKS = str.maketrans("\u2019\u2032\u00b4\u201d\u2033", "'''\"\"")
_NUMBER = r"([0-9]{1,7}(?:[.,][0-9]{1,9})?|\.[0-9]{1,9})"
_AMOUNT = re.compile(rf"{_NUMBER} *([a-z]*|['\"])\.?")
_FEET_AND_INCHES = re.compile(rf"{_NUMBER} *(?:'|ft|feet)[ -]*{_NUMBER} *(?:\"|in|inch|inches)?")
_UNIT_AS_POINT = re.compile(r"\b([0-9]{1,2}) ?([mt]) ?([0-9]{1,2})\b")
_THOUSANDS = re.compile(r"(?<=[0-9])[,. ](?=[0-9]{3} *(?:kg|lb|pounds))")


@lru_cache(maxsize=4096)
def metres(value: str, most: float = _MOST_METRES) -> float | None:
    """Return the limit that a value means: infinity for none, None if it is not understood."""
    if value == "below_default":
        return _BELOW_DEFAULT
    return _lowest(value.translate(_MARKS).replace("''", '"'), _METRES, most)


@lru_cache(maxsize=4096)
def tonnes(value: str) -> float | None:
    """Return the limit that a value means: infinity for none, None if it is not understood."""
    return _lowest(_THOUSANDS.sub("", value.lower()), _TONNES, _MOST_TONNES)


def amount(measure: str, value: str) -> float | None:
    """Read a value in the unit of a measure, such as "height"."""
    value = value.strip()
    if measure == "axles":
        return int(value) if re.fullmatch("[2-9]", value) else inf if value in _NO_LIMIT else None
    if value.isascii() and value.isdigit():
        value += _UNIT_OF_DIGITS.get((measure, len(value)), "")
    return tonnes(value) if measure in WEIGHTS else metres(value)


def of_best_lane(measure: str, value: str) -> float | None:
    """Read a value such as `3.5|4|`, in which an empty lane has no limit of its own."""
    lanes = [amount(measure, lane) if lane.strip() else inf for lane in value.split("|")]
    return max(filter(None, lanes), default=None)


def _lowest(value: str, units: Mapping[str, float], most: float) -> float | None:
    """Read one value or several, as in `3.5;4`, `3m80` or `4 m (13 ft)`."""
    listed = re.split("[;|()]", _UNIT_AS_POINT.sub(r"\1.\3\2", value.lower()))
    amounts = (_one(item.strip(), units) for item in listed)
    known = [round(one, 6) for one in amounts if one and (one <= most or one == inf)]
    return min(known, default=None)


def _one(text: str, units: Mapping[str, float]) -> float | None:
    if text in _NO_LIMIT:
        return inf
    if (match := _AMOUNT.fullmatch(text)) and match[2] in units:
        return _number(match[1]) * units[match[2]]
    if units is _METRES and (match := _FEET_AND_INCHES.fullmatch(text)):
        return _number(match[1]) * _FOOT + _number(match[2]) * _INCH
    return None


def _number(text: str) -> float:
    return float(text.replace(",", "."))
