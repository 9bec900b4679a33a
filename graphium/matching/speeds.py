"""The speeds at which matched traces travelled each arc."""

from typing import NamedTuple

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints, Mask, run_starts
from graphium.matching.describing import metres_along
from graphium.matching.fixes import metres_between
from graphium.matching.results import Matching
from graphium.routing.measuring import waiting_seconds
from graphium.routing.network import Network

LONGEST_INTERVAL = 120
"""Of more seconds between two fixes, no one can tell on which road they were spent."""
PARKED_SECONDS, PARKED_METRES = 120, 50
"""One who gets no further in that time is parked, and does not wait at a signal."""
LEAST_SHARE = 0.5
"""A passage must cover so much of its segment."""
LEAST_METRES = 50
"""A shorter passage is timed over so many metres around it, or the fixes' errors would decide."""
LEAST_CONFIDENCE = 0.25
"""A fix with less may belong on another road."""
TOP_KMH = 250
"""A faster passage comes of wrong times or positions."""

_DETOUR, _DETOUR_METRES, _SPURT = 1.3, 10, 1.5
_AROUND_SECONDS, _LEAST_KEPT = 60, 0.5
_TENTHS = 10 * TOP_KMH + 1
_WAITING_PASSAGES = 2**20


class Observed(NamedTuple):
    """Passages or their medians, in km/h."""

    arcs: Ints
    running: Floats
    """Without the time that routing adds for signals and turns."""
    overall: Floats


def passage_speeds(matching: Matching, times: Floats, network: Network) -> Observed:
    """Return the passages of a matching that tell a speed, given its trace's times."""
    seconds, along = (times[matching.fixes] - matching.entered[0]) / 1000, metres_along(matching)
    counts = _on_the_way(seconds, along) & _are_sure(matching, seconds, along)

    def counted(at_fixes: Floats, starts: Floats, ends: Floats) -> Floats:
        """Return how much of each step's metres or seconds lies in the intervals that count."""
        running = np.append(0, (np.diff(at_fixes) * counts).cumsum())
        return np.asarray(np.interp(ends, at_fixes, running) - np.interp(starts, at_fixes, running))

    reached = matching.metres.cumsum(dtype=np.float64)
    moments = (np.array([matching.entered, matching.left]) - matching.entered[0]) / 1000
    metres, taken = counted(along, reached - matching.metres, reached), counted(seconds, *moments)
    parts = metres / np.maximum(matching.metres, 1e-9)
    speeds = 3.6 * metres / np.maximum(taken, 1e-9)
    is_short = matching.metres < LEAST_METRES
    around = (reached - matching.metres / 2)[is_short] + np.array([[-0.5], [0.5]]) * LEAST_METRES
    longer = counted(seconds, *np.interp(around, along, seconds))
    speeds[is_short] = 3.6 * counted(along, *around) / np.maximum(longer, 1e-9)

    known = ((matching.ends - matching.starts) * parts >= LEAST_SHARE) & (speeds <= TOP_KMH)
    added = waiting_seconds(network, matching.arcs, matching.starts, matching.ends) * parts
    metres, speeds = metres[known], speeds[known]
    timed = 3.6 * metres / speeds
    # What timing a short passage over more metres has gained or lost is made up for as well.
    excess = added[known] + timed - taken[known]
    running = 3.6 * metres / _shortened(timed, excess, metres, moments[1, known])
    return Observed(matching.arcs[known], running.clip(max=TOP_KMH), speeds)


def _shortened(seconds: Floats, excess: Floats, metres: Floats, moments: Floats) -> Floats:
    """Take some seconds off each passage, as far as it was slower than those around it.

    The rest comes off all of those, since a green light leaves no wait from which to take it.
    """
    firsts = moments.searchsorted(moments - _AROUND_SECONDS)
    stops = moments.searchsorted(moments + _AROUND_SECONDS, "right")

    def around(values: Floats) -> Floats:
        totals = np.append(0, values.cumsum())
        return np.asarray(totals[stops] - totals[firsts])

    pace = np.maximum(around(seconds - excess), _LEAST_KEPT * around(seconds)) / around(metres)
    own = np.minimum((seconds - metres * pace).clip(0), excess)
    left = seconds - own
    return np.asarray(left * (1 - around((excess - own) / around(left))).clip(_LEAST_KEPT))


def _are_sure(matching: Matching, seconds: Floats, along: Floats) -> Mask:
    """Mark the intervals between fixes in which the path can be trusted.

    A fix's confidence says nothing of the path to it. That is doubted if it is a detour which
    would have been travelled much faster than the intervals before and after it.
    """
    metres, is_sure = np.diff(along), matching.confidences >= LEAST_CONFIDENCE
    is_detour = metres > _DETOUR * metres_between(matching.lons, matching.lats) + _DETOUR_METRES
    speeds = np.pad(metres / np.maximum(np.diff(seconds), 1), 1)
    is_faster = speeds[1:-1] > _SPURT * np.maximum(speeds[:-2], speeds[2:])
    return np.asarray(is_sure[:-1] & is_sure[1:] & ~(is_detour & is_faster))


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
