"""One subscription's sync loop. Start-up, recovery and normal operation are the same loop."""

import asyncio
import logging
import random
import secrets
from contextlib import aclosing, suppress

from graphium.errors import Gone, GraphiumError, RecordsWanted, Unavailable
from graphium.fleet import member_state as rules
from graphium.fleet import messages
from graphium.fleet.member_state import MemberState, Start
from graphium.server.derived import DerivedFiles
from graphium.server.settings import reveal
from graphium.server.worker import repeat
from satellite_server.central_client import CentralClient
from satellite_server.clock import now
from satellite_server.consumers.base import Consumer
from satellite_server.consumers.folders import Folders
from satellite_server.consumers.hooks import Hooks
from satellite_server.consumers.staging import Staging
from satellite_server.downloads.files import PartFiles
from satellite_server.downloads.layers import LayerDownloader
from satellite_server.downloads.networks import Networks
from satellite_server.downloads.parts import Fetcher
from satellite_server.downloads.versions import VersionDownloader
from satellite_server.settings import SatelliteSettings
from satellite_server.subscriptions import (
    Subscription,
    Subscriptions,
    SubscriptionState,
    new_member_state,
    parts_path,
)

log = logging.getLogger(__name__)

_PROGRESS_SECONDS, _SLOW_PROGRESS_SECONDS = 0.5, 5
_FIRST_PAUSE, _MAX_PAUSE, _MAX_PAUSE_IN_HOLD = 0.05, 3.0, 0.3


class Follower:
    def __init__(
        self,
        settings: SatelliteSettings,
        start: Start,
        subscriptions: Subscriptions,
        derived: DerivedFiles,
        entry: SubscriptionState,
    ) -> None:
        self._start = start
        self._entry = entry
        self._subscriptions = subscriptions
        self._who = messages.Joining(
            name=settings.name, group=entry.subscription.group, protocol=messages.PROTOCOL
        )
        self._client = CentralClient(entry.subscription)
        self._news = asyncio.Event()
        data, client = settings.data, self._client
        self._layers = LayerDownloader(data, entry, subscriptions, client, self._downloads_changed)
        fetcher = Fetcher(PartFiles(parts_path(data, entry), derived), client)
        networks = Networks(settings, entry, derived)
        self._downloader = VersionDownloader(
            entry,
            subscriptions,
            fetcher,
            self._layers,
            networks,
            self._is_consumed,
            self._downloads_changed,
        )
        self._staging: Staging = Staging(
            entry.subscription.graph,
            self._downloader,
            self._layers,
            Folders(data, entry, client),
            _consumers_for(settings, entry),
            self._is_sure,
            self._news.set,
        )
        if entry.member_state.plan:
            self._staging.follow(entry.member_state.plan)
        self._state = entry.member_state
        self._run = secrets.token_hex(8)
        self._sent = self._heard = 0
        self._fault: str | None = None
        self._problem = entry.problem
        self._pause = _FIRST_PAUSE

    async def run(self) -> None:
        graph = self._entry.subscription.graph
        async with aclosing(self._client), asyncio.TaskGroup() as tasks:
            tasks.create_task(repeat(f"Keeping the files of {graph}", self._downloader.step))
            tasks.create_task(repeat(f"Keeping the layers of {graph}", self._layers.step))
            tasks.create_task(repeat(f"Following the central of {graph}", self._step))
            tasks.create_task(self._staging.run())

    def use_login_of(self, subscription: Subscription) -> None:
        self._client.use_login_of(subscription)

    def _downloads_changed(self) -> None:
        self._news.set()
        self._staging.wake()

    def _is_consumed(self, version: str) -> bool:
        return self._staging.is_consumed(version)

    def _is_sure(self) -> bool:
        """Consumers switch by the rules of the gate."""
        with suppress(Unavailable):
            return (
                rules.trusted_plan(self._state, self._start, now()).phase is not messages.Phase.HOLD
            )
        return False

    async def _step(self) -> float:
        """Any error but Gone only means that there is no contact."""
        try:
            try:
                if self._state.plan is None:
                    await self._join()
                elif not await self._sync(self._state.plan):
                    return 0
            except Gone:
                log.warning("The central has removed this member; joining again")
                await self._store(new_member_state())
                self._heard = 0
            except RecordsWanted:
                assert self._state.plan
                log.warning("The central has lost layer records; sending it those held here")
                await self._layers.hand_back(self._state.plan)
        except GraphiumError as error:
            await self._note(messages.as_reason(str(error)))
            return self._next_pause()
        await self._note(None)
        self._pause = _FIRST_PAUSE
        return 0

    async def _join(self) -> None:
        """Download first, so that a newcomer holds nobody up."""
        preview = await self._client.preview()
        self._layers.follow(preview, preview.log)
        self._follow(preview.replace(phase=messages.Phase.IDLE))
        while preview.current and preview.current not in self._staging.ready:
            self._news.clear()
            await self._news.wait()
            if error := self._staging.errors.get(preview.current):
                raise Unavailable(f"version {preview.current} is not ready: {error}")
        member, sent = self._state.member, now()
        plan = await self._client.join(member, self._who)
        await self._store(rules.accept(self._state, member, plan, self._start, sent))
        self._layers.follow(plan, plan.log)
        log.info("Joined group %s of %s", self._who.group, self._entry.subscription.graph)

    async def _sync(self, plan: messages.Plan) -> bool:
        """Report and wait for an answer. Give that up, with False, as soon as there is news."""
        member, sent, readiness = self._state.member, now(), self._readiness(plan)
        wait = rules.sync_wait(self._state, self._start, sent)
        if readiness.activity:
            wait = min(wait, _between_reports(plan, readiness.activity))
        self._sent += 1
        report = messages.Report(
            identity=messages.Identity(**self._who.model_dump(), lease=plan.lease),
            readiness=readiness,
            run=self._run,
            number=self._sent,
            heard=self._heard,
            log=self._layers.head or plan.log,
            held=self._layers.last_held(plan),
            wait=wait,
        )
        call = asyncio.create_task(self._client.sync(member, report))
        call.add_done_callback(lambda _: self._news.set())
        try:
            while not call.done():
                self._news.clear()
                await self._news.wait()
                if not call.done() and _is_news(readiness, self._readiness(plan)):
                    return False
        finally:
            call.cancel()
        answer = call.result()
        self._heard = answer.serial
        await self._store(rules.accept(self._state, member, answer.plan, self._start, sent))
        self._layers.follow(self._state.plan or plan, answer.log)
        return True

    def _readiness(self, plan: messages.Plan) -> messages.Readiness:
        staging = self._staging
        ready, errors = staging.ready, staging.errors
        return messages.Readiness(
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

    def _follow(self, plan: messages.Plan) -> None:
        self._downloader.follow(plan)
        self._staging.follow(plan)

    async def _store(self, state: MemberState) -> None:
        """Nothing is reported or acted on before it is on the disk."""
        before = self._state
        if state != before:
            try:
                await asyncio.to_thread(self._subscriptions.update, self._entry, member_state=state)
            except Unavailable as error:
                self._fault = messages.as_reason(str(error))
                if before.plan and _current(state) != before.plan.current:
                    self._downloader.abandon(before.plan)  # its version is no longer ours to serve
                raise
        self._state, self._fault = state, None
        self._staging.wake()
        if state.plan and state.plan is not before.plan:
            self._follow(state.plan)
            if _current(state) != _current(before):
                graph = self._entry.subscription.graph
                log.info("Version %s of %s is current", state.plan.current, graph)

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
        plan, longest = self._state.plan, _MAX_PAUSE
        if plan and plan.phase is messages.Phase.HOLD:
            longest = _MAX_PAUSE_IN_HOLD
        elif plan and plan.lease:
            longest = min(longest, plan.lease / 6)
        self._pause = min(self._pause * 1.5, longest)
        return self._pause * random.uniform(0.5, 1)


def _consumers_for(settings: SatelliteSettings, entry: SubscriptionState) -> list[Consumer]:
    """Build a subscription's consumers, in the order in which they stage. This does no I/O."""
    consumers: list[Consumer] = []
    if url := reveal(settings.postgis_url):
        from satellite_server.consumers.postgis.sink import PostgisSink  # it needs an extra

        consumers.append(PostgisSink(url, settings.name, entry))
    if settings.stage_hook or settings.switch_hook:
        consumers.append(Hooks(settings, entry))
    return consumers


def _current(state: MemberState) -> str | None:
    return state.plan.current if state.plan else None


def _between_reports(plan: messages.Plan, activity: messages.Activity) -> float:
    """A stage may take hours. Only in a check does a deadline depend on its reports."""
    is_slow = plan.phase is messages.Phase.IDLE and (activity.seconds or 0) > _SLOW_PROGRESS_SECONDS
    return _SLOW_PROGRESS_SECONDS if is_slow else _PROGRESS_SECONDS


def _is_news(sent: messages.Readiness, present: messages.Readiness) -> bool:
    """Progress alone can wait for the end of the short syncs that are sent during work."""
    if sent.activity and present.activity:
        present = present.replace(activity=sent.activity)
    return present != sent
