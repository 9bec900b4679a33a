"""Lines to and from well-known binary, many at a time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.formats.validation import refuse
from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.columnar.lists import offsets_of, unnest
from graphium.graph.columnar.strings import concatenated_where_set, from_bytes, to_bytes
from graphium.graph.schema import UNITS_PER_DEGREE

_HEADER = np.dtype([("little_endian", "u1"), ("type", "<u4"), ("points", "<u4")])
_LINESTRING = 2
_POINT_BYTES = 16


def to_wkb(batch: pa.RecordBatch) -> pa.LargeBinaryArray:
    offsets, lons = unnest(batch["lons"])
    degrees = np.empty((len(lons), 2), "<f8")
    np.divide(lons, UNITS_PER_DEGREE, out=degrees[:, 0])
    np.divide(unnest(batch["lats"])[1], UNITS_PER_DEGREE, out=degrees[:, 1])
    headers = np.empty(len(batch), _HEADER)
    headers["little_endian"], headers["type"], headers["points"] = 1, _LINESTRING, np.diff(offsets)
    return concatenated_where_set(
        from_bytes(np.arange(len(batch) + 1) * _HEADER.itemsize, headers.view(np.uint8)),
        from_bytes(offsets * _POINT_BYTES, degrees),
    ).view(pa.large_binary())


def from_wkb(ids: pa.Array, lines: pa.LargeBinaryArray) -> tuple[Ints, Floats]:
    """Return offsets, and a row of longitude and latitude for each point."""
    fault = "has a geometry that is no two-dimensional WKB LineString"
    points, rest = np.divmod(np.diff(to_bytes(lines)[0]) - _HEADER.itemsize, _POINT_BYTES)
    refuse(ids, (points < 0) | (rest != 0), fault)
    headers = np.frombuffer(to_bytes(pc.binary_slice(lines, 0, _HEADER.itemsize))[1], _HEADER)
    order = headers["little_endian"]
    headers = np.where(order == 0, headers.byteswap(), headers)
    refuse(
        ids, (order > 1) | (headers["type"] != _LINESTRING) | (headers["points"] != points), fault
    )
    bodies = pc.binary_replace_slice(lines, 0, _HEADER.itemsize, b"")
    degrees = np.frombuffer(to_bytes(bodies)[1], "<f8").reshape(-1, 2)
    if not order.all():
        degrees = np.where(np.repeat(order, points)[:, None], degrees, degrees.byteswap())
    return offsets_of(points), degrees
