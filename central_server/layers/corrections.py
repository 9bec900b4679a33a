"""Placing and dropping orphans."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from central_server.catalog.layer_log import EntryKind, LogEntry
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.layers.planning import room_for
from central_server.layers.retrying import located_again
from central_server.layers.target import Target
from central_server.layers.writes import commit
from graphium.errors import Conflict, InvalidInput, NotFound
from graphium.layers.anchoring import anchored
from graphium.layers.limits import Size
from graphium.layers.placing import Placement
from graphium.layers.records import (
    DRAFT,
    LOGGED,
    check_places,
    removals,
    with_columns,
    with_new_ids,
)
from graphium.models.layers import Candidate, NewPlace, Stretch, Written

_DIRECTED = {"heading", "direction", "from_node_id"}

Successors = Callable[[Target, pa.Table], Awaitable[pa.Table]]
"""Returns the rows that take the place of some orphans."""


async def drop_orphans(
    central: Central, target: Target, account: str, layer: str, id: int | None
) -> Written:
    """Erase one record's orphaned stretches, or without an id those of all records."""

    async def nothing(target: Target, orphans: pa.Table) -> pa.Table:
        return LOGGED.empty_table()

    return await _replace_orphans(central, target, account, layer, id, nothing, "drop orphans")


async def place_orphan(
    central: Central, target: Target, account: str, layer: str, id: int, place: NewPlace
) -> Written:
    """Put a record's orphaned stretches elsewhere. It keeps its fields, its key and its age."""
    stretches = place.stretches
    if place.candidate is not None:
        _, found = await _orphans(central, target, layer, id)
        target, stretches = _candidate(target, found.orphans.to_pylist()[0], place.candidate)

    async def moved(target: Target, orphans: pa.Table) -> pa.Table:
        orphan = orphans.slice(0, 1).to_pylist()[0]
        if place.candidate is None:
            _check_is_alike(orphan, stretches)
        draft = _draft(stretches, orphan["data"])
        table, number = await target.table(central), target.number
        rows = anchored(draft, table, target.version, number, orphan["written"])
        return with_columns(rows, LOGGED, key=orphan["key"])

    return await _replace_orphans(central, target, account, layer, id, moved, "place orphans")


async def place_orphans(central: Central, target: Target, account: str, layer: str) -> Written:
    """Look on a version for the roads of all records that were never placed."""
    again = partial(located_again, central, layer)
    return await _replace_orphans(
        central, target, account, layer, None, again, "place orphans", only_unplaced=True
    )


async def _replace_orphans(
    central: Central,
    target: Target,
    account: str,
    layer: str,
    id: int | None,
    successors: Successors,
    action: str,
    only_unplaced: bool = False,
) -> Written:
    """What has a place of the same records stays there."""

    def record(detail: str, tx: Transaction) -> None:
        target.pin(tx)
        tx.record(action, target.version, f"{layer}: {detail}")

    async with central.layers.lock("write", target.graph.name, layer):
        while True:
            now = Target(graph := await central.graphs.get(target.graph.name), target.version)
            records, found = await _orphans(central, now, layer, id, only_unplaced)
            new = await successors(now, found.orphans)
            still = new.filter(new["unplaced"].is_valid())  # whose ids a user may have noted
            placed = pa.concat_tables([found.pieces, new.filter(new["unplaced"].is_null())])
            rest = pa.concat_tables([still, with_new_ids(placed)])
            gone = records.filter(pc.invert(pc.is_in(records["id"], still["id"])))
            rows = pa.concat_tables([removals(gone), rest])
            room = await room_for(central, graph, Size.of([rest]) - Size.of([records]))
            entry = await asyncio.to_thread(LogEntry.of, layer, EntryKind.CHANGE, rows)
            added = new["unplaced"].null_count
            also = partial(record, f"{added} added, {len(records)} erased")
            if not len(rows) or await commit(central, graph, account, [entry], also, True, room):
                return Written(
                    layer=layer,
                    version=target.version,
                    added=added,
                    erased=len(records),
                    unplaced=len(new) - added or None,
                    waits_for_repair=graph.fleet.diverged or None,
                )


async def _orphans(
    central: Central, target: Target, layer: str, id: int | None, only_unplaced: bool = False
) -> tuple[pa.Table, Placement]:
    """Return the records with an orphaned stretch, or one of them, and where they lie."""
    store = await central.layers.records(target.graph)
    if layer not in store.writes:
        raise NotFound(f"graph {target.graph.name} has no layer {layer}")
    records = LOGGED.empty_table()
    if layer in store.names:
        ids = None if id is None else np.array([id])
        records = await asyncio.to_thread(store.rows, layer, ids)
    records = records.filter(records["unplaced"].is_valid()) if only_unplaced else records
    placer = await central.layers.placer(target.graph, target.version, [records])
    orphans = (await asyncio.to_thread(placer.place, records)).orphans
    if id is not None and not len(orphans):
        raise NotFound(f"layer {layer} has no orphan {id:016x} on version {target.version}")
    records = records.filter(pc.is_in(records["id"], orphans["id"]))
    return records, await asyncio.to_thread(placer.place, records)


def _candidate(target: Target, orphan: dict[str, Any], number: int) -> tuple[Target, list[Stretch]]:
    """A candidate's segments are those of the version that the record was written for."""
    graph, candidates = target.graph, orjson.loads(orphan["unplaced"] or "{}").get("candidates", [])
    if number > len(candidates):
        raise InvalidInput(f"the orphan has no candidate {number}: name a segment")
    stored = {graph.versions[name].id: name for name in graph.retained}
    if -orphan["origin"] not in stored:
        raise Conflict("the version that its candidates lie on has been deleted: name a segment")
    stretches = Candidate.model_validate(candidates[number - 1]).stretches
    return Target(graph, stored[-orphan["origin"]]), stretches


def _check_is_alike(orphan: dict[str, Any], stretches: list[Stretch]) -> None:
    """Nobody should close a whole road by leaving out what limited the record so far."""
    given = orjson.loads(orphan["unplaced"] or "{}").get("place", {})
    is_one_way = orphan["direction_tow"] is not None or given.keys() & _DIRECTED
    for stretch in stretches:
        if orphan["to_id"] is not None and stretch.to_segment_id is None:
            raise InvalidInput("the orphan is on a turn: also name the segment that it leads to")
        states_direction = "direction_tow" in stretch.model_fields_set
        if is_one_way and not states_direction and stretch.to_segment_id is None:
            raise InvalidInput("the orphan is for one direction: name its direction there too")


def _draft(stretches: list[Stretch], data: str) -> pa.Table:
    names = {"start_share": "start", "end_share": "end", "to_segment_id": "to_id"}
    rows = [{names.get(name, name): value for name, value in each} for each in stretches]
    draft = with_columns(pa.Table.from_pylist(rows, DRAFT), DRAFT, data=data)
    check_places(draft, lambda row: f"segment {stretches[row].segment_id}")
    return draft
