"""The changes between two graphs, as a Parquet file with a checksum."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa

from graphium.errors import Corrupt, InvalidInput
from graphium.graph.columnar.batches import no_rows, rechunked
from graphium.graph.deltas import changes_between, with_changes
from graphium.models.versions import Part
from graphium.store.checksum import PARQUET, append_checksum, take_footer, verify_checksum
from graphium.store.parts import batches_in, parquet_reader, parquet_writer, reading, write_part
from graphium.store.unpacked import Unpacked, copy_writer
from graphium.util.atomic import replacing


def write_delta(old_copy: Path, new_copy: Path, target: Path) -> None:
    """Store what a holder of one unpacked copy needs to rebuild the other."""
    changes = rechunked(changes_between(_verified(old_copy), _verified(new_copy)))
    first = next(changes)
    with replacing(target) as draft:
        with parquet_writer(draft, first.schema, prefix="row.") as writer:
            for batch in chain([first], changes):
                writer.write_batch(batch)
        append_checksum(draft, take_footer(draft, PARQUET))


def apply_delta(old_copy: Path, delta: Path, digest: str, part: Path, copy: Path) -> Part:
    """Write the part with `digest` and its unpacked copy, or raise `Corrupt` and write neither."""
    try:
        with copy_writer(copy) as add:
            return write_part(with_changes(_verified(old_copy), _read(delta)), part, digest, add)
    except InvalidInput as error:
        raise Corrupt(f"the delta was not made from {old_copy.name}") from error


def _verified(copy: Path) -> list[pa.RecordBatch]:
    unpacked = Unpacked(copy)
    unpacked.verify()
    return list(unpacked.batches()) or [no_rows(unpacked.table.schema)]


def _read(path: Path) -> Iterator[pa.RecordBatch]:
    with reading(path):
        with path.open("rb") as raw:
            verify_checksum(raw.fileno(), PARQUET)
        with parquet_reader(path) as file:
            if file.schema_arrow.names != ["id", "row"]:
                raise Corrupt("it is not a delta in this release's format")
            yield from batches_in(file)
