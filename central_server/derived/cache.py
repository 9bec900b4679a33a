"""What a replica derives from stored files and can make again: unpacked copies and deltas."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from central_server.catalog.snapshot import GraphSnapshot
from graphium.fleet.requests import needed
from graphium.models.versions import Part
from graphium.server.versions import OpenCopies, Segments, verified_stamp
from graphium.server.worker import Worker
from graphium.store import steps
from graphium.store.files import Files
from graphium.store.folders import Stamp, scratch, stamp
from graphium.util.atomic import move
from graphium.util.processes import run_in_process_if

_SPARE_SECONDS = 86_400
"""How long to keep what was made for a version that is not in use."""


class Cache:
    def __init__(self, data: Path, files: Files, worker: Worker) -> None:
        self.open_copies = OpenCopies()
        self._folder = data / "cache"
        self._work = data / "work"
        self._files = files
        self._worker = worker
        self._verified: dict[str, tuple[Path, Stamp | None]] = {}
        self._turns = asyncio.Semaphore(2)
        self._folder.mkdir(exist_ok=True)

    async def segments(self, part: Part) -> Segments:
        while True:
            verified = self._verified.get(part.digest)
            if verified and (segments := self.open_copies.open(*verified)):
                return segments
            await self._worker.single_flight(
                self._copy(part), partial(self._verify_or_unpack, part)
            )

    async def delta(self, old: Part, new: Part) -> Path:
        path = self._folder / f"{old.digest}.{new.digest}.delta"
        if not path.exists():
            await self._worker.single_flight(path, partial(self._write_delta, old, new, path))
        return path

    def adopt(self, copy: Path, part: Part) -> None:
        """Take the unpacked copy that an import has just made."""
        path = self._copy(part)
        move(copy, path)
        self._verified[part.digest] = path, stamp(path)

    def made(self) -> list[Path]:
        return list(self._folder.iterdir())

    def tidy(self, made: list[Path], graphs: list[GraphSnapshot]) -> None:
        """Remove what was made for deleted versions, and after a day for unused ones."""
        retained, in_use = set(), set()
        for graph in graphs:
            versions = needed(graph.fleet)
            for (_, version), content in graph.contents.items():
                names = {part.sha256 for part in content.manifest.parts.values()}
                names.add(content.manifest.graph_part.digest)
                retained |= names
                in_use |= names if version in versions else set()
            retained |= {origin.part.digest for origin in graph.origins.values() if origin.part}
        for path in made:
            sources = set(path.stem.split("."))
            with suppress(FileNotFoundError):
                old = time.time() - path.stat().st_mtime > _SPARE_SECONDS
                is_draft = path.name.startswith(".")
                if (old and not sources <= in_use) or not (is_draft or sources <= retained):
                    path.unlink()

    def _copy(self, part: Part) -> Path:
        return self._folder / f"{part.digest}.arrow"

    async def _verify_or_unpack(self, part: Part) -> None:
        path = self._copy(part)
        found = await asyncio.to_thread(verified_stamp, path)
        if found is None:
            source = await asyncio.to_thread(self._files.fetch, part.sha256)
            await self._make(path, partial(steps.unpack, part.digest, source), part)
            found = stamp(path)
        self._verified[part.digest] = path, found

    async def _write_delta(self, old: Part, new: Part, path: Path) -> None:
        before, after = [(await self.segments(part)).unpacked.path for part in (old, new)]
        await self._make(path, partial(steps.write_delta, before, after), new)

    async def _make(self, path: Path, write: Callable[..., None], of: Part) -> None:
        async with self._turns:
            with scratch(self._work) as folder:
                step = partial(write, folder / path.name)
                await run_in_process_if(of.size > steps.LARGE_PART, step, folder)
                move(folder / path.name, path)
