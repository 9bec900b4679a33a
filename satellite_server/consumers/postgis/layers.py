"""Bringing a staged version's table of layers up to date with its layer store."""

import asyncio
from pathlib import Path

import numpy as np
import orjson
from psycopg.sql import SQL, Composed
from psycopg.types.json import Jsonb

from graphium.graph.columnar.batches import array
from graphium.layers.lsm import Cursor, LayerStore, RowChange
from graphium.layers.records import live
from graphium.models.layers import CLOSURES
from satellite_server.consumers.postgis.database import Connection, copy, one
from satellite_server.consumers.postgis.hours import follow_hours
from satellite_server.consumers.postgis.schemas import Schemas
from satellite_server.consumers.postgis.tables import LAYERS, layer_rows


async def follow_layers(
    connection: Connection, schemas: Schemas, key: str, store: LayerStore, graph: Path
) -> None:
    """Replace the records of changed segments. Call this in a transaction, which notes how far."""
    noted = schemas.sql("SELECT marks FROM {store}.staged WHERE key = {key}", key=key)
    before = {name: Cursor(**cursor) for name, cursor in (await one(connection, noted)).items()}
    now = {name: cursor for name in store.names if (cursor := store.cursor(name))}
    closures_differ = now.get(CLOSURES) != before.get(CLOSURES)
    await follow_hours(connection, schemas, key, store, graph, closures_differ)
    if now == before:
        return
    table = schemas.table(LAYERS, key)
    for layer in sorted(before.keys() | now.keys()):
        removal = SQL("DELETE FROM {} WHERE layer = {}").format(table, layer)
        if layer not in now:
            await connection.execute(removal)
        elif now[layer] != before.get(layer):
            change = await asyncio.to_thread(store.change_since, layer, before.get(layer))
            await connection.execute(removal if change.is_snapshot else removal + _among(change))
            await copy(connection, table, layer_rows(layer, live(change.rows)))
    # The views join the closures, and must not plan for one where there are thousands.
    if now.keys() != before.keys() or closures_differ:
        await connection.execute(schemas.analysis(LAYERS, key))
    cursors = Jsonb({name: cursor.model_dump() for name, cursor in now.items()})
    note = "UPDATE {store}.staged SET marks = {cursors} WHERE key = {key}"
    await connection.execute(schemas.sql(note, cursors=cursors, key=key))


def _among(change: RowChange) -> Composed:
    ids = np.ascontiguousarray(array(change.rows, "segment_id"))
    listed = orjson.dumps(ids, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode()
    return SQL(" AND segment_id = ANY({}::bigint[])").format(f"{{{listed}}}")
