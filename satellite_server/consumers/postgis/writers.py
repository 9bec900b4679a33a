"""Who may write a graph's schemas.

They belong to the name of the satellite that made them. Among satellites of that name, the newest
subscription wins: so a replacement takes over, and shuts its predecessor out.
"""

from typing import NamedTuple

from psycopg.sql import SQL

from graphium.errors import Conflict
from satellite_server.consumers.postgis.database import Connection, one
from satellite_server.consumers.postgis.schemas import Schemas


class Writer(NamedTuple):
    satellite: str
    since: int


async def claim(connection: Connection, schemas: Schemas, writer: Writer) -> None:
    """Make the schemas if need be. Nobody takes them over before the connection has ended."""
    await _set_up(connection, schemas, writer)
    found = await _writer(connection, schemas)
    if found.satellite == writer.satellite and found.since < writer.since:
        take_over = """
            SELECT pg_advisory_xact_lock(hashtext({lock}));
            UPDATE {store}.writer SET since = greatest(since, {since})"""
        await connection.execute(schemas.sql(take_over, lock=schemas.store, since=writer.since))
    await connection.execute("SELECT pg_advisory_lock_shared(hashtext(%s))", [schemas.store])
    if (found := await _writer(connection, schemas)) != writer:
        which = "a newer" if found.satellite == writer.satellite else "the"
        raise Conflict(
            f"{which} satellite {found.satellite} writes the schema {schemas.public} in this "
            "database: give each satellite a database of its own"
        )


async def _writer(connection: Connection, schemas: Schemas) -> Writer:
    cursor = await connection.execute(schemas.sql("SELECT satellite, since FROM {store}.writer"))
    return Writer(*await cursor.fetchone() or ("", 0))


async def _set_up(connection: Connection, schemas: Schemas, writer: Writer) -> None:
    exists = SQL("SELECT true FROM pg_namespace WHERE nspname = {}").format(schemas.store)
    if await one(connection, exists):
        return
    async with connection.transaction():
        await connection.execute("SELECT pg_advisory_xact_lock(hashtext('graphium'))")
        if not await one(connection, exists):
            await connection.execute("CREATE EXTENSION IF NOT EXISTS postgis")
            await connection.execute(schemas.creation(*writer))
