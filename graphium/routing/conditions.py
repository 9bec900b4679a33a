"""A graph's networks under the layers `speeds` and `closures`, kept in step with their ledger."""

import threading

from graphium.layers.lsm import Ledger, Mark
from graphium.models.layers import CLOSURES
from graphium.routing.closures import Closures
from graphium.routing.network import Costs, Network
from graphium.routing.profiles import PROFILES
from graphium.routing.request import Criterion, Mode
from graphium.routing.speeds import CurrentSeconds
from graphium.routing.weights import Tariff
from graphium.store.unpacked import Unpacked


class Conditions:
    """All modes share one set of closures, so its memory is needed once."""

    def __init__(self, graph: Unpacked) -> None:
        self._graph = graph
        self._lock = threading.Lock()
        self._closures = Closures()
        self._closures_mark: Mark | None = None
        self._current: dict[Mode, CurrentSeconds] = {}
        self._tariffs: dict[tuple[Mode, Criterion], Tariff] = {}

    def tariff(
        self, network: Network, mode: Mode, criterion: Criterion, ledger: Ledger, moment: float
    ) -> tuple[Tariff, Costs]:
        """Return what to minimise at a moment in milliseconds, and the seconds to report."""
        seconds = network.seconds
        if criterion is Criterion.CURRENT_DURATION and PROFILES[mode].is_in_traffic:
            if mode not in self._current:
                self._current.setdefault(mode, CurrentSeconds(self._graph, network, PROFILES[mode]))
            seconds = self._current[mode].at(moment, ledger)
        costs = network.centimetres if criterion is Criterion.LENGTH else seconds
        with self._lock:
            self._update_closures(ledger, moment)
            tariff = self._tariffs.get((mode, criterion))
            if tariff is None or tariff.costs is not costs:
                tariff = Tariff(network.turns, costs, self._closures)
                self._tariffs[mode, criterion] = tariff
            return tariff, seconds

    def _update_closures(self, ledger: Ledger, moment: float) -> None:
        mark, (since, until) = ledger.mark(CLOSURES), self._closures.period
        if mark != self._closures_mark or not since <= moment < until:
            self._tariffs.clear()
            self._closures, self._closures_mark = Closures.at(moment, ledger, self._graph), mark
