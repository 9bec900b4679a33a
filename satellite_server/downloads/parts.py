"""Getting one part onto the disk and unpacked, by the cheapest way that works."""

import asyncio
import errno
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from graphium.errors import Corrupt, GraphiumError, Unavailable, Unreachable
from graphium.models.versions import Part
from graphium.server.budget import Priority
from graphium.store.delta import apply_delta
from graphium.store.patches import apply_delta_as_patch
from graphium.util.atomic import move, sha256_of
from satellite_server.central_client import CentralClient
from satellite_server.downloads.files import UNFINISHED, PartFiles
from satellite_server.downloads.steps import Steps

log = logging.getLogger(__name__)

_DELTA_ATTEMPTS = 18  # the central keeps each waiting for 10 s while it makes the delta


class Fetcher:
    """`similar` lists the parts whose copies a delta could start from, the best first."""

    def __init__(self, files: PartFiles, client: CentralClient) -> None:
        self.files = files
        self._client = client

    async def fetch(self, part: Part, similar: Sequence[Part], progress: Steps) -> None:
        """Get a part's files, and make its unpacked copy."""
        with self._writing():
            had_any = any(self.files.file(each).exists() for each in part.files)
            try:
                await self._fetch(part, similar, progress)
            except Corrupt as error:
                if not had_any:
                    raise
                log.warning("Downloading a damaged file again: %s", error)
                await self._fetch(part, similar, progress)

    async def store(self, part: Part, similar: Sequence[Part], progress: Steps) -> None:
        """Get a part's files. A patch is small, so it is not worth making a copy for a delta."""
        with self._writing():
            await self._get(part.base or part, similar, progress)
            await self._get(part, [], progress)

    async def _fetch(self, part: Part, similar: Sequence[Part], progress: Steps) -> None:
        if part.base:
            await self._get(part.base, similar, progress)
            similar = [each for each in (*similar, part.base) if self._is_on(part.base, each)]
        await self._get(part, similar, progress)
        if not self.files.copy(part.digest).exists():
            await progress.watch("unpacking", self.files.unpack(part, Priority.URGENT))

    def _is_on(self, base: Part, other: Part) -> bool:
        return (other.base or other).digest == base.digest and self.files.has(other)

    async def _get(self, part: Part, similar: Sequence[Part], progress: Steps) -> None:
        """Get one file. A delta gives the unpacked copy as well."""
        file, copy = self.files.file(part), self.files.copy
        if file.exists():
            return
        download = file.with_name(f"{file.name}.download")
        is_resuming = download.exists() and download.stat().st_size > 0
        old = next((each for each in similar if copy(each.digest).exists()), None)
        if old and not is_resuming and not copy(part.digest).exists():
            await self._try_delta(old, part, progress)
        if not file.exists():
            await self._download(part, download, progress)

    async def _try_delta(self, old: Part, part: Part, progress: Steps) -> None:
        """A cut connection fails the attempt, so that the next can resume it."""
        files = self.files
        delta, old_copy = files.folder / f"{part.digest}.{old.digest}.delta", files.copy(old.digest)
        if part.base:
            old_patch = files.file(old) if old.base else None
            write = partial(apply_delta_as_patch, old_copy, old_patch, delta, part)
        else:
            write = partial(apply_delta, old_copy, delta, part.digest)
        try:
            await self._download_delta(old, part, delta, progress)
            targets = [files.file(part), files.copy(part.digest)]
            making = files.derived.make(targets, write, part.total_size, Priority.URGENT)
            await progress.watch("applying the delta", making)
            sizes = f"{delta.stat().st_size:,}", f"{part.total_size:,}"
            log.info("Took a delta of %s bytes for a version of %s", *sizes)
        except GraphiumError as error:
            if isinstance(error, Unreachable) and delta.stat().st_size:
                raise
            log.info("Taking the stored file instead of a delta: %s", error)
        delta.unlink()

    async def _download_delta(self, old: Part, part: Part, path: Path, progress: Steps) -> None:
        for attempt in range(1, _DELTA_ATTEMPTS + 1):
            progress("waiting for the delta", (attempt - 1) / _DELTA_ATTEMPTS)
            try:
                report = partial(progress, "downloading the delta")
                await self._client.download_delta(old.digest, part, path, report)
                return
            except Unavailable as error:
                if isinstance(error, Corrupt) or attempt == _DELTA_ATTEMPTS:
                    raise

    async def _download(self, part: Part, path: Path, progress: Steps) -> None:
        progress("downloading", 0)
        await self._client.download_file(part, path, partial(progress, "downloading"))
        if await asyncio.to_thread(sha256_of, path) != part.sha256:
            await asyncio.to_thread(path.unlink)
            raise Corrupt("the downloaded file does not have the hash in its manifest")
        await asyncio.to_thread(move, path, self.files.file(part))
        log.info("Took a %s of %s bytes", "patch" if part.base else "full file", f"{part.size:,}")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self.files.folder.mkdir(parents=True, exist_ok=True)
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):  # leave room for the plan
                for suffix in UNFINISHED:
                    for path in self.files.folder.glob(f"*{suffix}"):
                        path.unlink()
            raise
