"""A region of the Earth, and which points and segments lie in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.lists import any_in_lists
from graphium.graph.geometry.area_formats import Ring, closed_lines, read_outlines
from graphium.graph.geometry.distance import HALF_TURN, TURN
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.geometry.rtree import overlapping
from graphium.graph.schema import UNITS_PER_DEGREE

# Shapely is slow to load and few runs need an area, so each function imports it for itself.

MAX_CROSSINGS = 10_000


@dataclass(frozen=True)
class Area:
    """A region with its border. One thread at a time may use it."""

    shape: Any
    """A valid, prepared Shapely multipolygon in the table's units, within ±180°."""

    def contains(self, lons: Ints, lats: Ints) -> Mask:
        """Tell which points, in the table's units, lie in the area."""
        import shapely

        lons, lats = np.asarray(lons), np.asarray(lats)
        west, south, east, north = self.shape.bounds
        inside = (lons >= west) & (lons <= east) & (lats >= south) & (lats <= north)
        inside[inside] = shapely.intersects_xy(self.shape, lons[inside], lats[inside])
        seam = np.abs(lons) == HALF_TURN
        inside[seam] |= shapely.intersects_xy(self.shape, -lons[seam], lats[seam])
        return np.asarray(inside)

    def touches(self, batch: pa.RecordBatch) -> Mask:
        """Tell which segments have a point in common with the area, be it between their nodes."""
        import shapely

        lines = Polylines.of(batch)
        starts = lines.offsets[:-1]
        touching = self.contains(lines.lons[starts], lines.lats[starts])
        bounds = lines.bounds()
        wrapping = (bounds[:, 0] == -HALF_TURN) | (bounds[:, 2] == HALF_TURN)
        near = overlapping(bounds, self.shape.bounds) & ~touching & ~wrapping
        if near.any():
            open_ = Polylines.of(batch.select(["lons", "lats"]).filter(near))
            shapes = shapely.linestrings(open_.lons, open_.lats, indices=open_.owners)
            touching[near] = shapely.intersects(self.shape, shapes)
        if wrapping.any():
            wrapped = Polylines.of(batch.select(["lons", "lats"]).filter(wrapping))
            steps = np.stack(wrapped.steps(), axis=1).reshape(-1, 2, 2)
            copies = [shapely.linestrings(steps + np.array([x, 0])) for x in (-TURN, 0, TURN)]
            hits = shapely.intersects(self.shape, copies).any(axis=0)
            touching[wrapping] = any_in_lists(wrapped.offsets, hits)
        return touching


def parse_area(text: str) -> Area:
    """Read the text of a .poly or GeoJSON file, or a box as "west,south,east,north"."""
    area = area_of_polygons(text)
    for line in closed_lines(text):
        lons, lats = np.rint(line * UNITS_PER_DEGREE).astype(np.int64).T
        if not area.contains(lons, lats).all():
            raise InvalidInput(
                f"the closed line at {line[0, 0]:g}, {line[0, 1]:g} lies outside the area's "
                "polygons: make it a Polygon if it belongs to the area, or else remove it"
            )
    return area


def area_of_polygons(text: str) -> Area:
    """Read an area that has been accepted before, whatever lines lie beside it."""
    import shapely

    outlines = read_outlines(text)
    _check_tangles([ring for rings in outlines for ring in rings])
    shape = shapely.union_all([piece for rings in outlines for piece in _enclosed(rings)])
    # Where borders cross, new points arise. They too must lie on the table's grid.
    polygons = _polygons(shapely.set_precision(shape, 1))
    if not polygons:
        raise InvalidInput("the area encloses nothing: its outline has no width or no height")
    shape = shapely.set_precision(shapely.MultiPolygon(polygons), 0, mode="pointwise")
    shapely.prepare(shape)
    return Area(shape)


def _enclosed(rings: list[Ring]) -> list[Any]:
    """Return the outer rings less the holes. A ring that lies within a hole is an island."""
    import shapely

    outers = [piece for ring in rings if not ring.is_hole for piece in _pieces(ring.points)]
    holes = [piece for ring in rings if ring.is_hole for piece in _pieces(ring.points)]
    if not holes:
        return outers
    tree = shapely.STRtree(holes)
    shapes = []
    for outer in outers:
        near = tree.geometries[tree.query(outer)]
        cutting = near[~shapely.contains_properly(near, outer)]
        shapes.append(outer.difference(shapely.union_all(cutting)))
    return shapes


def _check_tangles(rings: list[Ring]) -> None:
    """Refuse a scribble, since mending one takes time and memory by the square of its points."""
    import shapely

    ends = [np.stack([ring.points, np.roll(ring.points, -1, axis=0)], axis=1) for ring in rings]
    edges = np.concatenate([np.empty((0, 2, 2)), *ends]) @ np.array([1, 1j])
    edges = edges[edges[:, 0] != edges[:, 1]]
    tree = shapely.STRtree(shapely.linestrings(edges.real, edges.imag))
    neighbours = crossings = 0
    block = max(1, 10_000_000 // (len(edges) + 1))
    for start in range(0, len(edges), block):
        these, those = tree.query(tree.geometries[start : start + block])
        one, other = edges[start + these], edges[those]
        neighbours += len(those)
        crossings += int(np.sum(_straddles(one, other) & _straddles(other, one)))
        if crossings > 2 * MAX_CROSSINGS or neighbours > 1_000_000 + 20 * len(edges):
            raise TooLarge(
                f"the area's edges cross more than {MAX_CROSSINGS:,} times, or lie crowded over "
                "each other: check the order of its points, and merge polygons that overlap"
            )


def _straddles(edges: NDArray[np.complex128], others: NDArray[np.complex128]) -> Mask:
    """Tell whether the ends of each other edge lie on opposite sides of the edge beside it."""
    spans, offsets = edges[:, 1:] - edges[:, :1], others - edges[:, :1]
    sides = spans.real * offsets.imag - spans.imag * offsets.real
    return np.asarray(sides[:, 0] * sides[:, 1] < 0)


def _pieces(degrees: Floats) -> list[Any]:
    """Return the inside of a ring as valid polygons, cut at the antimeridian."""
    import shapely

    points = _unwrapped(np.rint(np.vstack([degrees, degrees[:1]]) * UNITS_PER_DEGREE))
    shape = shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)
    if np.abs(points[:, 0]).max() <= HALF_TURN:
        return [shape]
    world = shapely.box(-HALF_TURN, -HALF_TURN, HALF_TURN, HALF_TURN)
    copies = [shapely.affinity.translate(shape, x) for x in (-TURN, 0, TURN)]
    return _polygons(shapely.intersection(copies, world))


def _unwrapped(points: Floats) -> Floats:
    """Count longitudes on beyond ±180° where a closed ring jumps across the antimeridian."""
    import shapely

    lons = points[:, 0]
    on_seam = np.abs(lons) == HALF_TURN
    jumps = (np.abs(np.diff(lons)) > HALF_TURN) & ~(on_seam[:-1] & on_seam[1:])
    turns = np.append(0, np.cumsum(np.sign(np.diff(lons)) * jumps))
    if not jumps.any() or turns[-1]:
        return points
    short_way = np.column_stack([lons - turns * TURN, points[:, 1]])
    is_simple = [shapely.Polygon(reading).is_valid for reading in (points, short_way)]
    if is_simple[0] == is_simple[1] or np.abs(turns).max() > 1:
        start, end = lons[np.argmax(jumps) :][:2] / UNITS_PER_DEGREE
        raise InvalidInput(
            f"the area's edge from longitude {start:g} to {end:g} could go either way round: "
            "to cross the antimeridian, count on beyond 180 (182 for -178); otherwise add a point "
            "half way along each edge of more than 180 degrees"
        )
    return points if is_simple[0] else short_way


def _polygons(shapes: Any) -> list[Any]:
    import shapely

    return [part for part in shapely.get_parts(shapely.get_parts(shapes)) if part.area]
