"""The unpacked copies of stored parts, which reads and all other derived files start from."""

import asyncio
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from graphium.errors import TooLarge
from graphium.models.versions import Part
from graphium.server.budget import Priority
from graphium.server.copies import OpenCopies
from graphium.server.derived import DerivedFiles
from graphium.server.versions import OpenVersion
from graphium.server.worker import Worker
from graphium.store.files import Files
from graphium.store.patches import unpack_files
from graphium.util.atomic import move


class Copies(OpenCopies):
    def __init__(self, derived: DerivedFiles, files: Files, worker: Worker) -> None:
        super().__init__(derived.spares, worker)
        self._derived = derived
        self._files = files
        derived.folder.mkdir(exist_ok=True)

    async def get(self, part: Part, priority: Priority) -> OpenVersion:
        unpack = partial(self._unpack, part, priority)
        return await self.open_or_unpack(self._path(part), unpack, priority)

    async def require_room(self, parts: Sequence[Part]) -> None:
        """Refuse to unpack versions of one graph, all at once, if that could fill the disk."""
        size = (await self.get(parts[-1], Priority.READER)).stamp[1]
        missing = sum(not path.exists() for path in set(map(self._path, parts)))
        if missing * size > shutil.disk_usage(self._derived.folder).free / 2:
            raise TooLarge(
                f"this needs {missing:,} more versions unpacked ({missing * size / 1e9:,.1f} GB), "
                "which is more than half of the central's free disk: retain fewer versions"
            )

    def adopt(self, copy: Path, part: Part) -> None:
        """Take the unpacked copy that an import has just made."""
        self._derived.spares.hold(part.digest)
        move(copy, path := self._path(part))
        self.trust(path)

    def _path(self, part: Part) -> Path:
        return self._derived.folder / f"{part.digest}.arrow"

    async def _unpack(self, part: Part, priority: Priority) -> None:
        files = [await asyncio.to_thread(self._files.fetch, each) for each in part.hashes]
        write = partial(unpack_files, files, part.digest)
        await self._derived.make([self._path(part)], write, part.total_size, priority)
