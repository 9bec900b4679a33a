"""The scope of a closure or a speed: the modes that it is for, and the hours in which it recurs.

Stored records may have fields of their own called `modes` and `hours`, which limit nothing. So a
scope is stored under a name of its own, as a record's first field: `"@only":"bus,truck@Mo-Fr"`.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.formats.user_tables.aliases import spelled
from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.strings import TEXT, concatenated
from graphium.models.layers import CLOSURES, SPEEDS
from graphium.models.modes import find_mode
from graphium.util import opening_hours

SCOPE = ("modes", "hours")
STORED_NAME = "@only"

MOTOR_MODES = ("car", "truck", "bus")
MODES = (*MOTOR_MODES, "bike", "pedestrian", "pedestrian_barrierfree")

_GROUPS: Mapping[str, tuple[str, ...]] = {"motor_vehicle": MOTOR_MODES, "all": MODES}
_TWO_WORDS = re.compile(r"(?<=motor)[ -](?=vehicle)|(?<=pedestrian)[ -](?=barrier)")
_BETWEEN_MODES = re.compile(r"""[\s,;|/+&\[\]{}"']+|\band\b""")
_BETWEEN_RULES, _IS_OFF = re.compile(r"; |, | \|\| "), re.compile(r"\b(closed|off)$")
_NAMES_A_SCOPE = r'(?i)"\W*(modes?|hours)\W*":'
_OPENING = f'{{"{STORED_NAME}":"'


class Scope(NamedTuple):
    modes: tuple[str, ...] = ()
    """In the order of `MODES`. Without any, a closure is for all and a speed for motor traffic."""
    hours: str = ""
    """Opening hours. Without any, the record holds all day."""

    @classmethod
    def parse(cls, stored: str) -> Self:
        modes, _, hours = stored.partition("@")
        return cls(tuple(modes.split(",")) if modes else (), hours)

    @classmethod
    def as_written(cls, fields: Mapping[str, Any]) -> Self:
        """Read the fields of a record that no write has checked. What is neither limits nothing."""
        scope, names = cls(), spelled(tuple(fields), SCOPE)
        with suppress(KeyError, InvalidInput):
            scope = scope._replace(modes=parse_modes(fields[names["modes"]], SPEEDS))
        with suppress(KeyError, InvalidInput):
            scope = scope._replace(hours=parse_hours(fields[names["hours"]]))
        return scope

    @property
    def fields(self) -> dict[str, str]:
        """As it is stored."""
        return {STORED_NAME: f"{','.join(self.modes)}@{self.hours}"} if any(self) else {}

    @property
    def members(self) -> dict[str, Any]:
        """As a record is listed and written."""
        return {n: value for n, value in (("modes", [*self.modes]), ("hours", self.hours)) if value}

    def is_for(self, mode: str, by_default: tuple[str, ...] = MODES) -> bool:
        """What holds for pedestrians also holds for those who need a way without barriers."""
        modes = self.modes or by_default
        return mode in modes or mode.removesuffix("_barrierfree") in modes


def parse_modes(value: object, layer: str) -> tuple[str, ...]:
    """Read a list of modes, or a text such as "Truck, bus". A closure for all names none."""
    text = " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    modes = () if value is None else _modes_in(text)
    return () if layer == CLOSURES and all(Scope(modes).is_for(each) for each in MODES) else modes


def parse_hours(value: object) -> str:
    """Return opening hours in one spelling, so that the same hours are the same text."""
    text = "" if value is None else str(value).strip()
    try:
        if text.replace(".", "").isdecimal():  # the grammar would take it for a year
            raise InvalidInput(f"{text[:40]} is a number: write hours as in Mo-Fr 07:00-09:00")
        hours = text and opening_hours.normalized(text)
        if hours and all(_IS_OFF.search(rule) for rule in _BETWEEN_RULES.split(hours)):
            raise InvalidInput(f"{text[:40]!r} would never hold: name the hours in which it does")
        return hours
    except InvalidInput as error:
        raise InvalidInput(f"{error} (to keep a remark, call the field note_hours)") from None


def have_scopes(records: pa.Table) -> Mask:
    return np.asarray(pc.starts_with(records["data"], _OPENING).fill_null(False), bool)


def scopes_of(records: pa.Table) -> tuple[list[Scope], Ints]:
    """Return the distinct scopes of closures or speeds, and the position of each one's."""
    if not (has_scope := have_scopes(records)).any():
        return [Scope()], np.zeros(len(records), np.int32)
    data = records["data"].combine_chunks()
    named = pc.list_element(pc.split_pattern(data.filter(has_scope), '"', max_splits=4), 3)
    texts = pc.replace_with_mask(
        pa.repeat(pa.scalar("", TEXT), len(data)), pa.array(has_scope), named
    )
    coded = texts.dictionary_encode()
    scopes = list(map(Scope.parse, coded.dictionary.to_pylist()))
    return scopes, np.asarray(coded.indices)


def scopes_as_written(records: pa.Table) -> tuple[list[Scope], Ints]:
    """Do the same for another layer that serves as speeds, whose fields no write has checked."""
    numbers, codes = {Scope(): 0}, np.zeros(len(records), np.int32)
    may_have = np.asarray(pc.match_substring_regex(records["data"], _NAMES_A_SCOPE), bool)
    scopes = map(Scope.as_written, map(orjson.loads, records["data"].filter(may_have).to_pylist()))
    codes[may_have] = [numbers.setdefault(scope, len(numbers)) for scope in scopes]
    return list(numbers), codes


def with_scopes(data: pa.Array, modes: pa.Array, hours: pa.Array) -> pa.Array:
    """Return records' fields with their scopes, whose two parts are given as they are stored."""
    stored = concatenated(modes.fill_null(""), "@", hours.fill_null(""))
    rest = pc.if_else(pc.equal(data, "{}"), "}", pc.binary_replace_slice(data, 0, 1, ","))
    return pc.if_else(pc.equal(stored, "@"), data, concatenated(_OPENING, stored, '"', rest))


def split_scope(data: str) -> tuple[Scope, dict[str, Any]]:
    """Return the scope of a stored closure or speed, and its other fields."""
    fields: dict[str, Any] = orjson.loads(data)
    return Scope.parse(fields.pop(STORED_NAME) if data.startswith(_OPENING) else ""), fields


@lru_cache(maxsize=1024)
def _modes_in(text: str) -> tuple[str, ...]:
    named: set[str] = set()
    words = [*filter(None, _BETWEEN_MODES.split(_TWO_WORDS.sub("_", text.lower())))]
    for word in words or text.strip("[] ").split():
        mode = find_mode(word)
        if not (modes := (mode.value,) if mode else _GROUPS.get(word.removesuffix("s"))):
            raise InvalidInput(
                f"{word[:40]!r} is no mode: name any of {', '.join(MODES)} "
                "(to keep a remark, call the field note_mode)"
            )
        named.update(modes)
    named -= {f"{mode}_barrierfree" for mode in named}
    return tuple(mode for mode in MODES if mode in named)
