"""The plain form of a column, in which it is stored, digested and compared."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Mask
from graphium.graph.columnar.lists import any_in_lists, unnest

_PLAIN = {
    pa.string(): pa.large_string(),
    pa.string_view(): pa.large_string(),
    pa.binary(): pa.large_binary(),
    pa.binary_view(): pa.large_binary(),
    # Parquet has no unit of seconds, and counts dates in days.
    pa.date64(): pa.date32(),
    pa.time32("s"): pa.time32("ms"),
}


def plain_schema(schema: pa.Schema) -> pa.Schema:
    """Return a schema without metadata, in which each kind of value has just one layout."""
    return pa.schema(_plain_fields(list(schema)))


def as_plain(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Return a batch in `schema`, which must be the plain form of its own."""
    if batch.schema.equals(schema):
        return batch
    if not plain_schema(batch.schema).equals(schema):
        raise InvalidInput("the columns of a graph must be the same for all its segments")
    return batch.cast(schema)


def _plain_fields(fields: list[pa.Field]) -> list[pa.Field]:
    names = [field.name for field in fields]
    if len(set(names)) < len(names):
        raise InvalidInput(f"two columns are named {max(names, key=names.count)!r}: rename one")
    return [pa.field(field.name, _plain_type(field.name, field.type)) for field in fields]


def _plain_type(name: str, kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):
        return _plain_type(name, kind.storage_type)
    if types.is_dictionary(kind):
        return _plain_type(name, kind.value_type)
    if types.is_struct(kind) and kind.num_fields:
        return pa.struct(_plain_fields(list(kind)))
    if types.is_map(kind):
        return pa.map_(_plain_type(name, kind.key_type), _plain_type(name, kind.item_type))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return pa.large_list(_plain_type(name, kind.value_type))
    if types.is_fixed_size_binary(kind):
        return pa.large_binary()
    if types.is_timestamp(kind) and kind.unit == "s":
        return pa.timestamp("ms", kind.tz)
    if types.is_decimal(kind):
        decimal = pa.decimal128 if kind.precision <= 38 else pa.decimal256
        return decimal(kind.precision, kind.scale)
    if types.is_nested(kind) or types.is_run_end_encoded(kind) or types.is_interval(kind):
        raise InvalidInput(f"the column {name!r} has the type {kind}, which cannot be stored")
    return _PLAIN.get(kind, kind)


def as_lists(array: pa.Array) -> pa.LargeListArray:
    """Return a plain list column as it is, and a map column as lists of key and value."""
    if not types.is_map(array.type):
        return array
    return array.cast(pa.large_list(pa.struct([array.type.key_field, array.type.item_field])))


def as_bits(array: pa.Array) -> pa.Array:
    """Return floats as integers that are equal when the floats are the same, NaN included."""
    values = array.to_numpy(zero_copy_only=False)
    bits = values.view(f"u{values.itemsize}").copy()
    bits[values != values] = {2: 0x7E00, 4: 0x7FC0 << 16, 8: 0x7FF8 << 48}[values.itemsize]
    return pa.array(bits, mask=array.is_null().to_numpy(zero_copy_only=False))


def differ(old: pa.Array, new: pa.Array) -> Mask:
    """Compare two equally long columns of one type, value by value, as the digest would."""
    if old.null_count or new.null_count:
        has_old, has_new = (np.asarray(array.is_valid()) for array in (old, new))
        unlike, both = has_old != has_new, has_old & has_new
        unlike[both] = differ(old.filter(both), new.filter(both))
        return np.asarray(unlike)
    if not len(old):
        return np.zeros(0, bool)
    if types.is_struct(old.type):
        fields = zip(old.flatten(), new.flatten(), strict=True)
        return np.asarray(np.any([differ(*pair) for pair in fields], axis=0))
    if types.is_nested(old.type):
        old, new = as_lists(old), as_lists(new)
        unlike = np.diff(old.offsets) != np.diff(new.offsets)
        if unlike.any():
            old, new = old.filter(~unlike), new.filter(~unlike)
        offsets, old_items = unnest(old)
        unlike[~unlike] = any_in_lists(offsets, differ(old_items, unnest(new)[1]))
        return np.asarray(unlike)
    if types.is_floating(old.type):
        old, new = as_bits(old), as_bits(new)
    return np.asarray(pc.not_equal(old, new))
