"""Connections to the database, whose password stays out of every message."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Composed, Identifier

from graphium.errors import InvalidInput, Unavailable
from satellite_server.consumers.postgis.binary import HEADER, TRAILER

Connection = psycopg.AsyncConnection[tuple[Any, ...]]

_DEFAULTS = {
    "application_name": "graphium",
    "connect_timeout": 5,
    "keepalives_idle": 30,
    "tcp_user_timeout": 60_000,
}
# A role's own time limits are meant for queries. A frozen satellite must let go of its locks.
_SESSION = """
SET default_transaction_isolation = 'read committed';
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = '10min'
"""


class Database:
    def __init__(self, url: str) -> None:
        try:
            options = conninfo_to_dict(url)
        except (psycopg.Error, ValueError):
            options = {}
        # An unescaped "@" or "/" would put a part of the password elsewhere, and so into messages.
        if not options or any("@" in str(options.get(key)) for key in ("host", "port", "dbname")):
            raise InvalidInput(
                "--postgis-url must have the form postgresql://USER:PASSWORD@HOST/DATABASE. "
                "In the password, write '@' as %40, '/' as %2F and '%' as %25"
            )
        self._options: dict[str, Any] = _DEFAULTS | options | {"client_encoding": "UTF8"}

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Connection]:
        """Statements commit one by one, unless they are in a `transaction()`."""
        try:
            connection = await Connection.connect(
                autocommit=True, prepare_threshold=None, **self._options
            )
            async with connection:
                await connection.execute(_SESSION)
                yield connection
        except psycopg.Error as error:
            cause = error.diag.message_primary or str(error).partition("\n")[0]
            hint = f" ({error.diag.message_hint})" if error.diag.message_hint else ""
            raise Unavailable(f"the database cannot be used: {cause}{hint}") from None


async def copy(connection: Connection, table: Identifier, rows: Iterator[memoryview]) -> None:
    """Make each block of rows in a thread, while the database takes in the one before."""
    statement = SQL("COPY {} FROM STDIN (FORMAT binary)").format(table)
    async with connection.cursor().copy(statement) as target:
        await target.write(HEADER)
        while (block := await asyncio.to_thread(next, rows, None)) is not None:
            await target.write(block)
        await target.write(TRAILER)


async def one(connection: Connection, query: Composed) -> Any:
    """Return the first value of a query's result, or None if it has no rows."""
    cursor = await connection.execute(query)
    return (await cursor.fetchone() or [None])[0]
