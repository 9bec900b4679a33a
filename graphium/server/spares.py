"""Keeping the copies and networks of versions that are not in use within a disk budget.

Workers agree through one empty file for each digest, its marker. A worker that reads a version
holds a shared lock on the marker, whose time tells when the version was last read out of use.
"""

import asyncio
import fcntl
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Set
from contextlib import ExitStack, suppress
from pathlib import Path
from weakref import WeakSet


class Spares:
    def __init__(self, folder: Path, budget: float, seconds: float) -> None:
        """Versions are kept for at most `seconds` after their last read, in `budget` bytes."""
        self._folder = folder
        self._budget = budget
        self._seconds = seconds
        self._holders: defaultdict[str, WeakSet[asyncio.Task[object]]] = defaultdict(WeakSet)
        self._locks: dict[str, int] = {}
        self._in_use: Set[str] = frozenset()

    def hold(self, digest: str) -> None:
        """Keep a version's files from eviction until the calling task has ended."""
        task = asyncio.current_task()
        assert task
        self._holders[digest].add(task)
        with suppress(OSError):  # a full disk must not stop reads
            if digest not in self._locks:
                self._locks[digest] = marker = self._marker(digest)
                fcntl.flock(marker, fcntl.LOCK_SH)
            if digest not in self._in_use:
                now = time.time()  # the file system's own clock is too coarse to order reads
                os.utime(self._locks[digest], (now, now))

    async def evict(self, files: Iterable[Path], stored: Set[str], in_use: Set[str]) -> None:
        """Of the files that are named after one digest, remove those that the budget cannot keep.

        Versions that nobody has read since they were in use go at once. The one read last stays,
        however large it is, or each read of it would have to unpack it again.
        """
        began = time.time()
        for digest, tasks in list(self._holders.items()):
            if all(task.done() for task in tasks):
                del self._holders[digest]
        for digest in self._locks.keys() - self._holders.keys():
            os.close(self._locks.pop(digest))
        self._in_use = in_use
        spare = defaultdict(list)
        for path in files:
            if path.stem in stored and path.stem not in in_use:
                spare[path.stem].append(path)
        await asyncio.to_thread(self._forget_reads, stored, in_use)
        await asyncio.to_thread(self._evict, spare, began)

    def _marker(self, digest: str) -> int:
        """Open a marker. A new one tells of no read."""
        self._folder.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            marker = os.open(self._folder / digest, os.O_CREAT | os.O_EXCL, 0o666)
            os.utime(marker, (0, 0))
            return marker
        return os.open(self._folder / digest, os.O_CREAT, 0o666)

    def _forget_reads(self, stored: Set[str], in_use: Set[str]) -> None:
        for marker in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                if marker.name in in_use and marker.stat().st_mtime:
                    os.utime(marker, (0, 0))
                elif (
                    marker.name not in stored
                    and time.time() - marker.stat().st_ctime > self._seconds
                ):
                    marker.unlink()

    def _evict(self, spare: dict[str, list[Path]], began: float) -> None:
        read = {digest: _status(self._folder / digest)[0] for digest in spare}
        total = 0
        for place, digest in enumerate(sorted(spare, key=read.__getitem__, reverse=True)):
            total += sum(_status(path)[1] for path in spare[digest])
            if began - read[digest] > self._seconds or (place and total > self._budget):
                self._remove_unless_held(digest, spare[digest], began)

    def _remove_unless_held(self, digest: str, paths: list[Path], began: float) -> None:
        """Freeing the space is slow. It happens when the files are closed, after the lock's end."""
        with ExitStack() as files, ExitStack() as lock, suppress(BlockingIOError):
            lock.callback(os.close, marker := self._marker(digest))
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(marker).st_mtime < began:  # or it may have come into use meanwhile
                for path in paths:
                    with suppress(FileNotFoundError):
                        files.enter_context(path.open("rb"))
                        path.unlink()


def _status(path: Path) -> tuple[float, int]:
    """Return a file's time and size, or zeros if it is gone."""
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_mtime, status.st_size
    return 0, 0
