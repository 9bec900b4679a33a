"""The segments that were added, removed, reshaped, retagged, split or merged."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, Mask, distinct, is_among
from graphium.graph.columnar.batches import array, rows_with
from graphium.graph.columnar.plain import differ
from graphium.graph.diff import node_tags
from graphium.graph.lineage.axis import LinearAxis
from graphium.graph.lineage.stretches import Stretches, deviation
from graphium.graph.schema import ATTRIBUTES, BATCH_ROWS

FIELDS = [*(attribute.name for attribute in ATTRIBUTES), "tags"]
"""What retagging changes."""

_NOTICEABLE = 0.1
"""In metres. Splitting a line at a new node moves it by a few centimetres."""


def compared(old: pa.Table, new: pa.Table) -> list[str]:
    """Return the columns that show whether a segment is retagged."""
    return [*FIELDS, *node_tags.columns(old, new)]


def opposite(field: str) -> str:
    """Return the field that says the same of a segment whose direction flipped."""
    stem, _, direction = field.rpartition("_")
    return {"tow": f"{stem}_bkw", "bkw": f"{stem}_tow"}.get(direction, field)


def is_retagged(before: pa.RecordBatch, after: pa.RecordBatch, flipped: Mask | None = None) -> Mask:
    differs = node_tags.are_changed(before, after)
    for field in FIELDS:
        now = after[field]
        if flipped is not None and opposite(field) != field:
            now = pc.if_else(flipped, after[opposite(field)], now)
        differs |= differ(before[field], now)
    return differs


def retagged(old: pa.Table, new: pa.Table, links: pa.Table) -> Ints:
    found = [
        array(block, "old_id")[is_retagged(before, after, array(block, "flipped"))]
        for block, before, after in _linked(old, new, links, compared(old, new))
    ]
    return distinct(*found)


def reshaped(old: pa.Table, new: pa.Table, links: pa.Table) -> Ints:
    """Return the old segments that moved, lost a part, or whose successor has a new part."""
    old_ids = array(links, "old_id")
    found = [old_ids[_is_partly_matched(links, "old") | _is_partly_matched(links, "new")]]
    for block, *rows in _linked(old, new, links, ["lons", "lats"]):
        before, after = map(LinearAxis.of, rows)
        start, end = _on_axis(before, block, "old")
        low, high = _on_axis(after, block, "new")
        flipped = array(block, "flipped")
        stretches = Stretches(
            start, end, np.where(flipped, high, low), np.where(flipped, low, high), start * 0
        )
        usable = (start < end) & (low < high)
        moved = deviation(stretches[usable], before, after) > _NOTICEABLE
        found.append(array(block, "old_id")[usable][moved])
    return distinct(*found)


def with_several(ids: Ints, others: Ints) -> Ints:
    """Return the ids that stand beside more than one other id."""
    order = np.lexsort((others, ids))
    ids, others = ids[order], others[order]
    return distinct(ids[1:][(ids[1:] == ids[:-1]) & (others[1:] != others[:-1])])


def without(ids: Ints, others: Ints) -> Ints:
    return ids[~is_among(ids, np.sort(others, kind="stable"))]


def _linked(
    old: pa.Table, new: pa.Table, links: pa.Table, columns: list[str]
) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch, pa.RecordBatch]]:
    """Yield blocks of links, with each one's old and new segment."""
    old, new = old.select(["id", *columns]), new.select(["id", *columns])
    for block in filter(len, links.to_batches(BATCH_ROWS // 4)):
        before, after = (
            rows_with(old, array(block, "old_id")),
            rows_with(new, array(block, "new_id")),
        )
        yield block, before[1], after[1]


def _is_partly_matched(links: pa.Table, side: str) -> Mask:
    owners = np.unique(array(links, f"{side}_id"), return_inverse=True)[1]
    shares = array(links, f"{side}_end") - array(links, f"{side}_start")
    return np.asarray(np.bincount(owners, shares)[owners] < 1 - 1e-4)


def _on_axis(roads: LinearAxis, links: pa.RecordBatch, side: str) -> tuple[Ints, Ints]:
    start, end = (
        roads.starts + np.rint(array(links, name) * (roads.ends - roads.starts)).astype(np.int64)
        for name in (f"{side}_start", f"{side}_end")
    )
    return start, end
