"""A grid of square cells around a place, and the outline of some of its cells as polygons."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil, sqrt
from typing import Self

import numpy as np
import shapely
from contourpy import FillType, contour_generator
from shapely.affinity import translate

from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.geometry.distance import eastward, metres_per_unit
from graphium.graph.geometry.polylines import Polylines, Position
from graphium.graph.schema import UNITS_PER_DEGREE

MOST_CELLS = 1_000_000
"""About as many as cover the points. The border comes on top."""
SMALLEST_CELL_METRES = 10

_MOST_CELLS_ACROSS = 4000
_WORLD = shapely.box(-180, -90, 180, 90)
_DECIMALS = 6


@dataclass(frozen=True)
class Plane:
    """Metres east and north of an origin, in proportion to degrees. No meridian is special."""

    origin: Position

    def points(self, lines: Polylines) -> Floats:
        """Return the points of some lines, one per row."""
        north = lines.lats - float(self.origin.lat)
        return np.column_stack([eastward(self.origin.lon, lines.lons), north]) * self._scale()

    def degrees(self, points: Floats) -> Floats:
        """Return longitudes, which may lie beyond ±180°, and latitudes."""
        return np.asarray((points / self._scale() + self.origin) / UNITS_PER_DEGREE)

    def _scale(self) -> Floats:
        return np.array(metres_per_unit(np.clip(self.origin.lat, -89.9e7, 89.9e7)))


@dataclass(frozen=True)
class Grid:
    """Cell [i, j] has its centre `corner + cell * (j, i)` metres from the plane's origin."""

    plane: Plane
    cell: float
    corner: Floats
    shape: tuple[int, int]

    @staticmethod
    def cell_for(low: Floats, high: Floats) -> float:
        """Return the metres that a cell measures in a grid between two corners."""
        width, height = (high - low).tolist()
        fitting = max(sqrt(width * height / MOST_CELLS), max(width, height) / _MOST_CELLS_ACROSS)
        return max(SMALLEST_CELL_METRES, ceil(fitting))

    @classmethod
    def between(cls, plane: Plane, low: Floats, high: Floats, cell: float) -> Self:
        first, last = np.floor(low / cell), np.ceil(high / cell)
        columns, rows = (last - first + 1).astype(int).tolist()
        return cls(plane, cell, first * cell, (rows, columns))

    def box(self) -> tuple[float, float, float, float]:
        """Return west, south, east and north. Across the antimeridian, west is the greater."""
        far = self.corner + self.cell * np.array(self.shape[::-1])
        (west, south), (east, north) = self.plane.degrees(np.array([self.corner, far])).tolist()
        if east - west >= 360:
            return -180, max(south, -90), 180, min(north, 90)
        return (west + 180) % 360 - 180, max(south, -90), (east + 180) % 360 - 180, min(north, 90)

    def cells(self, points: Floats) -> tuple[Ints, Ints]:
        """Return the rows and columns of those points that lie in the grid."""
        columns, rows = np.rint((points - self.corner) / self.cell).astype(np.int64).T
        inside = (rows >= 0) & (rows < self.shape[0]) & (columns >= 0) & (columns < self.shape[1])
        return rows[inside], columns[inside]

    def outline(self, marked: Mask) -> shapely.Geometry:
        """Return the area of the marked cells in degrees, true to about one cell."""
        contours = contour_generator(
            z=marked, fill_type=FillType.ChunkCombinedOffsetOffset, corner_mask=False
        )
        # Below one half, cells that share only a corner hang together, as along a diagonal road.
        (points,), (rings,), (shells,) = contours.filled(0.4, 2)  # type: ignore[misc]
        offsets = np.asarray(rings, np.int64), np.asarray(shells, np.int64)
        polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, offsets)
        area = shapely.simplify(shapely.multipolygons(polygons), 0.55)
        return shapely.transform(area, lambda xy: self.plane.degrees(self.corner + xy * self.cell))


def as_geojson(area: shapely.Geometry) -> dict[str, object]:
    """Return a MultiPolygon by RFC 7946: cut at the antimeridian, outer rings anticlockwise."""
    if not _WORLD.covers(shapely.envelope(area)):
        pieces = [translate(area, turn) & _WORLD for turn in (-360, 0, 360)]
        area = shapely.union_all(_polygons(pieces))
    rounded = shapely.set_precision(area, 10**-_DECIMALS)
    _, points, (rings, shells) = shapely.to_ragged_array(
        shapely.orient_polygons(_polygons([rounded]))
    )
    all_rings = [ring.tolist() for ring in np.split(points.round(_DECIMALS), rings[1:-1])]
    coordinates = [all_rings[first:end] for first, end in pairwise(shells)]
    return {"type": "MultiPolygon", "coordinates": coordinates}


def _polygons(geometries: list[shapely.Geometry]) -> list[shapely.Polygon]:
    """Return the parts that have an area. Cutting leaves lines and points too."""
    return [part for part in shapely.get_parts(geometries) if part.area > 0]
