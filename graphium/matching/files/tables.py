"""Fixes in a CSV or Parquet file, with any number of vehicles and in any order."""

from collections.abc import Iterator
from datetime import UTC, tzinfo
from pathlib import Path
from typing import NamedTuple, Self
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.formats.user_tables.cells import parsed, without_text_marks
from graphium.formats.user_tables.files import (
    find_column,
    need_column,
    read_blocks,
    refuse,
    texts_of,
)
from graphium.formats.user_tables.places import HEADINGS, LATITUDES, LONGITUDES, MISSING, degrees
from graphium.graph.columnar.arrays import Floats
from graphium.graph.columnar.strings import TEXT, concatenated
from graphium.matching.files.fixes import FixBlock, Reading, TraceName
from graphium.matching.files.times import TimeColumn
from graphium.matching.files.vehicles import TRIPS, naming_columns, require_one_vehicle

TIMES = (
    *("timestamp", "date_time", "time", "gps_time", "fix_time", "recorded_at", "ts", "t"),
    *("timestamp_utc", "date_time_utc", "time_utc", "utc", "date"),
)
ACCURACIES = ("accuracy", "horizontal_accuracy")
_SHAPES = ("geometry", "geom", "wkt")


class _Columns(NamedTuple):
    vehicles: list[str]
    """Those that together tell one trace from another."""
    time: str | None
    day: str | None
    """The date, where the time has none."""

    @classmethod
    def of(cls, first: pa.Table, reading: Reading) -> Self:
        if reading.vehicle_column:
            vehicles = [need_column(first, reading.vehicle_column)]
        else:
            vehicles = naming_columns(first)
        stamps = [field.name for field in first.schema if pa.types.is_timestamp(field.type)]
        time = find_column(first, *TIMES, *stamps)
        if reading.time_column:
            time = need_column(first, reading.time_column)
        day = find_column(first, "date", "day")
        if time and day and time != day:
            is_clock = pc.match_substring_regex(texts_of(first, time), r"^\d\d?:\d\d")
            return cls(vehicles, time, day if pc.any(is_clock).as_py() else None)
        return cls(vehicles, time, None)


def read_table(path: Path, reading: Reading) -> Iterator[FixBlock]:
    """Without a column for vehicles, the file is one trace."""
    columns, clock = None, None
    for table, share_read in read_blocks(path, LONGITUDES, reading.encoding):
        try:
            lons, lats = _positions(table)
            if not len(table):
                continue
            columns = columns or _Columns.of(table, reading)
            clock = clock or TimeColumn(reading.time_unit, reading.zone or _named_zone(columns))
            times = latest = np.full(len(table), np.nan)
            if columns.time:
                times, latest = clock.read(_with_days(table, columns), columns.time, lons, lats)
            if not columns.vehicles:
                certain = np.where(times == latest, times, np.nan)
                require_one_vehicle(table, _others(table, columns), lons, lats, certain)
            accuracies = _optional(table, ACCURACIES, 0.001, np.inf, "metres")
            headings = _optional(table, HEADINGS, 0, 360, "degrees clockwise from north") % 360
            names, traces = _traces(table, columns.vehicles, path)
        except InvalidInput as error:
            raise InvalidInput(f"cannot read {path.name}: {error}") from None
        yield FixBlock(names, traces, lons, lats, times, latest, accuracies, headings, share_read)
    if columns is None:
        raise InvalidInput(f"cannot read {path.name}: it has no rows")


def _named_zone(columns: _Columns) -> tzinfo | None:
    return UTC if {"utc", "gmt"} & set((columns.time or "").split("_")) else None


def _others(table: pa.Table, columns: _Columns) -> list[str]:
    """Return the columns that say nothing of where and when a fix was taken."""
    known = (*LONGITUDES, *LATITUDES, *_SHAPES, *HEADINGS, *ACCURACIES)
    used = {columns.time, columns.day, *(find_column(table, name) for name in known)}
    return [name for name in table.column_names if name not in used]


def _positions(table: pa.Table) -> tuple[Floats, Floats]:
    shapes = find_column(table, *_SHAPES)
    if shapes and not find_column(table, *LONGITUDES):
        table = _points(table, shapes)
    lon, lat = need_column(table, *LONGITUDES), need_column(table, *LATITUDES)
    return degrees(table, lon, 180, optional=True), degrees(table, lat, 90, optional=True)


def _points(table: pa.Table, column: str) -> pa.Table:
    import shapely

    is_binary = pa.types.is_large_binary(table[column].type)
    cells = table[column] if is_binary else texts_of(table, column)
    shapes = (shapely.from_wkb if is_binary else shapely.from_wkt)(cells.to_pylist(), "ignore")
    for row in np.flatnonzero(np.asarray(cells.is_valid()) & (shapely.get_type_id(shapes) != 0))[
        :1
    ]:
        refuse(table, column, row, "but must be a point")
    lons, lats = shapely.bounds(shapes)[:, :2].T
    return pa.table({"lon": lons, "lat": lats}, metadata=table.schema.metadata)


def _with_days(table: pa.Table, columns: _Columns) -> pa.Table:
    if not (columns.day and columns.time):
        return table
    joined = concatenated(texts_of(table, columns.day), " ", texts_of(table, columns.time))
    return pa.table({columns.time: joined}, metadata=table.schema.metadata)


def _optional(
    table: pa.Table, names: tuple[str, ...], low: float, high: float, unit: str
) -> Floats:
    """Devices write a number out of range, such as -1, for a value that they lack."""
    if (column := find_column(table, *names)) is None:
        return np.full(len(table), np.nan)

    def parse(text: str) -> float:
        return np.nan if text.lower() in MISSING else float(text.rstrip("°m").replace(",", "."))

    values = np.asarray(parsed(table, column, parse, pa.float64(), f"a number of {unit}"))
    return np.where((values >= low) & (values <= high), values, np.nan)


def _traces(table: pa.Table, columns: list[str], path: Path) -> tuple[list[TraceName], np.ndarray]:
    if not columns:
        return [TraceName(path.name, str(path))], np.zeros(len(table), np.int64)
    parts = [without_text_marks(texts_of(table, column)).fill_null("") for column in columns]
    coded = pc.binary_join_element_wise(*parts, pa.scalar(" ", TEXT)).dictionary_encode()
    # Trips are often numbered anew in each file, and vehicles never.
    scope = "" if columns[0] != find_column(table, *TRIPS) else str(path)
    texts = (" ".join(normalize("NFC", text).split()) for text in coded.dictionary.to_pylist())
    return [TraceName(text, scope) for text in texts], coded.indices.to_numpy()
