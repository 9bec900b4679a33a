"""Any table as an Arrow file with a checksum, which processes map instead of loading."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from graphium.store.checksum import ARROW, append_checksum, take_footer, verify_checksum
from graphium.store.parts import reading
from graphium.util.atomic import replacing


def write_mapped(table: pa.Table, path: Path) -> None:
    write_batches(table.schema, table.combine_chunks().to_batches(), path)


def write_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch], path: Path) -> None:
    """Write a table that need not fit in memory. It is opened with a chunk for each batch."""
    with replacing(path) as draft:
        with pa.OSFile(str(draft), "wb") as sink, pa.ipc.new_file(sink, schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
        append_checksum(draft, take_footer(draft, ARROW))


def open_mapped(path: Path) -> pa.Table:
    """Raise `Corrupt` if the file is missing or damaged."""
    with reading(path), pa.memory_map(str(path)) as file:
        verify_checksum(file.fileno(), ARROW)
        return pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
