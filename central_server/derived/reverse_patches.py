"""Tracing from a version without its unpacked copy. This runs in a child process.

Tracing from an origin to a version leaves a reverse patch: the changes that turn that version back
into the origin. The next version is traced from there, with the same result.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from graphium.errors import Corrupt
from graphium.graph.columnar.arrays import Ints, distinct, is_among
from graphium.graph.columnar.batches import array, ids_of, rows_with
from graphium.graph.deltas import as_changes, differing_ids, with_changes
from graphium.graph.lineage import trace
from graphium.graph.schema import BATCH_ROWS
from graphium.store.changes import changed_ids
from graphium.store.mapped import open_mapped, write_mapped
from graphium.store.unpacked import Unpacked

_MAX_SHARE = 0.1
"""Of a large graph's rows. An origin that differs in more is read from its own copy."""


@dataclass(frozen=True)
class Tracing:
    """The files of one origin."""

    reverse_patch: Path | None
    """That of the copy to start from, unless this is the origin's own."""
    lineage: Path
    next_reverse_patch: Path


def trace_all(tracings: list[Tracing], start: Path, new: Path) -> None:
    """An origin is left out if its reverse patch is damaged or would grow too large."""
    before, after = Unpacked(start), Unpacked(new)
    changed, most = changed_ids(before, after), max(_MAX_SHARE * len(after.ids), BATCH_ROWS)
    for each in tracings:
        if each.reverse_patch is None:
            _write(each, before.table, after.table, changed, most)
            continue
        with suppress(Corrupt):
            patch = open_mapped(each.reverse_patch)
            if len(ids := distinct(changed, array(patch, "id"))) <= most:
                rows = list(with_changes(before.rows_among(ids), patch.to_batches()))
                differing = differing_ids(rows, after.rows_among(ids))
                _write(each, pa.Table.from_batches(rows), after.table, differing, most)
                if each.reverse_patch == each.next_reverse_patch:
                    continue
        each.reverse_patch.unlink(missing_ok=True)


def _write(files: Tracing, origin: pa.Table, new: pa.Table, changed: Ints, most: float) -> None:
    """`origin` need have only the rows that are `changed`."""
    if len(changed) <= most:
        rows = rows_with(origin, changed)[1]
        patch = as_changes(rows, changed[~is_among(changed, ids_of(rows))])
        write_mapped(pa.table(patch), files.next_reverse_patch)
    write_mapped(trace(origin, new, changed), files.lineage)
