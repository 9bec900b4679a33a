"""Reading an uploaded file of records. A large one is read in a process of its own."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa

from graphium.apart import apart_if
from graphium.layers.from_json import drafts_of_xinfo
from graphium.layers.from_tables import draft_of_file
from graphium.layers.placing import has_segments
from graphium.progress import Progress
from graphium.store.unpacked import Unpacked
from graphium.time_spellings import TimeUnit

Drafts = dict[str, pa.Table]

LARGEST_FILE = 2 << 30
_LARGEST_IN_A_THREAD = 200_000


async def parse(read: Callable[[Path, Progress], Drafts], path: Path) -> Drafts:
    size = (await asyncio.to_thread(path.stat)).st_size
    return await apart_if(size > _LARGEST_IN_A_THREAD, partial(read, path), path.parent)


def table(
    layer: str,
    erasing: bool,
    time_unit: TimeUnit | None,
    encoding: str | None,
    copy: Path,
    path: Path,
    progress: Progress,
) -> Drafts:
    exist = partial(has_segments, Unpacked(copy).table)
    return {layer: draft_of_file(path, layer, exist, erasing, time_unit, encoding)}


def xinfo(on_connections: bool, excluded: list[str], path: Path, progress: Progress) -> Drafts:
    return drafts_of_xinfo(path.read_bytes(), on_connections, excluded)
