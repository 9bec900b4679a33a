"""The times of one file's fixes."""

from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.formats.user_tables.files import texts_of, where
from graphium.formats.user_tables.places import MISSING
from graphium.graph.columnar.arrays import Floats
from graphium.util.time_parsing import Notation, TimeUnit, notation_of
from graphium.util.times import EARLIEST, LATEST, iso_time, parse_time, zone_at

_SAMPLE = 200
_FACTORS = {TimeUnit.MILLISECONDS: 1, TimeUnit.SECONDS: 1000}
_FOLDS = ("earliest", "latest")
_WITH_CLOCK = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d"


class TimeColumn:
    """It remembers the unit, the order of day and month, and the zone from block to block."""

    def __init__(self, unit: TimeUnit | None, zone: tzinfo | None) -> None:
        self._notation, self._zone = Notation(unit), zone

    def read(self, table: pa.Table, column: str, lons: Floats, lats: Floats) -> Floats:
        """Return two rows: each cell's earliest and latest meaning, in milliseconds since 1970.

        They differ in the hour that occurs twice, and are NaN where a cell is empty.
        """
        placed = np.flatnonzero(abs(lons) + abs(lats) > 0)
        if self._zone is None and len(placed) and not _has_offsets(table, column):
            self._zone = zone_at(lons[placed[0]], lats[placed[0]])
        texts = texts_of(table, column)
        texts = pc.if_else(pc.is_in(pc.utf8_lower(texts), pa.array(MISSING)), None, texts)
        if texts.null_count == len(texts):
            return np.full((2, len(texts)), np.nan)
        with suppress(pa.ArrowException):
            return self._iso_times(texts)
        if (times := self._counts(texts)) is not None:
            return np.array([times, times])
        return self._each_distinct(table, texts)

    def _iso_times(self, texts: pa.Array) -> Floats:
        """Read what programs write, a hundred times as fast as `parse_time` would."""
        if not pc.all(pc.match_substring_regex(texts, _WITH_CLOCK)).as_py():
            raise pa.ArrowInvalid
        try:
            folds = [texts.cast(pa.timestamp("ns", "UTC"))] * 2
        except pa.ArrowInvalid:
            local, zone = texts.cast(pa.timestamp("ns")), str(self._zone or UTC)
            folds = [pc.assume_timezone(local, zone, ambiguous=each) for each in _FOLDS]
        return np.array([np.asarray(pc.divide(f.cast(pa.int64()), 10**6), float) for f in folds])

    def _counts(self, texts: pa.Array) -> Floats | None:
        """Return the times if all are plain numbers of seconds or milliseconds."""
        if not pc.all(pc.match_substring_regex(texts, r"^\d{1,15}([.,]\d+)?$")).as_py():
            return None
        numbers = np.asarray(pc.replace_substring(texts, ",", ".").cast(pa.float64()))
        if not len(known := np.ceil(np.sort(numbers[numbers > 0])).astype(np.int64)):
            return numbers  # 0 is the same in every unit, and so tells none
        self._settle(known[np.linspace(0, len(known) - 1, _SAMPLE).astype(int)].tolist())
        if (factor := _FACTORS.get(self._notation.unit or TimeUnit.DATE)) is None:
            return None
        times = (numbers * factor).round()
        return None if ((times < EARLIEST) | (times > LATEST)).any() else times

    def _each_distinct(self, table: pa.Table, texts: pa.Array) -> Floats:
        coded = texts.dictionary_encode()
        times: list[list[int]] = []
        self._settle(values := coded.dictionary.to_pylist())
        for code, text in enumerate(values):
            try:
                times.append(self._meanings(text))
            except InvalidInput as error:
                row = pc.index(coded.indices, code).as_py()
                hint = ". If it is in another zone, give --time-zone" * ("clocks" in str(error))
                raise InvalidInput(f"{where(table, row)}: {error}{hint}") from None
        codes = np.asarray(coded.indices.fill_null(-1))
        return np.array([*times, [np.nan] * 2]).T.take(codes, axis=1)

    def _meanings(self, text: str) -> list[int]:
        try:
            return [parse_time(text, self._zone or UTC, notation=self._notation)] * 2
        except InvalidInput as error:
            if "occurs twice, since the clocks go back" not in str(error):
                raise
        local = datetime.fromisoformat(iso_time(text, self._notation))
        return [parse_time(local.replace(tzinfo=self._zone, fold=fold)) for fold in (0, 1)]

    def _settle(self, values: list[Any]) -> None:
        before, found = self._notation, notation_of(values, self._notation.unit)
        if {before.day_first, found.day_first} == {True, False}:
            raise InvalidInput("its dates swap day and month: write them like 2026-12-31")
        day_first = before.day_first if found.day_first is None else found.day_first
        self._notation = Notation(found.unit, day_first)


def _has_offsets(table: pa.Table, column: str) -> bool:
    """Tell whether no time needs a zone, whose borders take long to load."""
    absolute = r"(:\d\d(\.\d+)?(Z|[-+]\d\d:?\d\d)|^(\d{10}|\d{13})([.,]\d+)?)$"
    return pc.all(pc.match_substring_regex(texts_of(table, column), absolute)).as_py() is not False
