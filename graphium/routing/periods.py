"""When the records of a layer hold, read for many records at once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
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
from graphium.graph.columnar.strings import concatenated, to_bytes
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.anchoring import middle_points
from graphium.layers.periods import NAMES_AN_EDGE, period_of
from graphium.models.layers import SPEEDS
from graphium.util.times import zone_at

BLOCK_BYTES = 4 << 20
"""How much of a layer is read at once."""

_IN_MILLISECONDS = r'"valid(From|To)":[0-9]{13}[,}]'


@dataclass(frozen=True)
class Periods:
    """For each record, the milliseconds from which and until which it holds."""

    begins: Floats
    ends: Floats

    @classmethod
    def of_closures(cls, records: pa.Table) -> Self:
        begins, ends = numbers_in(records, "validFrom", "validTo")
        return cls(np.fmax(begins, -math.inf), np.fmin(ends, math.inf))

    @classmethod
    def of_speeds(cls, records: pa.Table, graph: pa.Table) -> Self:
        """Any layer can serve as speeds, so a period may also be stored as its user wrote it."""
        named, plain = (
            np.asarray(pc.count_substring_regex(records["data"], pattern))
            for pattern in (NAMES_AN_EDGE, _IN_MILLISECONDS)
        )
        edges = np.tile([[-math.inf], [math.inf]], len(records))
        if (is_plain := (named == plain) & (named > 0)).any():
            known = cls.of_closures(records.filter(is_plain))
            edges[:, is_plain] = known.begins, known.ends
        for row in np.flatnonzero(named != plain):
            zone = partial(zone_of_segment, graph, records["segment_id"][row].as_py())
            edges[:, row] = period_of(orjson.loads(records["data"][row].as_py()), SPEEDS, zone)
        return cls(*edges)

    def hold_at(self, moment: float | Floats) -> Mask:
        return (self.begins <= moment) & (moment < self.ends)

    def unchanged_around(self, moment: float) -> tuple[float, float]:
        """Return the time around a moment in which no record begins or ends."""
        edges = np.append(self.begins, self.ends)
        since = edges[edges <= moment].max(initial=-math.inf)
        return float(since), float(edges[edges > moment].min(initial=math.inf))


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
