"""Reading a write's records, and finding their roads. Large work has a process of its own."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa

from graphium.errors import Corrupt, NetworkWanted
from graphium.layers.drafts import Draft
from graphium.layers.from_json import drafts_of_xinfo
from graphium.layers.limits import LayerLimits
from graphium.layers.records import release_memory
from graphium.locating.options import LoadOptions, Located
from graphium.locating.roads import ProcessWanted, RoadMap
from graphium.routing.request import Mode
from graphium.server.budget import Priority, ProcessBudget
from graphium.server.networks import network
from graphium.store.folders import scratch
from graphium.store.mapped import open_mapped, write_mapped
from graphium.store.unpacked import Unpacked

if TYPE_CHECKING:  # the child process needs neither
    from central_server.central import Central
    from central_server.layers.target import Target
    from graphium.routing.network import Network

T = TypeVar("T")
Tables = dict[str, pa.Table]

_MAX_BYTES_IN_A_THREAD = 200_000
_PACKED = (b"PAR1", b"PK\x03\x04")


def is_large(path: Path) -> bool:
    """A Parquet or zip file of any size may hold millions of rows."""
    with path.open("rb") as file:
        return file.read(4) in _PACKED or path.stat().st_size > _MAX_BYTES_IN_A_THREAD


async def located(
    central: "Central", to: "Target", work: Callable[[RoadMap], Located], large: bool
) -> Located:
    """Run picklable work on a version. It begins again if it needs a network or a process."""
    part = to.graph.part(to.graph.name, to.version)
    copy, networks = await central.copy_path(part, Priority.URGENT), dict[Mode, Path]()
    for mode in Mode:
        networks[mode] = central.derived.folder / network(part, mode).file_name
    made = set[Mode]()
    while True:
        try:
            read = partial(_located_tables, work, copy, networks, not large)
            tables, rest = await _run(central.derived.budget, read, large)
            draft = Draft(tables["rows"], tables["unplaced"], rest[0])
            return Located(draft, rest[1], tables.get("landings"))
        except ProcessWanted:
            large = True
        except NetworkWanted as wanted:
            if (mode := Mode(wanted.args[0])) in made:
                raise Corrupt(f"the network for the mode {mode} cannot be read") from None
            await central.derived.get(network(part, mode), Priority.URGENT)
            made.add(mode)


async def xinfo(
    budget: ProcessBudget,
    path: Path,
    on_connections: bool,
    excluded: list[str],
    limits: LayerLimits,
    large: bool,
) -> dict[str, Draft]:
    read = partial(_xinfo_tables, path, on_connections, excluded, limits)
    return {layer: Draft(rows) for layer, rows in (await _run(budget, read, large))[0].items()}


def of_file(path: Path, options: LoadOptions, road_map: RoadMap) -> Located:
    from graphium.locating.reading import locate_file  # slow to import

    return locate_file(path, options, road_map)


def of_records(
    records: list[dict[str, object]], options: LoadOptions, road_map: RoadMap
) -> Located:
    from graphium.locating.reading import locate_records

    return locate_records(records, options, road_map)


async def _run(
    budget: ProcessBudget, read: Callable[[], tuple[Tables, T]], large: bool
) -> tuple[Tables, T]:
    if not large:
        return await asyncio.to_thread(read)
    pa.default_memory_pool().release_unused()
    with scratch(budget.scratch_root) as folder:  # a mapped file outlives its name
        files, rest = await budget.run(Priority.URGENT, large, partial(_saved, read, folder))
        return {name: await asyncio.to_thread(open_mapped, at) for name, at in files.items()}, rest


def _saved(read: Callable[[], tuple[Tables, T]], folder: Path) -> tuple[dict[str, Path], T]:
    """Hand tables over as files. On the way through a pipe they would be copied four times."""
    (tables, rest), files = read(), {}
    for number, (name, table) in enumerate(tables.items()):
        files[name] = folder / f"table-{number}"
        release_memory(len(table))
        write_mapped(table, files[name])
    return files, rest


def _located_tables(
    work: Callable[[RoadMap], Located],
    copy: Path,
    networks: Mapping[Mode, Path],
    is_in_server: bool,
) -> tuple[Tables, tuple[str | None, str | None]]:
    found = work(RoadMap(Unpacked(copy), partial(_network, networks), is_in_server))
    tables = {"rows": found.draft.rows, "unplaced": found.draft.unplaced}
    if found.landings is not None:
        tables["landings"] = found.landings
    return tables, (found.draft.key, found.encoding)


def _network(files: Mapping[Mode, Path], mode: Mode) -> "Network":
    from graphium.routing.network_file import open_network

    try:
        return open_network(files[mode])
    except Corrupt:
        raise NetworkWanted(mode.value) from None


def _xinfo_tables(
    path: Path, on_connections: bool, excluded: list[str], limits: LayerLimits
) -> tuple[Tables, None]:
    with path.open("rb") as document:
        return drafts_of_xinfo(document, on_connections, excluded, limits), None
