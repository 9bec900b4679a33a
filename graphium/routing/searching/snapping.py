"""Finding where a point meets the roads that a traveller may use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.geometry.distance import bearing, eastward, metres_per_unit
from graphium.graph.geometry.polylines import Polylines, Position
from graphium.graph.geometry.rtree import boxes_of
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.routing.kernels.projection import passing, project
from graphium.routing.line_reader import LineReader
from graphium.routing.request import MAX_RADIUS_METRES, SNAP_METRES, Location
from graphium.routing.results import Stop
from graphium.routing.rules.driving_side import drives_on_left
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.searching.search import Search
from graphium.routing.topology.turns import NOWHERE
from graphium.store.unpacked import Unpacked

SAME_PLACE_METRES = 0.1
"""Positions this close are one, so that a junction typed with six decimals is that junction."""
ON_THE_ROAD_METRES = 1
"""A point this near to a road means that road, even if it is cut off."""

# An address is seldom on these roads, so they count as further away than they are.
FERRY_METRES, TUNNEL_METRES, MOTORWAY_TIMES = 150, 30, 2

_SEARCH_METRES = (25, 150, SNAP_METRES, 4000)
_BEARING_METRES = 1


class ArcPosition(NamedTuple):
    """An arc, and a share of it in the direction of travel."""

    arc: int
    share: float


class Snap(NamedTuple):
    position: Position
    distance: float
    """Metres from the point that was asked for."""
    places: list[ArcPosition]
    """The position on each open arc that passes it: at a junction, there are many."""
    is_on_through_road: bool
    until: float = inf
    """The moment from which a timed rule may make another road the nearest."""
    nearer_opens: float = inf
    """The same, counting only the nearer roads, which are closed until then."""

    def stop(self, place: ArcPosition | None = None) -> Stop:
        arc, share = place or self.places[0]
        lon, lat = (unit / UNITS_PER_DEGREE for unit in self.position)
        forward = arc % 2 == 1
        return Stop(lon, lat, self.distance, arc // 2, share if forward else 1 - share, forward)


@dataclass(frozen=True)
class Snapper:
    graph: Unpacked
    reader: LineReader
    search: Search

    def snap(
        self, location: Location, moment: float, accept: Callable[[Snap], bool] | None = None
    ) -> Snap | None:
        """Return the best position on a road that is open at a moment, or the best accepted."""
        for roads, radius in self._surroundings(location, moment):
            ranks = roads.distances if location.any_road else roads.ranks()
            for line in roads.in_order(ranks, radius):
                if (snap := roads.snap(line)).places and (accept is None or accept(snap)):
                    until = roads.until[ranks <= ranks[line]].min()
                    opens = roads.until[ranks < ranks[line]].min(initial=inf)
                    return snap._replace(until=until, nearer_opens=opens)
        return None

    def nearest(self, location: Location, moment: float, number: int) -> list[Stop]:
        """Return the nearest position on each of the nearest segments that are not closed."""
        stops: list[Stop] = []
        for roads, radius in self._surroundings(location, moment):
            stops.clear()
            for line in roads.in_order(roads.distances, radius):
                position = roads.position(line)
                places = list(roads.places(line, float(roads.shares[line])))
                if places := [own for own in places if not self._is_closed(own.arc, moment)]:
                    stops.append(Snap(position, float(roads.distances[line]), places, False).stop())
                if len(stops) == number:
                    return stops
        return stops

    def has_road(self, location: Location) -> bool:
        """Tell whether any vehicle of the mode has a road near enough at any time."""
        around = self._surroundings(location, self.search.departure)
        return any(roads.distances.min() <= metres_allowed(location) for roads, _ in around)

    def _is_closed(self, arc: int, moment: float) -> bool:
        """Tell whether closures leave nothing of an arc open."""
        closed, covered = self.search.context.closed, 0.0
        own = slice(*closed.arcs.searchsorted([arc, arc + 1]))
        holds = (closed.begins[own] <= moment) & (moment < closed.ends[own])
        for start, end in sorted(closed.shares[own][holds].tolist()):
            covered = max(covered, end) if start <= covered else covered
        return covered >= 1

    def _surroundings(
        self, location: Location, moment: float
    ) -> Iterator[tuple["_NearbySegments", float]]:
        """Yield ever more roads, each time with the rank up to which none is missing."""
        limit = metres_allowed(location)
        for radius in (*(metres for metres in _SEARCH_METRES if metres < limit), limit):
            box = _box_around(location, radius + 2 * SAME_PLACE_METRES)
            rows, _ = self.graph.near(boxes_of(*box))
            rows = rows[self.search.network.turns.is_open(rows)]
            if len(rows):
                roads = _NearbySegments(
                    location, rows, self.reader.read(rows)[0], self.search, moment
                )
                yield roads, inf if radius == limit else radius


def metres_allowed(location: Location) -> float:
    return SNAP_METRES if location.radius is None else min(location.radius, MAX_RADIUS_METRES)


class _NearbySegments:
    """Some segments as seen from a location. Each has its arcs in the order "bkw", "tow"."""

    def __init__(
        self, location: Location, rows: Ints, lines: Polylines, search: Search, moment: float
    ) -> None:
        self._location, self._rows, self._lines = location, rows, lines
        self._point = Position(*(round(x * UNITS_PER_DEGREE) for x in (location.lon, location.lat)))
        self._arrays = lines.offsets, lines.lons, lines.lats
        found = project(*self._arrays, *self._point)
        self.distances, self.shares, self._positions = found[0], found[1], found[2:]
        states = search.network.turns.base_states(np.column_stack([2 * rows, 2 * rows + 1]).ravel())
        uses, until = search.uses(states, moment)
        uses[states == NOWHERE], until[states == NOWHERE] = Use.CLOSED, inf
        self._uses, self.until = uses.reshape(-1, 2), until.reshape(-1, 2).min(axis=1)
        self._classes = search.network.classes[states.reshape(-1, 2).max(axis=1)]

    def ranks(self) -> Floats:
        """Return how far away each segment counts as."""
        ferry, tunnel, motorway = (
            self._classes & int(kind) != 0
            for kind in (RoadClass.FERRY, RoadClass.TUNNEL, RoadClass.MOTORWAY)
        )
        metres = self.distances
        beside = metres * np.where(motorway, MOTORWAY_TIMES, 1) + TUNNEL_METRES * tunnel
        ranks = np.where(metres > ON_THE_ROAD_METRES, beside, metres)
        return np.asarray(ranks + FERRY_METRES * ferry)

    def in_order(self, ranks: Floats, most: float) -> list[int]:
        is_near = self.distances <= max(metres_allowed(self._location), SAME_PLACE_METRES)
        lines = np.flatnonzero(is_near & (ranks <= most) & self._uses.any(axis=1))
        return list(lines[ranks[lines].argsort(kind="stable")].tolist())

    def snap(self, nearest: int) -> Snap:
        """Return the nearest position on a line, with the places of all lines that pass it."""
        position, places, best_use = self.position(nearest), [], 0
        for line, share in passing(*self._arrays, *position, SAME_PLACE_METRES):
            for place in self.places(line, share):
                places.append(place)
                best_use = max(best_use, int(self._uses[line, place.arc % 2]))
        return Snap(position, float(self.distances[nearest]), places, best_use == Use.THROUGH)

    def position(self, line: int) -> Position:
        return Position(*map(round, self._positions[:, line].tolist()))

    def places(self, line: int, share: float) -> Iterator[ArcPosition]:
        for tow in (1, 0):
            if self._uses[line, tow] and self._suits(line, share, bool(tow)):
                yield ArcPosition(2 * int(self._rows[line]) + tow, share if tow else 1 - share)

    def _suits(self, line: int, share: float, tow: bool) -> bool:
        """Tell whether a direction has the bearing and the side that the location asks for."""
        location, lines = self._location, self._lines
        if not (location.bearing or location.curb or location.opposite):
            return True
        length = lines.metres[lines.offsets[line + 1] - 1] - lines.metres[lines.offsets[line]]
        step = _BEARING_METRES / max(length, _BEARING_METRES) * (1 if tow else -1)
        around = np.clip([share - step, share, share + step], 0, 1)
        behind, here, ahead = (lines.position(line, along) for along in around)
        heading = _bearing(behind, ahead)
        if location.bearing:
            wanted, tolerance = location.bearing
            if abs((heading - wanted + 180) % 360 - 180) > tolerance + 0.5:
                return False
        if not (location.curb or location.opposite) or self.distances[line] <= SAME_PLACE_METRES:
            return True
        is_on_left = (_bearing(here, self._point) - heading) % 360 > 180
        return (is_on_left == drives_on_left(location.lon, location.lat)) == location.curb


def _bearing(start: Position, end: Position) -> float:
    return float(bearing(eastward(start.lon, end.lon), end.lat - start.lat, start.lat))


def _box_around(point: Location, metres: float) -> tuple[float, float, float, float]:
    scales = metres_per_unit(np.array(point.lat * UNITS_PER_DEGREE))
    across, up = (float(metres / scale) / UNITS_PER_DEGREE for scale in scales)
    west, east = ((point.lon + side + 180) % 360 - 180 for side in (-across, across))
    if across >= 180:
        west, east = -180, 180
    return west, max(point.lat - up, -90), east, min(point.lat + up, 90)
