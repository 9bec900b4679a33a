"""Keeping the layers of a subscription's live versions in step with the central's log."""

import asyncio
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from graphium.errors import Corrupt, Unavailable
from graphium.fleet.messages import PROTOCOL, LayerRequest, Plan, Release, as_reason
from graphium.layers.copies import HeldRecords, copies_to_bytes
from graphium.layers.lsm import EMPTY, LayerStore, OpenLayerStores
from graphium.layers.updates import LayerUpdate
from graphium.models.layers import LogHead
from graphium.util.progress import Progress
from graphium.web.errors import known
from satellite_server.central_client import CentralClient
from satellite_server.retries import shielded, wait_for_wake
from satellite_server.subscriptions import Subscriptions, SubscriptionState, layers_path, store_name

_SHORTEST_PAUSE, _PAUSE_AFTER_WAIT = 0.1, 0.5
_MAX_WAITS = 3600  # the central keeps each for a second, while it carries records to a version
_USUAL_WAIT_SECONDS = 60


class LayerDownloader:
    def __init__(
        self,
        data: Path,
        entry: SubscriptionState,
        subscriptions: Subscriptions,
        client: CentralClient,
        changed: Callable[[], None],
    ) -> None:
        self.head: LogHead | None = None
        """The log's last write as the central has told it, or None before it has."""
        self.error: str | None = None
        self._entry = entry
        self._subscriptions = subscriptions
        self._client = client
        self._changed = changed
        self._root = layers_path(data, entry)
        self._plan = entry.member_state.plan
        self._served = entry.layer_stores
        self._protocols = entry.store_protocols
        self._layer_stores = OpenLayerStores()
        self._fetched_for: dict[str, LogHead] = {}
        self._locks: dict[str, asyncio.Lock] = {}
        self._storing = asyncio.Lock()
        self._wake = asyncio.Event()
        self._failing_since: float | None = None

    def follow(self, plan: Plan, head: LogHead) -> None:
        if plan is not self._plan or head != self.head:
            self._plan, self.head = plan, head
            self._wake.set()

    def folder_of(self, release: Release) -> Path | None:
        name = store_name(release)
        return self._root / name if name in self._served else None

    def head_of(self, release: Release) -> LogHead | None:
        """Return the last write in a version's store, if there is an intact one."""
        store = self._layer_store_of(release)
        return store.head if store else None

    def last_held(self, plan: Plan) -> LogHead | None:
        heads = (head for version in plan.live if (head := self.head_of(plan.keep[version])))
        return max(heads, key=lambda head: head.order, default=None)

    async def hand_back(self, plan: Plan) -> None:
        """Send the central all records, with those on the current version first."""
        versions = sorted(plan.live, key=lambda version: version != plan.current)
        stores = [(plan.keep[v], self._layer_store_of(plan.keep[v])) for v in versions]

        def copy(release: Release, store: LayerStore) -> HeldRecords:
            digest, protocol = release.manifest.graph_part.digest, self._protocol_of(release)
            return HeldRecords(
                release.metadata.version, digest, protocol, LayerUpdate.of(store, None)
            )

        message = await asyncio.to_thread(
            lambda: copies_to_bytes([copy(release, each) for release, each in stores if each])
        )
        await self._client.upload_records(plan.member, message)

    async def catch_up(self, plan: Plan, version: str, progress: Progress) -> None:
        """Get a live version's layers before it is first served, and all writes before a vote."""
        if version != plan.next and store_name(plan.keep[version]) in self._served:
            return None
        for waits in range(_MAX_WAITS):
            try:
                return await self._fetch(plan, version)
            except Unavailable as error:
                if isinstance(error, Corrupt) or waits == _MAX_WAITS - 1:
                    raise
            progress("waiting for its layers", waits / _MAX_WAITS)
            await asyncio.sleep(_SHORTEST_PAUSE)
        return None

    async def step(self) -> float:
        """Bring all live versions up to date side by side, then wait for the next write."""
        self._wake.clear()
        if (plan := self._plan) and self.head is not None:
            fetches = (self._fetch(plan, version) for version in plan.live)
            failures = list(filter(None, await asyncio.gather(*fetches, return_exceptions=True)))
            error = as_reason(str(known(failures[0]))) if failures else None
            if error != self.error:
                self.error = error
                self._changed()
            await self._drop_others()
            self._failing_since = (self._failing_since or time.monotonic()) if failures else None
            if self._failing_since:
                # The central says "not yet" while it carries records to a new version.
                is_early = time.monotonic() - self._failing_since < _USUAL_WAIT_SECONDS
                if is_early and all(type(each) is Unavailable for each in failures):
                    return _PAUSE_AFTER_WAIT
                raise failures[0]
        await wait_for_wake(self._wake)
        return _SHORTEST_PAUSE

    def _layer_store_of(self, release: Release) -> LayerStore | None:
        folder = self.folder_of(release)
        return self._layer_stores.get(folder) if folder else None

    def _protocol_of(self, release: Release) -> int:
        return self._protocols.get(store_name(release), 1)

    def _live_names(self) -> set[str]:
        plan = self._plan
        return {store_name(plan.keep[version]) for version in plan.live} if plan else set()

    async def _fetch(self, plan: Plan, version: str) -> None:
        name, head = store_name(plan.keep[version]), self.head
        if version not in plan.live or head is None or not (head.seq or name in self._served):
            return
        async with self._locks.setdefault(name, asyncio.Lock()):
            folder = self._root / name
            store = self._layer_stores.get(folder)
            whole = self._protocol_of(plan.keep[version]) != PROTOCOL
            if whole or not store or head not in (store.head, self._fetched_for.get(name)):
                if store and not whole:
                    await self._follow(version, folder, store)
                else:
                    await self._begin(plan, version, folder, store)
                self._fetched_for[name] = head  # the store may now be ahead of it
                self._changed()
            await self._serve(lambda names: names | {name}, fetched=name)

    async def _follow(self, version: str, folder: Path, store: LayerStore) -> None:
        update = await self._update(version, store)
        # A central of another release may place records differently, so this is then no copy.
        source = store.source if store.source == update.source else ""
        await shielded(store.advanced, folder, update.head, update.changes, update.writes, source)

    async def _begin(self, plan: Plan, version: str, folder: Path, held: LayerStore | None) -> None:
        """Start from the layers of another version if there are any, and get only what differs."""
        others = sorted(set(plan.live) - {version}, key=lambda each: each != plan.current)
        releases = (plan.keep[each] for each in others if not held)
        stores = (self._layer_store_of(r) for r in releases if self._protocol_of(r) == PROTOCOL)
        base = next((store for store in stores if store and store.source), EMPTY)
        update = await self._update(version, held or base, whole=base is EMPTY, base=base.source)

        def write() -> None:
            start = base.shared_with(folder, update.head)
            start.advanced(folder, update.head, update.changes, update.writes, update.source)

        await shielded(write)

    async def _update(
        self, version: str, held: LayerStore, whole: bool = False, base: str = ""
    ) -> LayerUpdate:
        asked = LayerRequest(**held.head.model_dump(), protocol=PROTOCOL, whole=whole, base=base)
        message = await self._client.layer_update(version, asked)
        return await asyncio.to_thread(LayerUpdate.from_bytes, message)

    async def _drop_others(self) -> None:
        await self._serve(lambda names: names & self._live_names())
        for folder in self._root.glob("*"):
            async with self._locks.setdefault(folder.name, asyncio.Lock()):
                if folder.name not in self._live_names() | set(self._served):
                    await shielded(shutil.rmtree, folder)

    async def _serve(
        self, edit: Callable[[set[str]], set[str]], fetched: str | None = None
    ) -> None:
        """Workers go by the stored list, and hold a read back if a listed store is not intact."""
        async with self._storing:
            names = sorted(edit(set(self._served)))
            marked = self._protocols | ({fetched: PROTOCOL} if fetched else {})
            protocols = {name: marked[name] for name in names if name in marked}
            if (names, protocols) != (self._served, self._protocols):
                changes = {"layer_stores": names, "store_protocols": protocols}
                await asyncio.to_thread(self._subscriptions.update, self._entry, **changes)
                self._served, self._protocols = names, protocols
                self._changed()
