"""Local times in the hour that occurs twice when the clocks go back."""

import numpy as np

from graphium.graph.columnar.arrays import Floats

_DAY = 86_400_000


def resolved(earliest: Floats, latest: Floats) -> Floats:
    """Return the times of one trace's rows, and NaN where their order leaves both meanings open."""
    if not (earliest < latest).any():
        return earliest
    times = np.where(earliest == latest, earliest, np.nan)
    rows = np.flatnonzero(~np.isnan(earliest))
    if np.sign(np.diff(earliest[rows])).sum() < 0:  # the newest row comes first
        rows = rows[::-1]
    first, last = earliest[rows], latest[rows]
    repeated = np.flatnonzero(first < last)
    repeated = repeated[np.argsort(first[repeated])]
    for night in np.split(repeated, 1 + np.flatnonzero(np.diff(first[repeated]) > _DAY)):
        with_neighbours = slice(max(night.min() - 1, 0), night.max() + 2)
        if (rising := _rising(first[with_neighbours], last[with_neighbours])) is not None:
            times[rows[with_neighbours]] = rising
    return times


def _rising(earliest: Floats, latest: Floats) -> Floats | None:
    """Return the times if the clock steps back just once, and the change of the clocks is why.

    A step of less than half that change is more likely a row that was logged late.
    """
    steps, change = np.diff(earliest), (latest - earliest).max()
    if len(back := np.flatnonzero(steps < 0)) != 1 or -steps[back[0]] < change / 2:
        return None
    times = np.where(np.arange(len(earliest)) <= back[0], earliest, latest)
    return times if (np.diff(times) >= 0).all() else None
