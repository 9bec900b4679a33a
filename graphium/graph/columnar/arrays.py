"""Searching, sorting and grouping in flat arrays of numbers.

Sorts of OSM's ids are "stable" for speed, since that kind uses their long rising runs.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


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


def is_among(values: Ints, rising: Ints) -> Mask:
    """Tell for each value whether a sorted array holds it."""
    if not len(rising):
        return np.zeros(len(values), bool)
    return np.asarray(rising.take(np.searchsorted(rising, values), mode="clip") == values)


def distinct(*ids: Ints) -> Ints:
    rising = np.sort(np.concatenate([np.empty(0, np.int64), *ids]))
    return np.delete(rising, np.flatnonzero(rising[1:] == rising[:-1]))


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


def components(ones: Ints, others: Ints, count: int) -> Ints:
    """Return the component of each of `count` vertices, given the ends of undirected edges."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    edges = coo_array((np.ones(len(ones), bool), (ones, others)), (count, count))
    return np.asarray(csgraph.connected_components(edges, directed=False)[1])


def number_values(values: Ints) -> tuple[Ints, Ints]:
    """Return the distinct values, rising, and each value's position among them.

    This is `np.unique(return_inverse=True)` in a fraction of the time and memory.
    """
    values, order = sorted_with_order(values)
    starts = run_starts(values)
    values = values[starts]
    ranks = np.cumsum(starts, dtype=np.int32)
    ranks -= 1
    positions = np.empty_like(ranks)
    positions[order] = ranks
    return values, positions


def sorted_with_order(values: Ints) -> tuple[Ints, Ints]:
    """Return 64-bit values in rising order, and the position that each had.

    Where both fit, the positions are sorted along in the low bits, which beats argsort.
    """
    bits = len(values).bit_length()
    if len(values) == 0 or (int(values.max()) - int(values.min())) >> (64 - bits):
        order = np.argsort(values, kind="stable")
        return values[order], order
    lowest = values.min()
    packed = (values - lowest).view(np.uint64)
    packed <<= bits
    packed |= np.arange(len(values), dtype=np.uint32)
    packed.sort()  # no two are equal, so equal values keep their order
    positions = packed.astype(np.int32)
    positions &= (1 << bits) - 1
    packed >>= bits
    rising = packed.view(np.int64)
    rising += lowest
    return rising, positions


def distinct_rows(*columns: Ints | Mask) -> tuple[list[list[int]], Ints]:
    """Return the distinct rows of columns of 32-bit integers, and the number of each row's."""
    rows: NDArray[np.int32] = np.stack(columns, axis=1, dtype=np.int32, casting="unsafe")
    packed = pa.Array.from_buffers(
        pa.binary(4 * len(columns)), len(rows), [None, pa.py_buffer(rows)]
    )
    encoded = packed.dictionary_encode()
    numbers = encoded.indices.to_numpy()
    examples = np.empty(len(encoded.dictionary), np.intp)
    examples[numbers] = np.arange(len(rows))
    return rows[examples].tolist(), numbers
