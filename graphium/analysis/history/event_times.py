"""The times of one source's events, whose bare numbers all have one unit."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints, distinct
from graphium.graph.columnar.strings import TEXT
from graphium.util.time_parsing import NUMBER, SIZES, Notation, TimeUnit, notation_of
from graphium.util.times import EARLIEST, LATEST, parse_time, time_text

_SAMPLE = 1000
_YEAR = 365 * 86_400_000
_MILLISECONDS_IN = {TimeUnit.MILLISECONDS: 1, TimeUnit.SECONDS: 1000}


class BadRow(InvalidInput):
    def __init__(self, row: int, reason: object) -> None:
        super().__init__(reason)
        self.row = row


class EventTimes:
    """It remembers what it has read, so a feed cannot change its unit unnoticed."""

    def __init__(self, unit: TimeUnit | None = None) -> None:
        self._given = unit
        self._notation = Notation(unit)
        self._numbers: Ints = np.empty(0, np.int64)
        """A sample of the whole numbers so far."""

    def read(self, values: pa.Array) -> Ints:
        """Return the milliseconds of some texts or whole numbers."""
        texts = values.cast(TEXT)
        is_whole = pc.match_substring_regex(texts, r"^-?[1-9][0-9]{0,14}$|^0$")
        numbers = np.asarray(texts.filter(is_whole).cast(pa.int64()))
        others = texts.filter(pc.invert(is_whole)).unique().to_pylist()
        self._settle(numbers, others)
        factor = _MILLISECONDS_IN.get(self._notation.unit or TimeUnit.MILLISECONDS)
        if factor and not others:
            times = numbers * factor
            if ((times >= EARLIEST) & (times <= LATEST)).all():
                return np.asarray(times)
        return each_distinct(texts, partial(parse_time, notation=self._notation))

    def as_written(self, time: int) -> int:
        """Return milliseconds as the source would count them."""
        if self._notation.unit is TimeUnit.DATE:
            width = len(str(self._numbers.max(initial=9999)))
            return int(re.sub(r"\D", "", time_text(time))[:width])
        return time // _MILLISECONDS_IN[self._notation.unit or TimeUnit.MILLISECONDS]

    def _settle(self, numbers: Ints, others: list[str]) -> None:
        self._numbers = _sample(distinct(self._numbers, numbers))
        before = self._notation
        found = notation_of([*self._numbers.tolist(), *others], self._given, relative=True)
        if before.unit and found.unit not in (None, before.unit):
            raise InvalidInput("its times have changed their unit: give --time-unit ms, s or date")
        if {before.day_first, found.day_first} == {True, False}:
            raise InvalidInput("its dates have swapped day and month: write them like 2026-12-31")
        day_first = before.day_first if found.day_first is None else found.day_first
        self._notation = Notation(found.unit or before.unit, day_first)


def time_in(text: str, events: Ints, unit: TimeUnit | None) -> int:
    """Read a time that is asked of a history, given the rising times of its events.

    Where those count from a start of the user's choosing, so does a bare number.
    """
    if not (number := NUMBER.fullmatch(text.strip())) or number[2]:
        return parse_time(text)
    if len(events) and events[0] >= -_YEAR and events[-1] < _YEAR:
        return parse_time(text, notation=Notation(unit or TimeUnit.MILLISECONDS))
    try:
        notation = notation_of([text], relative=not len(events) and unit is None)
    except InvalidInput:
        if unit is None:
            raise
        notation = Notation(unit)
    return parse_time(text, notation=notation)


def each_distinct(texts: pa.Array, parse: Callable[[str], int]) -> Ints:
    coded, values = texts.dictionary_encode(), []
    for code, text in enumerate(coded.dictionary.to_pylist()):
        try:
            values.append(parse(text))
        except InvalidInput as error:
            raise BadRow(pc.index(coded.indices, code).as_py(), error) from None
    return np.asarray(np.take(np.array(values, np.int64), coded.indices.to_numpy()))


def _sample(rising: Ints) -> Ints:
    """Return evenly spread numbers, and among them one of each size that there is."""
    if len(rising) <= _SAMPLE:
        return rising
    borders = rising.searchsorted([sign * size for size in SIZES for sign in (1, -1)])
    spread = np.linspace(0, len(rising) - 1, _SAMPLE // 2).astype(np.int64)
    return rising[distinct(spread, borders.clip(max=len(rising) - 1), (borders - 1).clip(0))]
