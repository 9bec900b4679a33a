"""The rules, closures and speeds that hold for a request, in the form that the kernels read."""

import threading
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from graphium.layers.lsm import LayerStore
from graphium.routing.kernels.arrays import (
    ClosureArrays,
    Context,
    NetworkArrays,
    SpeedArrays,
    frozen,
)
from graphium.routing.live.closures import CurrentClosures, closing
from graphium.routing.live.periods import HOUR
from graphium.routing.live.speeds import LiveTravelTimes, TravelTimes
from graphium.routing.network import Network
from graphium.routing.options import RouteOptions
from graphium.routing.request import Criterion, Mode
from graphium.routing.searching.vehicle_rules import VehicleRules
from graphium.store.unpacked import Unpacked

_VEHICLE_RULES_KEPT = 64
_NO_ARCS = frozen(np.empty(0, np.int64))


class SearchContext(NamedTuple):
    """What one traveller meets, from the departure until `context.until`."""

    context: Context
    rules: VehicleRules


class ContextFactory:
    """Those of one network. All modes share `closures`, so that its memory is needed once."""

    def __init__(
        self, graph: Unpacked, network: Network, mode: Mode, closures: CurrentClosures
    ) -> None:
        self._graph, self._network, self._closures = graph, network, closures
        self._current, self._usual = (
            LiveTravelTimes(graph, network, mode),
            TravelTimes.of(network.seconds),
        )
        self._rules = cached(LRUCache(_VEHICLE_RULES_KEPT), lock=threading.Lock())(VehicleRules)
        self._roads = {by_length: _roads(network, by_length) for by_length in (False, True)}

    def during(
        self, hours: int, departure: float, options: RouteOptions, layers: LayerStore
    ) -> SearchContext:
        """Look some hours ahead, from the whole hour before a departure in milliseconds."""
        network, criterion = self._network, Criterion(options.criterion)
        since = int(departure // HOUR) * HOUR
        window = since, since + hours * HOUR
        vehicle = options.vehicle.for_mode(options.mode)
        rules = self._rules(network.rules, vehicle, window if options.timed else None)
        closures = self._closures.during(*window, options.mode, layers)
        if options.close:
            closures = closing(self._graph.table, options.close, closures)
        is_live, by_length = criterion is Criterion.CURRENT_DURATION, criterion is Criterion.LENGTH
        seconds = self._current.during(*window, layers) if is_live else self._usual
        context = Context(
            self._roads[by_length],
            rules.periods,
            ClosureArrays(*(frozen(getattr(closures, name)) for name in ClosureArrays._fields)),
            SpeedArrays(*(frozen(getattr(seconds, name)) for name in SpeedArrays._fields)),
            _NO_ARCS,
            by_length,
            float(seconds.least_ratio),
            int(options.exclude),
            float(departure),
            float(min(rules.until, closures.until, seconds.until)),
        )
        return SearchContext(context, rules)


def _roads(network: Network, by_length: bool) -> NetworkArrays:
    turns = network.turns
    arrays: tuple[np.ndarray, ...] = (
        *(turns.arcs, *turns.onward, *turns.backward),
        *(network.use, network.classes, network.rule),
        *(network.centimetres, network.seconds, network.delay),
        network.length_factor if by_length else network.factor,
        *(network.entries, network.turn_seconds, network.turn_use, network.turn_rule),
        network.landmark_metres if by_length else network.landmark_seconds,
    )
    least = network.least_cm_per_cm / 100 if by_length else network.least_seconds_per_cm
    return NetworkArrays._make([*map(frozen, arrays), float(least)])
