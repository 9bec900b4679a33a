"""Lists of uneven length, held as one flat array and the offsets at which each list starts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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


def end_nodes(batch: pa.RecordBatch) -> tuple[Ints, Ints]:
    """Return each segment's first and last node."""
    offsets, nodes = unnest(batch["node_ids"])
    return nodes.to_numpy()[offsets[:-1]], nodes.to_numpy()[offsets[1:] - 1]


def tag_values(batch: pa.RecordBatch, *keys: str) -> pa.Array:
    """Return each segment's value for a key, or null. Of several, its last tag counts."""
    offsets, tags = unnest(batch["tags"])
    found = np.flatnonzero(pc.is_in(tags.field("key"), pa.array(keys, pa.large_string())))
    items = np.full(len(batch), -1)
    items[np.searchsorted(offsets, found, "right") - 1] = found
    return tags.field("value").take(pa.array(items, mask=items < 0))
