"""Lines as OSRM gives them: simplified, and as encoded polylines or GeoJSON."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polyline
import shapely

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.geometry.distance import bearing, metres_per_unit, unwrapped
from graphium.graph.schema import UNITS_PER_DEGREE

_PIXELS = 500
"""A simplified line is true to one part in so many of its extent."""
_FINEST_METRES = 1.0


def in_degrees(points: Ints) -> Floats:
    return np.asarray(points / UNITS_PER_DEGREE)


def offset(start: Sequence[float], end: Sequence[float]) -> tuple[float, float]:
    """Return the metres and the bearing from a position in degrees to one nearby."""
    lat = np.array(start[1] * UNITS_PER_DEGREE)
    degrees = (end[0] - start[0] + 180) % 360 - 180, end[1] - start[1]
    east, north = np.multiply(degrees, metres_per_unit(lat)) * UNITS_PER_DEGREE
    return math.hypot(east, north), float(bearing(*degrees, lat))


def encoded(points: Ints, geometries: str) -> str | dict[str, Any]:
    """Return points of longitude and latitude, in the graph's units, in one of OSRM's formats."""
    if geometries == "geojson":
        return {"type": "LineString", "coordinates": in_degrees(points)}
    digits = 6 if geometries == "polyline6" else 5
    return str(polyline.encode(in_degrees(points)[:, ::-1].tolist(), digits))


def overview(lines: Sequence[Ints], simplify: bool) -> Ints:
    """Join lines of which each begins where the last one ends. Those points always stay."""
    points = np.concatenate([lines[0][:1], *(line[1:] for line in lines)])
    if not simplify:
        return points
    east, north = metres_per_unit(np.array(points[:, 1].mean()))
    x, y = unwrapped(points[:, 0]) * east, points[:, 1] * north
    tolerance = max(np.ptp(x) / _PIXELS, np.ptp(y) / _PIXELS, _FINEST_METRES)
    numbered = np.column_stack([x, y, np.arange(len(points))])
    kept, first = [np.zeros(1)], 0
    for line in lines:
        shape = shapely.linestrings(numbered[first : first + len(line)])
        simple = shapely.simplify(shape, tolerance, preserve_topology=False)
        first += len(line) - 1
        kept += [shapely.get_coordinates(simple, include_z=True)[1:-1, 2], np.array([first])]
    return np.asarray(points[np.concatenate(kept).astype(np.int64)])
