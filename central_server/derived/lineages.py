"""The lineages between versions that a replica has worked out. They are kept in its cache."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path

import pyarrow as pa
from cachetools import TTLCache

from central_server.derived.cache import Cache
from graphium.errors import Corrupt
from graphium.models.versions import Part
from graphium.server.worker import Worker
from graphium.store.folders import Stamp, scratch, stamp
from graphium.store.mapped import open_mapped
from graphium.store.steps import LARGE_PART, write_lineage
from graphium.util.atomic import move
from graphium.util.processes import run_in_process_if


class Lineages:
    def __init__(self, data: Path, cache: Cache, worker: Worker) -> None:
        self._data = data
        self._cache = cache
        self._worker = worker
        self._open: TTLCache[Path, tuple[Stamp | None, pa.Table]] = TTLCache(64, 600)
        self._turn = asyncio.Lock()

    async def between(self, old: Part, new: Part) -> pa.Table:
        """Return a lineage. Working it out goes on if the caller leaves."""
        path = self.path(old, new)
        if (known := self._open.get(path)) and known[0] == stamp(path):
            return known[1]
        return await self._worker.single_flight(path, partial(self._load, old, new))

    def path(self, old: Part, new: Part) -> Path:
        """Return where a lineage is kept. One that was made elsewhere can be moved there."""
        return self._data / "cache" / f"{old.digest}.{new.digest}.lineage"

    async def _load(self, old: Part, new: Part) -> pa.Table:
        path = self.path(old, new)
        with suppress(Corrupt):
            return await self._map(path)
        copies = [(await self._cache.segments(part)).unpacked for part in (old, new)]
        async with self._turn:
            with scratch(self._data / "work") as folder:
                work = partial(write_lineage, copies[0].path, copies[1].path, folder / "lineage")
                await run_in_process_if(max(old.size, new.size) > LARGE_PART, work, folder)
                await asyncio.to_thread(move, folder / "lineage", path)
        return await self._map(path)

    async def _map(self, path: Path) -> pa.Table:
        self._open[path] = known = stamp(path), await asyncio.to_thread(open_mapped, path)
        return known[1]
