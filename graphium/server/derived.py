"""The store of derived files: each is made once, within the budget, and kept under its digests."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import TTLCache

from graphium.errors import Corrupt
from graphium.models.versions import Part
from graphium.server.budget import Priority, ProcessBudget, run_by_size
from graphium.server.recipes import Recipe
from graphium.server.spares import Spares
from graphium.server.worker import Worker
from graphium.store.folders import Stamp, scratch, stamp
from graphium.util.atomic import move

T = TypeVar("T")

LARGE_PART = 1 << 20
"""The bytes from which work on a part is worth a process."""
SPARE_SECONDS = 86_400
"""How long to keep what was made for a version that is not in use."""


class DerivedFiles:
    def __init__(
        self,
        data: Path,
        worker: Worker,
        copy_of: Callable[[Part, Priority], Awaitable[Path]],
        spare_gigabytes: float,
    ) -> None:
        self.folder = data / "cache"
        self.budget = ProcessBudget(data)
        self.spares = Spares(data / "reads", spare_gigabytes * 1e9, SPARE_SECONDS)
        self._worker = worker
        self._copy_of = copy_of
        self._open: TTLCache[str, tuple[Stamp | None, Any]] = TTLCache(64, 600)
        self._making: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

    async def get(self, recipe: Recipe[T], priority: Priority) -> T:
        """Return what the recipe reads from its file. Making that goes on if the caller leaves."""
        name = recipe.file_name
        if len(recipe.parts) == 1:  # the file is evicted with that part's copy
            self.spares.hold(recipe.parts[0].digest)
        if (known := self._open.get(name)) is None or known[0] != stamp(self.folder / name):
            load = partial(self._load, recipe, priority)
            known = self._open[name] = await self._worker.single_flight((name, priority), load)
        value: T = known[1]
        return value

    async def make(
        self, targets: Sequence[Path], write: Callable[..., object], size: int, priority: Priority
    ) -> None:
        """Unless the last target exists, have `write` fill a draft of each, and move them there.

        A file's lock comes after the slot, so whoever holds it is at work and waits in no queue.
        """
        is_large, last = size > LARGE_PART, targets[-1]
        making = self._making.setdefault(last, asyncio.Lock())
        async with self.budget.slot(priority, is_large), making:
            if stamp(last):
                return
            last.parent.mkdir(exist_ok=True)
            with scratch(self.budget.scratch_root) as folder:
                drafts = [folder / target.name for target in targets]
                await run_by_size(is_large, partial(write, *drafts), folder)
                if stamp(last):  # another worker was faster, and may be serving its file
                    return
                for draft, target in zip(drafts, targets, strict=True):
                    await asyncio.to_thread(move, draft, target)

    def listing(self) -> list[Path]:
        return list(self.folder.glob("*"))

    async def evict(self, listed: list[Path], stored: set[str], in_use: set[str]) -> None:
        """Remove what was made from digests that are gone, and after a day from unused ones."""
        for name, (known, _) in list(self._open.items()):
            if known != stamp(self.folder / name):  # an open file keeps its space
                self._open.pop(name, None)
        self._open.expire()
        if listed:
            await asyncio.to_thread(_remove, listed, stored, in_use)

    async def _load(self, recipe: Recipe[T], priority: Priority) -> tuple[Stamp | None, T]:
        path = self.folder / recipe.file_name
        try:
            return await asyncio.to_thread(_read, recipe, path)
        except FileNotFoundError:
            pass
        except Corrupt:
            path.unlink(missing_ok=True)
        inputs = [await self._path_of(each, priority) for each in recipe.inputs]
        size = max(part.total_size for part in recipe.parts)
        more = {"folder": self.folder} if recipe.reuses_files else {}
        await self.make([path], partial(recipe.write, *inputs, **more), size, priority)
        return await asyncio.to_thread(_read, recipe, path)

    async def _path_of(self, needed: Part | Recipe[Any], priority: Priority) -> Path:
        if isinstance(needed, Part):
            return await self._copy_of(needed, priority)
        await self.get(needed, priority)
        return self.folder / needed.file_name


def _read(recipe: Recipe[T], path: Path) -> tuple[Stamp | None, T]:
    if _age(path) > SPARE_SECONDS / 2:
        os.utime(path)  # against eviction. `touch` would leave an empty file if it came too late
    return stamp(path), recipe.read(path)


def _remove(listed: list[Path], stored: set[str], in_use: set[str]) -> None:
    for path in listed:
        digests, is_draft = set(path.stem.split(".")), path.name.startswith(".")
        with suppress(FileNotFoundError):
            is_copy = path.suffix == ".arrow" and not is_draft  # `Spares` knows when it was read
            is_idle = not (is_copy or digests <= in_use) and _age(path) > SPARE_SECONDS
            if is_idle or not (is_draft or digests <= stored):
                path.unlink()


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
