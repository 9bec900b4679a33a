"""Keeping the versions of a plan on disk, and the live ones unpacked, with their networks."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from graphium.errors import Corrupt, is_bug
from graphium.fleet.messages import Activity, Phase, Plan, as_reason
from graphium.models.versions import ROADS, Part
from graphium.server.copies import verify_or_remove
from graphium.store.folders import Stamp, stamp
from graphium.web.errors import known
from satellite_server.downloads.files import file_name
from satellite_server.downloads.layers import LayerDownloader
from satellite_server.downloads.networks import Networks
from satellite_server.downloads.parts import Fetcher
from satellite_server.downloads.steps import Interrupted, Steps
from satellite_server.retries import Failures, wait_for_wake
from satellite_server.subscriptions import Subscriptions, SubscriptionState

log = logging.getLogger(__name__)

_DAMAGED = "its files were damaged, and are being rebuilt"


class VersionDownloader:
    def __init__(
        self,
        entry: SubscriptionState,
        subscriptions: Subscriptions,
        fetcher: Fetcher,
        layers: LayerDownloader,
        networks: Networks,
        is_consumed: Callable[[str], bool],
        changed: Callable[[], None],
    ) -> None:
        """`is_consumed` tells whether a consumer may still use a version that is not live."""
        self.activity: Activity | None = None
        self.checked: str | None = None
        """The last activation whose version was read through and found intact."""
        self._entry = entry
        self._subscriptions = subscriptions
        self._layers = layers
        self._networks = networks
        self._changed = changed
        self._is_consumed = is_consumed
        self._files = fetcher.files
        self.copy = fetcher.files.copy
        self._fetcher = fetcher
        self._plan = entry.member_state.plan
        self._verified = entry.verified
        self._stored = entry.stored
        self._read_through: set[str] = set()  # digests, since this process started
        self._damaged: set[str] = set()
        self._without_networks: set[str] = set()  # served already, but not yet called ready
        self._failures = Failures()
        self._wake = asyncio.Event()

    @property
    def ready(self) -> list[str]:
        whole = self._verified.keys() - self._without_networks
        live, stored = self._plan.live if self._plan else [], set(self._stored)
        return [
            version
            for version, part in self._parts().items()
            if (part.digest in whole if version in live else file_name(part) in stored)
        ]

    @property
    def errors(self) -> dict[str, str]:
        damaged = {v: _DAMAGED for v, part in self._parts().items() if part.digest in self._damaged}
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
            self.copy(self._parts(plan)[plan.current].digest).unlink(missing_ok=True)

    async def step(self) -> float:
        """Do the most urgent thing, or wait for one."""
        self._wake.clear()
        if self._plan:
            await self._take_stock(self._plan)
        if self._plan and (version := self._most_urgent(self._plan)):
            await self._try(self._plan, version)
            return 0
        if self._plan:
            await asyncio.to_thread(self._files.remove_all_but, self._parts().values())
        await wait_for_wake(self._wake)
        return 0

    def _parts(self, plan: Plan | None = None) -> dict[str, Part]:
        plan = plan or self._plan
        keep = plan.keep if plan else {}
        return {version: release.manifest.graph_part for version, release in keep.items()}

    async def _take_stock(self, plan: Plan) -> None:
        """Give up the copies that have changed or left use, and note whose files are there."""
        parts, stored = self._parts(plan), set(self._stored)
        in_use = {
            part.digest for v, part in parts.items() if v in plan.live or self._is_consumed(v)
        }
        kept = {d: s for d, s in self._verified.items() if d in in_use and stamp(self.copy(d)) == s}
        # A live version is first served once it has its layers, and so is verified.
        stored |= {file_name(p) for v, p in parts.items() if v not in plan.live or p.digest in kept}
        stored &= {file_name(part) for part in parts.values() if self._files.has(part)}
        self._read_through &= in_use
        self._damaged &= {parts[version].digest for version in plan.live}
        if (names := sorted(stored)) != self._stored:
            await asyncio.to_thread(self._subscriptions.update, self._entry, stored=names)
            self._stored = names
            self._changed()
        await self._store(kept)

    def _most_urgent(self, plan: Plan) -> str | None:
        parts, ready, stored = self._parts(plan), self.ready, set(self._stored)
        first = (plan.current, plan.next, *reversed(parts))
        live = [version for version in first if version and version in plan.live]
        lacking = [v for v in live if v not in ready or self._is_unchecked(plan, v)]
        unread = [v for v in live if parts[v].digest not in self._read_through]
        unstored = [v for v in reversed(parts) if file_name(parts[v]) not in stored]
        return next(filter(self._failures.is_due, lacking + unread + unstored), None)

    def _is_unchecked(self, plan: Plan, version: str) -> bool:
        return (
            plan.phase is Phase.CHECK and version == plan.next and self.checked != plan.activation
        )

    def _is_in_the_way(self, version: str, was_live: bool) -> bool:
        """Tell whether work on a version has lost its purpose, or delays the vote on another."""
        plan = self._plan
        if plan is None or (was_live and version not in plan.live):
            return True
        urgent = self._most_urgent(plan) or version
        return urgent != version and self._is_unchecked(plan, urgent)

    def _report(self, activity: Activity) -> None:
        before, self.activity = self.activity, activity
        if not before or (activity.seconds and activity != before):
            self._changed()

    async def _try(self, plan: Plan, version: str) -> None:
        is_in_the_way = partial(self._is_in_the_way, version, was_live=version in plan.live)
        progress = Steps(version, self._report, is_in_the_way)
        part = self._parts(plan)[version]
        is_served = version in self.ready and part.digest in self._read_through
        try:
            if version in plan.live and (not is_served or self._is_unchecked(plan, version)):
                await self._make_ready(plan, version, progress)
                if version == plan.next:
                    self.checked = plan.activation
            else:
                await self._fetcher.store(part, self._similar(plan, version), progress)
            self._failures.forget(version)
        except Interrupted:
            log.info("The work on version %s has made way for another", version)
        except Exception as error:
            reason = as_reason(str(known(error)))
            if self._failures.add(version, reason):
                log.warning("Version %s is not ready: %s", version, reason, exc_info=is_bug(error))
        finally:
            self.activity = None
            self._changed()

    def _similar(self, plan: Plan, version: str) -> list[Part]:
        """Versions that were published close together are the most alike."""
        if plan.keep[version].manifest.kind != ROADS:
            return []
        parts = list(self._parts(plan).values())
        place = list(plan.keep).index(version)
        nearest = sorted(range(len(parts)), key=lambda other: abs(other - place))
        return [parts[other] for other in nearest[1:] if parts[other].digest in self._verified]

    async def _make_ready(self, plan: Plan, version: str, progress: Steps) -> None:
        manifest = plan.keep[version].manifest
        part, has_networks = manifest.graph_part, self._networks.are_wanted(manifest)
        self._files.derived.spares.hold(part.digest)
        path = self.copy(part.digest)
        try:  # removing it closes the gate, even if nothing can be stored
            intact = await asyncio.to_thread(verify_or_remove, path)
        except Corrupt:
            log.warning("Version %s is not ready: %s", version, _DAMAGED)
            self._damaged.add(part.digest)
            intact = None
        if intact is None:
            await self._store({d: s for d, s in self._verified.items() if d != part.digest})
            await self._fetcher.fetch(part, self._similar(plan, version), progress)
            intact = stamp(path)
            assert intact
            log.info("Version %s of %s is ready", version, self._entry.subscription.graph)
        await self._layers.catch_up(plan, version, progress)
        if has_networks and part.digest not in self._verified:
            self._without_networks.add(part.digest)
        await self._store(self._verified | {part.digest: intact})
        self._damaged.discard(part.digest)
        if has_networks:
            await progress.watch("building routing networks", self._networks.build(manifest))
            self._without_networks.discard(part.digest)
            warming = self._networks.wait_for_workers(manifest, partial(self._is_in_check, version))
            await progress.watch("warming up (slow after an installation)", warming)
        self._read_through.add(part.digest)

    def _is_in_check(self, version: str) -> bool:
        plan = self._plan
        return plan is not None and plan.phase is Phase.CHECK and plan.next == version

    async def _store(self, verified: dict[str, Stamp]) -> None:
        """Workers serve by the stored stamps, so a copy counts as ready only once they have it."""
        if verified != self._verified:
            self._verified = {d: s for d, s in self._verified.items() if verified.get(d) == s}
            self._changed()
            await asyncio.to_thread(self._subscriptions.update, self._entry, verified=verified)
            self._verified = verified
