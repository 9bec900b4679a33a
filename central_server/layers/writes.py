"""Committing writes to the log."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial

import pyarrow as pa

from central_server.catalog import jobs, layer_log
from central_server.catalog.layer_log import EntryKind, LogEntry
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.jobs.runner import RunningJob
from central_server.layers.planning import logged_rows, planned
from central_server.layers.target import Target
from graphium.errors import NotFound
from graphium.layers import unplaced
from graphium.layers.drafts import Draft
from graphium.layers.records import LOGGED, removals
from graphium.models.layers import WriteMode, Written


async def write(
    central: Central, target: Target, account: str, mode: WriteMode, drafts: dict[str, Draft]
) -> list[Written]:
    """Write drafts to their layers, all or none."""
    graph, version = target.graph, target.version
    async with AsyncExitStack() as locks:
        for layer in sorted(drafts):
            await locks.enter_async_context(central.layers.lock("write", graph.name, layer))
        given = await logged_rows(central, target, mode, drafts)
        while True:
            graph = await central.graphs.get(graph.name)
            prepared, room = await planned(central, Target(graph, version), mode, drafts, given)
            for each, draft in zip(prepared, drafts.values(), strict=True):
                if not (len(draft.rows) or draft.key or each.written.erased) and len(
                    draft.unplaced
                ):
                    raise unplaced.none_placed(draft.unplaced)
            record = partial(_record, target, mode, [each.written for each in prepared])

            reads_first = any(each.written.erased is not None for each in prepared)
            entries = [entry for each in prepared for entry in each.entries]
            if await commit(central, graph, account, entries, record, reads_first, room):
                waits = graph.fleet.diverged or None
                return [each.written.replace(waits_for_repair=waits) for each in prepared]


async def check(
    central: Central, target: Target, mode: WriteMode, drafts: dict[str, Draft]
) -> None:
    """Refuse what a write would refuse, and change nothing."""
    given = await logged_rows(central, target, mode, drafts)
    await planned(central, target, mode, drafts, given)
    for layer in drafts:
        await central.catalog.ask(layer_log.require_room_for, target.graph.name, layer)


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
        if layer not in (store.writes if only_turns is None else store.names):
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
