"""When a closure or a speed holds.

A draft has its period as ISO text, which may lack an offset. Once the road is known, and so its
time zone, the period goes into the record's fields as milliseconds since 1970.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, tzinfo
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.formats.user_tables.csv import bare_name
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.strings import TEXT, concatenated
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.models.layers import CLOSURES
from graphium.util.time_parsing import SIZES, TimeUnit, notation_of
from graphium.util.times import Zone, iso_time, parse_time, zone_at

PERIOD = ("validFrom", "validTo")
ALWAYS = (-math.inf, math.inf)

Period = tuple[float, float]

NAMES_AN_EDGE = r'(?i)"\W*valid[\W_]*(from|to)\W*":'
"""Finds the names in a record's JSON that `period_of` may read."""

_ROWS_AT_A_TIME = 1 << 16


def period_of(fields: Mapping[str, Any], layer: str, zone: Zone) -> Period:
    """Return the milliseconds from which, and before which, a stored record holds.

    A stored speed may have its period as its user wrote it. What is no time limits nothing.
    """
    edges = list(ALWAYS)
    for name, value in fields.items():
        if (edge := _edge(name)) is None:
            continue
        if is_number := type(value) is int:
            edges[edge] = value
        if not is_number or (layer != CLOSURES and abs(value) < SIZES[-1]):
            with suppress(InvalidInput):
                edges[edge] = parse_time(value, zone, end_of_day=bool(edge))
    return edges[0], edges[1]


def during(fields: Mapping[str, Any], period: Period) -> dict[str, Any]:
    """Return stored fields with another period."""
    edges = {name: at for name, at in zip(PERIOD, period, strict=True) if math.isfinite(at)}
    return {name: value for name, value in fields.items() if _edge(name) is None} | edges


def iso_columns(
    columns: Mapping[str, pa.Array], unit: TimeUnit | None, where: Callable[[int], str]
) -> dict[str, pa.Array]:
    """Turn a write's times from any spelling into ISO. They all have one notation."""
    coded = {name: texts.dictionary_encode() for name, texts in columns.items()}
    notation = notation_of(
        (text.as_py() for each in coded.values() for text in each.dictionary), unit
    )

    def iso(times: pa.DictionaryArray, code: int) -> str | None:
        text = times.dictionary[code].as_py()
        try:
            return iso_time(text, notation) if text.strip() else None
        except InvalidInput as error:
            raise InvalidInput(f"{where(pc.index(times.indices, code).as_py())}: {error}") from None

    return {
        name: pa.array((iso(each, code) for code in range(len(each.dictionary))), TEXT).take(
            each.indices
        )
        for name, each in coded.items()
    }


def with_periods(draft: pa.Table, records: pa.Table) -> pa.ChunkedArray:
    """Return the fields of a draft's records, which know their `lon` and `lat`, with the period."""
    if all(draft[name].null_count == len(draft) for name in PERIOD):
        return draft["data"]
    chunks = []
    for start in range(0, len(draft), _ROWS_AT_A_TIME):
        texts, roads = (each.slice(start, _ROWS_AT_A_TIME) for each in (draft, records))
        since, until = (_instants(texts[name], roads, name == "validTo") for name in PERIOD)
        if (row := pc.index(pc.greater_equal(since, until), True).as_py()) >= 0:
            begins, ends = (texts[name][row] for name in PERIOD)
            raise _refusal(roads, row, f"validTo {ends} must be later than validFrom {begins}")
        if (row := pc.index(pc.equal(until, 0), True).as_py()) >= 0:
            raise _refusal(roads, row, "validTo is 0: leave it empty for a period without an end")
        members = [
            concatenated(f',"{name}":', instants.cast(TEXT)).fill_null("")
            for name, instants in zip(PERIOD, (since, until), strict=True)
        ]
        opened = pc.binary_replace_slice(texts["data"].combine_chunks(), -1, 2**30, "")
        chunks.append(pc.replace_substring_regex(concatenated(opened, *members, "}"), r"^\{,", "{"))
    return pa.chunked_array(chunks, TEXT)


def count_ended(records: pa.Table, now: float) -> int:
    """Count the periods that are over, in fields that `with_periods` has just made."""
    ends = pc.struct_field(pc.extract_regex(records["data"], r'"validTo":(?P<at>-?\d+)\}$'), "at")
    return int(pc.sum(pc.less_equal(ends.cast(pa.int64()), int(now)), min_count=0).as_py())


@lru_cache(maxsize=1024)
def _edge(name: str) -> int | None:
    return {"validfrom": 0, "validto": 1}.get(bare_name(name))


def _instants(texts: pa.ChunkedArray, roads: pa.Table, is_end: bool) -> pa.Array:
    """Parse each distinct time once, or, without an offset, once for each zone."""
    coded = texts.combine_chunks().dictionary_encode()
    times = coded.dictionary.to_pylist()
    rows = np.flatnonzero(np.asarray(coded.is_valid()))
    codes = np.asarray(coded.indices.drop_null(), np.int64)
    is_local = ~np.asarray(pc.match_substring_regex(coded.dictionary, "T.*[-+Z]"), bool)[codes]
    zones, zone_codes = _zones(roads.select(["lon", "lat"]).take(rows[is_local]))
    keys = codes * len(zones)
    keys[is_local] += zone_codes
    distinct, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    instants = []
    for key, first in zip(distinct.tolist(), firsts, strict=True):
        code, zone = divmod(key, len(zones))
        try:
            instants.append(parse_time(times[code], zones[zone], end_of_day=is_end))
        except InvalidInput as error:
            raise _refusal(roads, rows[first], str(error)) from None
    result = np.zeros(len(texts), np.int64)
    result[rows] = np.array(instants, np.int64)[inverse]
    return pa.array(result, mask=np.asarray(coded.is_null()))


def _zones(points: pa.Table) -> tuple[list[tzinfo], Ints]:
    """Return UTC and the points' time zones, and for each point the position of its zone."""
    packed = array(points, "lon") + 1j * array(points, "lat")
    distinct, inverse = np.unique(packed, return_inverse=True)
    zones: dict[tzinfo, int] = {UTC: 0}
    codes = [
        zones.setdefault(zone_at(point.real, point.imag), len(zones))
        for point in (distinct / UNITS_PER_DEGREE).tolist()
    ]
    return list(zones), np.array(codes, np.int64)[inverse]


def _refusal(records: pa.Table, row: int, reason: str) -> InvalidInput:
    return InvalidInput(f"the record on segment {records['segment_id'][row]}: {reason}")
