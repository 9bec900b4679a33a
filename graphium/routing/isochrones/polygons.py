"""The areas that can be reached in some minutes, as GeoJSON.

A place belongs to an area if the road nearest to it is reached in time, and is near enough.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import shapely
from scipy import ndimage

from graphium.graph.columnar.arrays import Floats, Ints, Mask, distinct
from graphium.graph.columnar.lists import spread
from graphium.graph.geometry.polylines import Polylines, Position
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.lsm import EMPTY, LayerStore
from graphium.routing.isochrones.grids import Grid, Plane, as_geojson
from graphium.routing.lookups import waypoint
from graphium.routing.network import Network
from graphium.routing.options import RouteOptions
from graphium.routing.parameters import checked_minutes
from graphium.routing.request import Where, check_ranges
from graphium.routing.results import Reach
from graphium.routing.router import Router
from graphium.routing.rules.kinds import RoadClass
from graphium.store.unpacked import Unpacked

MARGIN_METRES, MARGIN_CELLS = 100, 3
"""How far from a road an area goes: the greater of the two."""

_OFF_THE_LAND = RoadClass.FERRY | RoadClass.TUNNEL
"""Passing along these reaches none of the places that they cross."""
_ROWS_AT_ONCE = 8192
_NESTING_DEGREES = 1e-5
"""The least gap between two outlines, so that rounding cannot make them cross."""


class _Stretches(NamedTuple):
    """Parts of segments, by rising row. The shares count from the first point of the line."""

    rows: Ints
    lows: Floats
    highs: Floats

    @classmethod
    def within(cls, reach: Reach, counted: Mask, seconds: float) -> Self:
        """Cut the stretches of a reach where the time runs out."""
        kept = np.flatnonzero(counted & (reach.entered <= seconds))
        kept = kept[np.argsort(reach.arcs[kept], kind="stable")]
        arcs, starts, ends = reach.arcs[kept], reach.starts[kept], reach.ends[kept]
        entered, left = reach.entered[kept], reach.left[kept]
        part = np.ones(len(kept))
        np.divide(seconds - entered, left - entered, out=part, where=left > seconds)
        ends = starts + part * (ends - starts)
        lows, highs = np.where(arcs % 2 == 1, [starts, ends], [1 - ends, 1 - starts])
        return cls(arcs // 2, lows, highs)

    def on(self, rows: Ints) -> tuple[Ints, Floats, Floats]:
        """Return the stretches of some rising rows, each with the number of its row among them."""
        found = slice(*self.rows.searchsorted([rows[0], rows[-1] + 1]))
        return rows.searchsorted(self.rows[found]), self.lows[found], self.highs[found]


def isochrones(
    router: Router,
    start: Where,
    minutes: Sequence[float],
    options: RouteOptions,
    layers: LayerStore = EMPTY,
) -> dict[str, Any]:
    """Return a feature for each limit. The largest comes first, and each covers those after it."""
    check_ranges([start])
    limits = checked_minutes(minutes)
    reach = router.reach(start, 60 * limits[-1], options, layers)
    network, stop = router.network(options.mode), reach.stop
    on_land = network.classes[network.turns.base_states(reach.arcs)] & _OFF_THE_LAND == 0
    plane = Plane(Position(round(stop.lon * UNITS_PER_DEGREE), round(stop.lat * UNITS_PER_DEGREE)))

    features, area = [], shapely.Polygon()
    for limit in limits:
        smaller = shapely.buffer(area, _NESTING_DEGREES, join_style="mitre")
        area = _area(router.graph, network, plane, _Stretches.within(reach, on_land, 60 * limit))
        area |= smaller
        properties = {"minutes": limit}
        features.append({"type": "Feature", "properties": properties, "geometry": as_geojson(area)})
    features.reverse()
    return {"type": "FeatureCollection", "waypoint": dict(waypoint(stop)), "features": features}


def _area(graph: Unpacked, network: Network, plane: Plane, reached: _Stretches) -> shapely.Geometry:
    low, high = _corners(graph, plane, reached)
    cell = Grid.cell_for(low, high)
    margin = max(MARGIN_METRES, MARGIN_CELLS * cell)
    border = 2 * margin + cell  # a road this far out can still be the nearest to a place inside
    grid = Grid.between(plane, low - border, high + border, cell)

    in_time, too_far = np.zeros(grid.shape, bool), np.zeros(grid.shape, bool)
    in_time[grid.cells(np.zeros((1, 2)))] = True
    rows = distinct(np.append(_streets(network, graph.within(*grid.box())), reached.rows))
    for some, lines in _lines(graph, rows):
        points, is_reached = _samples(lines, plane, cell, *reached.on(some))
        in_time[grid.cells(points[is_reached])] = True
        too_far[grid.cells(points[~is_reached])] = True
    return grid.outline(_served(in_time, too_far, margin / cell))


def _corners(graph: Unpacked, plane: Plane, stretches: _Stretches) -> tuple[Floats, Floats]:
    """Return the corners of the box around the origin and some stretches."""
    low, high = np.zeros(2), np.zeros(2)
    for rows, lines in _lines(graph, distinct(stretches.rows)):
        numbers, lows, highs = stretches.on(rows)
        first, last = np.ones(len(rows)), np.zeros(len(rows))
        np.minimum.at(first, numbers, lows)
        np.maximum.at(last, numbers, highs)
        points = lines.clamped(plane.points(lines), first, last)
        low, high = np.minimum(low, points.min(axis=0)), np.maximum(high, points.max(axis=0))
    return low, high


def _streets(network: Network, rows: Ints) -> Ints:
    """Keep the roads that places lie on. Where such a road is not reached, neither are they."""
    states = np.maximum(*(network.turns.base_states(2 * rows + tow) for tow in (0, 1)))
    rows, states = rows[states >= 0], states[states >= 0]
    return np.asarray(rows[network.classes[states] & (_OFF_THE_LAND | RoadClass.MOTORWAY) == 0])


def _lines(graph: Unpacked, rows: Ints) -> Iterator[tuple[Ints, Polylines]]:
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[first : first + _ROWS_AT_ONCE]
        yield some, Polylines.of(graph.columns(["lons", "lats"], some))


def _samples(
    lines: Polylines, plane: Plane, spacing: float, numbers: Ints, lows: Floats, highs: Floats
) -> tuple[Floats, Mask]:
    """Return points along lines at most `spacing` apart, and which lie on the given stretches."""
    along = lines.metres + lines.owners  # a gap keeps each line from running into the next
    firsts = along[lines.offsets[:-1]]
    lengths = along[lines.offsets[1:] - 1] - firsts
    steps = (lengths // spacing).astype(np.int64) + 1
    line, step = spread(np.zeros_like(steps), steps + 1)
    shares = step / steps[line]
    wanted = firsts[line] + shares * lengths[line]
    points = np.column_stack([np.interp(wanted, along, axis) for axis in plane.points(lines).T])

    order = 2 * line + shares
    begun = np.bincount(order.searchsorted(2 * numbers + lows), minlength=len(order) + 1)
    ended = np.bincount(order.searchsorted(2 * numbers + highs, "right"), minlength=len(order) + 1)
    return points, (begun - ended).cumsum()[:-1] > 0


def _served(in_time: Mask, too_far: Mask, margin: float) -> Mask:
    """Mark the cells whose nearest road is reached, and is at most `margin` cells away.

    Gaps that are small and hold no road, such as the inside of a block of houses, are filled.
    """
    distances, nearest = ndimage.distance_transform_edt(~(in_time | too_far), return_indices=True)
    served = in_time[tuple(nearest)] & (distances <= margin)
    served |= ndimage.binary_dilation(in_time)  # so that no outline cuts into a reached road
    gaps, _ = ndimage.label(~served)
    is_filled = np.bincount(gaps.ravel()) <= (2 * margin) ** 2
    is_filled[gaps[too_far]] = is_filled[gaps[0, 0]] = False
    return np.asarray(served | is_filled[gaps])
