"""Where on the earth records lie: their lines and streets, and how far a version moves them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Floats, Ints, distinct, is_among
from graphium.graph.columnar.batches import array, present, rows_with, side_by_side
from graphium.graph.columnar.lists import rows_of
from graphium.graph.geometry.distance import to_cartesian
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.placing import Placement
from graphium.layers.records import blocks_of, only

FAR_METRES = 50

_EARTH_RADIUS = 6_371_000
_ROWS_AT_A_TIME = 2**15


def shapes_and_streets(rows: pa.Table, graph: pa.Table) -> tuple[list[str], list[str | None]]:
    """Return each row's place as WKT, drawn in its direction, and the name of its street.

    A record on a turn is a point at the junction.
    """
    import shapely

    _, segments = rows_with(graph.select(["id", "name", "lons", "lats"]), array(rows, "segment_id"))
    lines, each = Polylines.of(segments), np.arange(len(rows))
    along = np.asarray(rows["direction_tow"].fill_null(True), bool)
    low, high = array(rows, "start"), array(rows, "end")
    ends = np.where(along, high, low)
    starts = np.where(rows["to_id"].is_valid(), ends, np.where(along, low, high))
    offsets, _ = lines.touched(each, starts, ends)
    points = lines.follow(each, starts, ends) / UNITS_PER_DEGREE
    shapes = shapely.linestrings(points, indices=rows_of(offsets))
    shapes = np.where(starts == ends, shapely.points(points[offsets[:-1]]), shapes)
    names = [name or None for name in segments["name"].to_pylist()]
    return shapely.to_wkt(shapes, rounding_precision=7).tolist(), names


def count_moved_far(before: Placement, old: pa.Table, after: Placement, new: pa.Table) -> int:
    """Count the records that have their whole place on two graphs, but with centres far apart."""
    pieces = pa.concat_tables([before.pieces, after.pieces])
    steady = _steady_segments(old, new, distinct(array(pieces, "segment_id")))
    ids = np.unique(array(pieces, "id")[~is_among(array(pieces, "segment_id"), steady)])
    for placement in (before, after):
        ids = ids[np.isin(ids, array(placement.pieces, "id"))]
    ids = np.setdiff1d(ids, np.append(array(before.orphans, "id"), array(after.orphans, "id")))
    shifts = _centres(ids, before.pieces, old)
    shifts -= _centres(ids, after.pieces, new)
    return int(np.count_nonzero(np.linalg.norm(shifts, axis=1) > FAR_METRES))


def _steady_segments(old: pa.Table, new: pa.Table, ids: Ints) -> Ints:
    """Return those of some segments that begin at the same point and are as long on both graphs."""
    columns, found = ["id", "length_cm", "lons", "lats"], []
    for pair in side_by_side(
        old.select(columns), new.select(columns), present(new, present(old, ids))
    ):
        was, now = (
            np.stack([rows["length_cm"], *(pc.list_element(rows[n], 0) for n in ("lons", "lats"))])
            for rows in pair
        )
        found.append(array(pair[0], "id")[(was == now).all(axis=0)])
    return distinct(*found)


def _centres(ids: Ints, pieces: pa.Table, graph: pa.Table) -> Floats:
    """Return records' centres of gravity, which stay where they are when a road is split."""
    moments, weights = np.zeros((len(ids), 3)), np.zeros(len(ids))
    pieces = pieces.select(["id", "segment_id", "start", "end"])
    pieces = only(pieces, np.isin(array(pieces, "id"), ids))
    for block in filter(len, blocks_of(pieces, _ROWS_AT_A_TIME)):
        centres, metres = _piece_centres(block, graph)
        records = ids.searchsorted(array(block, "id"))
        np.add.at(moments, records, centres * metres[:, None])
        np.add.at(weights, records, metres)
    moments /= weights[:, None]
    return moments


def _piece_centres(pieces: pa.Table, graph: pa.Table) -> tuple[Floats, Floats]:
    """Return each piece's centre in space, and its length, which for a point counts as 1 m."""
    ids, of_piece = np.unique(array(pieces, "segment_id"), return_inverse=True)
    lines = Polylines.of(rows_with(graph.select(["id", "lons", "lats"]), ids)[1])
    points = to_cartesian(lines.lons, lines.lats, _EARTH_RADIUS)
    along = lines.metres + lines.owners  # a gap keeps each line from running into the next
    steps = (points[1:] + points[:-1]) / 2 * np.diff(along)[:, None]
    sums = np.vstack([np.zeros(3), steps.cumsum(axis=0)])

    def point_and_sum(at: Floats) -> tuple[Floats, Floats]:
        last = along.searchsorted(at, "right") - 1
        point = np.stack([np.interp(at, along, axis) for axis in points.T], axis=1)
        return point, sums[last] + (points[last] + point) / 2 * (at - along[last])[:, None]

    first, last = along[lines.offsets[of_piece]], along[lines.offsets[of_piece + 1] - 1]
    low, high = (first + array(pieces, edge) * (last - first) for edge in ("start", "end"))
    (start, sum_before), (_, sum_after) = point_and_sum(low), point_and_sum(high)
    metres = np.maximum(high - low, 1)
    return np.where(metres[:, None] > 1, (sum_after - sum_before) / metres[:, None], start), metres
