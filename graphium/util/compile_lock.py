"""One process of an installation compiles at a time. The others then find its machine code."""

import fcntl
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from numba.core.event import Event, Listener

WAIT_SECONDS = 120
"""After this, a process compiles by itself, since the one that has the lock may be stopped."""


class _Held(threading.local):
    def __init__(self) -> None:
        self.depth, self.files = 0, ExitStack()


class CompileLock(Listener):
    """Locks a file while a thread has numba's own lock, within which numba looks in its cache."""

    def __init__(self, path: Path) -> None:
        self._path, self._held = path, _Held()

    def on_start(self, event: Event) -> None:
        self._held.depth += 1
        if self._held.depth == 1:
            with suppress(OSError):  # without locks, the work is merely done twice
                _lock(self._held.files.enter_context(self._path.open("rb")).fileno())

    def on_end(self, event: Event) -> None:
        self._held.depth = max(0, self._held.depth - 1)
        if not self._held.depth:
            self._held.files.close()


def _lock(descriptor: int) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.02)
    return None
