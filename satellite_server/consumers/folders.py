"""A folder of attachments for each version, and the link `current` to one of them."""

import asyncio
import errno
import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from graphium.errors import Corrupt
from graphium.models.versions import CURRENT, Part
from graphium.util.atomic import flush, move, replacing, sha256_of
from graphium.util.progress import Progress
from satellite_server.central_client import CentralClient
from satellite_server.consumers.base import Delivery
from satellite_server.retries import shielded
from satellite_server.subscriptions import SubscriptionState

log = logging.getLogger(__name__)

_Look = tuple[int, int, int] | None


class Folders:
    """The first consumer. Versions share a file by hard links to one copy, named by its hash."""

    name = "folder"

    def __init__(self, data: Path, entry: SubscriptionState, client: CentralClient) -> None:
        self.root = data / "versions" / entry.subscription.graph
        self._copies = self.root / f".{entry.id}"
        self._client = client
        self._verified: dict[str, dict[Path, _Look]] = {}  # by version

    async def stage(self, delivery: Delivery, progress: Progress) -> None:
        self._verified.pop(delivery.version, None)
        await shielded(self._prepare, delivery.attachments)
        looks = {}
        for name, part in delivery.parts.items():
            copy, path = self._copies / part.sha256, delivery.attachments / name
            progress(f"verifying {name}", None)
            looks[path] = _look(copy)
            if not looks[path] or await asyncio.to_thread(sha256_of, copy) != part.sha256:
                if looks[path]:
                    log.warning("Downloading %s again, as it is damaged", name)
                await self._download(name, part, progress)
                looks[path] = _look(copy)
            await shielded(_link, copy, path)
        self._verified[delivery.version] = looks

    async def switch(self, delivery: Delivery, epoch: int) -> None:
        await shielded(self._point, delivery.version)

    async def refresh(self, delivery: Delivery) -> None:
        """Layers are not in the folder."""

    async def keep(self, deliveries: Sequence[Delivery]) -> None:
        versions = {delivery.version for delivery in deliveries}
        hashes = {part.sha256 for delivery in deliveries for part in delivery.parts.values()}
        self._verified = {v: looks for v, looks in self._verified.items() if v in versions}
        await shielded(self._remove_all_but, versions, hashes)

    async def damaged(self) -> set[str]:
        """Return, once, the versions in whose folders a file was changed or removed."""
        verified = dict(self._verified)

        def find() -> list[str]:
            return [
                version
                for version, looks in verified.items()
                if not (self.root / version).is_dir()
                or any(_look(path) != look for path, look in looks.items())
            ]

        found = {v for v in await asyncio.to_thread(find) if self._verified.get(v) is verified[v]}
        for version in found:
            log.warning("The folder of version %s was changed, and is being restored", version)
            del self._verified[version]
        return found

    async def _download(self, name: str, part: Part, progress: Progress) -> None:
        path = self._copies / f"{part.sha256}.download"
        report = partial(progress, f"getting {name}")
        report(0)
        try:
            await self._client.download_file(part, path, report)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):  # leave room for the plan
                path.unlink(missing_ok=True)
            raise
        progress(f"verifying {name}", None)
        if await asyncio.to_thread(sha256_of, path) != part.sha256:
            path.unlink()
            raise Corrupt(f"the downloaded {name} does not have the hash in its manifest")
        await shielded(move, path, self._copies / part.sha256)
        log.info("Took the attachment %s, of %s bytes", name, f"{part.size:,}")

    def _prepare(self, folder: Path) -> None:
        if not self._copies.exists():  # anything here is an earlier subscription's
            shutil.rmtree(self.root, ignore_errors=True)
        self._copies.mkdir(parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)

    def _point(self, version: str) -> None:
        draft = self.root / f".{CURRENT}"
        draft.unlink(missing_ok=True)
        draft.symlink_to(version)
        draft.replace(self.root / CURRENT)
        flush(self.root)

    def _remove_all_but(self, versions: set[str], hashes: set[str]) -> None:
        for path in self.root.glob("*"):
            if path.name not in versions and path != self._copies and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
        for path in self._copies.glob("*"):
            if path.stem not in hashes:
                path.unlink()


def _look(path: Path) -> _Look:
    """Like a stamp, but it stays the same when another link to the file is made."""
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _link(copy: Path, path: Path) -> None:
    copy.chmod(0o444)
    if _look(path) != _look(copy):
        with replacing(path) as draft:
            os.link(copy, draft)
