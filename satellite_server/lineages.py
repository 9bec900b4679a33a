"""Lineages between the versions that a satellite holds, worked out when a query asks."""

import asyncio
from functools import partial
from pathlib import Path

import pyarrow as pa
from cachetools import LRUCache

from graphium.server.worker import Worker
from graphium.store import steps
from graphium.store.folders import scratch
from graphium.store.mapped import open_mapped
from graphium.util.processes import run_in_process_if

_KEPT = 4


class Lineages:
    """Each stays mapped after its file is deleted, so there is nothing to clean up."""

    def __init__(self, work: Path, worker: Worker) -> None:
        self._work = work
        self._worker = worker
        self._kept: LRUCache[tuple[Path, Path], pa.Table] = LRUCache(_KEPT)
        self._turn = asyncio.Lock()

    async def between(self, old: Path, new: Path, is_large: bool) -> pa.Table:
        """Take two unpacked copies. The work goes on if the caller leaves."""
        if (old, new) in self._kept:
            return self._kept[old, new]
        return await self._worker.single_flight(
            (old, new), partial(self._trace, old, new, is_large)
        )

    async def _trace(self, old: Path, new: Path, is_large: bool) -> pa.Table:
        async with self._turn:
            with scratch(self._work) as folder:
                step = partial(steps.write_lineage, old, new, folder / "lineage")
                await run_in_process_if(is_large, step, folder)
                self._kept[old, new] = await asyncio.to_thread(open_mapped, folder / "lineage")
        return self._kept[old, new]
