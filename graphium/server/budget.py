"""The one limit on a worker's heavy work: at most one child process for each priority."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from graphium.store.folders import scratch
from graphium.util.processes import call, run_in_process

T = TypeVar("T")


class Priority(Enum):
    """Who waits for a piece of work. Work queues only behind work of the same priority."""

    URGENT = auto()
    """A vote or a layer write."""
    JOB = auto()
    """An import or a new view."""
    READER = auto()
    """Any other request."""


class ProcessBudget:
    def __init__(self, data: Path) -> None:
        self.scratch_root = data / "work"
        self._slots: defaultdict[tuple[Priority, bool], asyncio.Lock] = defaultdict(asyncio.Lock)

    def slot(self, priority: Priority, is_large: bool = True) -> asyncio.Lock:
        """Hold this while the work runs. Small work has a queue of its own."""
        return self._slots[priority, is_large]

    async def run(self, priority: Priority, is_large: bool, work: Callable[[], T]) -> T:
        async with self.slot(priority, is_large):
            with scratch(self.scratch_root) as folder:
                return await run_by_size(is_large, work, folder)


async def run_by_size(is_large: bool, work: Callable[[], T], folder: Path) -> T:
    """Run small work in a thread, where starting a process would take the longer."""
    if is_large:
        return await run_in_process(partial(call, work), folder)
    return await asyncio.to_thread(_run_and_release, work)


def _run_and_release(work: Callable[[], T]) -> T:
    """The allocators would otherwise keep, for each thread, the most that it has ever needed."""
    try:
        return work()
    finally:
        pa.default_memory_pool().release_unused()
        pa.system_memory_pool().release_unused()
