"""Answering members' syncs. Those that arrive together share one transaction."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from central_server.catalog import layer_log
from central_server.catalog.graphs import Graphs
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.fleet.members import GONE, diverge, require_own, require_room
from graphium.catalog import audit
from graphium.catalog.tables import epochs
from graphium.errors import Gone, GraphiumError
from graphium.fleet import membership, recovery
from graphium.fleet.messages import Answer, Report
from graphium.fleet.state import Member
from graphium.server.worker import Worker

_MAX_BATCH = 500


@dataclass(frozen=True)
class _Heard:
    member: Member
    may_wait: bool


@dataclass(frozen=True)
class _Sync:
    member: str
    account: str
    report: Report
    recorded: asyncio.Future[tuple[_Heard, GraphSnapshot]]


class Syncs:
    def __init__(self, graphs: Graphs, worker: Worker) -> None:
        self._graphs = graphs
        self._worker = worker
        self._queues: dict[str, list[_Sync]] = {}

    async def sync(self, view: str, member: str, account: str, report: Report) -> Answer:
        """Record a report, then answer once the plan is out of date or the wait is over."""
        loop = asyncio.get_running_loop()
        end, known = loop.time() + report.wait, (report.readiness.tag, report.log)
        sync = _Sync(member, account, report, loop.create_future())
        if view not in self._queues:
            self._worker.spawn(self._drain(view, self._queues.setdefault(view, [])))
        self._queues[view].append(sync)
        heard, graph = await sync.recorded

        recovery.require_settled(graph.fleet, heard.member)
        membership.require_plans(graph.fleet)
        with suppress(TimeoutError):
            async with asyncio.timeout_at(end):
                while heard.may_wait and (graph.fleet.tag, graph.log) == known:
                    if (later := await self._graphs.after(graph)) is None:
                        break
                    graph = later
        membership.require_plans(graph.fleet)
        newer = graph.fleet.epoch > report.readiness.epoch and view in graph.views
        plan = graph.plan(heard.member) if newer else None
        return Answer(serial=heard.member.serial, log=graph.log, plan=plan)

    async def _drain(self, view: str, queue: list[_Sync]) -> None:
        while queue:
            batch, queue[:] = queue[:_MAX_BATCH], queue[_MAX_BATCH:]
            outcomes: list[_Heard | Exception]
            try:
                record = partial(_record, view, batch)
                outcomes, graph = await self._graphs.change(view, audit.SERVER, record, create=True)
            except Exception as error:
                outcomes = [error] * len(batch)
            for sync, outcome in zip(batch, outcomes, strict=True):
                if sync.recorded.done():
                    continue  # its client has left
                if isinstance(outcome, Exception):
                    sync.recorded.set_exception(outcome)
                else:
                    sync.recorded.set_result((outcome, graph))
        del self._queues[view]


def _record(view: str, batch: list[_Sync], tx: Transaction) -> list[_Heard | Exception]:
    members = tx.find_members(sync.member for sync in batch)
    strangers = {sync.member for sync in batch} - members.keys()
    removed = tx.removed(strangers) if strangers else set()
    tags = _known_tags(tx, {sync.report.readiness.epoch for sync in batch})
    outcomes: list[_Heard | Exception] = []
    for sync in batch:
        try:
            if sync.member in removed:
                raise Gone(GONE)
            readiness = sync.report.readiness
            tag_is_known = tags.get(readiness.epoch) == readiness.tag
            heard = _hear(tx, view, members.get(sync.member), sync, tag_is_known)
            members[sync.member] = heard.member
            outcomes.append(heard)
        except GraphiumError as error:
            outcomes.append(error)
    tx.save_members({o.member.id: o.member for o in outcomes if isinstance(o, _Heard)}.values())
    return outcomes


def _hear(
    tx: Transaction, view: str, known: Member | None, sync: _Sync, tag_is_known: bool
) -> _Heard:
    report = sync.report
    if known:
        require_own(known, view, sync.account)
    else:
        require_room(tx)
    before = known or membership.newcomer(
        tx.fleet, sync.member, report.identity, view, sync.account, tx.now
    )
    member = membership.hear(before, report, tx.now)
    if member.log != before.log:
        is_lost = member.log != tx.graph.log and layer_log.has_lost(
            tx.connection, tx.graph.name, member.log, of_stranger=not known
        )
        member = member.replace(log_is_lost=is_lost)
    if membership.proves_loss(known, report, tag_is_known):
        fleet = membership.diverge(tx.fleet, member, report)
        diverge(tx, fleet, f"{member.label} knows history that the central lacks")
    if recovery.holds_lost_records(tx.fleet, member):
        fleet = recovery.note_loss(tx.fleet, view, member.log)
        diverge(tx, fleet, f"{member.label}: {recovery.LOST_RECORDS}")
    tx.apply(membership.replan_for(tx.fleet, before, member, tx.graph.protocols))
    if (member.readiness, member.cloned) != (before.readiness, before.cloned):
        tx.review()
    return _Heard(member, membership.may_wait(known, report))


def _known_tags(tx: Transaction, wanted: set[int]) -> dict[int, str]:
    tags = {tx.fleet.epoch: tx.fleet.tag}
    if older := wanted - tags.keys():
        query = sa.select(epochs.c.epoch, epochs.c.tag).where(
            epochs.c.graph == tx.graph.name, epochs.c.epoch.in_(older)
        )
        tags |= {row.epoch: row.tag for row in tx.connection.execute(query)}
    return tags
