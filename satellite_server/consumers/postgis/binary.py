"""Arrow columns in the binary format of PostgreSQL's COPY, a column at a time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.lists import unnest
from graphium.graph.columnar.strings import (
    TEXT,
    Texts,
    concatenated_where_set,
    from_bytes,
    to_bytes,
)

HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"

_NUMBERS = {
    "boolean": "?",
    "smallint": ">i2",
    "integer": ">i4",
    "bigint": ">i8",
    "float8": ">f8",
    "timestamptz": ">i8",
}
_MICROSECONDS_TO_2000 = 946_684_800_000_000
_BIGINT_OID = 20
_NULL = -1

Column = tuple[str, pa.Array]
"""A type in SQL, and its values. A geometry is WKB, and a time is microseconds since 1970."""


def encoded(columns: Sequence[Column]) -> memoryview:
    """Return the rows as they stand between HEADER and TRAILER."""
    parts = [_packed([np.full(len(columns[0][1]), len(columns), ">i2")])]
    for is_even, run in groupby(
        columns, lambda each: each[0] in _NUMBERS and not each[1].null_count
    ):
        if is_even:
            parts.append(_packed(list(_even_fields(run))))
            continue
        for kind, values in run:
            content = _content(kind, values)
            sizes = pc.binary_length(content).fill_null(_NULL).to_numpy().astype(">i4")
            parts += _packed([sizes]), content
    return to_bytes(concatenated_where_set(*parts))[1]


def _even_fields(columns: Iterable[Column]) -> Iterator[np.ndarray]:
    """Neighbours that have the same size in every row are laid out in one go."""
    for kind, values in columns:
        numbers = _numbers(kind, values)
        yield np.full(len(numbers), numbers.itemsize, ">i4")
        yield numbers


def _content(kind: str, values: pa.Array) -> Texts:
    """PostgreSQL has no character NUL, so that becomes U+FFFD."""
    if kind in _NUMBERS:
        numbers = _numbers(kind, values.fill_null(pa.scalar(0).cast(values.type)))
        return pc.if_else(values.is_valid(), _packed([numbers]), None)
    if kind == "text":
        return pc.replace_substring(values.cast(TEXT), "\0", "\ufffd")
    if kind == "jsonb":
        plain = pc.replace_substring(values, r"\\", r"\u005c")
        return pc.binary_replace_slice(
            pc.replace_substring(plain, r"\u0000", r"\ufffd"), 0, 0, "\1"
        )
    if kind == "bigint[]":
        return _arrays(values)
    return values.view(TEXT)


def _numbers(kind: str, values: pa.Array) -> np.ndarray:
    numbers = np.asarray(values)
    if kind == "timestamptz":
        numbers = numbers - _MICROSECONDS_TO_2000
    return numbers.astype(_NUMBERS[kind])


def _arrays(lists: pa.LargeListArray) -> Texts:
    offsets, values = unnest(lists)
    # The dimensions, whether there are nulls, the items' type, their count, and the first index.
    heads = np.tile(np.array([1, 0, _BIGINT_OID, 0, 1], ">i4"), (len(lists), 1))
    heads[:, 3] = np.diff(offsets)
    items = np.rec.fromarrays(list(_even_fields([("bigint", values)])))
    return concatenated_where_set(
        _packed(list(heads.T)), from_bytes(offsets * items.itemsize, items.view(np.uint8))
    )


def _packed(fields: list[np.ndarray]) -> Texts:
    rows = np.rec.fromarrays(fields)
    return from_bytes(np.arange(len(rows) + 1) * rows.itemsize, rows.view(np.uint8))
