"""The nearest position to a point on each of some lines, given as `Polylines` holds them."""

from collections.abc import Callable
from math import hypot, inf
from typing import Any

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.geometry.distance import HALF_TURN, TURN, metres_per_unit
from graphium.util.jit import compiled

_scales: Callable[..., Any] = compiled(metres_per_unit)


@compiled
def _wrapped(lon: float) -> float:
    return lon if abs(lon) <= HALF_TURN else (lon + HALF_TURN) % TURN - HALF_TURN


@compiled
def project(offsets: Ints, lons: Ints, lats: Ints, lon: int, lat: int) -> Floats:
    """Return four rows: the metres to each line, and the share, longitude and latitude there."""
    found = np.full((4, len(offsets) - 1), inf)
    east_scale, north_scale = _scales(float(lat))
    for line in range(len(offsets) - 1):
        length = along = 0.0
        for n in range(offsets[line], offsets[line + 1] - 1):
            east, north = _wrapped(float(lons[n + 1] - lons[n])), float(lats[n + 1] - lats[n])
            x, y = _wrapped(float(lons[n] - lon)) * east_scale, (lats[n] - lat) * north_scale
            dx, dy = east * east_scale, north * north_scale
            part = min(max(-(x * dx + y * dy) / max(dx * dx + dy * dy, 1e-12), 0.0), 1.0)
            step_east, step_north = _scales(lats[n] + north / 2)
            step, metres = (
                hypot(east * step_east, north * step_north),
                hypot(x + part * dx, y + part * dy),
            )
            if metres < found[0, line]:
                found[0, line], along = metres, length + part * step
                found[2, line], found[3, line] = (
                    _wrapped(lons[n] + part * east),
                    lats[n] + part * north,
                )
            length += step
        found[1, line] = along / length if length else 0.0
    return found


@compiled
def passing(
    offsets: Ints, lons: Ints, lats: Ints, lon: int, lat: int, metres: float
) -> list[tuple[int, float]]:
    """Return each line and share that lies so near to a point. Near an end, that end counts."""
    found = project(offsets, lons, lats, lon, lat)
    places: list[tuple[int, float]] = []
    east_scale, north_scale = _scales(float(lat))
    for line in range(len(offsets) - 1):
        if found[0, line] <= metres:
            before = len(places)
            for n, end in ((offsets[line], 0.0), (offsets[line + 1] - 1, 1.0)):
                x, y = _wrapped(float(lons[n] - lon)) * east_scale, (lats[n] - lat) * north_scale
                if hypot(x, y) <= metres:
                    places.append((line, end))
            if len(places) == before:
                places.append((line, found[1, line]))
    return places
