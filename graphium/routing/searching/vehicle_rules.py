"""What a network's rules mean for one vehicle during some hours."""

import threading
from math import inf

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats
from graphium.routing.kernels.arrays import RulePeriods
from graphium.routing.rules.table import RuleTable
from graphium.routing.vehicles import Vehicle


class VehicleRules:
    """A timed rule is evaluated when it is first met. Searches under way keep their `periods`."""

    def __init__(self, rules: RuleTable, vehicle: Vehicle, window: tuple[int, int] | None) -> None:
        """Without a window of milliseconds, no hours ever hold."""
        self._rules, self._vehicle, self._window = rules, vehicle, window
        self._lock = threading.Lock()
        self._is_timed = rules.is_timed & (window is not None)
        self.until = window[1] if window and self._is_timed.any() else inf
        firsts = np.where(self._is_timed, -1, np.arange(len(rules))).astype(np.int32)
        self.periods = RulePeriods(firsts, np.full(len(rules), inf), *rules.unconditional(vehicle))

    def evaluate(self, rule: int) -> None:
        with self._lock:
            known = self.periods
            if self._window is None or known.firsts[rule] >= 0:
                return
            steps = self._rules.during(rule, self._vehicle, *self._window)
            begins, uses, top_speeds = zip(*steps, strict=True)
            firsts = known.firsts.copy()
            firsts[rule] = len(known.ends)
            self.periods = RulePeriods(
                firsts,
                np.append(known.ends, [*begins[1:], inf]),
                np.append(known.uses, np.array(uses, np.uint8)),
                np.append(known.top_speeds, np.array(top_speeds, np.float32)),
            )

    def at(self, rules: NDArray[np.int32], moment: float) -> tuple[NDArray[np.uint8], Floats]:
        """Return the use under each of some rules at a moment, and until when that holds."""
        numbers = rules.copy()
        for n in np.flatnonzero(self._is_timed[rules]).tolist():
            self.evaluate(int(rules[n]))
            numbers[n] = self.periods.firsts[rules[n]]
            while self.periods.ends[numbers[n]] <= moment:
                numbers[n] += 1
        return self.periods.uses[numbers], self.periods.ends[numbers]
