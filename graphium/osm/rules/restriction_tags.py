"""What the tags of a turn restriction demand, and of whom."""

from dataclasses import dataclass

from graphium.osm.input.tags import Tags
from graphium.osm.rules.modes import MODES_OF_KEY, NOBODY, VEHICLES, items

_MODES = {key: modes for key, modes in MODES_OF_KEY.items() if key != "access"}
_TURNS = {"left_turn", "right_turn", "straight_on", "u_turn"}
_VALUES = {
    *(f"{command}_{turn}" for command in ("no", "only") for turn in _TURNS),
    *("no_entry", "no_exit"),
}
_CONDITIONS = ("day_on", "day_off", "hour_on", "hour_off", "date_on", "date_off", "time")
_MODES_OF_KEY = {"restriction": VEHICLES, **{f"restriction:{key}": m for key, m in _MODES.items()}}
_CONDITIONAL_KEYS = [f"{key}:conditional" for key in _MODES_OF_KEY]

KEYS = ("type", "except", *_MODES_OF_KEY, *_CONDITIONAL_KEYS, *_CONDITIONS)

TIMED = "it holds only under a condition"
UNKNOWN = "its kind is missing, not understood or for other modes"


@dataclass(frozen=True)
class Restriction:
    only: bool
    """True if the turn must be taken, false if it must not."""
    turn: str
    """Such as "left_turn" or "entry"."""
    modes: int


def parse_restriction(tags: Tags) -> list[Restriction] | str:
    """Return the signs that a relation stands for, or the reason why there are none."""
    if any(key in tags for key in _CONDITIONS):
        return TIMED
    free = NOBODY
    for item in items(tags.get("except", "")):
        free |= _MODES.get(item, NOBODY)

    found = []
    for key, modes in reversed(
        _MODES_OF_KEY.items()
    ):  # a mode's own sign comes before a general one
        value = tags.get(key)
        if key == "restriction":
            modes = _MODES_OF_KEY.get(tags["type"], NOBODY)
        if value in _VALUES and modes:
            command, _, turn = value.partition("_")
            found.append(Restriction(command == "only", turn, modes & ~free))
        if value in _VALUES or value == "none":
            free |= modes
    return found or (TIMED if any(key in tags for key in _CONDITIONAL_KEYS) else UNKNOWN)
