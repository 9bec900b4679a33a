"""Reading a stranger's Parquet file, which may unpack to far more than it appears to hold."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from graphium.errors import InvalidInput, TooLarge
from graphium.util.file_limits import MAX_DEPTH, check_unpacked

_ROWS = 8192
_VALUE_BYTES = 8


def plain_batches(path: Path, footer: pq.FileMetaData) -> Iterator[pa.RecordBatch]:
    """Yield valid batches, with large types for all strings and lists and no dictionaries."""
    file_size, unpacked = path.stat().st_size, 0
    schema = pa.schema([(f.name, _plain(f.type, 0)) for f in footer.schema.to_arrow_schema()])
    for number in range(footer.num_row_groups):
        chunks = list(map(footer.row_group(number).column, range(footer.num_columns)))
        stated = sum(c.total_uncompressed_size + _VALUE_BYTES * c.num_values for c in chunks)
        check_unpacked(unpacked + stated, file_size)
        with pq.ParquetFile(
            path,
            metadata=footer,
            read_dictionary=_repeating(chunks),
            page_checksum_verification=True,
            buffer_size=2**20,
            pre_buffer=False,
        ) as file:
            for batch in file.iter_batches(_ROWS, [number], use_threads=False):
                batch.validate(full=True)
                unpacked += sum(map(_spelled_out_size, batch.columns))
                check_unpacked(unpacked, file_size)
                yield batch.cast(schema)


def _repeating(chunks: list[pq.ColumnChunkMetaData]) -> list[str]:
    """Return the columns that repeat strings at no cost, to be measured before they are copied."""
    if any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in chunks):
        raise InvalidInput(
            "its strings are in the DELTA_BYTE_ARRAY encoding, whose unpacked size cannot be "
            "checked: save it again as Parquet version 1"
        )
    return [c.path_in_schema for c in chunks if any("DICTIONARY" in name for name in c.encodings)]


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _spelled_out_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type) and _plain(array.type, 0) in _TEXTS.values():
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_spelled_out_size, array.flatten()))
    if _is_list(array.type):
        return _spelled_out_size(array.values)
    return int(array.nbytes)


_TEXTS = {
    **dict.fromkeys([pa.string(), pa.large_string(), pa.string_view()], pa.large_string()),
    **dict.fromkeys([pa.binary(), pa.large_binary(), pa.binary_view()], pa.large_binary()),
}


def _plain(kind: pa.DataType, depth: int) -> pa.DataType:
    if depth > MAX_DEPTH:
        raise TooLarge(f"a column is nested more deeply than the limit of {MAX_DEPTH} levels")
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(kind.storage_type, depth)
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type, depth)
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _plain(field.type, depth + 1)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_plain(kind.key_type, depth + 1), _plain(kind.item_type, depth + 1))
    if _is_list(kind):
        return pa.large_list(_plain(kind.value_type, depth + 1))
    return _TEXTS.get(kind, kind)
