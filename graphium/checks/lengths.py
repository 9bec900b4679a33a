"""Road length that is lost: on balance, and whatever was added elsewhere."""

import numpy as np

from graphium.checks.pair import Pair, kilometres, longest_ways, metres_of, naming, total_metres
from graphium.checks.verdicts import Check, Verdict
from graphium.graph.columnar.arrays import Floats

_NO_ROADS = "the current version has no roads"


def length_lost(pair: Pair, threshold: float) -> Verdict:
    before, after = total_metres(pair.old), total_metres(pair.new)
    if not before:
        return Verdict.skipped(Check.LENGTH_LOST, _NO_ROADS)
    return Verdict.measured(
        Check.LENGTH_LOST,
        100 * max(before - after, 0) / before,
        threshold,
        f"{kilometres(before)} of road became {kilometres(after)}",
        longest_ways(pair.old, pair.rows, _gone(pair)) if after < before else [],
    )


def roads_gone(pair: Pair, threshold: float) -> Verdict:
    before, gone = total_metres(pair.old), _gone(pair)
    if not before:
        return Verdict.skipped(Check.ROADS_GONE, _NO_ROADS)
    message = f"{kilometres(gone.sum())} of {kilometres(before)} have no successor"
    message += naming(pair.old, pair.rows, gone)
    value = min(100 * gone.sum() / before, 100)
    return Verdict.measured(
        Check.ROADS_GONE, value, threshold, message, longest_ways(pair.old, pair.rows, gone)
    )


def _gone(pair: Pair) -> Floats:
    """Return the metres of each of the pair's rows that have no successor."""
    return np.round(metres_of(pair.old, pair.rows) - pair.by_old_row(pair.metres), 2)
