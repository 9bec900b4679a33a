"""The consumer that loads versions into PostGIS."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from graphium.errors import Unavailable
from graphium.layers.lsm import LayerStore
from graphium.store.unpacked import Unpacked
from graphium.util.progress import Progress, silent
from satellite_server.consumers.base import Delivery
from satellite_server.consumers.postgis import tables
from satellite_server.consumers.postgis.database import Connection, Database, copy, one
from satellite_server.consumers.postgis.junctions import Junctions
from satellite_server.consumers.postgis.layers import follow_layers
from satellite_server.consumers.postgis.schemas import Schemas
from satellite_server.consumers.postgis.switching import TIMEOUT_SECONDS, replace_views
from satellite_server.consumers.postgis.writers import Writer, claim
from satellite_server.subscriptions import SubscriptionState


class PostgisSink:
    """A version is staged in one transaction, so its tables are whole or absent."""

    name = "postgis"
    recheck_seconds = 10

    def __init__(
        self, url: str, satellite: str, entry: SubscriptionState, timeout: float = TIMEOUT_SECONDS
    ) -> None:
        self._database = Database(url)
        self._schemas = Schemas(entry.subscription.graph)
        self._sql = self._schemas.sql
        self._writer = Writer(satellite, entry.since)
        self._entry, self._timeout = entry, timeout
        self._layer_stores: dict[str, LayerStore] = {}

    async def stage(self, delivery: Delivery, progress: Progress) -> None:
        key = self._key(delivery)
        async with self._writing() as connection, self._changing(connection, key):
            is_staged = self._sql("SELECT true FROM {store}.staged WHERE key = {key}", key=key)
            if not await one(connection, is_staged):
                await self._load(connection, key, delivery, progress)
            if delivery.layer_store:
                store = await self._layer_store(key, delivery.layer_store)
                await follow_layers(connection, self._schemas, key, store, delivery.segments)

    async def switch(self, delivery: Delivery, epoch: int) -> None:
        await self.stage(delivery, silent)
        key = self._key(delivery)
        async with self._writing() as connection:
            if await self._current(connection) != key:
                script = self._schemas.switch(key, delivery.version)
                await replace_views(self._database, script, self._timeout)

    async def refresh(self, delivery: Delivery) -> None:
        await self.stage(delivery, silent)

    async def keep(self, deliveries: Sequence[Delivery]) -> None:
        kept = set(map(self._key, deliveries))
        self._layer_stores = {
            key: store for key, store in self._layer_stores.items() if key in kept
        }
        async with self._writing() as connection:
            kept.add(await self._current(connection))
            staged = await connection.execute(self._sql("SELECT key FROM {store}.staged"))
            # Only a dump, or a query of the store itself, can be using such tables.
            await connection.execute("SET lock_timeout = '1s'")
            for key in {key for (key,) in await staged.fetchall()} - kept:
                async with self._changing(connection, key):
                    await connection.execute(self._schemas.removal(key))

    def _key(self, delivery: Delivery) -> str:
        """Name a version's tables. Its own name may be long, and may be given to another."""
        identity = f"{self._entry.id} {delivery.metadata.id} {delivery.version} {delivery.digest}"
        return hashlib.sha256(identity.encode()).hexdigest()[:16]

    async def _current(self, connection: Connection) -> str:
        return str(await one(connection, self._sql("SELECT key FROM {store}.gate")))

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[Connection]:
        async with self._database.connect() as connection:
            await claim(connection, self._schemas, self._writer)
            if await one(connection, self._schemas.is_outdated()):
                for step in self._schemas.layer_views():
                    await replace_views(self._database, step, self._timeout)
            yield connection

    @asynccontextmanager
    async def _changing(self, connection: Connection, key: str) -> AsyncIterator[None]:
        """A transaction that has one version's tables to itself."""
        async with connection.transaction():
            await connection.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [key])
            yield

    async def _load(
        self, connection: Connection, key: str, delivery: Delivery, progress: Progress
    ) -> None:
        progress("finding the junctions", None)
        graph = Unpacked(delivery.segments).table
        junctions = await asyncio.to_thread(Junctions, graph)
        await connection.execute(self._schemas.new_tables(key))
        for table, rows in (
            (tables.SEGMENTS, tables.segment_rows(graph, junctions)),
            (tables.RESTRICTIONS, tables.restriction_rows(junctions)),
        ):
            progress(f"copying the {table.name}", None)
            await copy(connection, self._schemas.table(table, key), rows)
            progress(f"indexing the {table.name}", None)
            await connection.execute(self._schemas.indexes(table, key))
        await connection.execute(self._schemas.indexes(tables.LAYERS, key))
        note = "INSERT INTO {store}.staged (key, version) VALUES ({key}, {version})"
        await connection.execute(self._sql(note, key=key, version=delivery.version))

    async def _layer_store(self, key: str, folder: Path) -> LayerStore:
        store = await asyncio.to_thread(LayerStore.open, folder, self._layer_stores.get(key))
        if store is None:
            raise Unavailable("the layers' files cannot be read now")
        self._layer_stores[key] = store
        return store
