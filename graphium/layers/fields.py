"""A record's own fields. Any are allowed, but routing needs those of two layers to be right."""

import re
from collections.abc import Mapping
from functools import lru_cache

import orjson

from graphium.errors import InvalidInput
from graphium.formats.user_tables.aliases import DIRECTION_WORDS, RESERVED
from graphium.formats.user_tables.cells import other_side
from graphium.formats.user_tables.csv import bare_name, plain_name
from graphium.layers.periods import PERIOD
from graphium.layers.scopes import MOTOR_MODES, SCOPE, STORED_NAME
from graphium.models.layers import CLOSURES, SPEEDS

MAX_RECORD_BYTES = 64 << 10
TOO_LARGE = f"a record may have at most {MAX_RECORD_BYTES >> 10} KiB"
FASTEST = 400

ROUTING_FIELDS: Mapping[str, tuple[str, ...]] = {
    CLOSURES: (*PERIOD, *SCOPE),
    SPEEDS: (*PERIOD, *SCOPE, "speed"),
}
"""What routing reads in each of its layers."""


def reserved_in(layer: str, names: tuple[str, ...] = RESERVED) -> tuple[str, ...]:
    """Return the names that no own field is listed under: some, and those of a layer's scopes."""
    return names + SCOPE if layer in ROUTING_FIELDS else names


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(f"(^|_)({'|'.join(words.split())})(_|$)")


_REMARK = _any_word(
    "notes? comments? remarks? description reason created updated modified reported published "
    "written"
)
_NO_TIME = _any_word("name ref id node way segment osm code url version travel")
_TIME_NAME = _any_word(
    r"(start|end|begin|from|to)?(date|time|day)s? datetime timestamp valid(ity|from|to|until)? "
    r"since until till expir\w+ begins? starts ends period duration schedule when hours? "
    r"weekdays? months? years? \w*datum \w*zeit(raum)? beginn ende g(ü|ue)ltig\w*"
)
_BOUND_NAME = _any_word("from to start end stop finish von bis ab")
_TIME = re.compile(
    r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(\d{4}|\d\d)\b|\d\d?:\d\d\b)"
    r"|\s*(mo|tu|we|th|fr|sa|su)[a-z]* ?([-,] ?(mo|tu|we|th|fr|sa|su)[a-z]* ?)*\d\d?:\d\d"
    r"|\s*(mon?|tue?|wed?|thu?|fri?|sat?|sun?) ?[-,] ?(mon?|tue?|wed?|thu?|fri?|sat?|sun?)\b"
    r"|(1[4-9]\d{8}000|20[1-4]\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?)(\.0)?$"
    r"|.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[ -](\d\d?,? )?\d{4}\b",
    re.IGNORECASE,
)
_TIME_OF_BOUND = re.compile(r"\d{4}|\d\.\d\d?\.|\d ?([ap]m|h|uhr)\b|day\b", re.IGNORECASE)
_DIRECTION_NAME = _any_word(
    r"directions? dir \w*richtung heading bearing one_?way reversed? tow bkw forwards? backwards?"
)
_DIRECTION = re.compile(
    "|".join([*map("|".join, DIRECTION_WORDS), "(north|south|east|west|in|out)bound"]),
    re.IGNORECASE,
)
_OTHER_UNIT = re.compile(r"mph|mi/h|m/s|miles per hour|knots?", re.IGNORECASE)
_MODE_NAME = _any_word(
    r"modes? vehicles? profiles? applies for affect\w* only except(ions?)? exempt\w* "
    r"fahrzeug\w* verkehrsmittel"
)
_MODE = re.compile(
    r"(?<![a-z])(car|motorcar|motor.vehicle|truck|hgv|lorry|lorrie|bus|buse|bike|bicycle"
    r"|pedestrian|foot|wheelchair|lkw|pkw)s?(?![a-z])",
    re.IGNORECASE,
)
_YES = re.compile(r"true|yes|y|x|1(\.0)?|wahr|ja", re.IGNORECASE)
_SIZE_NAME = re.compile(r"(max|min)_?(height|width|length|weight|axle_?load)(_\w+)?|hazmat")
_IN_FORCE_NAME = re.compile(r"(is_)?(closed|blocked|active|enabled|gesperrt|aktiv)")
_NO = re.compile(r"false|no|n|0(\.0)?|falsch|nein", re.IGNORECASE)
_STATUS_NAME = _any_word("status state zustand")
_NOT_IN_FORCE = re.compile(
    r"cancell?ed|withdrawn|revoked|rejected|deleted|lifted|(re-?)?open(ed)?|in.?active|disabled"
    r"|ended|expired|finished|completed|done|draft|postponed|abgesagt|aufgehoben|storniert|beendet",
    re.IGNORECASE,
)
_twin = lru_cache(maxsize=1024)(other_side)
_plain = lru_cache(maxsize=1024)(plain_name)


def to_json(value: object) -> bytes:
    """Return a field or all of them as they are stored. Bytes become hexadecimal text."""
    try:
        return orjson.dumps(value, lambda odd: odd.hex() if isinstance(odd, bytes) else str(odd))
    except orjson.JSONEncodeError as error:
        raise InvalidInput(f"its fields cannot be stored as JSON: {error}") from None


def turned_round(data: str) -> str:
    """Return stored fields for a reversed road, on which `speed_tow` is `speed_bkw`."""
    fields = orjson.loads(data)
    return orjson.dumps({_twin(name) or name: value for name, value in fields.items()}).decode()


def check_speed(speed: object) -> None:
    if isinstance(speed, bool) or not isinstance(speed, int | float) or not 0 <= speed <= FASTEST:
        found = "is missing" if speed is None else f"is {str(speed)[:30]!r}"
        raise InvalidInput(f"speed {found}, but must be a number of km/h from 0 to {FASTEST}")


def check_holds_as_meant(name: str, value: object) -> None:
    """Refuse an own field that gives a new closure or speed a unit, or no force."""
    words, text = _plain(name), str(value)[:100].strip()
    if _REMARK.search(words):
        return
    if _OTHER_UNIT.fullmatch(text):
        cause = "a speed is in km/h: convert it"
    elif _says_not_in_force(words, text):
        cause = "routing obeys every record: leave it out"
    else:
        return
    raise InvalidInput(
        f"{name[:60]} is {text[:40]!r}, but {cause}, or call the field note_{words[:60]} to keep "
        "it as a remark"
    )


def check_unread(name: str, value: object, states_direction: bool) -> None:
    """Refuse an own field of a closure or speed that seems to limit when or for whom it holds.

    Beside a name such as `directionTow`, which `states_direction` tells of, `direction` is free.
    """
    words, text = _plain(name), str(value)[:100]
    if name == STORED_NAME:
        raise InvalidInput(f"the name {name} is reserved: rename the field")
    if value in (None, "") or _REMARK.search(words):
        return
    if not _NO_TIME.search(words) and (
        _TIME_NAME.search(words)
        or _TIME.match(text)
        or (_BOUND_NAME.search(words) and _TIME_OF_BOUND.search(text))
    ):
        kind, right = "time", "validFrom, validTo and hours"
    elif _names_modes(words, text):
        kind, right = "limit to some vehicles", f"modes, such as {', '.join(MOTOR_MODES)}"
    elif _DIRECTION_NAME.search(words) or _DIRECTION.fullmatch(text):
        if bare_name(name) in ("direction", "dir") and states_direction:
            return
        kind, right = "direction", "direction, with tow or bkw"
    elif isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            check_unread(f"{name}.{key}", part, False)
        return
    else:
        return
    raise InvalidInput(
        f"{name[:60]} is {text[:40]!r}, which looks like a {kind}, but routing reads only "
        f"{right}: use that, or call the field note_{words[:60]} to keep it as a remark"
    )


def _says_not_in_force(words: str, text: str) -> bool:
    """Tell whether a field is like `active: no`, `cancelled: yes` or `status: cancelled`."""
    return bool(
        (_IN_FORCE_NAME.fullmatch(words) and _NO.fullmatch(text))
        or (_NOT_IN_FORCE.fullmatch(words.removeprefix("is_")) and _YES.fullmatch(text))
        or (_STATUS_NAME.search(words) and _NOT_IN_FORCE.fullmatch(text))
    )


def _names_modes(words: str, text: str) -> bool:
    """Tell whether a field is like `vehicle: truck`, `truck: yes` or `maxweight: 7.5`."""
    if _MODE.fullmatch(words.removesuffix("_only").removeprefix("only_")):
        is_count = words.endswith("s") and text[:1].isdecimal()
        return not is_count and bool(_YES.fullmatch(text) or _NO.fullmatch(text))
    return bool((_MODE_NAME.search(words) and _MODE.search(text)) or _SIZE_NAME.fullmatch(words))
