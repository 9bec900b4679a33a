"""Finding where a point meets the roads that a mode may use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphium.graph.columnar.arrays import Ints
from graphium.graph.geometry.distance import metres_per_unit
from graphium.graph.geometry.polylines import Polylines, Position
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.routing.line_reader import LineReader
from graphium.routing.turns import Turns
from graphium.store.unpacked import Unpacked

MAX_SNAP_METRES = 1000

SAME_PLACE_METRES = 0.1
"""Positions this close are one, so that a junction typed with six decimals is that junction."""

_SEARCH_METRES = (25, 150, MAX_SNAP_METRES)


class Place(NamedTuple):
    """A segment, and a share of its length from its first point."""

    row: int
    share: float


class Snap(NamedTuple):
    position: Position
    distance: float
    """Metres from the point that was asked for."""
    places: list[Place]
    """The position on each segment that passes it: at a junction, there are several."""


@dataclass(frozen=True)
class Snapper:
    """The segments of a graph that are open to one mode."""

    graph: Unpacked
    reader: LineReader
    turns: Turns

    def snap(self, point: Position, accept: Callable[[int], bool] | None = None) -> Snap | None:
        """Return the nearest position on any of them, or on one whose row is accepted."""
        for radius in _SEARCH_METRES:
            rows = self.graph.within(*_box_around(point, radius + SAME_PLACE_METRES))
            rows = rows[self.turns.is_open(rows)]
            if not len(rows):
                continue
            lines, _ = self.reader.read(rows)
            distances, shares = lines.project(point)
            for line in distances.argsort(kind="stable").tolist():
                if distances[line] > radius:
                    break
                if accept is None or accept(int(rows[line])):
                    position = lines.position(line, shares[line])
                    places = list(_places(rows, lines, position))
                    return Snap(position, float(distances[line]), places)
        return None


def _box_around(point: Position, metres: float) -> tuple[float, float, float, float]:
    lon, lat = point.lon / UNITS_PER_DEGREE, point.lat / UNITS_PER_DEGREE
    scales = metres_per_unit(np.array(point.lat))
    across, up = (float(metres / scale) / UNITS_PER_DEGREE for scale in scales)
    west, east = ((lon + side + 180) % 360 - 180 for side in (-across, across))
    if across >= 180:
        west, east = -180, 180
    return west, max(lat - up, -90), east, min(lat + up, 90)


def _places(rows: Ints, lines: Polylines, position: Position) -> Iterator[Place]:
    (distances, shares), to_ends = lines.project(position), lines.distances_to_ends(position)
    for line in np.flatnonzero(distances <= SAME_PLACE_METRES).tolist():
        ends = [end for end in (0.0, 1.0) if to_ends[int(end)][line] <= SAME_PLACE_METRES]
        for share in ends or [float(shares[line])]:
            yield Place(int(rows[line]), share)
