"""Searching and grouping in flat arrays of numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def is_among(values: Ints, rising: Ints) -> Mask:
    """Tell for each value whether a sorted array holds it."""
    if not len(rising):
        return np.zeros(len(values), bool)
    return np.asarray(rising.take(np.searchsorted(rising, values), mode="clip") == values)


def distinct(*ids: Ints) -> Ints:
    rising = np.sort(np.concatenate([np.empty(0, np.int64), *ids]))
    return np.delete(rising, np.flatnonzero(rising[1:] == rising[:-1]))


def equal_pairs(wanted: Ints, rising: Ints) -> tuple[Ints, Ints]:
    """Return all positions i and j at which `wanted[i] == rising[j]`."""
    firsts = np.searchsorted(rising, wanted)
    return spread(firsts, np.searchsorted(rising, wanted, "right") - firsts)


def spread(firsts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Lay the ranges `first` to `first + count` end to end. Return each item's range and value."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (firsts - np.cumsum(counts) + counts)[owners]


def run_starts(values: Ints) -> Mask:
    """Mark each value that differs from the one before it."""
    starts = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def runs(goes_on: Mask, count: int) -> tuple[Ints, Ints]:
    """Return the first and last item of each run, given which items lead on to the next."""
    ends = np.flatnonzero(~goes_on)
    return np.append(0, ends + 1)[:count], np.append(ends, count - 1)[:count]


def least(groups: Ints, values: Floats, count: int) -> Floats:
    """Return the least value of each group, or infinity."""
    result = np.full(count, np.inf)
    np.minimum.at(result, groups, values)
    return result
