"""What a satellite's loops share: waiting, trying again, and finishing a write."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from satellite_server.clock import now

_LOOK_SECONDS = 1
_FIRST_RETRY, _LAST_RETRY = 1, 60


class Failures:
    """Why things have failed, and when each may be tried again. The pauses double."""

    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}
        self._retries: dict[str, tuple[float, float]] = {}  # when, and after what pause

    def is_due(self, key: str) -> bool:
        return self._retries.get(key, (0, 0))[0] <= now()

    def add(self, key: str, reason: str) -> bool:
        """Tell whether the reason is new."""
        is_new = self.reasons.get(key) != reason
        pause = min(_LAST_RETRY, 2 * self._retries.get(key, (0, _FIRST_RETRY / 2))[1])
        self.reasons[key], self._retries[key] = reason, (now() + pause, pause)
        return is_new

    def forget(self, key: str) -> None:
        self.reasons.pop(key, None)
        self._retries.pop(key, None)

    def clear(self) -> None:
        self.reasons.clear()
        self._retries.clear()


async def wait_for_wake(wake: asyncio.Event) -> None:
    """Wait to be woken, or until it is time to look at the disk and the clock again."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_LOOK_SECONDS):
            await wake.wait()


async def shielded(write: Callable[..., object], *arguments: object) -> None:
    """Write in a thread. If this is cancelled, the write ends before another can begin."""
    writing = asyncio.ensure_future(asyncio.to_thread(write, *arguments))
    try:
        await asyncio.shield(writing)
    finally:
        await asyncio.wait([writing])
