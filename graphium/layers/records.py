"""The tables of records: as users send them, as the log keeps them, and as a version has them.

A record on a turn has `to_id` and `to_tow`, and its `direction_tow` is the direction in which it
arrives. `start` and `end` are shares of the segment's length along its line. `data` is the user's
own fields, as a JSON object.
"""

import secrets
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints, Mask

_BLOCK_ROWS, _MANY_ROWS = 2**16, 2**18

_PLACE = [
    ("direction_tow", pa.bool_()),  # null: both
    ("start", pa.float64()),
    ("end", pa.float64()),
    ("to_id", pa.int64()),
    ("to_tow", pa.bool_()),
]
_DATA = ("data", pa.large_string())

_PERIOD = [("validFrom", pa.large_string()), ("validTo", pa.large_string())]

DRAFT = pa.schema([("segment_id", pa.int64()), *_PLACE, ("node_id", pa.int64()), *_PERIOD, _DATA])
"""A write that has not met the graph yet. A turn may leave its node or its directions open."""

LOGGED = pa.schema(
    [
        ("id", pa.int64()),
        ("segment_id", pa.int64()),
        *_PLACE,
        # The number of the version whose ids these are. Negated, it is no longer carried anywhere.
        ("origin", pa.int32()),
        ("written", pa.int64()),  # microseconds since 1970
        ("lon", pa.int32()),  # a point on the segment, by which to find an orphan
        ("lat", pa.int32()),
        _DATA,  # null: the record with this id, at this place, is removed
        ("key", pa.string()),  # `field=value`, if it was written or erased by a key
        ("unplaced", pa.large_string()),  # JSON, for a record that has found no segment
    ]
)
"""Records never change: an edit removes one and adds others under new ids."""

PLACED = pa.schema(
    [
        ("segment_id", pa.int64()),
        *_PLACE,
        ("node_id", pa.int64()),
        ("id", pa.int64()),
        ("written", pa.int64()),
        _DATA,  # null: the segment has no records any more
    ]
)
"""Sorted by segment, and within one from the oldest record to the newest."""


def with_columns(table: pa.Table, schema: pa.Schema, **columns: object) -> pa.Table:
    """Return a table in a schema. A column is taken from `columns`, or `table`, or is null."""

    def column(field: pa.Field) -> object:
        value = columns.get(
            field.name, table[field.name] if field.name in table.schema.names else None
        )
        return (
            pa.repeat(pa.scalar(value, field.type), len(table))
            if np.isscalar(value) or value is None
            else value
        )

    return pa.table([column(field) for field in schema], schema=schema)


def check_places(draft: pa.Table, where: Callable[[int], str]) -> None:
    """Refuse a draft with a place that contradicts itself. `where` names a row for its user."""
    start, end = np.asarray(draft["start"]), np.asarray(draft["end"])
    is_turn, has_tow, has_node = (
        np.asarray(draft[name].is_valid(), bool) for name in ("to_id", "to_tow", "node_id")
    )
    faults = {
        "the start lies after the end": start > end,
        "toTow and nodeId need a toSegmentId": (has_tow | has_node) & ~is_turn,
        "a record on a turn has no start or end": is_turn & ((start != 0) | (end != 1)),
    }
    for reason, is_faulty in faults.items():
        if len(rows := np.flatnonzero(is_faulty)):
            raise InvalidInput(f"{where(int(rows[0]))}: {reason}")


def with_new_ids(records: pa.Table) -> pa.Table:
    """Ids rise from a random start, so that replicas need not agree on them."""
    return with_columns(records, LOGGED, id=secrets.randbits(62) + np.arange(len(records)))


def removals(records: pa.Table) -> pa.Table:
    return with_columns(records, records.schema, data=None, unplaced=None)


def live(rows: pa.Table) -> pa.Table:
    return rows.filter(rows["data"].is_valid()) if rows["data"].null_count else rows


def in_direction(rows: pa.Table, tow: bool) -> Mask:
    """Tell which rows are for a direction, alone or with the other."""
    return np.asarray(np.asarray(rows["direction_tow"].fill_null(tow)) == tow)


def only(rows: pa.Table, chosen: Mask) -> pa.Table:
    """Filter rows, without a copy where all are chosen."""
    return rows if chosen.all() else rows.filter(chosen)


def taken(tables: list[pa.Table], rows: Ints) -> pa.Table:
    """Take rows of tables that are laid end to end. Only one column at a time is copied twice."""
    whole = pa.concat_tables(tables)
    columns = {}
    for name in sorted(whole.column_names, key=lambda name: name != "data"):  # the largest first
        release_memory(len(whole))
        columns[name] = whole[name].take(rows)
    return pa.table(columns, schema=whole.schema)


def release_memory(rows: int) -> None:
    """Arrow keeps the memory that it has freed, which counts in work on many rows."""
    if rows > _MANY_ROWS:
        pa.default_memory_pool().release_unused()


def blocks_of(rows: pa.Table, size: int = _BLOCK_ROWS) -> Iterator[pa.Table]:
    """Yield one slice or more, so that work on them needs memory for one at a time."""
    return (rows.slice(start, size) for start in range(0, len(rows) or 1, size))


def to_bytes(table: pa.Table) -> bytes:
    release_memory(len(table))
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        for block in blocks_of(table):
            writer.write_table(block.combine_chunks())
    return bytes(sink.getvalue())


def from_bytes(content: bytes) -> pa.Table:
    return pa.ipc.open_stream(content, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
