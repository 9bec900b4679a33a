"""One subscription's sync loop. Start-up, recovery and normal operation are the same loop."""

import asyncio
import logging
import random
import secrets
from contextlib import aclosing, suppress

from graphium.errors import Gone, GraphiumError, RecordsWanted, Unavailable
from graphium.fleet import member_state as rules
from graphium.fleet.member_state import Holding, Start
from graphium.fleet.messages import (
    PROTOCOL,
    Activity,
    Identity,
    Joining,
    Phase,
    Plan,
    Report,
    Standing,
    as_reason,
)
from graphium.server.settings import reveal
from graphium.server.worker import repeat
from satellite_server.central_client import Uplink
from satellite_server.clock import now
from satellite_server.consumers.base import Consumer
from satellite_server.consumers.folders import Folders
from satellite_server.consumers.hooks import Hooks
from satellite_server.consumers.staging import Staging
from satellite_server.downloads.layers import LayerStock
from satellite_server.downloads.versions import Stock
from satellite_server.settings import SatelliteSettings
from satellite_server.subscriptions import Entry, Subscriptions, new_holding

log = logging.getLogger(__name__)

_PROGRESS_SECONDS, _SLOW_PROGRESS_SECONDS = 0.5, 5
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_PAUSE_IN_HOLD = 0.05, 3.0, 0.3


class Follower:
    def __init__(
        self, settings: SatelliteSettings, start: Start, entry: Entry, subscriptions: Subscriptions
    ) -> None:
        self._start = start
        self._entry = entry
        self._subscriptions = subscriptions
        self._who = Joining(name=settings.name, group=entry.subscription.group, protocol=PROTOCOL)
        self._uplink = Uplink(entry.subscription)
        self._news = asyncio.Event()
        data, uplink = settings.data, self._uplink
        self._layers = LayerStock(data, entry, subscriptions, uplink, self._restocked)
        self._stock = Stock(data, entry, subscriptions, uplink, self._layers, self._restocked)
        self._staging: Staging = Staging(
            entry.subscription.graph,
            self._stock,
            self._layers,
            Folders(data, entry, uplink),
            _consumers_for(settings, entry),
            self._is_sure,
            self._news.set,
        )
        if entry.holding.plan:
            self._staging.follow(entry.holding.plan)
        self._holding = entry.holding
        self._run = secrets.token_hex(8)
        self._sent = self._heard = 0
        self._fault: str | None = None
        self._problem = entry.problem
        self._pause = _FIRST_PAUSE

    async def run(self) -> None:
        graph = self._entry.subscription.graph
        async with aclosing(self._uplink), asyncio.TaskGroup() as tasks:
            tasks.create_task(repeat(f"Keeping the files of {graph}", self._stock.step))
            tasks.create_task(repeat(f"Keeping the layers of {graph}", self._layers.step))
            tasks.create_task(repeat(f"Following the central of {graph}", self._step))
            tasks.create_task(self._staging.run())

    def _restocked(self) -> None:
        self._news.set()
        self._staging.wake()

    def _is_sure(self) -> bool:
        """Consumers switch by the rules of the gate."""
        with suppress(Unavailable):
            return rules.trusted_plan(self._holding, self._start, now()).phase is not Phase.HOLD
        return False

    async def _step(self) -> float:
        """Any error but Gone only means that there is no contact."""
        try:
            try:
                if self._holding.plan is None:
                    await self._join()
                elif not await self._sync(self._holding.plan):
                    return 0
            except Gone:
                log.warning("The central has removed this member; joining again")
                await self._store(new_holding())
                self._heard = 0
            except RecordsWanted:
                assert self._holding.plan
                log.warning("The central has lost layer records; sending it those held here")
                await self._layers.hand_back(self._holding.plan)
        except GraphiumError as error:
            await self._note(as_reason(str(error)))
            return self._next_pause()
        await self._note(None)
        self._pause = _FIRST_PAUSE
        return 0

    async def _join(self) -> None:
        """Download first, so that a newcomer holds nobody up."""
        preview = await self._uplink.preview()
        self._layers.follow(preview, preview.log)
        self._follow(preview.but(phase=Phase.IDLE))
        while preview.current and preview.current not in self._staging.ready:
            self._news.clear()
            await self._news.wait()
            if error := self._staging.errors.get(preview.current):
                raise Unavailable(f"version {preview.current} is not ready: {error}")
        member, sent = self._holding.member, now()
        plan = await self._uplink.join(member, self._who)
        await self._store(rules.accept(self._holding, member, plan, self._start, sent))
        self._layers.follow(plan, plan.log)
        log.info("Joined group %s of %s", self._who.group, self._entry.subscription.graph)

    async def _sync(self, plan: Plan) -> bool:
        """Report and wait for an answer. Give that up, with False, as soon as there is news."""
        member, sent, standing = self._holding.member, now(), self._standing(plan)
        wait = rules.sync_wait(self._holding, self._start, sent)
        if standing.activity:
            wait = min(wait, _between_reports(plan, standing.activity))
        self._sent += 1
        report = Report(
            identity=Identity(**self._who.model_dump(), lease=plan.lease),
            standing=standing,
            run=self._run,
            number=self._sent,
            heard=self._heard,
            log=self._layers.head or plan.log,
            held=self._layers.last_held(plan),
            wait=wait,
        )
        call = asyncio.create_task(self._uplink.sync(member, report))
        call.add_done_callback(lambda _: self._news.set())
        try:
            while not call.done():
                self._news.clear()
                await self._news.wait()
                if not call.done() and _is_news(standing, self._standing(plan)):
                    return False
        finally:
            call.cancel()
        answer = call.result()
        self._heard = answer.serial
        await self._store(rules.accept(self._holding, member, answer.plan, self._start, sent))
        self._layers.follow(self._holding.plan or plan, answer.log)
        return True

    def _standing(self, plan: Plan) -> Standing:
        staging = self._staging
        ready, errors = staging.ready, staging.errors
        return Standing(
            epoch=plan.epoch,
            tag=plan.tag,
            vote=rules.vote(plan, ready, errors, staging.checked),
            ready=ready,
            errors=errors,
            fault=self._fault,
            layer_error=self._layers.error,
            activity=staging.activity,
            consumers=staging.consumers,
        )

    def _follow(self, plan: Plan) -> None:
        self._stock.follow(plan)
        self._staging.follow(plan)

    async def _store(self, holding: Holding) -> None:
        """Nothing is reported or acted on before it is on the disk."""
        before = self._holding
        if holding != before:
            try:
                await asyncio.to_thread(self._subscriptions.update, self._entry, holding=holding)
            except Unavailable as error:
                self._fault = as_reason(str(error))
                if before.plan and _current(holding) != before.plan.current:
                    self._stock.abandon(before.plan)  # its version is no longer ours to serve
                raise
        self._holding, self._fault = holding, None
        self._staging.wake()
        if holding.plan and holding.plan is not before.plan:
            self._follow(holding.plan)
            if _current(holding) != _current(before):
                graph = self._entry.subscription.graph
                log.info("Version %s of %s is current", holding.plan.current, graph)

    async def _note(self, problem: str | None) -> None:
        if problem != self._problem:
            self._problem, graph = problem, self._entry.subscription.graph
            if problem:
                log.warning("Cannot follow the central of %s: %s", graph, problem)
            else:
                log.info("Following the central of %s again", graph)
            with suppress(GraphiumError):
                await asyncio.to_thread(self._subscriptions.update, self._entry, problem=problem)

    def _next_pause(self) -> float:
        plan, longest = self._holding.plan, _LONGEST_PAUSE
        if plan and plan.phase is Phase.HOLD:
            longest = _LONGEST_PAUSE_IN_HOLD
        elif plan and plan.lease:
            longest = min(longest, plan.lease / 6)
        self._pause = min(self._pause * 1.5, longest)
        return self._pause * random.uniform(0.5, 1)


def _consumers_for(settings: SatelliteSettings, entry: Entry) -> list[Consumer]:
    """Build a subscription's consumers, in the order in which they stage. This does no I/O."""
    consumers: list[Consumer] = []
    if url := reveal(settings.postgis_url):
        from satellite_server.consumers.postgis.sink import PostgisSink  # it needs an extra

        consumers.append(PostgisSink(url, settings.name, entry))
    if settings.stage_hook or settings.switch_hook:
        consumers.append(Hooks(settings, entry))
    return consumers


def _current(holding: Holding) -> str | None:
    return holding.plan.current if holding.plan else None


def _between_reports(plan: Plan, activity: Activity) -> float:
    """A stage may take hours. Only in a check does a deadline depend on its reports."""
    is_slow = plan.phase is Phase.IDLE and (activity.seconds or 0) > _SLOW_PROGRESS_SECONDS
    return _SLOW_PROGRESS_SECONDS if is_slow else _PROGRESS_SECONDS


def _is_news(sent: Standing, present: Standing) -> bool:
    """Progress alone can wait for the end of the short syncs that are sent during work."""
    if sent.activity and present.activity:
        present = present.but(activity=sent.activity)
    return present != sent
