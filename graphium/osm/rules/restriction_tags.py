"""What the tags of a turn restriction demand, of whom, and when."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from graphium.osm.input.tags import Tags
from graphium.osm.rules import conditions, restriction_hours
from graphium.osm.rules.modes import EACH_MODE, MODES_OF_KEY, NOBODY, VEHICLES, items

_MODES = {key: modes for key, modes in MODES_OF_KEY.items() if key != "access"}
_TURNS = {"left_turn", "right_turn", "straight_on", "u_turn"}
_NONE = "none"
_VALUES = {
    *(f"{command}_{turn}" for command in ("no", "only") for turn in _TURNS),
    *("no_entry", "no_exit", _NONE),
}
# From the general to the particular: a mode's own sign overrides a general one.
_MODES_OF_KEY = {"restriction": VEHICLES, **{f"restriction:{key}": m for key, m in _MODES.items()}}
SIGN_KEYS = list(_MODES_OF_KEY)
_CONDITIONAL_KEYS = [key + conditions.SUFFIX for key in SIGN_KEYS]

KEYS = ("type", "except", *SIGN_KEYS, *_CONDITIONAL_KEYS, *restriction_hours.KEYS)

UNKNOWN = "its kind is missing, not understood or for other modes"
UNKNOWN_HOURS = "its days or hours are not understood"


class Schedule(NamedTuple):
    """When a sign holds: as the last clause says whose condition is met, or else as `always`."""

    always: bool
    clauses: tuple[tuple[bool, str], ...] = ()

    @property
    def conditional(self) -> str:
        """The clauses as OSM writes them."""
        return "; ".join(f"{'yes' if holds else 'no'} @ {when}" for holds, when in self.clauses)

    def either(self, other: "Schedule") -> "Schedule":
        """Return a schedule that holds whenever one of the two does, and seldom beyond that."""
        if self == other:
            return self
        if PERMANENT in (self, other) or (self.always and other.always):
            return PERMANENT
        first, second = sorted((self, other), reverse=True)
        return first._replace(clauses=(*first.clauses, *(c for c in second.clauses if c[0])))


PERMANENT = Schedule(True)


@dataclass(frozen=True)
class Restriction:
    only: bool
    """True if the turn must be taken, false if it must not."""
    turn: str
    """Such as "left_turn" or "entry"."""
    modes: int
    schedule: Schedule


def parse_restriction(tags: Tags) -> list[Restriction] | str:
    """Return the signs that a relation stands for, or the reason why there are none."""
    hours = restriction_hours.opening_hours(tags)
    if hours is None:
        return UNKNOWN_HOURS
    free = NOBODY
    for item in items(tags.get("except", "")):
        free |= _MODES.get(item, NOBODY)

    signs: dict[tuple[str, Schedule], int] = defaultdict(int)
    for mode in EACH_MODE:
        usual, clauses = _signs_for(mode, tags, hours)
        for value in sorted({usual, *(value for value, _ in clauses)} - {_NONE}):
            schedule = Schedule(value == usual, tuple((v == value, when) for v, when in clauses))
            while schedule.clauses and schedule.clauses[0][0] == schedule.always:
                schedule = schedule._replace(clauses=schedule.clauses[1:])
            signs[value, schedule] |= mode & ~free
    return [
        Restriction(value.startswith("only_"), value.partition("_")[2], modes, schedule)
        for (value, schedule), modes in signs.items()
    ] or UNKNOWN


def _signs_for(mode: int, tags: Tags, hours: str) -> tuple[str, list[tuple[str, str]]]:
    """Return the value that usually holds for a mode, and other values with their conditions."""
    usual, clauses = _NONE, list[tuple[str, str]]()
    for key, modes in _MODES_OF_KEY.items():
        if key == "restriction":
            modes = _MODES_OF_KEY.get(tags["type"], NOBODY)
        if not modes & mode:
            continue
        if (value := tags.get(key, "")) in _VALUES:
            usual, clauses = (_NONE, [(value, f"({hours})")]) if hours else (value, [])
        parts = re.split(r"(?<![a-z_])([a-z_]+) *@", tags.get(key + conditions.SUFFIX, ""))
        pairs = zip(parts[1::2], parts[2::2], strict=True)
        clauses += [(value, when.strip(" ;,")) for value, when in pairs if value in _VALUES]
    return usual, clauses


def is_unknown(value: str) -> bool:
    return value not in _VALUES
