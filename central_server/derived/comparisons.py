"""Comparing stored versions on request: apart from the serving process, and one at a time."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from central_server.derived.cache import Cache
from central_server.derived.comparison_steps import (
    Comparison,
    examine,
    find_routes,
    write_worst_loss,
)
from central_server.derived.lineages import Lineages
from graphium.checks.settings import CheckSettings, ReferenceRoute
from graphium.checks.verdicts import Verdict
from graphium.models.versions import Part
from graphium.server.worker import Worker
from graphium.store.folders import scratch
from graphium.util.atomic import move
from graphium.util.processes import run_in_process

T = TypeVar("T")


class Comparisons:
    def __init__(self, work: Path, cache: Cache, lineages: Lineages, worker: Worker) -> None:
        self._work = work
        self._cache = cache
        self._lineages = lineages
        self._worker = worker
        self._turn = asyncio.Lock()

    async def examine(self, old: Part, new: Part, settings: CheckSettings) -> Comparison:
        with scratch(self._work) as folder:
            return await self._run(partial(examine, settings), old, new, folder)

    async def find_routes(self, part: Part, routes: list[ReferenceRoute]) -> list[Verdict]:
        with scratch(self._work) as folder:
            async with self._turn:
                copy = (await self._cache.segments(part)).unpacked.path
                return await run_in_process(partial(find_routes, routes, copy), folder)

    async def worst_loss(self, old: Part, new: Part) -> Verdict:
        path = await self.document(old, new, "loss", write_worst_loss)
        return Verdict.model_validate_json(path.read_bytes())

    async def document(self, old: Part, new: Part, suffix: str, write: Callable[..., None]) -> Path:
        """Return a file that is made from two versions, and kept beside their lineage."""
        path = self._lineages.path(old, new).with_suffix(f".{suffix}")

        async def make() -> None:
            with scratch(self._work) as folder:
                await self._run(partial(write, folder / suffix), old, new, folder)
                await asyncio.to_thread(move, folder / suffix, path)

        if path.exists():
            path.touch()  # or the cache might drop it for its age before it is sent
        else:
            await self._worker.single_flight(path, make)
        return path

    async def _run(self, step: Callable[..., T], old: Part, new: Part, folder: Path) -> T:
        cache, lineages = self._cache, self._lineages
        async with self._turn:
            copies = [(await cache.segments(part)).unpacked.path for part in (old, new)]
            await lineages.between(old, new)
            return await run_in_process(partial(step, *copies, lineages.path(old, new)), folder)
