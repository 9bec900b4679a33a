"""Dropping the connections of clients that have stopped reading."""

import asyncio
import logging
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

log = logging.getLogger(__name__)


class SendTimeoutProtocol(HttpToolsProtocol):
    """Uvicorn has no timeout for sending, and even its closing waits for the client to read.

    A dropped reply lacks its last chunk or a part of its stated length, so clients see the cut.
    """

    def __init__(self, send_timeout: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._send_timeout = send_timeout
        self._timer: asyncio.TimerHandle | None = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch()

    def resume_writing(self) -> None:
        self._stop_watching()
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_watching()
        super().connection_lost(exc)

    def _watch(self, before: int | None = None) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent == before:
            log.info("Dropped a client that has read nothing for %g s", self._send_timeout)
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(self._send_timeout, self._watch, unsent)

    def _stop_watching(self) -> None:
        if self._timer:
            self._timer.cancel()
