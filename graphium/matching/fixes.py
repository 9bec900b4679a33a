"""Checking a trace, and choosing the fixes that the model sees."""

from itertools import pairwise

import numpy as np

from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.geometry.distance import step_lengths, to_cartesian
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.matching.kernels.arrays import Fixes
from graphium.matching.kernels.limits import LONGEST_JUMP
from graphium.matching.kernels.positions import choose_keys
from graphium.matching.model import LEAST_ACCURACY, WORST_ACCURACY, CostModel
from graphium.matching.trace import Trace

GAP_SECONDS, GAP_INTERVALS = (180, 900), 3
"""A gap is so many of a trace's usual intervals, within these bounds."""

_COARSE_SECONDS, _MOST_IN_NO_TIME, _DRIFT_METRES = 5, 0.1, 10
_EARTH_METRES = 6_371_000


def checked(trace: Trace) -> Trace:
    """Return a trace of float arrays, or refuse it."""
    arrays = [None if values is None else np.asarray(values, np.float64) for values in trace]
    lons, lats = np.asarray(trace.lons, np.float64), np.asarray(trace.lats, np.float64)
    for name, values in zip(Trace._fields, arrays, strict=True):
        if values is not None and values.shape != (lons.size,):
            raise InvalidInput(f"a trace of {lons.size} points cannot have {values.size} {name}")
    for n in np.flatnonzero(~((np.abs(lons) <= 180) & (np.abs(lats) <= 90)))[:1]:
        raise InvalidInput(
            f"point {n + 1} ({lons[n]},{lats[n]}) is out of range: the longitude comes first, "
            "from -180 to 180, and then the latitude, from -90 to 90"
        )
    if (times := arrays[2]) is not None:
        for n in np.flatnonzero(~np.isfinite(times))[:1]:
            raise InvalidInput(f"point {n + 1} has no time")
        for n in np.flatnonzero(np.diff(times) < 0)[:1]:
            raise InvalidInput(f"point {n + 2} is earlier than the point before it")
    return Trace(lons, lats, *arrays[2:])


def metres_between(lons: Floats, lats: Floats) -> Floats:
    """Return the distance from each point to the next, given their degrees."""
    return step_lengths(*(np.rint(x * UNITS_PER_DEGREE).astype(np.int64) for x in (lons, lats)))


def check_length(trace: Trace, most_metres: float) -> None:
    """The work grows with the distance. A far outlier counts as the longest jump that is tried."""
    metres = metres_between(trace.lons, trace.lats).clip(max=LONGEST_JUMP).sum()
    if metres > most_metres:
        raise TooLarge(
            f"a trace may be at most {most_metres / 1000:,.0f} km long from point to point, "
            f"and this one has {metres / 1000:,.0f} km or more: send it in parts"
        )


def has_coarse_times(trace: Trace) -> bool:
    """Tell whether much of the way takes no time, as when times are cut to the minute."""
    if trace.times is None:
        return False
    metres, seconds = metres_between(trace.lons, trace.lats), np.diff(trace.times) / 1000
    if (seconds > 0).any() and np.median(seconds[seconds > 0]) < _COARSE_SECONDS:
        return False
    at_once = metres[seconds == 0].sum()
    return bool(at_once > max(_MOST_IN_NO_TIME * metres.sum(), _DRIFT_METRES))


def between_gaps(times: Floats) -> list[slice]:
    intervals = np.diff(times) / 1000
    gap = np.clip(GAP_INTERVALS * np.median(intervals), *GAP_SECONDS)
    cuts = [0, *(np.flatnonzero(intervals > gap) + 1).tolist(), len(times)]
    return [slice(*bounds) for bounds in pairwise(cuts)]


def in_metres(lons: Ints, lats: Ints) -> Floats:
    return to_cartesian(lons, lats, _EARTH_METRES)


def fixes_of(trace: Trace, accuracy: float, model: CostModel) -> Fixes:
    """The accuracy is for the fixes that state none."""
    lons, lats = (np.rint(x * UNITS_PER_DEGREE).astype(np.int64) for x in (trace.lons, trace.lats))
    points, unknown = in_metres(lons, lats), np.full(len(lons), np.nan)
    stated = unknown if trace.accuracies is None else trace.accuracies
    accuracies = np.where(stated >= 0, stated, accuracy).clip(LEAST_ACCURACY, WORST_ACCURACY)
    headings = unknown if trace.headings is None else trace.headings
    seconds = np.linalg.norm(np.diff(points, axis=0), axis=1) / model.speed
    if trace.times is not None:
        intervals = np.diff(trace.times) / 1000
        seconds = np.where(intervals > 0, intervals, seconds)
    return Fixes(lons, lats, points, accuracies, headings, np.append(0, seconds.cumsum()))


def key_fixes(fixes: Fixes, model: CostModel) -> tuple[Ints, Fixes]:
    """Return their positions, and the fixes with a clock that stops while the traveller stands."""
    is_key, spacings = np.zeros(len(fixes.lons), bool), model.spacing * fixes.accuracies
    choose_keys(fixes.points, spacings, is_key)
    keys = np.flatnonzero(is_key)
    later = keys[1:]
    moving = fixes.clock[later] - fixes.clock[later - 1] + 2 * spacings[later] / model.speed
    clock = np.append(0, np.minimum(np.diff(fixes.clock[keys]), moving).cumsum())
    return keys, Fixes._make(values[keys] for values in fixes)._replace(clock=clock)
