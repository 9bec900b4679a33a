"""Getting one part onto the disk and unpacked, by the cheapest way that works."""

import asyncio
import errno
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from graphium.errors import Corrupt, GraphiumError, Unavailable, Unreachable
from graphium.models.versions import Part
from graphium.server.budget import Priority
from graphium.server.derived import DerivedFiles
from graphium.store.delta import apply_delta
from graphium.store.unpacked import unpack
from graphium.util.atomic import move, sha256_of
from graphium.util.progress import Progress
from satellite_server.central_client import CentralClient

log = logging.getLogger(__name__)

_DELTA_ATTEMPTS = 18  # the central keeps each waiting for 10 s while it makes the delta


class Fetcher:
    """Its folder holds, by digest: .parquet, the unpacked .arrow, and unfinished downloads."""

    def __init__(self, folder: Path, derived: DerivedFiles, client: CentralClient) -> None:
        self._folder = folder
        self._derived = derived
        self._client = client

    async def fetch(self, part: Part, bases: list[str], progress: Progress) -> None:
        """Make the unpacked copy. `bases` are digests that a delta could start from, best first."""
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            if await self._unpack_own(part, progress):
                return
            base = next((base for base in bases if self._path(base, "arrow").exists()), None)
            download = self._path(part.digest, "download")
            resuming = download.exists() and download.stat().st_size > 0
            if not (base and not resuming and await self._rebuild(base, part, progress)):
                await self._download(part, progress)
                await self._unpack(part, progress)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):  # leave room for the plan
                for suffix in ("download", "delta"):
                    for path in self._folder.glob(f"*.{suffix}"):
                        path.unlink()
            raise

    def remove_all_but(self, digests: set[str]) -> None:
        """Reads that are under way keep a removed file open until they end."""
        for path in self._folder.glob("*"):
            if path.name.partition(".")[0] not in digests:
                path.unlink(missing_ok=True)

    async def _unpack_own(self, part: Part, progress: Progress) -> bool:
        if not self._path(part.digest, "parquet").exists():
            return False
        try:
            await self._unpack(part, progress)
        except Corrupt as error:
            log.warning("Downloading a damaged file again: %s", error)
            return False
        return True

    async def _rebuild(self, base: str, part: Part, progress: Progress) -> bool:
        """Try a delta. A cut connection fails the attempt, so that the next can resume it."""
        delta, target = self._path(part.digest, f"{base}.delta"), self._path(part.digest, "arrow")
        try:
            await self._download_delta(base, part, delta, progress)
            progress("applying the delta", None)
            write = partial(apply_delta, self._path(base, "arrow"), delta, part.digest)
            await self._make(part, write, "parquet", "arrow")
            sizes = f"{delta.stat().st_size:,}", f"{part.size:,}"
            log.info("Took a delta of %s bytes for a file of %s", *sizes)
        except GraphiumError as error:
            if isinstance(error, Unreachable) and delta.stat().st_size:
                raise
            log.info("Taking the full file instead of a delta: %s", error)
        delta.unlink()
        return target.exists()

    async def _download_delta(self, base: str, part: Part, path: Path, progress: Progress) -> None:
        for attempt in range(1, _DELTA_ATTEMPTS + 1):
            progress("waiting for the delta", (attempt - 1) / _DELTA_ATTEMPTS)
            try:
                report = partial(progress, "downloading the delta")
                await self._client.download_delta(base, part, path, report)
                return
            except Unavailable as error:
                if isinstance(error, Corrupt) or attempt == _DELTA_ATTEMPTS:
                    raise

    async def _download(self, part: Part, progress: Progress) -> None:
        path = self._path(part.digest, "download")
        progress("downloading", 0)
        await self._client.download_file(part, path, partial(progress, "downloading"))
        if await asyncio.to_thread(sha256_of, path) != part.sha256:
            path.unlink()
            raise Corrupt("the downloaded file does not have the hash in its manifest")
        await asyncio.to_thread(move, path, self._path(part.digest, "parquet"))
        log.info("Took a full file of %s bytes", f"{part.size:,}")

    async def _unpack(self, part: Part, progress: Progress) -> None:
        progress("unpacking", None)
        source = self._path(part.digest, "parquet")
        try:
            await self._make(part, partial(unpack, source, part.digest), "arrow")
        except Corrupt:
            source.unlink(missing_ok=True)
            raise

    async def _make(self, part: Part, write: Callable[..., object], *suffixes: str) -> None:
        targets = [self._path(part.digest, suffix) for suffix in suffixes]
        await self._derived.make(targets, write, part.size, Priority.URGENT)

    def _path(self, digest: str, suffix: str) -> Path:
        return self._folder / f"{digest}.{suffix}"
