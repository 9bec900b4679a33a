"""Building text a column at a time. Numbers and escapes come out as orjson writes them."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, distinct_rows
from graphium.graph.columnar.lists import unnest
from graphium.graph.schema import UNITS_PER_DEGREE

Texts: TypeAlias = pa.LargeStringArray
TEXT = pa.large_string()


def concatenated(*parts: Texts | str) -> Texts:
    """Join columns and constants row by row. A null in any part makes the row null."""
    return pc.binary_join_element_wise(*map(_argument, parts), _argument(""))


def concatenated_where_set(*parts: Texts | str) -> Texts:
    """Join columns and constants row by row, leaving out nulls."""
    return pc.binary_join_element_wise(
        *map(_argument, parts), _argument(""), null_handling="replace"
    )


def joined(offsets: Ints, items: Texts, separator: str = ",", *, fewest: int = 0) -> Texts:
    """Join the items of each list. A list of fewer than `fewest` gives null."""
    short = pa.array(np.diff(offsets) < fewest) if fewest else None
    lists = pa.LargeListArray.from_arrays(offsets, items, mask=short)
    return pc.binary_join(lists, _argument(separator))


def numbers(values: NDArray[Any] | pa.Array, prefix: str = "") -> Texts:
    """Return each number or boolean, after a prefix."""
    text, marks = _listed(np.ascontiguousarray(values))
    text[0] = ord(",")
    growth = np.arange(len(marks)) * (len(prefix) - 1)
    return from_bytes(marks + growth, text.replace(b",", prefix.encode()))


def number_lists(offsets: Ints, values: NDArray[Any]) -> Texts:
    """Return each list, of one number or more, as "1,2,3]"."""
    text, marks = _listed(np.ascontiguousarray(values))
    np.frombuffer(text, np.uint8)[marks[offsets]] = ord("]")
    return from_bytes(marks[offsets] + 1, text)


def points(batch: pa.RecordBatch, within: str, between: str, closing: str) -> Texts:
    """Return each line in degrees. `within` a point and `closing` a line are one character each."""
    offsets, lons = unnest(batch["lons"])
    degrees = np.column_stack([lons, unnest(batch["lats"])[1]]).ravel() / UNITS_PER_DEGREE
    text, marks = _listed(degrees)
    codes, ends = np.frombuffer(text, np.uint8), marks[2 * offsets]
    codes[marks[1::2]], codes[marks[::2]], codes[ends] = ord(within), ord(";"), ord(closing)
    growth = (offsets - np.arange(len(offsets))) * (len(between) - 1)
    return from_bytes(ends + 1 + growth, text.replace(b";", between.encode()))


def escaped(strings: Texts) -> Texts:
    """Return strings as they stand between the quotes of JSON."""
    offsets, content = to_bytes(strings)
    codes = np.frombuffer(content, np.uint8)
    special = np.flatnonzero((codes < 0x20) | (codes == ord('"')) | (codes == ord("\\")))
    if not len(special):
        return strings
    affected = np.zeros(len(strings), bool)
    affected[np.searchsorted(offsets, special, "right") - 1] = True
    affected &= strings.is_valid().to_numpy(zero_copy_only=False)
    distinct = strings.filter(affected).dictionary_encode()
    spellings = [orjson.dumps(string)[1:-1] for string in distinct.dictionary.to_pylist()]
    return pc.replace_with_mask(strings, affected, pa.array(spellings, TEXT).take(distinct.indices))


def spelled(spell: Callable[..., str | bytes], *columns: pa.Array) -> Texts:
    """Call `spell` once for each distinct row of columns of 32-bit integers or booleans."""
    rows, codes = distinct_rows(*(column.to_numpy(zero_copy_only=False) for column in columns))
    return pa.array([spell(*row) for row in rows], TEXT).take(codes)


def to_bytes(strings: Texts | pa.LargeBinaryArray) -> tuple[Ints, memoryview]:
    """Return offsets from zero and the bytes of all strings, without copying these."""
    if not len(strings):
        return np.zeros(1, np.int64), memoryview(b"")
    _, offset_buffer, content = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(strings) + 1, 8 * strings.offset)
    return offsets - offsets[0], memoryview(content or b"")[offsets[0] : offsets[-1]]


def from_bytes(offsets: Ints, content: bytearray | NDArray[Any], kind: pa.DataType = TEXT) -> Texts:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(content)]
    return pa.Array.from_buffers(kind, len(offsets) - 1, buffers)


def _listed(values: NDArray[Any]) -> tuple[bytearray, Ints]:
    """Return a JSON array, and where its brackets and commas are."""
    text = bytearray(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY))
    commas = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(","))
    return text, np.concatenate([[0], commas, [len(text) - 1]])[: len(values) + 1]


@cache
def _constant(text: str) -> pa.Scalar:
    return pa.scalar(text, TEXT)


def _argument(part: Texts | str) -> Texts | pa.Scalar:
    return _constant(part) if isinstance(part, str) else part
