"""Taking downloaded versions on to their folders and their consumers."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from graphium.errors import Unavailable, is_bug
from graphium.fleet.messages import Activity, ConsumerStatus, Phase, Plan, as_reason
from graphium.server.worker import repeat
from satellite_server.clock import now
from satellite_server.consumers.base import Consumer, Delivery
from satellite_server.consumers.driver import Driver, Goal
from satellite_server.consumers.folders import Folders
from satellite_server.downloads.layers import LayerDownloader
from satellite_server.downloads.versions import VersionDownloader
from satellite_server.retries import Failures, wait_for_wake

log = logging.getLogger(__name__)

_NO_PLAN = Plan(member="", epoch=0, tag="")


@dataclass
class _Job:
    version: str
    began: float
    task: asyncio.Task[None]
    step: str = "staging"
    share: float | None = None


class Staging:
    """Its `ready`, `errors`, `checked` and `activity` are its own and the downloader's.

    All kept versions get a folder, and the live ones go to the consumers, one version at a time.
    Without attachments and consumers it does nothing.
    """

    def __init__(
        self,
        graph: str,
        downloader: VersionDownloader,
        layers: LayerDownloader,
        folders: Folders,
        consumers: list[Consumer],
        is_sure: Callable[[], bool],
        changed: Callable[[], None],
    ) -> None:
        """`is_sure` tells whether the plan's current version is known to be the committed one."""
        self._graph = graph
        self._downloader = downloader
        self._layers = layers
        self._folders = folders
        self._is_sure = is_sure
        self._changed = changed
        self._drivers = [Driver(each, self._goal, self._notify) for each in (folders, *consumers)]
        self._plan = _NO_PLAN
        self._checked: str | None = None
        self._failures = Failures()
        self._job: _Job | None = None
        self._wake, self._needed = asyncio.Event(), asyncio.Event()
        if consumers or folders.root.exists():
            self._needed.set()

    @property
    def ready(self) -> list[str]:
        return [version for version in self._downloader.ready if not self._lacking(version)]

    @property
    def errors(self) -> dict[str, str]:
        return self._failures.reasons | self._downloader.errors

    @property
    def checked(self) -> str | None:
        return self._checked if self._needed.is_set() else self._downloader.checked

    @property
    def activity(self) -> Activity | None:
        """Its seconds count as progress, so that an activation waits for a long stage."""
        job, download = self._job, self._downloader.activity
        if job is None or job.task.done() or (download and download.version == self._plan.next):
            return download
        seconds = int(now() - job.began)
        return Activity(version=job.version, step=job.step, share=job.share, seconds=seconds)

    @property
    def consumers(self) -> list[ConsumerStatus]:
        drivers = self._drivers if self._needed.is_set() else []
        return [driver.readiness(self._plan.current) for driver in drivers]

    def is_consumed(self, version: str) -> bool:
        """Tell whether a hook's engine or the sink may still use a version's unpacked copy."""
        return any(driver.may_have(version) for driver in self._drivers[1:])

    def follow(self, plan: Plan) -> None:
        """Go by another plan, and try again at once whatever has failed."""
        before, self._plan = self._plan, plan
        if any(release.manifest.attachments for release in plan.keep.values()):
            self._needed.set()
        if not self._needed.is_set():
            return
        if plan.tag != before.tag:
            for failures in (self._failures, *(driver.failures for driver in self._drivers)):
                failures.clear()
        # A central that was restored may give a version's name to other content.
        same = {v for v, was in before.keep.items() if v in plan.keep and was.is_like(plan.keep[v])}
        for driver in self._drivers:
            driver.forget_all_but(same.intersection(self._versions_of(driver)))
        if self._job and self._job.version not in same:
            self._job.task.cancel()
        self.wake()

    def wake(self) -> None:
        for event in (self._wake, *(driver.wake for driver in self._drivers)):
            event.set()

    async def run(self) -> None:
        await self._needed.wait()
        async with asyncio.TaskGroup() as tasks:
            for driver in self._drivers:
                tasks.create_task(repeat(f"Driving a consumer of {self._graph}", driver.step))
            await repeat(f"Staging {self._graph}", lambda: self._step(tasks))

    async def _step(self, tasks: asyncio.TaskGroup) -> float:
        self._wake.clear()
        if damaged := await self._folders.damaged():
            for driver in self._drivers:
                driver.forget_all_but(driver.staged - damaged)
            self._changed()
        job, version = self._job, self._most_urgent()
        if job and not job.task.done():
            overtaken = version == self._plan.next and version not in (None, job.version)
            if (overtaken or not self._is_due(job.version)) and not job.task.cancelling():
                job.task.cancel()
        elif version:
            self._job = _Job(version, now(), tasks.create_task(self._stage(version)))
            self._job.task.add_done_callback(lambda _: self._notify())
            self._changed()
        await wait_for_wake(self._wake)
        return 0

    def _most_urgent(self) -> str | None:
        plan = self._plan
        order = [version for version in (plan.next, plan.current, *reversed(plan.keep)) if version]
        held = set(self._downloader.ready)
        if plan.phase is Phase.CHECK and self._downloader.checked != plan.activation:
            held.discard(plan.next or "")
        due = (v for v in order if v in held and self._is_due(v) and self._failures.is_due(v))
        return next(due, None)

    def _is_due(self, version: str) -> bool:
        return bool(self._lacking(version)) or self._is_unchecked(version)

    def _is_unchecked(self, version: str) -> bool:
        plan = self._plan
        in_check = plan.phase is Phase.CHECK and version == plan.next
        return in_check and self._checked != plan.activation

    def _lacking(self, version: str) -> list[Driver]:
        return [driver for driver in self._drivers_of(version) if version not in driver.staged]

    def _drivers_of(self, version: str) -> list[Driver]:
        drivers = self._drivers if self._needed.is_set() else []
        return [driver for driver in drivers if version in self._versions_of(driver)]

    def _versions_of(self, driver: Driver) -> list[str]:
        return list(self._plan.keep) if driver is self._drivers[0] else self._plan.live

    async def _stage(self, version: str) -> None:
        def progress(step: str, share: float | None) -> None:
            assert self._job
            self._job.step, self._job.share = as_reason(step), share and min(max(share, 0), 1)

        activation, delivery = self._plan.activation, self._delivery(version)
        checking = self._is_unchecked(version) and self._downloader.checked == activation
        try:
            for driver in self._drivers_of(version) if checking else self._lacking(version):
                progress("staging", None)
                await driver.stage(delivery, progress)
        except Unavailable as error:
            if self._is_unchecked(version) and activation != self._plan.activation:
                return  # its cause may have been mended before the check, which gets its own try
            if self._failures.add(version, reason := as_reason(str(error))):
                cause = error.__cause__ if is_bug(error.__cause__) else None
                log.warning("Version %s is not ready: %s", version, reason, exc_info=cause)
            return
        self._failures.forget(version)
        if checking:
            self._checked = activation

    def _goal(self, driver: Driver) -> Goal:
        """The folder switches first. Nothing is dropped while a consumer may still serve it."""
        plan, folder, is_sure = self._plan, self._drivers[0], self._is_sure()
        versions, held = self._versions_of(driver), self._downloader.ready
        heads = {v: self._layers.head_of(plan.keep[v]) for v in versions if v in held}
        is_next = driver is folder or folder.settled_on == plan.current
        users = self._drivers if driver is folder else [driver]
        return Goal(
            deliveries={version: self._delivery(version) for version in versions},
            heads={version: head for version, head in heads.items() if head},
            epoch=plan.epoch,
            current=plan.current if is_sure and is_next and plan.current in held else None,
            may_drop=is_sure and all(each.settled_on == plan.current for each in users),
        )

    def _delivery(self, version: str) -> Delivery:
        release = self._plan.keep[version]
        digest = release.manifest.graph_part.digest
        return Delivery(
            graph=self._graph,
            metadata=release.metadata.replace(graph_name=self._graph),
            digest=digest,
            segments=self._downloader.copy(digest),
            layer_store=self._layers.folder_of(release),
            attachments=self._folders.root / version,
            parts=release.manifest.attachments,
        )

    def _notify(self) -> None:
        self.wake()
        self._changed()
