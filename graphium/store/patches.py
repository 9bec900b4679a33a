"""Patches: the stored rows by which a version differs from its base.

A patch has the format of a delta, but its rows are whole, and it may name rows that have changed
back. So the next patch can be written without reading the base.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct, is_among
from graphium.graph.columnar.batches import joined, rechunked
from graphium.graph.deltas import as_changes, with_changes
from graphium.graph.schema import BATCH_ROWS
from graphium.models.versions import Part
from graphium.store.delta import applying, ids_in, read_changes, write_changes
from graphium.store.parts import (
    batches_in,
    named_digest,
    parquet_reader,
    part_at,
    read_part,
    reading,
    verified,
)
from graphium.store.unpacked import NO_IDS, Unpacked, unpack, write_copy


def unpack_files(files: Sequence[Path], digest: str, target: Path) -> None:
    """Write the copy of a part, given the paths of its `files`, or raise `Corrupt`."""
    if len(files) == 1:
        return unpack(files[0], digest, target)
    base, patch = files
    with reading(base), parquet_reader(base) as file:
        base_digest = named_digest(file)
    notes = {base_digest: ids_in(patch)}
    write_copy(with_changes(_rows_in(base), read_changes(patch)), target, notes, digest)
    return None


def read_files(files: Sequence[Path], digest: str) -> Iterator[pa.RecordBatch]:
    """Like `read_part`, given the paths of a part's `files`."""
    if len(files) == 1:
        return read_part(files[0], digest)
    return verified(rechunked(with_changes(_rows_in(files[0]), read_changes(files[1]))), digest)


def apply_delta_as_patch(
    old_copy: Path, old_patch: Path | None, delta: Path, part: Part, patch: Path, copy: Path
) -> Part:
    """Like `apply_delta`, for a `part` that has a base: write its patch and its unpacked copy.

    The old copy must be that of the same base, or of that base and `old_patch`.
    """
    assert part.base
    ids = distinct(ids_in(old_patch) if old_patch else NO_IDS, ids_in(delta))
    with applying(old_copy, delta) as (batches, notes):
        write_copy(batches, copy, notes | {part.base.digest: ids}, part.digest)
    write_patch(Unpacked(copy), ids, patch)
    return part_at(patch, part.digest, part.base)


def write_patch(copy: Unpacked, ids: Ints, target: Path) -> None:
    """Store the copy's rows with these rising ids, and the absence of those that it lacks."""
    blocks = np.split(ids, range(BATCH_ROWS, len(ids), BATCH_ROWS))
    changes = (
        as_changes(joined(list(copy.rows_among(block))), block[~is_among(block, copy.ids)])
        for block in blocks
    )
    write_changes(changes, target)


def _rows_in(base: Path) -> Iterator[pa.RecordBatch]:
    """Unlike `read_part`, leave it to the digest of the result to find any damage."""
    with reading(base), parquet_reader(base) as file:
        yield from batches_in(file)
