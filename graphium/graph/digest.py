"""The digest of a graph: a SHA-256 of what its table holds, however that is laid out.

Digests are stored for ever, so scheme 1 must never change; docs/internals/storage.md has it. Each
column hashes streams that simply go on from one batch to the next, which is why batch boundaries
leave no trace.
"""

import hashlib

import numpy as np
import pyarrow as pa
from pyarrow import types

from graphium.graph.columnar.lists import unnest
from graphium.graph.columnar.plain import as_bits, as_lists, as_plain, plain_schema

SCHEME = 1


class Digester:
    """Takes the batches of one table in turn."""

    def __init__(self, schema: pa.Schema) -> None:
        self._schema = plain_schema(schema)
        self._table = _Column("", pa.struct(self._schema))

    def add(self, batch: pa.RecordBatch) -> None:
        self._table.add(as_plain(batch, self._schema).to_struct_array())

    def digest(self) -> str:
        return f"{SCHEME}-{self._table.hash().hex()}"


class _Column:
    """The running hashes of a column, and of those nested in it."""

    def __init__(self, name: str, kind: pa.DataType) -> None:
        self._name, self._type_name = name, _type_name(kind)
        self._count = 0
        self._nulls, self._lengths, self._values = (hashlib.sha256() for _ in range(3))
        self._children = [_Column(name, child) for name, child in _children(kind)]

    def add(self, array: pa.Array) -> None:
        first, self._count = self._count, self._count + len(array)
        if array.null_count:
            nulls = np.flatnonzero(array.is_null().to_numpy(zero_copy_only=False))
            self._nulls.update((nulls + first).astype("<i8").data)
            array = array.drop_null()
        if len(array):
            self._add_values(array)

    def _add_values(self, array: pa.Array) -> None:
        kind, start, end = array.type, array.offset, array.offset + len(array)
        if types.is_struct(kind):
            for number, child in enumerate(self._children):
                child.add(array.field(number))
        elif types.is_nested(kind):
            offsets, items = unnest(as_lists(array))
            self._lengths.update(np.diff(offsets).data)
            self._children[0].add(items)
        elif types.is_large_string(kind) or types.is_large_binary(kind):
            _, offset_buffer, data = array.buffers()
            offsets = np.frombuffer(offset_buffer, "<i8", end + 1)[start:]
            self._lengths.update(np.diff(offsets).data)
            self._values.update(memoryview(data or b"")[offsets[0] : offsets[-1]])
        elif types.is_boolean(kind):
            self._add_values(array.cast(pa.uint8()))
        elif types.is_floating(kind):
            self._add_values(as_bits(array))
        else:
            width = kind.byte_width
            self._values.update(array.buffers()[1][start * width : end * width])

    def hash(self) -> bytes:
        whole = hashlib.sha256()
        for text in (self._name.encode(), self._type_name.encode()):
            whole.update(len(text).to_bytes(8, "little") + text)
        whole.update(self._count.to_bytes(8, "little"))
        for stream in (self._nulls, self._lengths, self._values):
            whole.update(stream.digest())
        for child in self._children:
            whole.update(child.hash())
        return whole.digest()


def _children(kind: pa.DataType) -> list[tuple[str, pa.DataType]]:
    if types.is_map(kind):
        return [("", pa.struct([("key", kind.key_type), ("value", kind.item_type)]))]
    if types.is_large_list(kind):
        return [("", kind.value_type)]
    return [(field.name, field.type) for field in kind] if types.is_struct(kind) else []


_NAMED = {
    "null": types.is_null,
    "bool": types.is_boolean,
    "text": types.is_large_string,
    "bytes": types.is_large_binary,
    "date": types.is_date32,
    "list": types.is_large_list,
    "map": types.is_map,
    "struct": types.is_struct,
    "int{0.bit_width}": types.is_signed_integer,
    "uint{0.bit_width}": types.is_unsigned_integer,
    "float{0.bit_width}": types.is_floating,
    "decimal({0.precision},{0.scale})": types.is_decimal,
    "time({0.unit})": types.is_time,
    "duration({0.unit})": types.is_duration,
    "timestamp({0.unit})": lambda kind: types.is_timestamp(kind) and not kind.tz,
    "timestamp({0.unit},{0.tz})": types.is_timestamp,
}


def _type_name(kind: pa.DataType) -> str:
    """Name a plain type in words of our own, since Arrow's may change with its version."""
    return next(name.format(kind) for name, fits in _NAMED.items() if fits(kind))
