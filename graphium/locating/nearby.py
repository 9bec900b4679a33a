"""The places on the roads near many points, and how well each fits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from graphium.graph.columnar.arrays import Floats, Ints, Mask, components, distinct, run_starts
from graphium.graph.columnar.batches import end_nodes, joined
from graphium.graph.geometry.distance import HALF_TURN, TURN, eastward, metres_per_unit
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.geometry.rtree import boxes_of
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.locating.outcomes import BOTH
from graphium.locating.roads import open_arcs
from graphium.models.locating import Roads
from graphium.store.unpacked import Unpacked

METRES_PER_DEGREE = 0.25
"""What a road's misfit grows by for each degree that it differs from a heading's spread."""
MOST_DEGREES = 35
"""A road that differs from a heading's spread by more does not run that way."""

_CELL_UNITS = 2**15  # about 360 m from south to north
_POINTS_AT_A_TIME, _CELLS_AT_A_TIME = 2**14, 2**10


class Fits(NamedTuple):
    """For pairs of a point and a segment, the position that fits best. Sorted by point and misfit.

    A point with a heading has a pair for each direction.
    """

    points: Ints
    ids: Ints
    directions: Ints
    shares: Floats
    distances: Floats
    misfits: Floats
    """The distance, and more if the road runs askew to the heading."""
    are_open: Mask
    """Whether the segment is among the roads that count."""
    are_ahead: Mask
    """Whether it may be travelled in the direction of the heading."""
    chains: Ints
    """Segments that follow each other without a junction have the same number."""

    def take(self, chosen: Ints | Mask) -> "Fits":
        return Fits._make(values[chosen] for values in self)


def in_blocks(points: Ints) -> Iterator[Ints]:
    """Yield the numbers of points that lie near each other."""
    order = np.argsort(cells := _cells(points), kind="stable")
    ranks = run_starts(cells[order]).cumsum()
    start = 0
    while start < len(order):
        stop = min(start + _POINTS_AT_A_TIME, ranks.searchsorted(ranks[start] + _CELLS_AT_A_TIME))
        yield order[start:stop]
        start = stop


def _cells(points: Ints) -> Ints:
    return np.asarray((points[:, 1] // _CELL_UNITS << 20) + points[:, 0] // _CELL_UNITS)


def rows_near(graph: Unpacked, points: Ints, metres: float) -> Ints:
    """Return the positions of all segments within some metres of a point, and of others."""
    corners = points[np.unique(_cells(points), return_index=True)[1]] // _CELL_UNITS * _CELL_UNITS
    reach = _reach(corners + _CELL_UNITS // 2, 1.1 * metres)
    boxes = np.hstack([corners - reach, corners + _CELL_UNITS + reach]) / UNITS_PER_DEGREE
    return distinct(*(graph.near(boxes_of(*box))[0] for box in boxes.tolist()))


def _reach(points: Ints, metres: float) -> Floats:
    scales = np.column_stack(metres_per_unit(points[:, 1]))
    return np.asarray(metres / np.maximum(scales, metres / HALF_TURN))


class Surroundings:
    """The segments around a block of points, which are given in the graph's units."""

    def __init__(self, graph: Unpacked, rows: Ints, roads: Roads) -> None:
        segments = joined(list(graph.batches(rows)))
        self._ids, self._lines = graph.ids[rows], Polylines.of(segments)
        self._open = open_arcs(segments, roads)
        self._counts: Mask = self._open[:, 0] | self._open[:, 1]
        self._chains = _chains(*end_nodes(segments), self._counts)
        self._steps = x0, y0, x1, y1 = self._lines.steps()
        self._with_length = np.flatnonzero((x0 != x1) | (y0 != y1))
        self._tree = shapely.STRtree(shapely.box(x0, y0, x1, y1)[self._with_length])

    def fits(self, points: Ints, headings: Floats, metres: float) -> Fits:
        """Return all pairs within some metres."""
        at, steps = self._pairs(points, metres)
        x0, y0, x1, y1 = (values[steps] for values in self._steps)
        east, north = (scale[at] for scale in metres_per_unit(points[:, 1]))
        x, y = eastward(points[at, 0], x0) * east, (y0 - points[at, 1]) * north
        dx, dy = (x1 - x0) * east, (y1 - y0) * north
        parts = (-(x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-12)).clip(0, 1)
        distances = np.hypot(x + parts * dx, y + parts * dy)
        near = np.flatnonzero(distances <= metres)
        at, steps, dx, dy = at[near], steps[near], dx[near], dy[near]
        parts, distances = np.asarray(parts[near], float), np.asarray(distances[near], float)

        rows, (degrees, spreads) = self._lines.owners[steps], headings[at].T
        askew = np.abs((np.degrees(np.arctan2(dx, dy)) - degrees + 180) % 360 - 180)
        directions = np.where(np.isnan(degrees), BOTH, askew <= 90).astype(np.int8)
        beyond = np.nan_to_num(np.minimum(askew, 180 - askew) - spreads).clip(0)
        are_open = self._counts[rows]
        are_ahead = (directions == BOTH) | (self._open[rows, directions] & (beyond <= MOST_DEGREES))
        misfits = np.hypot(distances, METRES_PER_DEGREE * beyond)

        order = np.argsort(misfits + 1e4 * ~(are_open & are_ahead) + 1e5 * at, kind="stable")
        pairs = (at * len(self._ids) + rows) * 2 + (directions > 0)
        best = order[np.sort(np.unique(pairs[order], return_index=True)[1])]
        rows, shares = rows[best], self._shares(steps[best], parts[best])
        return Fits(
            *(at[best], self._ids[rows], directions[best], shares, distances[best], misfits[best]),
            *(are_open[best], are_ahead[best], self._chains[rows]),
        )

    def _pairs(self, points: Ints, metres: float) -> tuple[Ints, Ints]:
        """Return points and the steps whose boxes are near, across the antimeridian too."""
        reach, found = _reach(points, metres), []
        for shift in (0, TURN, -TURN):
            chosen = np.flatnonzero(np.abs(points[:, 0] + shift) < HALF_TURN + UNITS_PER_DEGREE)
            centres = points[chosen] + [shift, 0]
            boxes = shapely.box(*(centres - reach[chosen]).T, *(centres + reach[chosen]).T)
            at, steps = self._tree.query(boxes)
            found.append((chosen[at], self._with_length[steps]))
        at, steps = map(np.concatenate, zip(*found, strict=True))
        return at, steps

    def _shares(self, steps: Ints, parts: Floats) -> Floats:
        along, rows = self._lines.metres, self._lines.owners[steps]
        first, last = along[self._lines.offsets[rows]], along[self._lines.offsets[rows + 1] - 1]
        here = (1 - parts) * along[steps] + parts * along[steps + 1]
        return np.asarray(((here - first) / (last - first)).clip(0, 1).round(6))


def _chains(starts: Ints, ends: Ints, counts: Mask) -> Ints:
    """Join the segments that count at each node where just two of them meet."""
    owners = np.tile(np.flatnonzero(counts), 2)
    nodes = np.append(starts[counts], ends[counts])
    order = np.argsort(nodes, kind="stable")
    _, firsts, degrees = np.unique(nodes[order], return_index=True, return_counts=True)
    firsts = firsts[degrees == 2]
    return components(owners[order[firsts]], owners[order[firsts + 1]], len(counts))
