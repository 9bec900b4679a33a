"""Telling the central how the work on one version advances."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass

from graphium.fleet.messages import Activity
from satellite_server.clock import now

_LOOK_SECONDS = 0.2


class Interrupted(Exception):
    """The work has made way for other work. If it is still needed, it starts again later."""


@dataclass(frozen=True)
class Steps:
    """A `Progress` that can also watch work which tells nothing of itself."""

    version: str
    report: Callable[[Activity], None]
    is_in_the_way: Callable[[], bool]

    def __call__(self, step: str, share: float | None) -> None:
        self.report(Activity(version=self.version, step=step, share=share))

    async def watch(self, step: str, work: Coroutine[None, None, None]) -> None:
        """Report the seconds of long work as progress, so that its own activation waits for it."""
        task, began = asyncio.create_task(work), now()
        try:
            while not (await asyncio.wait([task], timeout=_LOOK_SECONDS))[0]:
                if self.is_in_the_way():
                    raise Interrupted
                self.report(Activity(version=self.version, step=step, seconds=int(now() - began)))
            task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])
