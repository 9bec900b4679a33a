"""Taking the writes that the log has lost back from the members that hold them."""

import asyncio
import time
from functools import partial

import numpy as np
import pyarrow as pa

from central_server.catalog import layer_log
from central_server.catalog.layer_log import EntryKind, LogEntry
from central_server.catalog.snapshot import GraphSnapshot, load_members
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.layers.target import Target
from central_server.layers.writes import commit
from graphium.errors import Conflict, GraphiumError
from graphium.fleet import recovery
from graphium.fleet.state import Member
from graphium.fleet.status import is_silent
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import array
from graphium.layers.anchoring import anchored
from graphium.layers.compatibility import readable
from graphium.layers.copies import HeldRecords
from graphium.layers.keys import reconciled
from graphium.layers.placing import has_segments
from graphium.layers.records import DRAFT, LOGGED, PLACED, removals, with_columns, with_new_ids

MAX_WAIT_SECONDS = 120
"""For one member's records. They are recovered even if they come later."""


async def recover(central: Central, name: str, account: str) -> None:
    """Have members send the lost records, or raise with the reason why some are still lost."""
    graph, tried = await central.graphs.get(name), set()
    reasons = []
    members = await central.catalog.ask(load_members, graph.name)
    for member in recovery.holders(graph.fleet, members, graph.name):
        if member.view in tried or not recovery.holds_lost_records(graph.fleet, member):
            continue
        if not recovery.can_send(member):
            reasons.append(f"{member.label} needs an upgrade to send them")
        elif is_silent(member, time.time()):
            reasons.append(f"{member.label} is silent")
        else:
            tried.add(member.view)
            graph = await _ask(central, name, account, member)
            if recovery.holds_lost_records(graph.fleet, member):
                late = f"{member.label} has not sent them yet"
                reasons.append(graph.fleet.recovery.obstacle or late)
    if graph.fleet.recovery.lost:
        why = "; ".join(reasons[:3]) or "no member offers the last of them: upgrade the satellites"
        raise Conflict(
            f"not all layer records that the central has lost could be recovered ({why}): "
            "mend that and repeat the repair, or give them up with --drop-lost-records "
            "(dropLostRecords=true)"
        )


async def take_back(central: Central, member: Member, copies: list[HeldRecords]) -> None:
    """Merge a member's records into the log, and settle its lost writes unless some are left."""
    graph = await central.graphs.get(member.view)
    held = {layer for copy in copies for layer in copy.layers.changes}
    obstacle, lacking = None, set()
    try:
        for layer in sorted(held.union((await central.layers.records(graph)).names)):
            async with central.layers.lock("write", graph.name, layer):
                lacking |= await _merge(central, member, copies, layer)
    except GraphiumError as error:
        obstacle = str(error)
    if lacking:
        obstacle = f"some lie only on version {', '.join(sorted(lacking))}: import that again"

    def conclude(tx: Transaction) -> None:
        views = tx.graph.views if member.view == graph.name else [member.view]
        if obstacle:
            tx.apply(recovery.fail(tx.fleet, obstacle))
        else:
            tx.apply(recovery.settle(tx.fleet, views, member.log))

    await central.graphs.change(graph.name, member.account, conclude)


async def _ask(central: Central, name: str, account: str, member: Member) -> GraphSnapshot:
    def ask(tx: Transaction) -> None:
        tx.apply(recovery.ask(tx.fleet, member))
        tx.record("ask for lost records", detail=member.label)

    _, graph = await central.graphs.change(name, account, ask)
    end = time.monotonic() + MAX_WAIT_SECONDS
    while graph.fleet.recovery.asked == member.id and time.monotonic() < end:
        await central.graphs.pause(graph.name, 1)
        graph = await central.graphs.get(name)
    return graph


async def _merge(
    central: Central, member: Member, copies: list[HeldRecords], layer: str
) -> set[str]:
    """Redo a layer's lost writes. What was written to it after the restore stays in force.

    Return the versions that the central lacks, and on which alone some lost records lie.
    """
    while True:
        graph = await central.graphs.get(member.view)
        later = await central.catalog.ask(layer_log.changes_after, graph.name, layer, member.log)
        if later is None:
            return set()
        store = await central.layers.records(graph)
        records = store.rows(layer) if layer in store.names else LOGGED.empty_table()
        changes = [await asyncio.to_thread(layer_log.rows_of, e, central.files) for e in later]
        touched, kept = _ids(changes), _ids([_rows(copy, layer) for copy in copies])
        known, added, erased = np.union1d(_ids([records]), touched), [], []
        unerased = np.union1d(kept, touched)
        stored = [(copy, name) for copy in copies if (name := _stored_as(graph, member.view, copy))]
        for copy, version in stored:
            target, new = Target(graph, version), _without(_rows(copy, layer), known)
            added.append(await _as_logged(central, target, new))
            known = np.union1d(known, _ids([new]))
            if copy.layers.head == member.log:
                gone = _without(await _sent(central, target, member, copy, layer), unerased)
                hit = records.filter(np.isin(array(records, "id"), array(gone, "id")))
                erased.append(await _erasure(central, target, member.view, hit))
                unerased = np.union1d(unerased, _ids([hit]))
        lacking = {copy.version for copy in copies if len(_without(_rows(copy, layer), known))}
        since, redone, lost = (
            pa.concat_tables([LOGGED.empty_table(), *each]) for each in (changes, erased, added)
        )
        rows = await asyncio.to_thread(reconciled, records, since, kept, redone, lost)
        if not len(rows):
            return lacking
        recovered = np.isin(_ids(added), _ids([rows])).sum()
        counts = f"{recovered} added, {rows['data'].null_count} erased"
        detail = f"{layer}: {counts}, from {member.label}"
        record = partial(_record, [Target(graph, version) for _, version in stored], detail)
        entry = await asyncio.to_thread(LogEntry.of, layer, EntryKind.CHANGE, rows)
        if await commit(central, graph, member.account, [entry], record, True):
            return lacking


def _record(targets: list[Target], detail: str, tx: Transaction) -> None:
    for target in targets:
        target.pin(tx)
    tx.record("recover records", detail=detail)


def _stored_as(graph: GraphSnapshot, view: str, copy: HeldRecords) -> str | None:
    alike = [name for name in graph.retained if graph.part(view, name).digest == copy.digest]
    return copy.version if copy.version in alike else next(reversed(alike), None)


async def _as_logged(central: Central, target: Target, pieces: pa.Table) -> pa.Table:
    """A record's first piece keeps its id, so that no record is recovered twice."""
    if not len(pieces):
        return LOGGED.empty_table()
    table = await target.table(central)
    order = np.argsort(pieces["to_id"].is_valid(), kind="stable")  # as `anchored` does
    pieces = pieces.take(order)
    draft = with_columns(pieces, DRAFT)
    records = await asyncio.to_thread(anchored, draft, table, target.version, target.number, 0)
    ids = array(records, "id").copy()
    originals, firsts = np.unique(array(pieces, "id"), return_index=True)
    ids[firsts] = originals
    return with_columns(records, LOGGED, id=ids, written=pieces["written"])


async def _sent(
    central: Central, target: Target, member: Member, copy: HeldRecords, layer: str
) -> pa.Table:
    """Return the rows that the central would send in place of a copy, up to the copy's time."""
    placed = await central.layers.placed(target.graph, member.view, target.version)
    if layer not in placed.names:
        return PLACED.empty_table()
    rows = readable(layer, placed.change(layer, None), copy.protocol).rows
    until = array(_rows(copy, layer), "written").max(initial=member.log.time)
    return rows.filter(array(rows, "written") <= until)


async def _erasure(central: Central, target: Target, view: str, hit: pa.Table) -> pa.Table:
    """Remove records, but for the stretches that a member of the view could not have held."""
    graph, version = target.graph, target.version
    table = await target.table(central, view)
    placer = await central.layers.placer(graph, version, [hit])
    placement = await asyncio.to_thread(placer.place, hit)
    outside = placement.pieces.filter(~has_segments(table, array(placement.pieces, "segment_id")))
    kept = with_new_ids(pa.concat_tables([outside, placement.orphans]))
    return pa.concat_tables([removals(hit), kept])


def _rows(copy: HeldRecords, layer: str) -> pa.Table:
    change = copy.layers.changes.get(layer)
    return change.rows if change else PLACED.empty_table()


def _ids(tables: list[pa.Table]) -> Ints:
    return np.unique(np.concatenate([np.empty(0, np.int64), *(array(t, "id") for t in tables)]))


def _without(rows: pa.Table, ids: Ints) -> pa.Table:
    return rows.filter(~np.isin(array(rows, "id"), ids))
