"""Keeping the versions of a plan on disk and intact, with their routing networks."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from functools import partial
from itertools import count
from pathlib import Path

from graphium.errors import is_bug
from graphium.fleet.messages import Activity, Phase, Plan, as_reason
from graphium.models.versions import ROADS
from graphium.server.versions import verified_stamp
from graphium.store.folders import Stamp, stamp
from graphium.web.errors import known
from satellite_server.downloads.layers import LayerDownloader
from satellite_server.downloads.networks import Networks
from satellite_server.downloads.parts import Fetcher
from satellite_server.retries import Failures, wait_for_wake
from satellite_server.subscriptions import Subscriptions, SubscriptionState, copy_path

log = logging.getLogger(__name__)

_DAMAGED = "its files were damaged, and are being rebuilt"


class VersionDownloader:
    def __init__(
        self,
        data: Path,
        entry: SubscriptionState,
        subscriptions: Subscriptions,
        fetcher: Fetcher,
        layers: LayerDownloader,
        networks: Networks,
        changed: Callable[[], None],
    ) -> None:
        self.activity: Activity | None = None
        self.checked: str | None = None
        """The last activation whose version was read through and found intact."""
        self._entry = entry
        self._subscriptions = subscriptions
        self._layers = layers
        self._networks = networks
        self._changed = changed
        self.copy = partial(copy_path, data, entry)
        self._fetcher = fetcher
        self._plan = entry.member_state.plan
        self._verified = entry.verified
        self._read_through: set[str] = set()  # digests, since this process started
        self._damaged: set[str] = set()
        self._without_networks: set[str] = set()  # served already, but not yet called ready
        self._failures = Failures()
        self._wake = asyncio.Event()

    @property
    def ready(self) -> list[str]:
        whole = self._verified.keys() - self._without_networks
        return [version for version, digest in self._digests().items() if digest in whole]

    @property
    def errors(self) -> dict[str, str]:
        digests = self._digests()
        damaged = {version: _DAMAGED for version in digests if digests[version] in self._damaged}
        return damaged | self._failures.reasons

    def follow(self, plan: Plan) -> None:
        """Go by another plan, and try again at once whatever has failed."""
        if self._plan is None or plan.tag != self._plan.tag:
            self._failures.clear()
        self._plan = plan
        self._wake.set()

    def abandon(self, plan: Plan) -> None:
        """Close the gate without writing anything, and wait until there is a plan to follow."""
        self._plan = None
        if plan.current:
            self.copy(self._digests(plan)[plan.current]).unlink(missing_ok=True)

    async def step(self) -> float:
        """Do the most urgent thing, or wait for one."""
        self._wake.clear()
        wanted = set(self._digests().values())
        if self._plan:
            kept = {d: s for d, s in self._verified.items() if d in wanted}
            await self._store({d: s for d, s in kept.items() if stamp(self.copy(d)) == s})
        if self._plan and (version := self._most_urgent(self._plan)):
            await self._try(self._plan, version)
            return 0
        if self._plan:
            await asyncio.to_thread(self._fetcher.remove_all_but, set(self._digests().values()))
        await wait_for_wake(self._wake)
        return 0

    def _digests(self, plan: Plan | None = None) -> dict[str, str]:
        plan = plan or self._plan
        keep = plan.keep if plan else {}
        return {version: release.manifest.graph_part.digest for version, release in keep.items()}

    def _most_urgent(self, plan: Plan) -> str | None:
        digests = self._digests(plan)
        order = [version for version in (plan.current, plan.next, *reversed(digests)) if version]
        in_check = plan.phase is Phase.CHECK and self.checked != plan.activation
        unchecked = plan.next if in_check else None
        ready = self.ready
        lacking = [v for v in order if v not in ready or v == unchecked]
        unread = [v for v in order if digests[v] not in self._read_through]
        return next(filter(self._failures.is_due, lacking + unread), None)

    async def _try(self, plan: Plan, version: str) -> None:
        try:
            await self._make_ready(plan, version)
            self._failures.forget(version)
            if version == plan.next:
                self.checked = plan.activation
        except Exception as error:
            reason = as_reason(str(known(error)))
            if self._failures.add(version, reason):
                log.warning("Version %s is not ready: %s", version, reason, exc_info=is_bug(error))
        finally:
            self.activity = None
            self._changed()

    async def _make_ready(self, plan: Plan, version: str) -> None:
        def progress(step: str, share: float | None) -> None:
            starting = not self.activity
            self.activity = Activity(version=version, step=step, share=share)
            if starting:
                self._changed()

        manifest, digests = plan.keep[version].manifest, self._digests(plan)
        part, has_networks = manifest.graph_part, self._networks.are_wanted(manifest)
        path = self.copy(part.digest)
        intact = await asyncio.to_thread(verified_stamp, path)
        if intact is None:
            if path.exists():
                log.warning("Version %s is not ready: %s", version, _DAMAGED)
                self._damaged.add(part.digest)
                path.unlink()  # this closes the gate, even if nothing can be stored
            await self._store({d: s for d, s in self._verified.items() if d != part.digest})
            # Versions that were published close together are the most alike.
            places = {digest: place for place, digest in enumerate(digests.values())}
            bases = sorted(places, key=lambda digest: abs(places[digest] - places[part.digest]))
            has_deltas = manifest.kind == ROADS
            await self._fetcher.fetch(part, bases[1:] if has_deltas else [], progress)
            intact = stamp(path)
            assert intact
            log.info("Version %s of %s is ready", version, self._entry.subscription.graph)
        await self._layers.catch_up(plan, version, progress)
        if has_networks and part.digest not in self._verified:
            self._without_networks.add(part.digest)
        await self._store(self._verified | {part.digest: intact})
        self._damaged.discard(part.digest)
        if has_networks:
            await self._await(version, "building routing networks", self._networks.build(manifest))
            self._without_networks.discard(part.digest)
            warming = self._networks.wait_for_workers(manifest, partial(self._is_in_check, version))
            await self._await(version, "warming up (slow after an installation)", warming)
        self._read_through.add(part.digest)

    def _is_in_check(self, version: str) -> bool:
        plan = self._plan
        return plan is not None and plan.phase is Phase.CHECK and plan.next == version

    async def _await(self, version: str, step: str, work: Coroutine[None, None, None]) -> None:
        """Report the seconds of long work as progress, so that an activation waits for it."""
        task = asyncio.create_task(work)
        try:
            for seconds in count(1):
                if (await asyncio.wait([task], timeout=1))[0]:
                    return task.result()
                self.activity = Activity(version=version, step=step, seconds=seconds)
                self._changed()
        finally:
            task.cancel()

    async def _store(self, verified: dict[str, Stamp]) -> None:
        """Workers serve by the stored stamps, so a copy counts as ready only once they have it."""
        if verified != self._verified:
            self._verified = {d: s for d, s in self._verified.items() if verified.get(d) == s}
            self._changed()
            await asyncio.to_thread(self._subscriptions.update, self._entry, verified=verified)
            self._verified = verified
