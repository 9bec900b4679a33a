"""Counting a graph as it streams past."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.lists import unnest
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.models.versions import ClassTotal, Finding, ImportReport

NO_STREET_TYPE = "unknown"
_CM_PER_KM = 100_000


class GraphTotals:
    """The totals of all batches that `watch` has passed on."""

    def __init__(self) -> None:
        self._segments: Counter[str] = Counter()
        self._centimetres: Counter[str] = Counter()
        self._connections = 0
        self.columns: list[str] = []
        self._extremes: dict[str, list[int]] = {"lons": [], "lats": []}

    def watch(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            if len(batch):
                self._add(batch)
            yield batch

    def _add(self, batch: pa.RecordBatch) -> None:
        self.columns = batch.column_names
        classes = batch.column("street_type").fill_null(NO_STREET_TYPE).dictionary_encode()
        names, numbers = classes.dictionary.to_pylist(), classes.indices.to_numpy()
        counts = np.bincount(numbers)
        lengths = np.bincount(numbers, batch.column("length_cm").to_numpy())
        for name, count, length in zip(names, counts, lengths, strict=True):
            self._segments[name] += int(count)
            self._centimetres[name] += int(length)
        self._connections += len(unnest(batch.column("connections"))[1])
        for axis, extremes in self._extremes.items():
            values = unnest(batch.column(axis))[1].to_numpy()
            extremes += [int(values.min()), int(values.max())]

    def report(self, findings: Iterable[Finding]) -> ImportReport:
        """Return the totals, with the longest class first."""
        ranked = sorted(self._centimetres.items(), key=lambda item: (-item[1], item[0]))
        return ImportReport(
            segments=self._segments.total(),
            connections=self._connections,
            kilometres=in_kilometres(self._centimetres.total()),
            classes=[
                ClassTotal(
                    street_type=name,
                    segments=self._segments[name],
                    kilometres=in_kilometres(length),
                )
                for name, length in ranked
            ],
            findings=list(findings),
        )

    @property
    def covered_area(self) -> str:
        """The bounding box of all points, as a WKT polygon."""
        if not self._segments:
            return "POLYGON EMPTY"
        (west, east), (south, north) = (
            (_degrees(min(extremes)), _degrees(max(extremes)))
            for extremes in self._extremes.values()
        )
        corners = [(west, south), (east, south), (east, north), (west, north), (west, south)]
        return f"POLYGON (({', '.join(map(' '.join, corners))}))"


def in_kilometres(centimetres: int) -> float:
    return round(centimetres / _CM_PER_KM, 3)


def _degrees(units: int) -> str:
    return np.format_float_positional(units / UNITS_PER_DEGREE, trim="-")
