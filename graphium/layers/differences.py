"""How a layer on one version differs from the same layer on another."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct, is_among
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.plain import differ
from graphium.layers.lsm import LayerStore, RowChange
from graphium.layers.records import PLACED, live, removals, with_columns


def change_between(base: LayerStore, after: int, store: LayerStore, layer: str) -> RowChange:
    """Return what leads to `store` from `base`, as that was at a place in the log."""
    segments = store.keys_not_shared(base, layer)
    if segments is None or not base.can_tell_after(layer, after):
        return store.change(layer, None)
    segments = _differing(base.rows(layer, segments), store.rows(layer, segments))
    segments = distinct(segments, array(base.change(layer, after).rows, "segment_id"))
    return RowChange(with_emptied([store.rows(layer, segments)], segments).sort_by("segment_id"))


def trimmed(change: RowChange, base: LayerStore, layer: str) -> RowChange:
    """Leave out of a change the segments whose rows `base` has already."""
    if change.is_snapshot or layer not in base.names:
        return RowChange(live(change.rows), is_snapshot=True)
    ids, rows = array(change.rows, "segment_id"), live(change.rows)
    blocks = base.blocks(layer, 2**20)
    if not len(rows) and all(is_among(array(each, "segment_id"), ids).all() for each in blocks):
        return RowChange(rows, is_snapshot=True)
    segments = _differing(base.rows(layer, distinct(ids)), rows)
    return RowChange(change.rows.filter(is_among(ids, segments)))


def with_emptied(parts: Iterable[pa.Table], segments: Ints) -> pa.Table:
    """Join rows, and add one that stands for none for each of some segments that has none."""
    rows = pa.concat_tables(parts)
    emptied = pa.table({"segment_id": np.setdiff1d(segments, array(rows, "segment_id"))})
    return pa.concat_tables([rows, removals(with_columns(emptied, PLACED))])


def _differing(old: pa.Table, new: pa.Table) -> Ints:
    """Return the segments that have other rows in two tables, which are sorted by segment."""
    old_ids, new_ids = array(old, "segment_id"), array(new, "segment_id")
    ids = distinct(old_ids, new_ids)
    counts = [
        each.searchsorted(ids, "right") - each.searchsorted(ids) for each in (old_ids, new_ids)
    ]
    uneven = ids[counts[0] != counts[1]]
    old, new = old.filter(~is_among(old_ids, uneven)), new.filter(~is_among(new_ids, uneven))
    unlike = [
        differ(old[name].combine_chunks(), new[name].combine_chunks()) for name in PLACED.names
    ]
    return distinct(uneven, array(old, "segment_id")[np.any(unlike, axis=0)])
