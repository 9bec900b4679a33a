"""What defines a view."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints
from graphium.graph.geometry.area import area_of_polygons, parse_area
from graphium.graph.views import Keep, Read, subset, subset_changes
from graphium.models.base import Model


class Selection(Model):
    """The segments that pass a CQL2 filter, touch an area, or do both."""

    where: str | None = None
    area: str | None = None
    """GeoJSON, the text of a .poly file, or a box."""

    def check(self) -> None:
        """Raise `InvalidInput` unless the selection can be applied to any graph."""
        self._tests()
        if self.area is not None:
            parse_area(self.area)

    def apply(self, read: Read) -> Iterator[pa.RecordBatch]:
        return subset(read, self._keep())

    def changes(self, graph: pa.Table, changed: Ints, before: Ints) -> tuple[pa.Table, Ints] | None:
        return subset_changes(graph, changed, before, self._keep())

    def _keep(self) -> Keep:
        tests = self._tests()
        return lambda batch: np.all([test(batch) for test in tests], axis=0)

    def _tests(self) -> list[Keep]:
        tests: list[Keep] = []
        if self.where is not None:
            from graphium.filters.evaluation import compile_filter

            tests.append(compile_filter(self.where))
        if self.area is not None:
            tests.append(area_of_polygons(self.area).touches)
        if not tests:
            raise InvalidInput("a view needs a filter, an area or both")
        return tests
