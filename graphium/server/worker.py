"""A worker process: its background tasks, and ending its open requests when it must stop."""

import asyncio
import gc
import logging
import multiprocessing
import signal
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from types import FrameType
from typing import Any, TypeVar

from starlette.requests import Request

from graphium.errors import Unavailable, is_bug

T = TypeVar("T")

log = logging.getLogger(__name__)

_THREADS = 48  # so that slow file work does not keep the catalog's transactions waiting
_SWITCH_SECONDS = 0.0005
"""How long a busy thread keeps the interpreter's lock. A vote asks for it hundreds of times."""


class Worker:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        self._waiting: set[asyncio.Task[Any]] = set()
        self._shared: dict[Hashable, asyncio.Task[Any]] = {}
        self._stopping = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS))
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.freeze()  # or each full collection would stall requests to go through every library
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            for number in (signal.SIGINT, signal.SIGTERM):
                self._stop_on(number, loop)
        if supervisor := multiprocessing.parent_process():

            def follow_supervisor() -> None:
                loop.remove_reader(supervisor.sentinel)
                signal.raise_signal(signal.SIGTERM)

            loop.add_reader(supervisor.sentinel, follow_supervisor)
        try:
            yield
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run something that outlives the request, until it ends or the worker does."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def single_flight(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Do something once for all who ask meanwhile, and go on if they leave."""
        if key not in self._shared:
            self._shared[key] = self.spawn(work())
            self._shared[key].add_done_callback(lambda _: self._shared.pop(key))
        result: T = await asyncio.shield(self._shared[key])
        return result

    def repeat(self, name: str, chore: Callable[[], Awaitable[float]]) -> None:
        """Run a chore for ever, pausing for the seconds that it returns."""
        self.spawn(repeat(name, chore))

    async def wait(self, request: Request, work: Coroutine[Any, Any, T]) -> T:
        """Await something long for a request, unless its client leaves or the worker stops."""

        async def until_disconnected() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            task.cancel()

        task = asyncio.create_task(work)
        listener = asyncio.create_task(until_disconnected())
        self._waiting.add(task)
        try:
            if self._stopping:
                asyncio.get_running_loop().call_soon(task.cancel)
            await asyncio.wait([task])
        finally:
            self._waiting.discard(task)
            task.cancel()
            listener.cancel()
        if task.cancelled():
            raise Unavailable("the server is stopping")
        return task.result()

    def _stop_on(self, number: int, loop: asyncio.AbstractEventLoop) -> None:
        """Uvicorn waits for open requests before it tells the app, so hear the signal first."""
        uvicorns = signal.getsignal(number)

        def stop() -> None:
            self._stopping = True
            for task in self._waiting:
                task.cancel()

        def handle(number: int, frame: FrameType | None) -> None:
            loop.call_soon_threadsafe(stop)
            if callable(uvicorns):
                uvicorns(number, frame)

        signal.signal(number, handle)


async def repeat(name: str, chore: Callable[[], Awaitable[float]]) -> None:
    """No failure ends a chore, and one that persists is logged once.

    Each run is a task of its own, since a task keeps the versions that it reads from eviction.
    """
    last_failure = None
    while True:
        try:
            pause, last_failure = await asyncio.ensure_future(chore()), None
        except Exception as error:
            if str(error) != last_failure:
                log.warning("%s: %s", name, error, exc_info=is_bug(error))
            pause, last_failure = 0.5, str(error)
        await asyncio.sleep(pause)
