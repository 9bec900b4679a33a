"""Who travels, and the names that users may give each mode."""

import re
from enum import StrEnum

from graphium.errors import InvalidInput


class Mode(StrEnum):
    CAR = "car"
    TRUCK = "truck"
    BUS = "bus"
    BIKE = "bike"
    PEDESTRIAN = "pedestrian"
    PEDESTRIAN_BARRIERFREE = "pedestrian_barrierfree"

    @classmethod
    def _missing_(cls, value: object) -> "Mode | None":
        return find_mode(value) if isinstance(value, str) else None


_ALIASES = {
    Mode.CAR: "motorcar pkw auto driving driving-car driving-traffic",
    Mode.TRUCK: "lorry lorries hgv lkw driving-hgv",
    Mode.BUS: "buses",
    Mode.BIKE: "bicycle cycling cycling-regular",
    Mode.PEDESTRIAN: "foot walk walking foot-walking",
    Mode.PEDESTRIAN_BARRIERFREE: "wheelchair",
}
MODE_NAMES = {name: mode for mode in Mode for name in (mode.value, *_ALIASES[mode].split())}


def _plain(name: str) -> str:
    return re.sub(r"[ _-]", "", name.lower())


_BY_PLAIN_NAME = {_plain(name): mode for name, mode in MODE_NAMES.items()}


def find_mode(name: str) -> Mode | None:
    """Return the mode that has a name, in any letter case and also in the plural."""
    return _BY_PLAIN_NAME.get(_plain(name)) or _BY_PLAIN_NAME.get(_plain(name).removesuffix("s"))


def parse_mode(name: str) -> Mode:
    if (mode := find_mode(name)) is None:
        raise InvalidInput(f"mode must be one of {', '.join(Mode)}, not {name[:30]!r}")
    return mode
