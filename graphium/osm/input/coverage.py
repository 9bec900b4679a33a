"""The area of a map, to which changes from a wider feed are kept."""

from collections.abc import Iterable
from itertools import product
from typing import Self

import numpy as np
from pydantic import Field

from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.geometry.distance import HALF_TURN
from graphium.graph.geometry.polylines import Box
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.models.base import Model
from graphium.osm.input.extract import Extract

MARGIN = UNITS_PER_DEGREE // 100
"""About a kilometre, for roads that are new at the edge."""
_ROWS, _COLUMNS = 181, 360


class Coverage(Model):
    """The boxes in the headers, and the box around the nodes where it is near one of them.

    The box alone would span the globe for a map that has far islands or crosses the antimeridian.
    """

    header_boxes: list[Box]
    node_box: Box | None = None
    cells: list[int] = Field(default_factory=list)
    """The squares of one degree that hold a node, or lie next to one that does."""

    @classmethod
    def of(cls, maps: Iterable[Extract]) -> Self:
        headers, corners, used = [], [], np.zeros((_ROWS, _COLUMNS), np.bool_)
        for each in maps:
            headers += [each.header_box] if each.header_box else []
            for _, lons, lats in each.points():
                if (real := is_located(lons, lats)).any():
                    lons, lats = lons[real], lats[real]
                    corners += [(lons.min(), lats.min()), (lons.max(), lats.max())]
                    used.flat[_cells(lons, lats)] = True
        if not corners:
            return cls(header_boxes=headers)
        near = [np.roll(used, shift, (0, 1)) for shift in product((-1, 0, 1), repeat=2)]
        return cls(
            header_boxes=headers,
            node_box=(*np.min(corners, axis=0).tolist(), *np.max(corners, axis=0).tolist()),
            cells=np.flatnonzero(np.any(near, axis=0)).tolist(),
        )

    def contains(self, lons: Ints, lats: Ints) -> Mask:
        inside = np.zeros(len(lons), np.bool_)
        if self.node_box:
            inside = _in_box(self.node_box, lons, lats) & np.isin(_cells(lons, lats), self.cells)
        for box in self.header_boxes:
            inside |= _in_box(box, lons, lats)
        return inside


def is_located(lons: Ints, lats: Ints) -> Mask:
    pole = HALF_TURN // 2
    return (lons >= -HALF_TURN) & (lons <= HALF_TURN) & (lats >= -pole) & (lats <= pole)


def _cells(lons: Ints, lats: Ints) -> Ints:
    return (lats // UNITS_PER_DEGREE + 90) * _COLUMNS + lons // UNITS_PER_DEGREE % _COLUMNS


def _in_box(box: Box, lons: Ints, lats: Ints) -> Mask:
    west, south, east, north = box
    within = (lons >= west - MARGIN) & (lons <= east + MARGIN)
    return within & (lats >= south - MARGIN) & (lats <= north + MARGIN)
