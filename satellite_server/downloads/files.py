"""One subscription's bases, patches and unpacked copies. Any worker may unpack a copy."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from graphium.errors import Corrupt
from graphium.models.versions import Part
from graphium.server.budget import Priority
from graphium.server.derived import DerivedFiles
from graphium.store.delta import ids_in
from graphium.store.patches import unpack_files

UNFINISHED = (".download", ".delta")
"""The suffixes of downloads that can be resumed."""


def file_name(part: Part) -> str:
    """Name a whole part or a patch by digests, since one made from a delta has bytes of its own."""
    return f"{part.digest}.{part.base.digest}.patch" if part.base else f"{part.digest}.parquet"


class PartFiles:
    def __init__(self, folder: Path, derived: DerivedFiles) -> None:
        self.folder = folder
        self.derived = derived

    def copy(self, digest: str) -> Path:
        return self.folder / f"{digest}.arrow"

    def file(self, part: Part) -> Path:
        return self.folder / file_name(part)

    def has(self, part: Part) -> bool:
        return all(self.file(each).exists() for each in part.files)

    async def unpack(self, part: Part, priority: Priority) -> None:
        """Make the copy. If that shows a file to be damaged, remove it and raise `Corrupt`."""
        write = partial(unpack_files, [self.file(each) for each in part.files], part.digest)
        try:
            await self.derived.make([self.copy(part.digest)], write, part.total_size, priority)
        except Corrupt:
            await asyncio.to_thread(self._remove_damaged, part)
            raise

    def remove_all_but(self, parts: Collection[Part]) -> None:
        """Reads that are under way keep a removed file open until they end."""
        files = [each for part in parts for each in part.files]
        kept = {*map(self.file, files), *(self.copy(part.digest) for part in parts)}
        digests = {each.digest for each in files}
        for path in self.folder.glob("*"):
            is_resumable = path.suffix in UNFINISHED and path.name.partition(".")[0] in digests
            if not (path in kept or is_resumable):
                path.unlink(missing_ok=True)

    def _remove_damaged(self, part: Part) -> None:
        """A patch that fails its own checksum clears its base, which is far larger."""
        with suppress(Corrupt):
            if part.base:
                ids_in(self.file(part))
                self.file(part.base).unlink(missing_ok=True)
        self.file(part).unlink(missing_ok=True)
