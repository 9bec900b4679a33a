"""The speeds at which matched traces travelled each arc."""

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints, Mask, run_starts
from graphium.matching.describing import metres_along
from graphium.matching.results import Matching

LONGEST_INTERVAL = 120
"""Of more seconds between two fixes, no one can tell on which road they were spent."""
PARKED_SECONDS, PARKED_METRES = 120, 50
"""One who gets no further in that time is parked, and does not wait at a signal."""
LEAST_SHARE = 0.5
"""A passage must cover so much of its segment."""
LEAST_METRES = 50
"""A shorter passage is timed over so many metres around it, or the fixes' errors would decide."""
TOP_SPEED = 250
"""In km/h. A faster passage comes of wrong times or positions."""

_TENTHS = 10 * TOP_SPEED + 1
_WAITING_PASSAGES = 2**20


def passage_speeds(matching: Matching, times: Floats) -> tuple[Ints, Floats]:
    """Return the arcs that a matching tells a speed of, and the km/h, given its trace's times."""
    seconds, along = (times[matching.fixes] - matching.entered[0]) / 1000, metres_along(matching)
    counts = _on_the_way(seconds, along)

    def counted(at_fixes: Floats, starts: Floats, ends: Floats) -> Floats:
        """Return how much of each step's metres or seconds lies in the intervals that count."""
        running = np.append(0, (np.diff(at_fixes) * counts).cumsum())
        return np.asarray(np.interp(ends, at_fixes, running) - np.interp(starts, at_fixes, running))

    reached = matching.metres.cumsum(dtype=np.float64)
    metres = counted(along, reached - matching.metres, reached)
    taken = counted(
        seconds, *(np.array([matching.entered, matching.left]) - matching.entered[0]) / 1000
    )
    shares = (matching.ends - matching.starts) * metres / np.maximum(matching.metres, 1e-9)
    is_short = matching.metres < LEAST_METRES
    around = (reached - matching.metres / 2)[is_short] + np.array([[-0.5], [0.5]]) * LEAST_METRES
    metres[is_short] = counted(along, *around)
    taken[is_short] = counted(seconds, *np.interp(around, along, seconds))
    speeds = 3.6 * metres / np.maximum(taken, 1e-9)
    is_known = (shares >= LEAST_SHARE) & (speeds <= TOP_SPEED)
    return matching.arcs[is_known], speeds[is_known]


def _on_the_way(seconds: Floats, along: Floats) -> Mask:
    """Mark the intervals between fixes that are short, and in which the traveller is under way.

    The interval before and after a halt may be partly spent in it. Before the start and after the
    end of a trace, a halt of any length is taken to be parking.
    """
    count, firsts = len(seconds), np.arange(len(seconds))
    lasts = along.searchsorted(along + PARKED_METRES, "right") - 1
    is_parked = seconds[lasts] - seconds >= PARKED_SECONDS
    is_parked[0] |= lasts[0] > 0
    is_parked |= (lasts == count - 1) & (firsts < count - 1)
    edges = np.bincount((firsts[is_parked] - 1).clip(0), minlength=count + 1)
    edges -= np.bincount(lasts[is_parked] + 1, minlength=count + 1)
    intervals = np.diff(seconds)
    return np.asarray((edges.cumsum()[: count - 1] == 0) & (intervals <= LONGEST_INTERVAL))


class Speeds:
    """Counts passages by arc and tenth of a km/h, so that more of them take no more memory."""

    def __init__(self) -> None:
        self._keys, self._counts = np.empty(0, np.int64), np.empty(0, np.int64)
        self._waiting: list[Ints] = []
        self._size = 0

    def add(self, arcs: Ints, speeds: Floats) -> None:
        self._waiting.append(arcs.astype(np.int64) * _TENTHS + np.rint(10 * speeds).astype(int))
        self._size += len(arcs) + 16
        if self._size > max(_WAITING_PASSAGES, len(self._keys)):
            self._count()

    def medians(self) -> tuple[Ints, Floats, Ints]:
        """Return the rising arcs, the median km/h on each, and the number of its passages."""
        self._count()
        arcs, tenths = np.divmod(self._keys, _TENTHS)
        firsts, running = np.flatnonzero(run_starts(arcs)), self._counts.cumsum()
        before = (running - self._counts)[firsts]
        passages = np.diff(before, append=running[-1:])
        middles = before + np.array([(passages - 1) // 2, passages // 2])
        speeds = tenths[running.searchsorted(middles, "right")].mean(axis=0) / 10
        return arcs[firsts], speeds.round(1), passages

    def _count(self) -> None:
        keys = np.concatenate([self._keys, *self._waiting])
        counts = np.append(self._counts, np.ones(len(keys) - len(self._keys), np.int64))
        self._keys, places = np.unique(keys, return_inverse=True)
        self._counts = np.bincount(places, counts).astype(np.int64)
        self._waiting, self._size = [], 0
