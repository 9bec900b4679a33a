"""Lists of uneven length, held as one flat array and the offsets at which each list starts."""

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, Mask


def unnest(lists: pa.LargeListArray) -> tuple[Ints, pa.Array]:
    """Return offsets from zero and values: list i is `values[offsets[i]:offsets[i + 1]]`."""
    offsets = lists.offsets.to_numpy()
    return offsets - offsets[0], lists.values[offsets[0] : offsets[-1]]


def offsets_of(counts: Ints | Mask) -> Ints:
    """Return where lists of these lengths start, and then where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, dtype=np.int64, out=offsets[1:])
    return offsets


def rows_of(offsets: Ints) -> Ints:
    """Return for each item the number of its list."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def grouped(rows: Ints, items: pa.Array, count: int) -> pa.LargeListArray:
    """Return `count` lists, given the rising numbers of the lists that the items belong to."""
    return pa.LargeListArray.from_arrays(offsets_of(np.bincount(rows, minlength=count)), items)


def any_in_lists(offsets: Ints, marked: Mask) -> Mask:
    """Tell for each list whether one of its items is marked."""
    return np.diff(offsets_of(marked)[offsets]) > 0


def list_ends(lists: pa.LargeListArray) -> tuple[Ints, Ints]:
    """Return the first and the last number of each list. None may be empty."""
    offsets, items = unnest(lists)
    return items.to_numpy()[offsets[:-1]], items.to_numpy()[offsets[1:] - 1]


def ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Return the offsets and values of the lists `range(start, start + count)`."""
    offsets = offsets_of(counts)
    values = np.repeat(starts - offsets[:-1], counts)
    values += np.arange(len(values))
    return offsets, values


def spread(firsts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Lay the same lists as `ranges` end to end, and return each item's list and its value."""
    offsets, values = ranges(firsts, counts)
    return rows_of(offsets), values


def equal_pairs(wanted: Ints, rising: Ints) -> tuple[Ints, Ints]:
    """Return all positions i and j at which `wanted[i] == rising[j]`."""
    firsts = np.searchsorted(rising, wanted)
    return spread(firsts, np.searchsorted(rising, wanted, "right") - firsts)


def pick_lists(counts: Ints, values: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Return the offsets and values of some of the lists that have these lengths."""
    picked = counts[rows]
    if np.all(rows[1:] > rows[:-1]) and picked.sum() == len(values):
        return offsets_of(picked), values  # only empty lists are left out
    offsets, positions = ranges(offsets_of(counts)[rows], picked)
    return offsets, values.take(positions)
