"""The unpacked copies of stored parts, which reads and all other derived files start from."""

import asyncio
from functools import partial
from pathlib import Path

from graphium.models.versions import Part
from graphium.server.budget import Priority
from graphium.server.derived import DerivedFiles
from graphium.server.versions import OpenCopies, OpenVersion, verified_stamp
from graphium.server.worker import Worker
from graphium.store.files import Files
from graphium.store.folders import Stamp, stamp
from graphium.store.patches import unpack_files
from graphium.util.atomic import move


class Copies(OpenCopies):
    def __init__(self, derived: DerivedFiles, files: Files, worker: Worker) -> None:
        super().__init__()
        self._derived = derived
        self._files = files
        self._worker = worker
        self._verified: dict[str, tuple[Path, Stamp | None]] = {}
        derived.folder.mkdir(exist_ok=True)

    async def get(self, part: Part, priority: Priority) -> OpenVersion:
        while True:
            verified = self._verified.get(part.digest)
            if verified and (segments := self.open(*verified)):
                return segments
            load = partial(self._verify_or_unpack, part, priority)
            await self._worker.single_flight((part.digest, priority), load)

    def adopt(self, copy: Path, part: Part) -> None:
        """Take the unpacked copy that an import has just made."""
        move(copy, path := self._path(part))
        self._verified[part.digest] = path, stamp(path)

    def _path(self, part: Part) -> Path:
        return self._derived.folder / f"{part.digest}.arrow"

    async def _verify_or_unpack(self, part: Part, priority: Priority) -> None:
        path = self._path(part)
        seen = stamp(path)
        if (found := await asyncio.to_thread(verified_stamp, path)) is None:
            if seen and seen == stamp(path):
                path.unlink(missing_ok=True)
            files = [await asyncio.to_thread(self._files.fetch, each) for each in part.hashes]
            write = partial(unpack_files, files, part.digest)
            await self._derived.make([path], write, part.total_size, priority)
            found = stamp(path)
        self._verified[part.digest] = path, found
