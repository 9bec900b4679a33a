"""Turning a write into entries of the log, and committing them."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from central_server.catalog import jobs, layer_log
from central_server.catalog.layer_log import EntryKind, LogEntry
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.jobs.runner import RunningJob
from graphium.errors import Conflict, InvalidInput, NotFound
from graphium.layers.anchoring import anchored
from graphium.layers.erasing import erasure, overlapping
from graphium.layers.fields import ROUTING_FIELDS
from graphium.layers.limits import Size
from graphium.layers.periods import count_ended
from graphium.layers.records import LOGGED, removals
from graphium.models.layers import Origin, WriteMode, Written
from graphium.server.budget import Priority


@dataclass(frozen=True)
class Target:
    """The version whose segment ids a write uses."""

    graph: GraphSnapshot
    version: str

    @property
    def number(self) -> int:
        return self.graph.versions[self.version].id

    async def table(self, central: Central, view: str | None = None) -> pa.Table:
        part = self.graph.part(view or self.graph.name, self.version)
        return (await central.copies.get(part, Priority.URGENT)).unpacked.table

    def pin(self, tx: Transaction) -> None:
        """Keep the version's file for as long as records need it, even if it is deleted."""
        now = tx.graph
        if self.version not in now.retained or now.versions[self.version].id != self.number:
            raise Conflict(f"version {self.version} was deleted or replaced during the write")
        origin = Origin(version=self.version, part=now.part(now.name, self.version))
        layer_log.set_origin(tx, self.number, origin)


@dataclass(frozen=True)
class _Prepared:
    entry: LogEntry
    written: Written
    growth: Size
    """Without regard to a layer that the entry replaces."""


async def write(
    central: Central, target: Target, account: str, mode: WriteMode, drafts: dict[str, pa.Table]
) -> list[Written]:
    """Write drafts to their layers, all or none."""
    graph, version = target.graph, target.version
    for layer in drafts:
        await _check_name(central, graph, layer)
    table = await target.table(central)
    async with AsyncExitStack() as locks:
        for layer in sorted(drafts):
            await locks.enter_async_context(central.layers.lock("write", graph.name, layer))
        now = time.time_ns() // 1000
        given = {
            layer: await asyncio.to_thread(anchored, draft, table, version, target.number, now)
            for layer, draft in drafts.items()
        }
        central.settings.layer_limits.check_write(Size.of(given.values()))
        while True:
            graph = await central.graphs.get(graph.name)
            prepared = [
                await _entry(central, Target(graph, version), mode, *each) for each in given.items()
            ]
            growth = sum((each.growth for each in prepared), Size())
            room = await _room(central, graph, growth, given if mode is WriteMode.REPLACE else ())

            record = partial(_record, target, mode, [each.written for each in prepared])

            reads_first = mode in (WriteMode.UPDATE, WriteMode.ERASE)
            entries = [each.entry for each in prepared]
            if await commit(central, graph, account, entries, record, reads_first, room):
                waits = graph.fleet.diverged or None
                return [each.written.replace(waits_for_repair=waits) for each in prepared]


async def delete_layer(
    central: Central, name: str, account: str, layer: str, only_turns: bool | None = None
) -> None:
    """Delete a layer, or only its records on turns (True) or on segments (False)."""

    def rows() -> pa.Table:
        records = store.rows(layer)
        turns = records["to_id"]
        return removals(records.filter(turns.is_valid() if only_turns else turns.is_null()))

    def record(tx: Transaction) -> None:
        tx.record("delete layer", detail=layer)

    while True:
        graph = await central.graphs.get(name)
        store = await central.layers.records(graph)
        if layer not in store.names:
            raise NotFound(f"graph {name} has no layer {layer}")
        entry = LogEntry.of(layer, EntryKind.RESET, LOGGED.empty_table())
        if only_turns is not None:
            entry = await asyncio.to_thread(lambda: LogEntry.of(layer, EntryKind.CHANGE, rows()))
        if await commit(central, graph, account, [entry], record, only_turns is not None):
            return


async def commit(
    central: Central,
    graph: GraphSnapshot,
    account: str,
    entries: list[LogEntry],
    also: Callable[[Transaction], None],
    unless_overtaken: bool,
    room: int | None = None,
) -> bool:
    """Append entries. Those made from what a layer had fail if it has changed since `graph`.

    They also fail if others have added more than `room` records since then.
    """
    async with AsyncExitStack() as stack:
        job: RunningJob | None = None
        for entry in (entry for entry in entries if entry.is_file):
            if job is None:
                running = central.job_runner.job(jobs.LAYER, graph.name, None, account)
                job = await stack.enter_async_context(running)
            await asyncio.to_thread((job.folder / "entry").write_bytes, entry.content)
            await central.job_runner.store_file(job, entry.sha256, job.folder / "entry")

        def append(tx: Transaction) -> bool:
            writes = (layer_log.last_write(tx.connection, graph.name, e.layer) for e in entries)
            if unless_overtaken and any(seq > graph.log.seq for seq in writes):
                return False
            added = layer_log.rows_after(tx.connection, graph.name, graph.log.seq)
            if room is not None and added > room:
                return False
            if job:
                jobs.succeed(tx.connection, job.id)
            also(tx)
            for entry in entries:
                layer_log.append(tx, entry)
            return True

        return (await central.graphs.change(graph.name, account, append))[0]


def _record(target: Target, mode: WriteMode, written: list[Written], tx: Transaction) -> None:
    target.pin(tx)
    for each in written:
        erased = f", {each.erased} erased" if each.erased else ""
        tx.record(f"{mode} records", target.version, f"{each.layer}: {each.added} added{erased}")


async def _check_name(central: Central, graph: GraphSnapshot, layer: str) -> None:
    """Refuse a new layer such as `Closures` or `closure`, which would close nothing."""
    meant = layer.lower().removesuffix("s") + "s"
    is_misspelled = meant in ROUTING_FIELDS and meant != layer
    if is_misspelled and layer not in (await central.layers.records(graph)).names:
        raise InvalidInput(f"routing would not read a layer named {layer}: call it {meant}")


async def _room(
    central: Central, graph: GraphSnapshot, added: Size, replaced: Iterable[str]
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


async def _entry(
    central: Central, target: Target, mode: WriteMode, layer: str, given: pa.Table
) -> _Prepared:
    graph, version = target.graph, target.version
    rows = given[:0] if mode is WriteMode.ERASE else given
    written, erased = Written(layer=layer, version=version, added=len(rows)), Size()
    if layer in ROUTING_FIELDS:
        ended = await asyncio.to_thread(count_ended, rows, time.time() * 1000)
        written = written.replace(ended=ended or None)
    if mode in (WriteMode.UPDATE, WriteMode.ERASE):
        placed = await central.layers.placed(graph, graph.name, version)
        records = await central.layers.records(graph)
        any_scope = mode is WriteMode.ERASE
        hit = await asyncio.to_thread(overlapping, placed, records, layer, given, any_scope)
        placer = await central.layers.placer(graph, version, [hit])
        rest = await asyncio.to_thread(erasure, hit, placer, layer, given, any_scope)
        rows = pa.concat_tables([rest, rows])
        written, erased = written.replace(erased=len(hit)), Size.of([hit])
    kind = EntryKind.RESET if mode is WriteMode.REPLACE else EntryKind.CHANGE
    entry = await asyncio.to_thread(LogEntry.of, layer, kind, rows)
    return _Prepared(entry, written, Size.of([rows]) - erased)
