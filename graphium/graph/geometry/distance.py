"""Measuring lines of WGS84 coordinates, many at a time."""

import numpy as np
from numpy.typing import ArrayLike

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.schema import UNITS_PER_DEGREE

HALF_TURN = 180 * UNITS_PER_DEGREE
TURN = 2 * HALF_TURN
MEAN_RADIUS = 6_371_009
_RADIANS_PER_UNIT = np.pi / HALF_TURN
_EQUATOR_RADIUS = 6_378_137.0
_ECCENTRICITY_SQUARED = 6.69437999014e-3


def eastward(from_lons: Ints | int, to_lons: Ints | int) -> Ints:
    """Return differences of longitude the short way round, across the antimeridian if need be."""
    difference = np.subtract(to_lons, from_lons, dtype=np.int64)
    return np.asarray((difference + HALF_TURN) % TURN - HALF_TURN)


def unwrapped(lons: Ints) -> Ints:
    """Return the longitudes along a line, which go on past ±180° instead of jumping."""
    return np.asarray(lons[0] + np.append(0, eastward(lons[:-1], lons[1:]).cumsum()))


def metres_per_unit(lats: Ints | Floats) -> tuple[Floats, Floats]:
    """Return the size of a coordinate unit eastward and northward, on the WGS84 ellipsoid."""
    cosine = np.cos(lats * _RADIANS_PER_UNIT)
    squash = 1 - _ECCENTRICITY_SQUARED * (1 - cosine * cosine)
    across = _EQUATOR_RADIUS * _RADIANS_PER_UNIT / np.sqrt(squash)
    return across * cosine, across * (1 - _ECCENTRICITY_SQUARED) / squash


def bearing(east: ArrayLike, north: ArrayLike, lats: ArrayLike) -> Floats:
    """Return the degrees clockwise from north, up to ±180, of short steps in coordinate units."""
    east_scale, north_scale = metres_per_unit(np.asarray(lats))
    return np.degrees(np.arctan2(np.multiply(east, east_scale), np.multiply(north, north_scale)))


def step_lengths(lons: Ints, lats: Ints) -> Floats:
    """Return the metres from each point to the next."""
    north = np.diff(lats.astype(np.float64))
    east_scale, north_scale = metres_per_unit(lats[:-1] + north / 2)
    east = eastward(lons[:-1], lons[1:]) * east_scale
    north *= north_scale
    return np.sqrt(east * east + north * north)


def lengths_cm(offsets: Ints, lons: Ints, lats: Ints) -> Ints:
    """Return the length of each line, of two points or more, in whole centimetres.

    A line's length depends on its own points alone, whichever lines are measured with it.
    """
    if len(offsets) < 2:
        return np.empty(0, np.int64)
    steps = np.append(step_lengths(lons, lats), 0.0)
    steps[offsets[1:] - 1] = 0.0
    return np.asarray(np.rint(np.add.reduceat(steps, offsets[:-1]) * 100), np.int64)


def to_cartesian(lons: Ints, lats: Ints, radius: float) -> Floats:
    """Return x, y and z on a sphere, where neither the poles nor the antimeridian are special."""
    lon, lat = lons * _RADIANS_PER_UNIT, lats * _RADIANS_PER_UNIT
    across = np.cos(lat)
    unit = np.column_stack([across * np.cos(lon), across * np.sin(lon), np.sin(lat)])
    return np.asarray(unit * radius)
