"""Reading an uploaded file of records. A large one is read in a process of its own."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa

from graphium.layers.from_json import drafts_of_xinfo
from graphium.layers.from_tables import draft_of_file
from graphium.layers.limits import LayerLimits
from graphium.layers.placing import has_segments
from graphium.layers.records import release_memory
from graphium.server.budget import Priority, ProcessBudget
from graphium.store.mapped import open_mapped, write_mapped
from graphium.store.unpacked import Unpacked
from graphium.util.time_parsing import TimeUnit

Drafts = dict[str, pa.Table]
Reader = Callable[[LayerLimits, Path], Drafts]

_MAX_BYTES_IN_A_THREAD = 200_000


def is_large(path: Path) -> bool:
    """A Parquet file of any size may hold millions of rows."""
    with path.open("rb") as file:
        return file.read(4) == b"PAR1" or path.stat().st_size > _MAX_BYTES_IN_A_THREAD


async def parse(
    budget: ProcessBudget, read: Callable[[], Drafts], path: Path, large: bool
) -> Drafts:
    if not large:
        return await asyncio.to_thread(read)
    pa.default_memory_pool().release_unused()
    files = await budget.run(Priority.URGENT, large, partial(_saved, read, path))
    return {layer: await asyncio.to_thread(open_mapped, file) for layer, file in files.items()}


def _saved(read: Callable[[], Drafts], path: Path) -> dict[str, Path]:
    """Hand drafts over as files. On the way through a pipe they would be copied four times."""
    files = {}
    for number, (layer, draft) in enumerate(read().items()):
        files[layer] = path.with_name(f".draft-{number}")
        release_memory(len(draft))
        write_mapped(draft, files[layer])
    return files


def table(
    layer: str,
    erasing: bool,
    time_unit: TimeUnit | None,
    encoding: str | None,
    copy: Path,
    limits: LayerLimits,
    path: Path,
) -> Drafts:
    exist = partial(has_segments, Unpacked(copy).table)
    return {layer: draft_of_file(path, layer, exist, erasing, time_unit, encoding, limits)}


def xinfo(on_connections: bool, excluded: list[str], limits: LayerLimits, path: Path) -> Drafts:
    with path.open("rb") as document:
        return drafts_of_xinfo(document, on_connections, excluded, limits)
