"""What a satellite serves, and the gate in front of `current`."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from graphium.errors import Conflict, NotFound, Unavailable
from graphium.events import Offer, Offers
from graphium.fleet.member_state import Start, current_version
from graphium.layers.lsm import LayerStore, OpenLayerStores
from graphium.models.versions import CURRENT, Metadata, Part, State
from graphium.server.budget import Priority
from graphium.server.copies import OpenCopies
from graphium.server.derived import DerivedFiles
from graphium.server.networks import network_suffix
from graphium.server.versions import OpenVersion, Version
from graphium.server.worker import Worker
from graphium.store.folders import Stamp
from satellite_server.clock import now
from satellite_server.downloads.files import PartFiles, file_name
from satellite_server.settings import SatelliteSettings
from satellite_server.subscriptions import (
    Subscriptions,
    SubscriptionState,
    layers_path,
    parts_path,
    store_name,
)

_LOOK_SECONDS = 0.003


@dataclass(frozen=True)
class _Held(Version):
    copy: Path
    verified: Stamp | None
    files: PartFiles | None
    """Where a read may unpack it from. The current version is left to the worker that syncs."""
    layer_store: Path | None
    is_live: bool
    """Whether the satellite follows its layers."""


class ServedVersions:
    def __init__(
        self,
        settings: SatelliteSettings,
        start: Start,
        subscriptions: Subscriptions,
        worker: Worker,
    ):
        self._settings = settings
        self._start = start
        self.derived = DerivedFiles(settings.data, worker, self._copy_of, settings.spare_gigabytes)
        self.open_copies = OpenCopies(self.derived.spares, worker)
        self.layer_stores = OpenLayerStores()
        self._subscriptions = subscriptions
        self._held: dict[str, tuple[SubscriptionState, dict[str, _Held]]] = {}
        self._queues: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def names(self) -> dict[str, str]:
        graphs = (entry.subscription.graph for entry in self._subscriptions.all())
        return {graph: graph for graph in graphs}

    async def versions(self, graph: str) -> list[Metadata]:
        held = self._versions(self._subscriptions.get(graph)).values()
        return sorted((version.metadata for version in held), key=lambda metadata: metadata.id)

    async def offers(self) -> Offers:
        offers = {}
        for graph in await self.names():
            current = None
            with suppress(NotFound, Unavailable):
                current = self.current(graph).metadata.version
            with suppress(NotFound):  # the subscription has just ended
                states = {each.version: each.state for each in await self.versions(graph)}
                offers[graph] = Offer(states, current, layers=self._last_writes(graph))
        return offers

    def _last_writes(self, graph: str) -> dict[str, int]:
        """Return those in the current version's layers, even while the gate is closed."""
        entry = self._subscriptions.get(graph)
        plan = entry.member_state.plan
        held = self._versions(entry).get(plan.current) if plan and plan.current else None
        store = self.layer_stores.get(held.layer_store) if held and held.layer_store else None
        return store.writes if store else {}

    async def version(self, graph: str, version: str) -> Version:
        if version.lower() == CURRENT:
            return await self._through_gate(graph)
        entry = self._subscriptions.get(graph)
        if found := self._versions(entry).get(version):
            return found
        if entry.member_state.plan is None:
            raise Unavailable("the satellite has not joined its group yet")
        raise NotFound(
            f"version {version[:100]} of {graph} is not published to this satellite, or was deleted"
        )

    async def segments(self, version: Version) -> OpenVersion:
        assert isinstance(version, _Held)
        return await self._open_or_unpack(version, Priority.READER)

    async def layer_store(self, version: Version) -> LayerStore:
        assert isinstance(version, _Held)
        return self._open_layer_store(version)

    async def evict_derived(self) -> float:
        listed, copies = self.derived.listing(), list[Path]()
        in_use = {digest for entry in self._subscriptions.all() for digest in entry.verified}
        for entry in self._subscriptions.all():
            versions = self._versions(entry).values()
            copies += [version.copy for version in versions]
            in_use |= {version.copy.stem for version in versions if version.is_live}
        stored = in_use | {copy.stem for copy in copies}
        await self.derived.spares.evict({*listed, *filter(Path.exists, copies)}, stored, in_use)
        prepared = {network_suffix(mode) for mode in self._settings.modes}
        others = [p for p in listed if p.stem not in stored or p.suffix[1:] not in prepared]
        await self.derived.evict(others, stored, in_use=set())
        return 2

    async def require_ready(self) -> None:
        graphs = await self.names()
        if not graphs:
            raise Unavailable("the satellite has no subscription")
        for graph in graphs:
            plan = self._subscriptions.get(graph).member_state.plan
            if plan and plan.activation:  # a hold is brief, so wait for its end
                await self._through_gate(graph)
            else:
                self.current(graph)

    def current(self, graph: str) -> Version:
        """Return the current version if the gate is open at this instant."""
        entry = self._subscriptions.get(graph)
        version = self._versions(entry)[current_version(entry.member_state, self._start, now())]
        self._open(version)
        if version.layer_store:
            self._open_layer_store(version)
        return version

    async def _through_gate(self, graph: str) -> Version:
        try:
            return self.current(graph)
        except Unavailable:
            pass
        try:  # the first in the queue keeps looking, and the others look when their turn comes
            async with asyncio.timeout(self._settings.gate_timeout), self._queues[graph]:
                while True:
                    with suppress(Unavailable):
                        return self.current(graph)
                    await asyncio.sleep(_LOOK_SECONDS)
        except TimeoutError:
            return self.current(graph)

    async def _copy_of(self, part: Part, priority: Priority) -> Path:
        self.derived.spares.hold(part.digest)
        for entry in self._subscriptions.all():
            path = self._files(entry).copy(part.digest)
            if segments := self.open_copies.open(path, entry.verified.get(part.digest)):
                return segments.unpacked.path
        for entry in self._subscriptions.all():
            for version in self._versions(entry).values():
                if version.files and version.copy.stem == part.digest:
                    return (await self._open_or_unpack(version, priority)).unpacked.path
        raise Unavailable("the satellite does not hold both versions intact yet")

    def _files(self, entry: SubscriptionState) -> PartFiles:
        return PartFiles(parts_path(self._settings.data, entry), self.derived)

    async def _open_or_unpack(self, version: _Held, priority: Priority) -> OpenVersion:
        self.derived.spares.hold(version.copy.stem)
        try:
            return self._open(version)
        except Unavailable:
            if version.files is None:
                raise
        unpack = partial(version.files.unpack, version.require_manifest().graph_part, priority)
        return await self.open_copies.open_or_unpack(version.copy, unpack, priority)

    def _open(self, version: _Held) -> OpenVersion:
        if segments := self.open_copies.open(version.copy, version.verified):
            return segments
        name = version.metadata.version
        raise Unavailable(f"the satellite does not hold version {name} intact yet")

    def _open_layer_store(self, version: _Held) -> LayerStore:
        name = version.metadata.version
        if version.layer_store is None and not version.is_live:
            raise Conflict(
                f"this satellite does not keep the layers of version {name}: ask the central"
            )
        if version.layer_store and (store := self.layer_stores.get(version.layer_store)):
            return store
        raise Unavailable(f"the satellite does not hold the layers of version {name} intact yet")

    def _versions(self, entry: SubscriptionState) -> dict[str, _Held]:
        graph, plan = entry.subscription.graph, entry.member_state.plan
        known = self._held.get(graph)
        if known and known[0] is entry:
            return known[1]
        versions, layer_stores = {}, layers_path(self._settings.data, entry)
        files, stored = self._files(entry), set(entry.stored)
        for name, release in (plan.keep if plan else {}).items():
            digest, state = release.manifest.graph_part.digest, release.metadata.state
            is_stored = file_name(release.manifest.graph_part) in stored
            if state is not State.ACTIVE and plan and name == plan.next:
                state = State.ACTIVATING
            elif state is not State.ACTIVE and not (is_stored or digest in entry.verified):
                state = State.PUBLISH
            has_store = store_name(release) in entry.layer_stores
            # The current version lacks one only while the graph's first write is on its way.
            is_current = plan is not None and name == plan.current
            versions[name] = _Held(
                metadata=release.metadata.replace(graph_name=graph, state=state),
                manifest=release.manifest,
                has_layers=has_store if is_current else bool(entry.layer_stores),
                layer_store=layer_stores / store_name(release) if has_store else None,
                is_live=plan is not None and name in plan.live,
                copy=files.copy(digest),
                files=files if is_stored and not is_current else None,
                verified=entry.verified.get(digest),
            )
        self._held[graph] = entry, versions
        return versions
