"""The unpacked copies that a worker has open, and making one when it is first read."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from graphium.errors import Corrupt
from graphium.server.budget import Priority
from graphium.server.spares import Spares
from graphium.server.versions import OpenVersion
from graphium.server.worker import Worker
from graphium.store.folders import Stamp, stamp
from graphium.store.unpacked import Copy, open_copy

_MAX_OPEN = 64


def verify_or_remove(path: Path) -> Stamp | None:
    """Read a whole copy, and return its stamp if it is there. A damaged one raises `Corrupt`."""
    found = stamp(path)
    try:
        if found:
            Copy(path).verify()
    except Corrupt:
        if stamp(path) != found:  # it was removed or replaced meanwhile
            return verify_or_remove(path)
        path.unlink(missing_ok=True)
        raise
    return found


class OpenCopies:
    """The verified files that this process has open. Each is named after its digest."""

    def __init__(self, spares: Spares, worker: Worker) -> None:
        self._spares = spares
        self._worker = worker
        self._open: dict[Path, OpenVersion] = {}  # the one used last is last
        self._verified: dict[Path, Stamp | None] = {}

    def open(self, path: Path, verified: Stamp | None) -> OpenVersion | None:
        """Return a file's segments, unless the file has changed since it was verified."""
        if verified is None or stamp(path) != verified:
            return None
        segments = self._open.pop(path, None)
        if segments is None or segments.stamp != verified:
            segments = OpenVersion(open_copy(path), verified)
            if len(self._open) >= _MAX_OPEN:
                del self._open[next(iter(self._open))]
        self._open[path] = segments
        return segments

    async def open_or_unpack(
        self, path: Path, unpack: Callable[[], Awaitable[None]], priority: Priority
    ) -> OpenVersion:
        """Verify a file once, and have it unpacked if it is missing or damaged."""
        self._spares.hold(path.stem)
        while not (segments := self.open(path, self._verified.get(path))):
            load = partial(self._verify_or_unpack, path, unpack)
            await self._worker.single_flight((path, priority), load)
        return segments

    def trust(self, path: Path) -> None:
        """Take a file that has just been made as verified."""
        self._verified[path] = stamp(path)

    async def tidy(self) -> float:
        """Let go of deleted files, whose space the system frees only then."""
        self._open = {path: each for path, each in self._open.items() if stamp(path) == each.stamp}
        self._verified = {path: was for path, was in self._verified.items() if stamp(path) == was}
        return 5

    async def _verify_or_unpack(self, path: Path, unpack: Callable[[], Awaitable[None]]) -> None:
        self._spares.hold(path.stem)
        try:
            found = await asyncio.to_thread(verify_or_remove, path)
        except Corrupt:
            found = None
        if found is None:
            await unpack()
        self._verified[path] = found or stamp(path)
