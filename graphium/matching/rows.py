"""Matchings and speeds as the rows of a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely

from graphium.formats.user_tables.aliases import GEOMETRY_NOTE
from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.columnar.lists import rows_of
from graphium.graph.columnar.strings import TEXT
from graphium.graph.schema import BATCH_ROWS, UNITS_PER_DEGREE
from graphium.matching.describing import (
    Columns,
    arc_columns,
    fix_columns,
    line_shares,
    passage_columns,
)
from graphium.matching.results import Matching
from graphium.matching.speeds import Observed
from graphium.matching.trace import Trace
from graphium.routing.request import Mode
from graphium.routing.router import Router

_TIMES = ("entered", "left", "time")


class Matched(NamedTuple):
    name: str
    trace: Trace
    matching: Matching


@dataclass(frozen=True)
class Rows:
    """The column `matching` numbers the matchings that are given, from 0."""

    router: Router
    with_geometry: bool

    def passages(self, found: Sequence[Matched]) -> pa.RecordBatch:
        matchings = [each.matching for each in found]
        columns = [passage_columns(each, self.router.graph.ids) for each in matchings]
        arcs, starts, ends = (
            np.concatenate([getattr(each, name) for each in matchings])
            for name in ("arcs", "starts", "ends")
        )
        batch = self._batch(found, columns, arcs)
        return self._with_lines(batch, arcs, starts, ends)

    def fixes(self, found: Sequence[Matched]) -> pa.RecordBatch:
        def times(trace: Trace, fixes: Ints) -> Floats:
            return np.full(len(fixes), np.nan) if trace.times is None else trace.times[fixes]

        ids = self.router.graph.ids
        columns = [{"time": times(t, m.fixes)} | fix_columns(m, ids) for _, t, m in found]
        batch = self._batch(found, columns, np.concatenate([m.arcs[m.steps] for _, _, m in found]))
        if not self.with_geometry:
            return batch
        points = shapely.points(batch["lon"].to_numpy(), batch["lat"].to_numpy())
        return batch.append_column(GEOMETRY_NOTE, pa.array(shapely.to_wkb(points), pa.binary()))

    def speeds(self, observed: Observed, passages: Ints, mode: Mode) -> Iterator[pa.RecordBatch]:
        """Yield records for the layer speeds. Those of cars hold for all motor traffic."""
        arcs, running, overall = observed
        for first in range(0, len(arcs), BATCH_ROWS):
            own = arcs[part := slice(first, first + BATCH_ROWS)]
            columns = arc_columns(own, self.router.graph.ids)
            columns |= {"speed": running[part], "overall_speed": overall[part]}
            batch = pa.record_batch(columns | {"passages": passages[part]})
            if mode is not Mode.CAR:
                batch = batch.append_column("modes", pa.array([mode.value] * len(own), TEXT))
            yield self._with_lines(batch, own, np.zeros(len(own)), np.ones(len(own)))

    def _batch(self, found: Sequence[Matched], parts: list[Columns], arcs: Ints) -> pa.RecordBatch:
        numbers = np.arange(len(found)).repeat([len(part["segment_id"]) for part in parts])
        confidences = np.array([each.matching.confidence for each in found], np.float64).round(4)
        columns = {
            "trace": pa.array([each.name for each in found], TEXT).take(numbers),
            "matching": numbers,
            **{name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
            "confidence": confidences[numbers],
            "street": self.router.graph.columns(["name"], arcs // 2)["name"],
        }
        for name in columns.keys() & _TIMES:
            whole = pa.array(columns[name], from_pandas=True).cast(pa.int64(), safe=False)
            columns[name] = whole.cast(pa.timestamp("ms", "UTC"))
        return pa.record_batch(columns)

    def _with_lines(
        self, batch: pa.RecordBatch, arcs: Ints, starts: Floats, ends: Floats
    ) -> pa.RecordBatch:
        """Add each row's stretch, drawn in the direction of travel."""
        if not self.with_geometry:
            return batch
        lines, _ = self.router.reader.read(arcs // 2)
        stretches = np.arange(len(arcs)), line_shares(arcs, starts), line_shares(arcs, ends)
        points = lines.follow(*stretches) / UNITS_PER_DEGREE
        shapes = shapely.linestrings(points, indices=rows_of(lines.touched(*stretches)[0]))
        return batch.append_column(GEOMETRY_NOTE, pa.array(shapely.to_wkb(shapes), pa.binary()))
