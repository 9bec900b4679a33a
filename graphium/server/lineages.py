"""The abridged lineage between two versions, as a derived file."""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from graphium.errors import Corrupt
from graphium.models.versions import Part
from graphium.server.recipes import Recipe
from graphium.store.changes import changed_ids
from graphium.store.mapped import open_mapped, write_mapped
from graphium.store.unpacked import Unpacked


def lineage(old: Part, new: Part) -> Recipe[pa.Table]:
    return Recipe("abridged-lineage", (old, new), _write, open_mapped)


def lineage_beside(old: Part, new: Part, old_copy: Path, new_copy: Path) -> pa.Table:
    """Read or make that file within another recipe's work, which spares a process its start."""
    path = old_copy.with_name(lineage(old, new).file_name)
    with suppress(Corrupt):
        return open_mapped(path)
    return _write(old_copy, new_copy, path)


def _write(old: Path, new: Path, target: Path) -> pa.Table:
    from graphium.graph.lineage import trace

    before, after = Unpacked(old), Unpacked(new)
    traced = trace(before.table, after.table, changed_ids(before, after))
    write_mapped(traced, target)
    return traced
