"""Searching and sorting the long arrays of a map, with an eye on time and memory.

Sorts in this package are "stable" for speed: that kind uses the long rising runs in OSM's ids.
"""

import numpy as np

from graphium.graph.columnar.arrays import Ints, Mask, run_starts
from graphium.graph.columnar.lists import offsets_of


def ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Return the offsets and values of the lists `range(start, start + count)`."""
    offsets = offsets_of(counts)
    values = np.repeat(starts - offsets[:-1], counts)
    values += np.arange(len(values))
    return offsets, values


def find(rising: Ints, wanted: Ints) -> tuple[Ints, Mask]:
    """Return where each wanted value is in a sorted array, and whether it is there at all."""
    if len(rising) == 0 or len(wanted) == 0:
        return np.zeros(len(wanted), np.int64), np.zeros(len(wanted), np.bool_)
    # Narrowing the search first keeps it within the processor's cache.
    start, stop = np.searchsorted(rising, [wanted.min(), wanted.max()])
    positions = np.searchsorted(rising[start:stop], wanted)
    positions += start
    np.minimum(positions, len(rising) - 1, out=positions)
    return positions, rising.take(positions) == wanted


def number_values(values: Ints) -> tuple[Ints, Ints]:
    """Return the distinct values, rising, and each value's position among them.

    This is `np.unique(return_inverse=True)` in a fraction of the time and memory.
    """
    values, order = _sorted_with_order(values)
    starts = run_starts(values)
    values = values.compress(starts)
    ranks = np.cumsum(starts, dtype=np.int32)
    ranks -= 1
    positions = np.empty_like(ranks)
    positions[order] = ranks
    return values, positions


def _sorted_with_order(values: Ints) -> tuple[Ints, Ints]:
    """Sort values with their positions in the low bits where both fit, which beats argsort."""
    bits = len(values).bit_length()
    if len(values) == 0 or (int(values.max()) - int(values.min())) >> (64 - bits):
        order = np.argsort(values, kind="stable")
        return values[order], order
    lowest = values.min()
    packed = (values - lowest).view(np.uint64)
    packed <<= bits
    packed |= np.arange(len(values), dtype=np.uint32)
    packed.sort(kind="stable")
    positions = packed.astype(np.int32)
    positions &= (1 << bits) - 1
    packed >>= bits
    rising = packed.view(np.int64)
    rising += lowest
    return rising, positions


def pick_lists(counts: Ints, values: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Return the offsets and values of some of the lists that have these lengths."""
    picked = counts[rows]
    if np.all(rows[1:] > rows[:-1]) and picked.sum() == len(values):
        return offsets_of(picked), values  # only empty lists are left out
    offsets, positions = ranges(offsets_of(counts)[rows], picked)
    return offsets, values.take(positions)
