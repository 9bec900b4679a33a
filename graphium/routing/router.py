"""Routes on one graph, from points to the finished answer."""

import threading
import time
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
import pyarrow as pa
import shapely

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints
from graphium.graph.geometry.polylines import Position
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.lsm import EMPTY, LayerStore
from graphium.routing.conditions import Conditions
from graphium.routing.legs import Stretch, cheapest_journey
from graphium.routing.line_reader import LineReader
from graphium.routing.network import Costs, Network, build_network
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Criterion, Mode, check_points
from graphium.routing.route import Route, RouteSegment, Waypoint
from graphium.routing.search import Search, small_component
from graphium.routing.snapping import MAX_SNAP_METRES, Snap, Snapper
from graphium.routing.turns import Turns
from graphium.store.parts import write_part
from graphium.store.unpacked import Unpacked, unpack

ON_THE_ROAD_METRES = 1
"""A point this near to a road means that road, even if it is cut off."""


class Router:
    """Finds routes for any number of threads. A mode's network is built on its first use."""

    def __init__(self, graph: Unpacked) -> None:
        self._graph = graph
        self._reader = LineReader(graph.table)
        self._searches: dict[Mode, Search] = {}
        self._conditions = Conditions(graph)
        self._building = {mode: threading.Lock() for mode in Mode}

    @classmethod
    def of(cls, batches: Iterable[pa.RecordBatch]) -> Self:
        """Return a router for a graph that no server holds. It need not fit in memory."""
        with TemporaryDirectory(prefix="graphium-") as folder:
            part, copy = Path(folder, "graph.parquet"), Path(folder, "graph.arrow")
            unpack(part, write_part(batches, part).digest, copy)
            return cls(Unpacked(copy))  # a mapped file outlives its name

    def route(
        self,
        points: Sequence[tuple[float, float]],
        mode: Mode = Mode.CAR,
        criterion: Criterion = Criterion.LENGTH,
        layers: LayerStore = EMPTY,
        moment: float | None = None,
    ) -> Route:
        """Return the best route through points of longitude and latitude, in their order.

        Closures and speeds are those at `moment`, in milliseconds since 1970, by default now.
        """
        check_points(points)
        self.prepare(mode)
        search = self._searches[mode]
        began = time.perf_counter()
        network = search.network
        moment = time.time() * 1000 if moment is None else moment
        weights, seconds = self._conditions.weights(
            network, mode, Criterion(criterion), layers, moment
        )
        positions = [Position(*(round(x * UNITS_PER_DEGREE) for x in point)) for point in points]

        snapper = Snapper(self._graph, self._reader, network.turns)
        stops = [_stop(snapper, position, mode) for position in positions]
        stretches = cheapest_journey(search, weights, stops)
        if stretches is None:
            moved = _out_of_small_components(snapper, positions, stops)
            if moved != stops and (stretches := cheapest_journey(search, weights, moved)):
                stops = moved

        route = self._describe(network, seconds, stretches) if stretches else Route()
        return route.replace(
            waypoints=tuple(map(_waypoint, stops)),
            runtime_in_ms=round((time.perf_counter() - began) * 1000),
        )

    def is_prepared(self, mode: Mode) -> bool:
        return mode in self._searches

    def prepare(self, mode: Mode) -> None:
        """Build a mode's network, unless that is done."""
        with self._building[mode]:
            if mode not in self._searches:
                self._searches[mode] = Search(build_network(self._graph.table, PROFILES[mode]))

    def _describe(self, network: Network, seconds: Costs, stretches: list[Stretch]) -> Route:
        states, starts, ends = map(np.array, zip(*stretches, strict=True))
        arcs = network.turns.arcs[states]
        rows, line_of = np.unique(arcs // 2, return_inverse=True)
        lines, lengths_cm = self._reader.read(rows)
        forward = arcs % 2 == 1
        shares = np.where(forward, [starts, ends], [1 - starts, 1 - ends])
        ids = self._graph.ids[arcs // 2]
        return Route(
            length=round(lengths_cm[line_of] @ (ends - starts)) / 100,
            duration=round(seconds.of_state[states] @ (ends - starts)),
            geometry=_to_wkt(lines.follow(line_of, *shares)),
            segments=tuple(
                RouteSegment(id=segment_id, link_direction_forward=direction)
                for segment_id, direction in zip(ids.tolist(), forward.tolist(), strict=True)
            ),
        )


def _stop(snapper: Snapper, position: Position, mode: Mode) -> Snap:
    if (stop := snapper.snap(position)) is None:
        lon, lat = (unit / UNITS_PER_DEGREE for unit in position)
        raise InvalidInput(
            f"the point {lon},{lat} is more than {MAX_SNAP_METRES} m from any road for the mode "
            f"{mode}; check that the longitude comes first"
        )
    return stop


def _out_of_small_components(
    snapper: Snapper, positions: list[Position], stops: list[Snap]
) -> list[Snap]:
    """Move the stops that merely lie beside a cut-off road to the nearest connected one."""
    moved = list(stops)
    for number, (position, stop) in enumerate(zip(positions, stops, strict=True)):
        if stop.distance > ON_THE_ROAD_METRES:
            connected = partial(_is_connected, snapper.turns, number > 0, number < len(stops) - 1)
            moved[number] = snapper.snap(position, connected) or stop
    return moved


def _is_connected(turns: Turns, to_reach: bool, to_leave: bool, row: int) -> bool:
    """Tell whether a segment can be reached from the wider network, and left for it, as needed."""
    states = turns.states(2 * row) + turns.states(2 * row + 1)
    return all(
        any(small_component(links, state) is None for state in states)
        for links, needed in ((turns.backward, to_reach), (turns.onward, to_leave))
        if needed
    )


def _waypoint(stop: Snap) -> Waypoint:
    lon, lat = (unit / UNITS_PER_DEGREE for unit in stop.position)
    return Waypoint(lon=lon, lat=lat, distance=round(stop.distance, 2))


def _to_wkt(points: Ints) -> str:
    """Return a line as WKT without repeated points, unless that would leave only one."""
    points = points[np.append(True, (points[1:] != points[:-1]).any(axis=1))]
    degrees = points.repeat(2 if len(points) == 1 else 1, axis=0) / UNITS_PER_DEGREE
    return str(shapely.to_wkt(shapely.linestrings(degrees), rounding_precision=7))
