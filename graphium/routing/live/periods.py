"""When the records of a layer hold, read for many records at once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import partial
from typing import Self

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.lists import offsets_of, spread
from graphium.graph.columnar.strings import concatenated, to_bytes
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.anchoring import middle_points
from graphium.layers.periods import NAMES_AN_EDGE, period_of
from graphium.layers.scopes import Scope
from graphium.models.layers import SPEEDS
from graphium.routing.live.schedules import Schedule, schedules_of
from graphium.util.times import zone_at

BLOCK_BYTES = 4 << 20
"""How much of a layer is read at once."""

_IN_MILLISECONDS = r'"valid(From|To)":[0-9]{13}[,}]'
HOUR = 3_600_000


@dataclass(frozen=True)
class Periods:
    """For each record, the milliseconds from which and until which it holds, and its hours."""

    begins: Floats
    ends: Floats
    numbers: Ints
    """Of each record's schedule."""
    schedules: Sequence[Schedule]

    @classmethod
    def of_closures(
        cls, records: pa.Table, scopes: Sequence[Scope], codes: Ints, graph: pa.Table
    ) -> Self:
        """`codes` tell which of the scopes each record has."""
        return cls(*_edges(records), *schedules_of(records, scopes, codes, graph))

    @classmethod
    def of_speeds(
        cls, records: pa.Table, scopes: Sequence[Scope], codes: Ints, graph: pa.Table
    ) -> Self:
        """Any layer can serve as speeds, so a period may also be stored as its user wrote it."""
        edges = _without_limits(len(records))
        named = np.asarray(pc.count_substring_regex(records["data"], NAMES_AN_EDGE))
        if named.any():
            plain = np.asarray(pc.count_substring_regex(records["data"], _IN_MILLISECONDS))
            edges, is_plain = edges.copy(), (named == plain) & (named > 0)
            edges[:, is_plain] = _edges(records.filter(is_plain))
            for row in np.flatnonzero(named != plain):
                zone = partial(zone_of_segment, graph, records["segment_id"][row].as_py())
                edges[:, row] = period_of(orjson.loads(records["data"][row].as_py()), SPEEDS, zone)
        return cls(edges[0], edges[1], *schedules_of(records, scopes, codes, graph))

    @property
    def recur(self) -> Mask:
        return np.array([bool(each.hours) for each in self.schedules], bool)[self.numbers]

    @property
    def are_timed(self) -> Mask:
        return np.asarray(np.isfinite(self.begins) | np.isfinite(self.ends) | self.recur)

    def only(self, chosen: Mask) -> Self:
        if chosen.all():
            return self
        begins, ends, numbers = self.begins[chosen], self.ends[chosen], self.numbers[chosen]
        return replace(self, begins=begins, ends=ends, numbers=numbers)

    def hold_at(self, moment: float | Floats) -> Mask:
        """Records of one schedule, which lie in one time zone, must be given the same moment."""
        moments = np.zeros(len(self.schedules))
        moments[self.numbers] = moment
        pairs = zip(self.schedules, moments.tolist(), strict=True)
        in_hours = np.array([len(each.during(at, at + 1)) > 0 for each, at in pairs], bool)
        return np.asarray((self.begins <= moment) & (moment < self.ends) & in_hours[self.numbers])

    def unfolded(self, since: float, until: float) -> tuple[Ints, Floats, Floats]:
        """Return the record, begin and end of each interval that ends after `since`.

        The records rise. Hours are followed only from `since` to `until`.
        """
        intervals = [np.empty((0, 2))] * len(self.schedules)
        for number in np.flatnonzero(np.bincount(self.numbers)).tolist():
            intervals[number] = self.schedules[number].during(since, until)
        offsets = offsets_of(np.array([len(each) for each in intervals]))
        records, picked = spread(offsets[self.numbers], np.diff(offsets)[self.numbers])
        begins, ends = np.concatenate(intervals)[picked].T
        begins, ends = np.fmax(begins, self.begins[records]), np.fmin(ends, self.ends[records])
        kept = (begins < ends) & (since < ends)
        return records[kept], begins[kept], ends[kept]


def window_around(since: float, until: float) -> tuple[float, float]:
    """Return a longer time, in whole hours, that will also do for the requests that follow."""
    return since // HOUR * HOUR, (until // HOUR + 2) * HOUR


def numbers_in(records: pa.Table, *names: str) -> Floats:
    """Return some of the records' own fields, a row for each name, with NaN for a missing one.

    Raises ArrowInvalid for a value that is no number.
    """
    schema = pa.schema([(name, pa.float64()) for name in names])
    options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")
    reading = pyarrow.json.ReadOptions(use_threads=False)
    if not len(records):
        return np.empty((len(names), 0))
    lines = to_bytes(concatenated(records["data"].combine_chunks(), "\n"))[1]
    fields = pyarrow.json.read_json(pa.BufferReader(lines), reading, options)
    return np.array([array(fields, name) for name in names])


def zones_of_segments(graph: pa.Table, ids: Ints) -> Iterator[tzinfo]:
    """Yield the time zone of each segment, at the point where a write looks it up."""
    return map(zone_at, *middle_points(ids, graph) / UNITS_PER_DEGREE)


def zone_of_segment(graph: pa.Table, segment_id: int) -> tzinfo:
    return next(zones_of_segments(graph, np.array([segment_id])))


def _edges(records: pa.Table) -> tuple[Floats, Floats]:
    begins, ends = numbers_in(records, "validFrom", "validTo")
    return np.fmax(begins, -math.inf), np.fmin(ends, math.inf)


def _without_limits(count: int) -> Floats:
    """Return begins and ends that take no memory."""
    return np.broadcast_to([[-math.inf], [math.inf]], (2, count))
