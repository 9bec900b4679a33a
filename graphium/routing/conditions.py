"""A graph's networks under the layers `speeds` and `closures`, kept in step with their store."""

import threading

from graphium.layers.lsm import Cursor, LayerStore
from graphium.models.layers import CLOSURES
from graphium.routing.closures import Closures
from graphium.routing.network import Costs, Network
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Criterion, Mode
from graphium.routing.speeds import CurrentSeconds
from graphium.routing.weights import Weights
from graphium.store.unpacked import Unpacked


class Conditions:
    """All modes share one set of closures, so its memory is needed once."""

    def __init__(self, graph: Unpacked) -> None:
        self._graph = graph
        self._lock = threading.Lock()
        self._closures = Closures()
        self._closures_mark: Cursor | None = None
        self._current: dict[Mode, CurrentSeconds] = {}
        self._weights: dict[tuple[Mode, Criterion], Weights] = {}

    def weights(
        self, network: Network, mode: Mode, criterion: Criterion, store: LayerStore, moment: float
    ) -> tuple[Weights, Costs]:
        """Return what to minimise at a moment in milliseconds, and the seconds to report."""
        seconds = network.seconds
        if criterion is Criterion.CURRENT_DURATION and PROFILES[mode].is_in_traffic:
            if mode not in self._current:
                self._current.setdefault(mode, CurrentSeconds(self._graph, network, PROFILES[mode]))
            seconds = self._current[mode].at(moment, store)
        costs = network.centimetres if criterion is Criterion.LENGTH else seconds
        with self._lock:
            self._update_closures(store, moment)
            weights = self._weights.get((mode, criterion))
            if weights is None or weights.costs is not costs:
                weights = Weights(network.turns, costs, self._closures)
                self._weights[mode, criterion] = weights
            return weights, seconds

    def _update_closures(self, store: LayerStore, moment: float) -> None:
        cursor, (since, until) = store.cursor(CLOSURES), self._closures.period
        if cursor != self._closures_mark or not since <= moment < until:
            self._weights.clear()
            self._closures, self._closures_mark = Closures.at(moment, store, self._graph), cursor
