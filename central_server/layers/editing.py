"""Changing or erasing single records, which their ids name."""

import asyncio
from functools import partial

import numpy as np
import orjson
import pyarrow as pa
from pydantic import ValidationError

from central_server.catalog.layer_log import EntryKind, LogEntry
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.layers.planning import logged_rows, room_for
from central_server.layers.target import Target
from central_server.layers.writes import commit
from graphium.errors import Conflict, InvalidInput, NotFound
from graphium.layers.drafts import Draft
from graphium.layers.from_json import Record, draft_of_records
from graphium.layers.limits import Size
from graphium.layers.placing import Placement
from graphium.layers.records import removals, with_new_ids
from graphium.layers.to_json import record_list
from graphium.models.base import explain
from graphium.models.layers import Edit, WriteMode, Written


async def edit_records(
    central: Central, target: Target, account: str, layer: str, edit: Edit
) -> Written:
    """Other records at the same places stay, and so do stretches that this version lacks."""

    def record(detail: str, tx: Transaction) -> None:
        target.pin(tx)
        tx.record("edit records", target.version, f"{layer}: {detail}")

    async with central.layers.lock("write", target.graph.name, layer):
        while True:
            now = Target(graph := await central.graphs.get(target.graph.name), target.version)
            old, found = await _named(central, now, layer, edit.ids)
            draft = await asyncio.to_thread(_edited, layer, found.pieces, edit)
            new = (await logged_rows(central, now, WriteMode.ADD, {layer: draft}))[layer]
            rest = pa.concat_tables([with_new_ids(found.orphans), new])
            room = await room_for(central, graph, Size.of([rest]) - Size.of([old]))
            rows = pa.concat_tables([removals(old), rest])
            entry = await asyncio.to_thread(LogEntry.of, layer, EntryKind.CHANGE, rows)
            also = partial(record, f"{len(new)} added, {len(old)} erased")
            if await commit(central, graph, account, [entry], also, True, room):
                return Written(
                    layer=layer,
                    version=target.version,
                    added=len(new),
                    erased=len(old),
                    waits_for_repair=graph.fleet.diverged or None,
                )


async def _named(
    central: Central, target: Target, layer: str, ids: list[str]
) -> tuple[pa.Table, Placement]:
    """Return the records with some ids, and where they lie."""
    store = await central.layers.records(target.graph)
    if layer not in store.names:
        raise NotFound(f"graph {target.graph.name} has no records in a layer {layer}")
    wanted = np.unique([int(id, 16) for id in ids])
    records = await asyncio.to_thread(store.rows, layer, wanted)
    if len(records["id"].unique()) < len(wanted):
        raise Conflict("a record has been changed or erased since it was listed: look at it again")
    placer = await central.layers.placer(target.graph, target.version, [records])
    return records, await asyncio.to_thread(placer.place, records)


def _edited(layer: str, pieces: pa.Table, edit: Edit) -> Draft:
    if edit.fields is None:
        return Draft()
    given = {name: value for name, value in edit.fields.items() if value is not None}
    kept = (
        {name: value for name, value in listed.items() if name not in edit.fields}
        for listed in orjson.loads(b"".join(record_list(layer, [pieces])))
    )
    try:
        return Draft(draft_of_records((Record.model_validate(old | given) for old in kept), layer))
    except ValidationError as error:
        raise InvalidInput(explain(error.errors())) from None
