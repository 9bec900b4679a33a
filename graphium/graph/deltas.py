"""The rows in which two versions of a graph differ, and putting them into the older one.

Changes are a table in rising order of `id`, whose `row` is the new segment, or null if it is gone.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from graphium.graph.columnar.arrays import Ints, Mask, is_among
from graphium.graph.columnar.batches import aligned_by_id, ids_of, joined, replaced
from graphium.graph.columnar.plain import differ
from graphium.graph.schema import SCHEMA

Batches = Iterable[pa.RecordBatch]
"""One batch or more, with plain columns, in rising order of id."""


# The bulky columns. They are never null in a graph, so in a change null means "as before".
# Released satellites apply deltas too, so no column may be added to these.
_LISTS = [field.name for field in SCHEMA if types.is_large_list(field.type)]

_SHORTEST_RUN = 50
"""If runs of rows are shorter on average, picking rows is quicker than joining slices."""


def changes_between(old: Batches, new: Batches) -> Iterator[pa.RecordBatch]:
    """Yield the changes that lead from `old` to `new`. If their columns differ, all rows do."""
    for before, after in aligned_by_id(old, new):
        changed = _changed_cells(before, after)
        picked = np.any(list(changed.values()), axis=0)
        fresh = after.filter(picked)
        for name in _LISTS:
            cells = pa.array(np.arange(len(fresh)), mask=~changed[name][picked])
            fresh = replaced(fresh, name, fresh.column(name).take(cells))
        yield as_changes(fresh, _gone(before, after))


def as_changes(rows: pa.RecordBatch, removed: Ints) -> pa.RecordBatch:
    """Return the changes that put in some rows and take out others."""
    ids = np.sort(np.append(removed, ids_of(rows)))
    places = pa.array(np.searchsorted(ids_of(rows), ids), mask=~is_among(ids, ids_of(rows)))
    return pa.record_batch({"id": ids, "row": rows.to_struct_array().take(places)})


def differing_ids(old: Batches, new: Batches) -> Ints:
    """Return the rising ids of the rows that were added, removed or changed."""
    found = []
    for before, after in aligned_by_id(old, new):
        changed = np.any(list(_changed_cells(before, after).values()), axis=0)
        found.append(np.sort(np.append(_gone(before, after), ids_of(after)[changed])))
    return np.concatenate(found)


def with_changes(old: Batches, changes: Batches) -> Iterator[pa.RecordBatch]:
    """Yield the graph that `changes` lead to, in batches of any length."""
    for before, change in aligned_by_id(old, changes):
        fresh = pa.RecordBatch.from_struct_array(change.column("row").drop_null())
        if not before.schema.equals(fresh.schema):
            yield fresh
        elif not len(change):
            yield before
        else:
            yield from _merged(before, ids_of(change), _completed(fresh, before))


def _completed(fresh: pa.RecordBatch, before: pa.RecordBatch) -> pa.RecordBatch:
    """Fill in the lists that are as before."""
    if names := [name for name in _LISTS if fresh.column(name).null_count]:
        places = np.searchsorted(ids_of(before), ids_of(fresh))
        earlier = pa.array(places, mask=~is_among(ids_of(fresh), ids_of(before)))
        for name in names:
            cells = pc.coalesce(fresh.column(name), before.column(name).take(earlier))
            fresh = replaced(fresh, name, cells)
    return fresh


def _merged(before: pa.RecordBatch, ids: Ints, fresh: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Put `fresh` in place of the rows with these ids. Long runs pass as slices, uncopied."""
    count = len(before)
    rows = np.flatnonzero(~is_among(ids_of(before), ids))
    places = np.searchsorted(ids_of(before)[rows], ids_of(fresh))
    rows = np.insert(rows, places, count + np.arange(len(fresh)))
    starts = np.flatnonzero((np.diff(rows, prepend=-2) != 1) | (rows == count))
    if len(starts) * _SHORTEST_RUN > len(rows):
        yield joined([before, fresh]).take(rows)
        return
    for row, size in zip(rows[starts].tolist(), np.diff(starts, append=len(rows)), strict=True):
        yield before.slice(row, size) if row < count else fresh.slice(row - count, size)


def _gone(before: pa.RecordBatch, after: pa.RecordBatch) -> Ints:
    return ids_of(before)[~is_among(ids_of(before), ids_of(after))]


def _changed_cells(before: pa.RecordBatch, after: pa.RecordBatch) -> dict[str, Mask]:
    """Tell, for each column of `after`, in which rows it is new or has changed."""
    changed = {name: np.ones(len(after), bool) for name in after.schema.names}
    if before.schema.equals(after.schema):
        stayed = is_among(ids_of(after), ids_of(before))
        old, new = before.filter(is_among(ids_of(before), ids_of(after))), after.filter(stayed)
        for name, cells in changed.items():
            cells[stayed] = differ(old.column(name), new.column(name))
    return changed
