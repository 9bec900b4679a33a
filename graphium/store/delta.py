"""The changes between two graphs, as a Parquet file with a checksum."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from graphium.errors import Corrupt, InvalidInput
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import array, rechunked
from graphium.graph.deltas import Batches, changes_between, with_changes
from graphium.models.versions import Part
from graphium.store.changes import all_rows, rows_to_compare
from graphium.store.checksum import PARQUET, append_checksum, take_footer, verify_checksum
from graphium.store.parts import batches_in, parquet_reader, parquet_writer, reading, write_part
from graphium.store.unpacked import NO_IDS, Notes, Unpacked, copy_writer
from graphium.util.atomic import replacing


def write_delta(old_copy: Path, new_copy: Path, target: Path) -> None:
    """Store what a holder of one unpacked copy needs to rebuild the other."""
    old, new = Unpacked(old_copy), Unpacked(new_copy)
    write_changes(changes_between(*rows_to_compare(old, new)), target)


def apply_delta(old_copy: Path, delta: Path, digest: str, part: Path, copy: Path) -> Part:
    """Write the part with `digest` and its unpacked copy, or raise `Corrupt` and write neither."""
    with applying(old_copy, delta) as (batches, notes), copy_writer(copy, notes) as add:
        notes[digest] = NO_IDS
        return write_part(batches, part, digest, add)


@contextmanager
def applying(old_copy: Path, delta: Path) -> Iterator[tuple[Batches, Notes]]:
    """Yield the graph that a delta leads to, and the notes for its copy."""
    old = Unpacked(old_copy)
    old.verify()
    ids = ids_in(delta)
    notes = {digest: ids for digest, differing in old.notes.items() if not len(differing)}
    try:
        yield with_changes(all_rows(old), read_changes(delta)), notes
    except InvalidInput as error:
        raise Corrupt(f"the delta was not made from {old_copy.name}") from error


def write_changes(changes: Batches, target: Path) -> None:
    changes = rechunked(changes)
    first = next(changes)
    with replacing(target) as draft:
        with parquet_writer(draft, first.schema, prefix="row.") as writer:
            for batch in chain([first], changes):
                writer.write_batch(batch)
        append_checksum(draft, take_footer(draft, PARQUET))


def read_changes(path: Path) -> Iterator[pa.RecordBatch]:
    with _opened(path) as file:
        yield from batches_in(file)


def ids_in(path: Path) -> Ints:
    """Return the ids that a delta or a patch adds, changes or removes."""
    with _opened(path) as file:
        return array(file.read(["id"], use_threads=False), "id")


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with reading(path):
        with path.open("rb") as raw:
            verify_checksum(raw.fileno(), PARQUET)
        with parquet_reader(path) as file:
            if file.schema_arrow.names != ["id", "row"]:
                raise Corrupt("it is not a delta in this release's format")
            yield file
