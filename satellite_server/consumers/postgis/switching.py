"""Replacing views that are in use.

A transaction that has read a view holds it until its end. Whoever waits to replace the view makes
all later readers wait too, so we wait only for moments, with pauses in between.
"""

import asyncio
import logging
import time

from psycopg import errors
from psycopg.sql import SQL, Composed

from graphium.errors import Unavailable
from satellite_server.consumers.postgis.database import Connection, Database

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30
"""For how long readers may put a switch off."""

_TRY_SECONDS, _PAUSE_SECONDS = 0.2, 0.8
_GRACE_SECONDS = 1
"""What the last try gives running queries, before it ends their sessions."""


async def replace_views(database: Database, script: Composed, timeout: float) -> None:
    async with database.connect() as connection:
        end = time.monotonic() + timeout
        while not await _ran(connection, script, _TRY_SECONDS):
            await asyncio.sleep(_PAUSE_SECONDS)
            if time.monotonic() >= end:
                await _insist(database, connection, script)
                return


async def _ran(connection: Connection, script: Composed, seconds: float) -> bool:
    """One message is one transaction, so a satellite that freezes cannot keep readers out."""
    limit = SQL("SET LOCAL lock_timeout = {};").format(round(seconds * 1000))
    try:
        await connection.execute(limit + script)
    except errors.LockNotAvailable:
        return False
    return True


async def _insist(database: Database, connection: Connection, script: Composed) -> None:
    async with database.connect() as second:
        attempt = asyncio.create_task(_ran(connection, script, 3 * _GRACE_SECONDS))
        try:
            while not (await asyncio.wait([attempt], timeout=_GRACE_SECONDS))[0]:
                await _end_sessions_before(connection.info.backend_pid, second)
            if not await attempt:
                raise Unavailable("readers are still using the views of the old version")
        finally:
            attempt.cancel()
            await asyncio.gather(attempt, return_exceptions=True)


async def _end_sessions_before(waiting: int, connection: Connection) -> None:
    blocking = await connection.execute("SELECT unnest(pg_blocking_pids(%s))", [waiting])
    for (pid,) in await blocking.fetchall():
        try:
            await connection.execute("SELECT pg_terminate_backend(%s)", [pid])
        except errors.InsufficientPrivilege:
            raise Unavailable(
                f"the database session {pid} keeps the old version in use. End it, or let the "
                "satellite's role do so: that takes pg_signal_backend, and spares superusers"
            ) from None
        log.warning("Ended the database session %d, which kept the old version in use", pid)
