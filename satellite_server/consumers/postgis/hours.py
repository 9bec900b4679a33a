"""The table that tells the views when closures that recur hold, since SQL cannot read hours."""

import asyncio
import time
from collections import defaultdict
from pathlib import Path

from graphium.graph.columnar.batches import array
from graphium.layers.lsm import LayerStore
from graphium.layers.scopes import have_scopes, scopes_of
from graphium.models.layers import CLOSURES
from graphium.routing.live.periods import BLOCK_BYTES
from graphium.routing.live.schedules import Schedule, schedules_of
from graphium.store.unpacked import Unpacked
from satellite_server.consumers.postgis.database import Connection, one
from satellite_server.consumers.postgis.schemas import Schemas

_DAY = 86_400_000
_RENEWED_EVERY, _AHEAD = 10 * _DAY, 100 * _DAY

_Row = tuple[str, list[int], list[float]]


async def follow_hours(
    connection: Connection,
    schemas: Schemas,
    key: str,
    store: LayerStore,
    graph: Path,
    changed: bool,
) -> None:
    """Write a version's rows anew if its closures have changed, or if the rows are getting old."""
    since = int(time.time() * 1000) // _RENEWED_EVERY * _RENEWED_EVERY - _DAY
    old = "SELECT true FROM {store}.hours WHERE key = {key} AND since <> {since} LIMIT 1"
    if not (changed or await one(connection, schemas.sql(old, key=key, since=since))):
        return
    rows = await asyncio.to_thread(_rows, store, graph, since)
    await connection.execute(schemas.sql("DELETE FROM {store}.hours WHERE key = {key}", key=key))
    async with connection.cursor().copy(schemas.sql("COPY {store}.hours FROM STDIN")) as target:
        for row in rows:
            await target.write_row((key, since, *row))
    if rows:
        await connection.execute(schemas.sql("ANALYZE {store}.hours (key)"))


def _rows(store: LayerStore, graph: Path, since: int) -> list[_Row]:
    """Return each schedule's hours, its segments, and the times at which it begins and ends."""
    segments: defaultdict[Schedule, set[int]] = defaultdict(set)
    for block in store.blocks(CLOSURES, BLOCK_BYTES):
        if len(records := block.filter(have_scopes(block))):
            numbers, schedules = schedules_of(records, *scopes_of(records), Unpacked(graph).table)
            ids = array(records, "segment_id")[numbers > 0]
            for number, segment in zip(numbers[numbers > 0].tolist(), ids.tolist(), strict=True):
                segments[schedules[number]].add(segment)
    return [
        (schedule.hours, sorted(ids), schedule.during(since, since + _AHEAD).ravel().tolist())
        for schedule, ids in segments.items()
    ]
