"""A column of users' geometries in WKB, WKT or GeoJSON, as shapely's objects."""

import re
import struct
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from graphium.errors import InvalidInput

Shapes = NDArray[np.object_]
"""Each is a geometry or None."""

_ROWS_AT_A_TIME = 8192
_SHORT = 1000
"""GEOS crashes on geometries that are nested very deeply, which none of this length can be."""
_SRID = re.compile(r"(?i)SRID=(\d+); *")
_NESTING_WKT = re.compile(r"(?i)COLLECTION|CURVE|SURFACE")
_HEXADECIMAL = re.compile(r"(?:\\x)?(0[01](?:[0-9a-fA-F]{2})+)")
_BEYOND_XY = re.compile(r"(\[[-+.\deE\s]+,[-+.\deE\s]+),[^\[\]]*\]")
"""A position may go on with a height and a time, and GEOS takes three numbers at most."""
_MOST_LEVELS = 4


def read_shapes(values: pa.Array, where: Callable[[int], str]) -> Shapes:
    """A geometry that states its coordinate system has that as its SRID. An empty one is None."""
    shapes = np.empty(len(values), object)
    for start in range(0, len(values), _ROWS_AT_A_TIME):
        block = values.slice(start, _ROWS_AT_A_TIME).to_pylist()
        try:
            shapes[start : start + len(block)] = _parsed(block)
        except ValueError:
            for row, value in enumerate(block, start):
                try:
                    _parsed([value])
                except ValueError as error:
                    raise InvalidInput(
                        f"{where(row)}: the geometry is no point or line in WKT, WKB or GeoJSON "
                        f"({str(error).strip()[:100]})"
                    ) from None
            raise
    shapes[shapely.is_empty(shapes)] = None
    return shapes


def _parsed(values: list[Any]) -> Shapes:
    shapes = np.empty(len(values), object)
    groups: dict[tuple[Callable[..., Any], int], dict[int, str | bytes]] = {}
    try:
        for row, value in enumerate(values):
            if value := value.strip() if isinstance(value, str) else value:
                read, srid, content = _format_of(value)
                groups.setdefault((read, srid), {})[row] = content
        with warnings.catch_warnings(action="ignore"):
            for (read, srid), group in groups.items():
                found = read(np.array(list(group.values()), object))
                shapes[list(group)] = shapely.set_srid(found, srid) if srid else found
    except (shapely.errors.ShapelyError, NotImplementedError, struct.error, TypeError) as error:
        raise ValueError(error) from None
    return shapes


def _format_of(value: object) -> tuple[Callable[..., Any], int, str | bytes]:
    if isinstance(value, str) and (digits := _HEXADECIMAL.fullmatch(value)):
        value = bytes.fromhex(digits[1])
    if isinstance(value, bytes):
        if len(value) > _SHORT:
            _end_of_wkb(value, 0, _MOST_LEVELS)
        return shapely.from_wkb, 0, value
    if not isinstance(value, str):
        raise ValueError("it is not text")
    if value.startswith("{"):
        if len(value) > _SHORT:
            orjson.loads(value)  # which limits the depth
        return shapely.from_geojson, 0, _BEYOND_XY.sub(r"\1]", value)
    if len(value) > _SHORT and len(_NESTING_WKT.findall(value)) > _MOST_LEVELS:
        raise ValueError("it has too many collections")
    srid = _SRID.match(value)
    return shapely.from_wkt, int(srid[1][:9]) if srid else 0, value[srid.end() if srid else 0 :]


def _end_of_wkb(data: bytes, at: int, levels: int) -> int:
    """Walk through a geometry, and refuse one that has more levels."""
    order = {b"\0": ">I", b"\1": "<I"}.get(data[at : at + 1])
    if not order or not levels:
        raise ValueError("it is malformed, or has collections within collections")
    (code,) = struct.unpack_from(order, data, at + 1)
    extent, kind = divmod(code & 0xFFFF, 1000)
    has_z, has_m = bool(code >> 31) or extent in (1, 3), bool(code >> 30 & 1) or extent in (2, 3)
    at, point_bytes = at + 5 + 4 * (code >> 29 & 1), 8 * (2 + has_z + has_m)
    if kind == 1:
        return int(at + point_bytes)
    if kind > 7:
        raise ValueError("it has curves")
    (count,), at = struct.unpack_from(order, data, at), at + 4
    if kind == 2:
        return int(at + count * point_bytes)
    for _ in range(count):
        if kind == 3:
            at += 4 + struct.unpack_from(order, data, at)[0] * point_bytes
        else:
            at = _end_of_wkb(data, at, levels - 1)
    return at
