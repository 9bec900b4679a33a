"""A version's street index, as a derived file."""

from pathlib import Path

import pyarrow as pa

from graphium.graph.streets import street_index
from graphium.models.versions import Part
from graphium.server.recipes import Recipe
from graphium.store.mapped import open_mapped, write_mapped
from graphium.store.unpacked import Unpacked


def streets(part: Part) -> Recipe[pa.Table]:
    return Recipe("streets", (part,), _write, open_mapped)


def _write(graph: Path, target: Path) -> None:
    write_mapped(street_index(Unpacked(graph).table), target)
