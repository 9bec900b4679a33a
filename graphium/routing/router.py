"""Routes, tables and reaches on one graph."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa

from graphium.errors import InvalidInput, NoRoad, TooLarge
from graphium.graph.columnar.arrays import Ints, distinct
from graphium.graph.columnar.lists import ranges
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.lsm import EMPTY, LayerStore
from graphium.routing.building.builder import build_network
from graphium.routing.describing import describe, line_along
from graphium.routing.kernels.arrays import BETWEEN, frozen
from graphium.routing.line_reader import LineReader
from graphium.routing.live.closures import CurrentClosures
from graphium.routing.network import Network
from graphium.routing.options import RouteOptions
from graphium.routing.replies import Route
from graphium.routing.request import (
    MAX_CELLS,
    MAX_LOCATIONS,
    Criterion,
    Mode,
    Where,
    as_location,
    check_points,
    check_ranges,
)
from graphium.routing.results import Itinerary, Leg, Reach, Stop, Table
from graphium.routing.searching.contexts import ContextFactory
from graphium.routing.searching.itineraries import find_itinerary
from graphium.routing.searching.reaches import find_reach
from graphium.routing.searching.search import Search, TimeWindowExceeded, Workspaces
from graphium.routing.searching.shortcuts import ShortcutCache
from graphium.routing.searching.snapping import Snapper
from graphium.routing.searching.stops import nearest_stops
from graphium.routing.searching.tables import find_table
from graphium.routing.topology.turns import NOWHERE
from graphium.store.parts import write_part
from graphium.store.unpacked import Unpacked, unpack
from graphium.util.times import zone_at

HOURS_AHEAD = (6, 48, 384)
"""How far a search knows the timed rules and layers. One that goes further begins again."""

_MOST_STATES_TO_TOUCH = 4_000_000
"""Touching a search's memory beforehand speeds up the first route, but takes 4 bytes a state."""

T = TypeVar("T")
_DEFAULTS = RouteOptions()


class _Prepared(NamedTuple):
    network: Network
    contexts: ContextFactory
    workspaces: Workspaces
    shortcuts: ShortcutCache


class Router:
    """Serves any number of threads. Locations are longitudes and latitudes, or say more."""

    def __init__(self, graph: Unpacked, networks: Callable[[Mode], Network] | None = None) -> None:
        """A mode's network is asked for on its first use. By default it is built in memory."""
        self.graph, self.reader = graph, LineReader(graph.table)
        self._networks = networks or (lambda mode: build_network(graph.table, mode))
        self._closures = CurrentClosures(graph)
        self._prepared: dict[Mode, _Prepared] = {}
        self._preparing = {mode: threading.Lock() for mode in Mode}

    @classmethod
    def of(cls, batches: Iterable[pa.RecordBatch]) -> Self:
        """Return a router for a graph that no server holds. It need not fit in memory."""
        with TemporaryDirectory(prefix="graphium-") as folder:
            part, copy = Path(folder, "graph.parquet"), Path(folder, "graph.arrow")
            unpack(part, write_part(batches, part).digest, copy)
            return cls(Unpacked(copy))  # a mapped file outlives its name

    def network(self, mode: Mode) -> Network:
        return self._prepare(mode).network

    def find(
        self,
        locations: Sequence[Where],
        options: RouteOptions = _DEFAULTS,
        layers: LayerStore = EMPTY,
        avoided: Ints | None = None,
    ) -> Itinerary:
        """Return the best way through some locations, in their order.

        Avoided arcs weigh half as much again, which leads to alternatives.
        """
        check_points(locations, MAX_LOCATIONS)
        stops = list(map(as_location, locations))
        return self.search(options, layers, lambda s: find_itinerary(s, stops, options), avoided)

    def route(
        self, points: Sequence[Where], options: RouteOptions = _DEFAULTS, layers: LayerStore = EMPTY
    ) -> Route:
        check_points(points)
        self._prepare(options.mode)
        began = time.perf_counter()
        route = self.describe(self.find(points, options, layers))
        return route.replace(runtime_in_ms=round((time.perf_counter() - began) * 1000))

    def describe(self, itinerary: Itinerary) -> Route:
        return describe(itinerary, self.reader, self.graph.ids)

    def line(self, leg: Leg) -> Ints:
        """Return a leg's points, with the longitude and latitude of one in each row."""
        return line_along(self.reader, leg.arcs, leg.starts, leg.ends)

    def table(
        self,
        sources: Sequence[Where],
        destinations: Sequence[Where],
        options: RouteOptions = _DEFAULTS,
        layers: LayerStore = EMPTY,
        distances: bool = False,
    ) -> Table:
        """A `NoRoad` counts the sources first, and then the destinations."""
        if not (cells := len(sources) * len(destinations)):
            raise InvalidInput("a table needs at least one source and one destination")
        if cells > MAX_CELLS:
            raise TooLarge(f"a table may have at most {MAX_CELLS:,} cells, not {cells:,}")
        check_ranges([*sources, *destinations])
        starts, ends = list(map(as_location, sources)), list(map(as_location, destinations))
        shortcuts = self._prepare(options.mode).shortcuts
        return self.search(
            options,
            layers,
            lambda s: find_table(s, shortcuts, starts, ends, options.mode, distances),
        )

    def nearest(
        self,
        location: Where,
        number: int = 1,
        options: RouteOptions = _DEFAULTS,
        layers: LayerStore = EMPTY,
    ) -> list[Stop]:
        """Return a stop on each of up to `number` segments, the nearest first."""
        check_ranges([location])
        point = as_location(location)
        return self.search(options, layers, lambda s: nearest_stops(s, point, number, options.mode))

    def reach(
        self,
        location: Where,
        seconds: float,
        options: RouteOptions = _DEFAULTS,
        layers: LayerStore = EMPTY,
    ) -> Reach:
        """Return the roads on which the fastest routes from a location can end in time."""
        check_ranges([location])
        if options.criterion == Criterion.LENGTH:
            options = replace(options, criterion=Criterion.MIN_DURATION)
        point = as_location(location)
        return self.search(options, layers, lambda s: find_reach(s, point, seconds, options.mode))

    def exits(self, arcs: Ints, options: RouteOptions = _DEFAULTS) -> list[list[int]]:
        """Return for each arc those that the rules allow next, at the time of departure."""
        by_rules = replace(options, criterion=Criterion.LENGTH)
        return self.search(by_rules, EMPTY, lambda s: _exits(s.search, np.asarray(arcs)))

    def warm_up(self, mode: Mode, layers: LayerStore = EMPTY) -> None:
        """Do what only the first request would have to do, by routing along one segment."""
        network, _, workspaces, _ = self._prepare(mode)
        if len(network.entries) <= _MOST_STATES_TO_TOUCH:
            with workspaces.borrow() as workspace:
                workspace.labels.slots[BETWEEN] = 0
        if len(rows := network.turns.arcs[:1].astype(np.int64) // 2):
            lines, _ = self.reader.read(rows)
            ends = np.column_stack([lines.lons, lines.lats])[[0, -1]] / UNITS_PER_DEGREE
            zone_at(*ends[0].tolist())
            with suppress(NoRoad):
                self.route(ends.tolist(), RouteOptions(mode, Criterion.CURRENT_DURATION), layers)

    def search(
        self,
        options: RouteOptions,
        layers: LayerStore,
        work: Callable[[Snapper], T],
        avoided: Ints | None = None,
    ) -> T:
        """Run some work on a search. It begins again if it outlasts the hours that are known."""
        network, contexts, workspaces, _ = self._prepare(options.mode)
        departure = time.time() * 1000 if options.departure is None else options.departure

        def attempt(hours: int) -> T:
            during = contexts.during(hours, departure, options, layers)
            context = during.context
            if avoided is not None:
                context = context._replace(avoided=frozen(distinct(avoided.astype(np.int64))))
            if hours == HOURS_AHEAD[-1]:
                context = context._replace(until=inf)
            search = Search(network, during._replace(context=context), workspace)
            return work(Snapper(self.graph, self.reader, search))

        with workspaces.borrow() as workspace:
            for hours in HOURS_AHEAD[:-1]:
                with suppress(TimeWindowExceeded):
                    return attempt(hours)
            return attempt(HOURS_AHEAD[-1])

    def _prepare(self, mode: Mode) -> _Prepared:
        with self._preparing[mode]:
            if mode not in self._prepared:
                network = self._networks(Mode(mode))
                contexts = ContextFactory(self.graph, network, Mode(mode), self._closures)
                self._prepared[mode] = _Prepared(
                    network, contexts, Workspaces(network), ShortcutCache()
                )
            return self._prepared[mode]


def _exits(search: Search, arcs: Ints) -> list[list[int]]:
    turns = search.network.turns
    (offsets, heads), states = turns.onward, turns.base_states(arcs)
    counts = np.where(states == NOWHERE, 0, offsets[states + 1] - offsets[states])
    bounds, links = ranges(offsets[states], counts)
    uses, _ = search.uses(heads[links], search.departure)
    is_open = np.minimum(uses, search.turn_uses(links, search.departure)) > 0
    onward = turns.arcs[heads[links[is_open]]].tolist()
    cuts = np.append(0, is_open.cumsum())[bounds].tolist()
    return [onward[first:last] for first, last in pairwise(cuts)]
