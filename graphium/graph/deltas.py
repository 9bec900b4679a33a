"""The rows in which two versions of a graph differ, and putting them into the older one.

Changes are a table in rising order of `id`, whose `row` is the new segment, or null if it is gone.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from graphium.graph.columnar.arrays import Mask, is_among
from graphium.graph.columnar.batches import aligned_by_id, ids_of, joined, replaced
from graphium.graph.columnar.plain import differ
from graphium.graph.schema import SCHEMA

Batches = Iterable[pa.RecordBatch]
"""One batch or more, with plain columns, in rising order of id."""


# The bulky columns. They are never null in a graph, so in a change null means "as before".
# Released satellites apply deltas too, so no column may be added to these.
_LISTS = [field.name for field in SCHEMA if types.is_large_list(field.type)]


def changes_between(old: Batches, new: Batches) -> Iterator[pa.RecordBatch]:
    """Yield the changes that lead from `old` to `new`. If their columns differ, all rows do."""
    for before, after in aligned_by_id(old, new):
        changed = _changed_cells(before, after)
        picked = np.any(list(changed.values()), axis=0)
        fresh = after.filter(picked)
        for name in _LISTS:
            cells = pa.array(np.arange(len(fresh)), mask=~changed[name][picked])
            fresh = replaced(fresh, name, fresh.column(name).take(cells))
        gone = ids_of(before)[~is_among(ids_of(before), ids_of(after))]
        ids = np.sort(np.append(gone, ids_of(fresh)))
        rows = pa.array(np.searchsorted(ids_of(fresh), ids), mask=is_among(ids, gone))
        yield pa.record_batch({"id": ids, "row": fresh.to_struct_array().take(rows)})


def with_changes(old: Batches, changes: Batches) -> Iterator[pa.RecordBatch]:
    """Yield the graph that `changes` lead to."""
    for before, change in aligned_by_id(old, changes):
        fresh = pa.RecordBatch.from_struct_array(change.column("row").drop_null())
        if not before.schema.equals(fresh.schema):
            yield fresh
            continue
        earlier = pc.index_in(fresh.column("id"), before.column("id"))
        for name in _LISTS:
            cells = pc.coalesce(fresh.column(name), before.column(name).take(earlier))
            fresh = replaced(fresh, name, cells)
        both = joined([before, fresh])
        stays = np.append(~is_among(ids_of(before), ids_of(change)), np.ones(len(fresh), bool))
        rows = np.flatnonzero(stays)
        yield both.take(rows[np.argsort(ids_of(both)[rows], kind="stable")])


def _changed_cells(before: pa.RecordBatch, after: pa.RecordBatch) -> dict[str, Mask]:
    """Tell, for each column of `after`, in which rows it is new or has changed."""
    changed = {name: np.ones(len(after), bool) for name in after.schema.names}
    if before.schema.equals(after.schema):
        stayed = is_among(ids_of(after), ids_of(before))
        old, new = before.filter(is_among(ids_of(before), ids_of(after))), after.filter(stayed)
        for name, cells in changed.items():
            cells[stayed] = differ(old.column(name), new.column(name))
    return changed
