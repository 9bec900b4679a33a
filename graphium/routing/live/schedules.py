"""The hours of closures and speeds, at the roads that these lie on."""

import math
from collections.abc import Sequence
from datetime import UTC, tzinfo
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.columnar.batches import array
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.anchoring import middle_points
from graphium.layers.scopes import Scope
from graphium.util.opening_hours import depends_on_place, intervals
from graphium.util.times import zone_at

_CELL = UNITS_PER_DEGREE // 10
"""Roads of one time zone in a square of this size share their holidays and their sunrise."""

_ALL_THE_TIME = np.array([[-math.inf, math.inf]])


class Schedule(NamedTuple):
    """Opening hours at a place. Without hours, it holds all the time."""

    hours: str = ""
    zone: tzinfo = UTC
    lon: float | None = None
    lat: float | None = None

    def during(self, since: float, until: float) -> Floats:
        """Return a begin and an end for each time that it holds between some milliseconds."""
        return (
            _intervals(self, math.floor(since), math.ceil(until)) if self.hours else _ALL_THE_TIME
        )


def schedules_of(
    records: pa.Table, scopes: Sequence[Scope], codes: Ints, graph: pa.Table
) -> tuple[Ints, list[Schedule]]:
    """Return the number of each record's schedule, and the schedules. The first has no hours."""
    numbers = np.zeros(len(records), np.int32)
    recurs = np.array([bool(scope.hours) for scope in scopes], bool)[codes]
    if not recurs.any():
        return numbers, [Schedule()]
    ids, of_record = np.unique(array(records, "segment_id")[recurs], return_inverse=True)
    places, cells, zones = _places(ids, graph)
    by_position = np.array([bool(hours) and depends_on_place(hours) for _, hours in scopes])
    codes = codes[recurs].astype(np.int64)
    at = np.where(by_position[codes], cells[of_record], zones[of_record])
    keys, positions = np.unique(codes * len(places) + at, return_inverse=True)
    numbers[recurs] = positions + 1
    pairs = (divmod(key, len(places)) for key in keys.tolist())
    return numbers, [Schedule(), *(Schedule(scopes[code].hours, *places[n]) for code, n in pairs)]


_Place = tuple[tzinfo, float | None, float | None]


def _places(ids: Ints, graph: pa.Table) -> tuple[list[_Place], Ints, Ints]:
    """Return places, and for each segment the number of its cell's, and of its zone's alone."""
    in_cell: dict[tuple[tzinfo, int, int], _Place] = {}
    places: dict[_Place, int] = {}
    numbers = []
    for x, y in middle_points(ids, graph).T.tolist():
        zone = zone_at(lon := x / UNITS_PER_DEGREE, lat := y / UNITS_PER_DEGREE)
        cell = in_cell.setdefault((zone, x // _CELL, y // _CELL), (zone, lon, lat))
        numbers.append([places.setdefault(at, len(places)) for at in (cell, (zone, None, None))])
    cells, zones = np.array(numbers).T
    return list(places), cells, zones


@lru_cache(maxsize=1 << 14)
def _intervals(schedule: Schedule, since: int, until: int) -> Floats:
    hours, zone, lon, lat = schedule
    found = intervals(hours, zone, since, until, lon, lat)
    return np.array(found, float).reshape(-1, 2)
