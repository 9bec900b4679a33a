"""A sink without a satellite, and a reader of its database."""

import asyncio
from dataclasses import replace

import psycopg
from psycopg.sql import SQL, Identifier

from graphium.layers.anchoring import anchored
from graphium.layers.from_json import Record, draft_of_records
from graphium.layers.lsm import EMPTY, LayerStore, RowChange
from graphium.layers.placing import Placer, placed_change
from graphium.layers.records import PLACED
from graphium.models.layers import LogHead
from graphium.models.versions import Metadata
from graphium.store.parts import write_part
from graphium.store.unpacked import Unpacked, unpack
from satellite_server.consumers.base import Delivery
from satellite_server.consumers.postgis.schemas import Schemas
from satellite_server.consumers.postgis.sink import PostgisSink
from satellite_server.consumers.postgis.tables import TABLES
from satellite_server.subscriptions import Subscription, SubscriptionState, new_member_state


def sink_for(url, graph, satellite="north", since=1, **options):
    subscription = Subscription(graph=graph, central_graph=graph, server_name="", url="", group="")
    entry = SubscriptionState(
        id=str(since), since=since, subscription=subscription, member_state=new_member_state()
    )
    return PostgisSink(url, satellite, entry, **options)


def delivery_of(batches, version, folder):
    part, copy = folder / f"{version}.parquet", folder / f"{version}.arrow"
    digest = write_part(batches, part).digest
    unpack(part, digest, copy)
    return Delivery("", Metadata(version=version), digest, copy, None, folder)


def reader_of(url, graph, **options):
    """Return a connection on which the graph's views need no schema."""
    connection = psycopg.connect(url, autocommit=True, **options)
    schema = Identifier(Schemas(graph).public)
    connection.execute(SQL("SET search_path = {}, public").format(schema))
    return connection


def stored(reader, graph):
    """Return the versions that have tables, and check that there are no other tables."""
    store = Schemas(graph).store
    versions = reader.execute(f'SELECT version FROM "{store}".staged ORDER BY 1').fetchall()
    tables = reader.execute("SELECT FROM pg_tables WHERE schemaname = %s", [store]).rowcount
    assert tables == 3 + len(TABLES) * (1 + len(versions))
    return [version for (version,) in versions]


class Rig:
    def __init__(self, url, graph, folder):
        self.url, self.graph, self.folder = url, graph, folder
        self.sink, self.reader = sink_for(url, graph), reader_of(url, graph)

    def delivery(self, table, version="v1"):
        return delivery_of(table.to_batches(), version, self.folder)

    def serve(self, table, version="v1"):
        delivery = self.delivery(table, version)
        asyncio.run(self.sink.switch(delivery, 1))
        return delivery

    def rows(self, query, *values):
        return self.reader.execute(query, values or None).fetchall()

    def column(self, query, *values):
        return [row[0] for row in self.rows(query, *values)]

    def stored(self):
        return stored(self.reader, self.graph)

    def write(self, delivery, layer, *records):
        """Add records to a version's store and have the sink follow. Return their logged rows."""
        store = LayerStore.open(self.folder / "layer-store") or EMPTY
        draft = draft_of_records(map(Record.model_validate, records), layer)
        rows = anchored(draft, Unpacked(delivery.segments).table, "v1", 1, store.head.seq)
        self.apply(delivery, layer, RowChange(rows))
        return rows

    def apply(self, delivery, layer, change):
        folder, graph = self.folder / "layer-store", Unpacked(delivery.segments).table
        store = LayerStore.open(folder) or EMPTY
        changes = dict.fromkeys(store.names, RowChange(PLACED.empty_table()))
        changes[layer] = placed_change(change, Placer(1, graph, {1: None}), graph, store, layer)
        store.advanced(folder, LogHead(seq=store.head.seq + 1), changes)
        asyncio.run(self.sink.refresh(replace(delivery, layer_store=folder)))
