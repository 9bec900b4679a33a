"""Large replies to readers: the threads that make them, and the memory that they may hold.

Readers' work stays out of the event loop's default threads, which are for the catalog and for
votes. There are few threads for it, since each competes for the interpreter's lock.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from graphium.errors import Unavailable

T = TypeVar("T")

MAX_EXPORTS = 64
"""Streamed replies at once in a worker. Each holds about two chunks."""
MAX_UNSENT_BYTES = 128 << 20
"""Of the large replies in a worker that were made whole."""
CHUNK_BYTES = 1 << 20
"""About how much of an export to make at a time."""
RECORD_BLOCK_BYTES = CHUNK_BYTES // 8
"""How much of a layer to read at a time. As Python objects, its rows take far more."""
SEND_BYTES = 128 << 10

_short = ThreadPoolExecutor(2, "short reads")
_long = ThreadPoolExecutor(1, "exports")


async def short_read(work: Callable[[], T]) -> T:
    """Do a reader's work in a thread, without waiting for exports."""
    return await asyncio.get_running_loop().run_in_executor(_short, work)


async def long_read(work: Callable[[], T]) -> T:
    """Do work that grows with a graph or a layer, alternating with the chunks of exports."""
    return await asyncio.get_running_loop().run_in_executor(_long, work)


async def export(
    request: Request,
    chunks: Iterator[bytes],
    headers: Mapping[str, str],
    media_type: str = "application/json",
) -> Response:
    """Answer with some chunks. If they soon end, they make an ordinary reply."""
    if request.method == "HEAD":
        return StreamingResponse([], headers=headers, media_type=media_type)

    def begin() -> tuple[bytes, bool]:
        start = bytearray()
        for chunk in chunks:
            start += chunk
            if len(start) > SEND_BYTES:
                return bytes(start), False
        return bytes(start), True

    start, is_all = await short_read(begin)
    if is_all:
        return Response(start, headers=headers, media_type=media_type)
    return _Export(_continued(start, chunks), headers=headers, media_type=media_type)


def limited(response: Response) -> Response:
    """Have a reply count against `MAX_UNSENT_BYTES` if it is large and was made whole."""
    return _Whole(response) if len(getattr(response, "body", b"")) > SEND_BYTES else response


class _Allowance:
    """An amount that requests share. One that needs more than all of it may go alone."""

    def __init__(self, limit: int) -> None:
        self._limit, self._taken = limit, 0

    @contextmanager
    def taking(self, amount: int) -> Iterator[None]:
        if self._taken and self._taken + amount > self._limit:
            raise Unavailable("the server is sending too many large replies: ask again")
        self._taken += amount
        try:
            yield
        finally:
            self._taken -= amount


_exports, _unsent = _Allowance(MAX_EXPORTS), _Allowance(MAX_UNSENT_BYTES)


class _Export(StreamingResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with _exports.taking(1):
            await super().__call__(scope, receive, send)


class _Whole(StreamingResponse):
    """Sent in slices, so that it lasts, and counts, until its client has taken it."""

    def __init__(self, response: Response) -> None:
        super().__init__(_slices(response.body), response.status_code)
        self.raw_headers, self._size = response.raw_headers, len(response.body)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with _unsent.taking(self._size):
            await super().__call__(scope, receive, send)


async def _slices(body: bytes | memoryview) -> AsyncIterator[bytes]:
    for start in range(0, len(body), SEND_BYTES):
        yield bytes(body[start : start + SEND_BYTES])


async def _continued(chunk: bytes | None, rest: Iterator[bytes]) -> AsyncIterator[bytes]:
    while chunk is not None:
        async for some in _slices(chunk):
            yield some
        chunk = await long_read(lambda: next(rest, None))
