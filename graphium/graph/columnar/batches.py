"""The batches of a graph: cutting and joining them, and picking rows and values from them."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.lists import equal_pairs, list_ends, unnest
from graphium.graph.schema import BATCH_ROWS, OPTIONAL


def array(rows: pa.Table | pa.RecordBatch, name: str) -> np.ndarray:
    return np.asarray(rows[name].to_numpy(zero_copy_only=False))


def ids_of(batch: pa.RecordBatch) -> NDArray[np.int64]:
    return np.asarray(batch.column("id").to_numpy())


def no_rows(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_pylist([], schema)


def replaced(batch: pa.RecordBatch, name: str, column: pa.Array) -> pa.RecordBatch:
    number = batch.schema.get_field_index(name)
    return batch.set_column(number, batch.schema.field(number).with_type(column.type), column)


def has_optional(rows: pa.Table | pa.RecordBatch, name: str) -> bool:
    """Say whether a graph has one of the `OPTIONAL` columns, and not just one of that name."""
    schema = rows.schema
    return name in schema.names and bool(schema.field(name).type == OPTIONAL.field(name).type)


def optional_lists(batch: pa.RecordBatch, name: str) -> pa.LargeListArray:
    """Return one of the `OPTIONAL` columns, or empty lists if the graph lacks it."""
    if has_optional(batch, name):
        return batch.column(name)
    no_items = pa.array([], OPTIONAL.field(name).type.value_type)
    return pa.LargeListArray.from_arrays(np.zeros(len(batch) + 1, np.int64), no_items)


def joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else pa.concat_batches(batches)


def rechunked(
    batches: Iterable[pa.RecordBatch], rows: int = BATCH_ROWS
) -> Iterator[pa.RecordBatch]:
    """Yield the same rows in batches of exactly `rows`, and a shorter last one.

    If there are batches but no rows, yield one empty batch, so that the columns are not lost.
    """
    waiting: list[pa.RecordBatch] = []
    room, is_first = rows, True
    for batch in batches:
        while len(batch) >= room:
            yield joined([*waiting, batch.slice(0, room)])
            batch, waiting, room, is_first = batch.slice(room), [], rows, False
        if len(batch) or (is_first and not waiting):
            waiting.append(batch)
            room -= len(batch)
    if waiting:
        yield joined(waiting)


def numbered_batches(table: pa.Table) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Yield a table in small batches, each with the number of its first row."""
    row = 0
    for batch in table.to_batches(BATCH_ROWS):
        yield row, batch
        row += len(batch)


def rows_with(table: pa.Table, ids: Ints) -> tuple[Ints, pa.RecordBatch]:
    """Return the rows that have these ids, in the order asked, and who asked for each.

    The ids are in the table's first column, by which it is sorted.
    """
    order = np.argsort(ids, kind="stable")
    wanted = ids[order]
    askers, found = [order[:0]], [no_rows(table.schema)]
    for batch in filter(len, table.to_batches()):
        known = batch.column(0).to_numpy()
        first, stop = np.searchsorted(wanted, known[0]), np.searchsorted(wanted, known[-1], "right")
        if first < stop:
            asking, positions = equal_pairs(wanted[first:stop], known)
            askers.append(order[first + asking])
            found.append(batch.take(positions))
    asked, rows = np.concatenate(askers), joined(found)
    if (np.diff(asked) >= 0).all():
        return asked, rows
    order = np.argsort(asked, kind="stable")
    return asked[order], rows.take(order)


def aligned_by_id(
    left: Iterable[pa.RecordBatch], right: Iterable[pa.RecordBatch]
) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
    """Yield one pair of batches or more, the two of a pair covering the same range of ids."""
    sources = [iter(left), iter(right)]
    heads = [next(source) for source in sources]
    yield no_rows(heads[0].schema), no_rows(heads[1].schema)
    while True:
        heads = [
            next((batch for batch in chain([head], source) if len(batch)), head)
            for head, source in zip(heads, sources, strict=True)
        ]
        lasts = [ids_of(head)[-1] for head in heads if len(head)]
        if not lasts:
            return
        cuts = [np.searchsorted(ids_of(head), min(lasts), "right") for head in heads]
        yield heads[0].slice(0, cuts[0]), heads[1].slice(0, cuts[1])
        heads = [head.slice(cut) for head, cut in zip(heads, cuts, strict=True)]


def present(table: pa.Table, ids: Ints) -> Ints:
    """Return those of some ids that a table has."""
    return ids_of(rows_with(table.select(["id"]), ids)[1])


def side_by_side(
    old: pa.Table, new: pa.Table, ids: Ints
) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
    """Yield, row beside row, some segments that both versions have."""
    for start in range(0, len(ids), BATCH_ROWS):
        block = ids[start : start + BATCH_ROWS]
        yield rows_with(old, block)[1], rows_with(new, block)[1]


def end_nodes(rows: pa.Table | pa.RecordBatch) -> tuple[Ints, Ints]:
    """Return each segment's first and last node."""
    if isinstance(rows, pa.RecordBatch):
        return list_ends(rows["node_ids"])
    chunks = [np.stack(list_ends(chunk)) for chunk in rows["node_ids"].chunks]
    firsts, lasts = np.concatenate([np.empty((2, 0), np.int64), *chunks], axis=1)
    return firsts, lasts


def tag_values(batch: pa.RecordBatch, *keys: str) -> pa.Array:
    """Return each segment's value for a key, or null. Of several, its last tag counts."""
    offsets, tags = unnest(batch["tags"])
    found = np.flatnonzero(pc.is_in(tags.field("key"), pa.array(keys, pa.large_string())))
    items = np.full(len(batch), -1)
    items[np.searchsorted(offsets, found, "right") - 1] = found
    return tags.field("value").take(pa.array(items, mask=items < 0))
