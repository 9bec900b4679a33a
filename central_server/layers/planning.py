"""Turning a write into entries of the log, and checking them against the graph's limits."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from central_server.catalog.layer_log import EntryKind, LogEntry
from central_server.catalog.snapshot import GraphSnapshot
from central_server.central import Central
from central_server.layers.target import Target
from graphium.errors import InvalidInput
from graphium.layers import unplaced
from graphium.layers.anchoring import anchored
from graphium.layers.drafts import Draft
from graphium.layers.erasing import erasure, overlapping
from graphium.layers.fields import ROUTING_FIELDS
from graphium.layers.keys import (
    as_numbers,
    refuse_misspelled,
    refuse_numbers,
    required_keys,
    with_keys,
)
from graphium.layers.limits import Size
from graphium.layers.periods import count_ended
from graphium.layers.records import LOGGED, only, removals, with_columns
from graphium.models.layers import WriteMode, Written

_SAMPLE_BYTES = 2**20


@dataclass(frozen=True)
class Prepared:
    entries: list[LogEntry]
    written: Written
    growth: Size
    """Without regard to a layer that the entry replaces."""


async def logged_rows(
    central: Central, target: Target, mode: WriteMode, drafts: dict[str, Draft]
) -> dict[str, pa.Table]:
    """Return each layer's rows for the log, as far as they do not depend on what it has."""
    for layer in drafts:
        await _check_name(central, target.graph, layer)
    table, now = await target.table(central), time.time_ns() // 1000
    given = {
        layer: await asyncio.to_thread(_as_logged, draft, mode, table, target, now)
        for layer, draft in drafts.items()
    }
    central.settings.layer_limits.check_write(Size.of(given.values()))
    return given


async def planned(
    central: Central,
    target: Target,
    mode: WriteMode,
    drafts: dict[str, Draft],
    given: dict[str, pa.Table],
) -> tuple[list[Prepared], int | None]:
    """Return what each layer gets, and the room that is left."""
    prepared = [
        await _prepare(central, target, mode, layer, rows, drafts[layer].key)
        for layer, rows in given.items()
    ]
    growth = sum((each.growth for each in prepared), Size())
    replaced = given if mode is WriteMode.REPLACE else ()
    return prepared, await room_for(central, target.graph, growth, replaced)


async def room_for(
    central: Central, graph: GraphSnapshot, added: Size, replaced: Iterable[str] = ()
) -> int | None:
    """Refuse a write that is past the graph's limits, or return how many more records would fit.

    A write that adds no more records than it removes needs no room.
    """
    limits, store = central.settings.layer_limits, await central.layers.records(graph)
    before, growth = store.max_size, added
    if not limits.allow(before + growth):
        before = await asyncio.to_thread(store.size, store.names)
        growth -= await asyncio.to_thread(store.size, replaced)
        limits.check_graph(before, growth)
    return limits.records - (before + growth).records if growth.records > 0 else None


async def _check_name(central: Central, graph: GraphSnapshot, layer: str) -> None:
    """Refuse a new layer such as `Closures` or `closure`, which would close nothing."""
    meant = layer.lower().removesuffix("s") + "s"
    is_misspelled = meant in ROUTING_FIELDS and meant != layer
    if is_misspelled and layer not in (await central.layers.records(graph)).names:
        raise InvalidInput(f"routing would not read a layer named {layer}: call it {meant}")


def _as_logged(draft: Draft, mode: WriteMode, graph: pa.Table, to: Target, now: int) -> pa.Table:
    if draft.key and mode is WriteMode.ERASE:
        fields = pa.concat_tables(each.select(["data"]) for each in (draft.rows, draft.unplaced))
        return with_columns(fields, LOGGED, key=required_keys(fields, draft.key))
    rows = anchored(draft.rows, graph, to.version, to.number, now)
    if len(draft.unplaced):
        rows = pa.concat_tables([rows, unplaced.as_logged(draft.unplaced, graph, to.number, now)])
    return with_keys(rows, draft.key) if draft.key else rows


async def _prepare(
    central: Central, target: Target, mode: WriteMode, layer: str, given: pa.Table, key: str | None
) -> Prepared:
    rows = given[:0] if mode is WriteMode.ERASE else given
    missed = len(given) - given["unplaced"].null_count
    added = rows["unplaced"].null_count
    written = Written(layer=layer, version=target.version, added=added, unplaced=missed or None)
    if layer in ROUTING_FIELDS:
        ended = await asyncio.to_thread(count_ended, rows, time.time() * 1000)
        written = written.replace(ended=ended or None)
    hit = LOGGED.empty_table()
    if key and mode is not WriteMode.REPLACE:
        find, keys = (
            partial(central.layers.with_keys, target.graph, layer, key),
            given["key"].unique(),
        )
        if len(numbers := await asyncio.to_thread(as_numbers, keys)):
            await asyncio.to_thread(refuse_numbers, await find(numbers), key)
        hit = await find(keys)
        if mode is WriteMode.ERASE and not len(hit):
            blocks = (await central.layers.records(target.graph)).blocks(layer, _SAMPLE_BYTES)
            await asyncio.to_thread(refuse_misspelled, blocks, key)
        rows = pa.concat_tables([removals(hit), rows])
        written = written.replace(erased=len(hit["key"].unique()))
    elif mode in (WriteMode.UPDATE, WriteMode.ERASE):
        hit, rest = await _erase_places(central, target, layer, given, mode is WriteMode.ERASE)
        rows, written = pa.concat_tables([rest, rows]), written.replace(erased=len(hit))
    kinds = [EntryKind.RESET if mode is WriteMode.REPLACE else EntryKind.CHANGE]
    if mode is WriteMode.REPLACE and not len(rows):
        kinds.append(EntryKind.CHANGE)  # an empty reset alone would delete the layer
    entries = [await asyncio.to_thread(LogEntry.of, layer, kind, rows) for kind in kinds]
    return Prepared(entries, written, Size.of([rows]) - Size.of([hit]))


async def _erase_places(
    central: Central, target: Target, layer: str, given: pa.Table, any_scope: bool
) -> tuple[pa.Table, pa.Table]:
    """Return the records at some places, and the log's rows that take the places out of them."""
    graph, version = target.graph, target.version
    placed = await central.layers.placed(graph, graph.name, version)
    records = await central.layers.records(graph)
    has_road = np.asarray(given["unplaced"].is_null(), bool)
    places, others = only(given, has_road), given.filter(~has_road)
    hit = await asyncio.to_thread(overlapping, placed, records, layer, places, any_scope)
    placer = await central.layers.placer(graph, version, [hit])
    rest = await asyncio.to_thread(erasure, hit, placer, layer, places, any_scope)
    same = await asyncio.to_thread(unplaced.at_the_same_places, records, layer, others)
    return pa.concat_tables([hit, same]), pa.concat_tables([removals(same), rest])
