"""The abridged lineage between two versions, as a derived file."""

from pathlib import Path

import pyarrow as pa

from graphium.models.versions import Part
from graphium.server.recipes import Recipe
from graphium.store.changes import changed_ids
from graphium.store.mapped import open_mapped, write_mapped
from graphium.store.unpacked import Unpacked


def lineage(old: Part, new: Part) -> Recipe[pa.Table]:
    return Recipe("abridged-lineage", (old, new), _write, open_mapped)


def _write(old: Path, new: Path, target: Path) -> None:
    from graphium.graph.lineage import trace

    before, after = Unpacked(old), Unpacked(new)
    write_mapped(trace(before.table, after.table, changed_ids(before, after)), target)
