"""The routers of a server, whose work is done in threads while other requests go on."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from cachetools import LRUCache

from graphium.errors import NoRoad
from graphium.layers.lsm import LayerStore
from graphium.routing.request import Criterion, Mode
from graphium.server.budget import Priority
from graphium.server.networks import network
from graphium.server.versions import Version, VersionSource, layer_store_of
from graphium.store.folders import stamp
from graphium.store.unpacked import Unpacked

if TYPE_CHECKING:
    from graphium.routing.network import Network
    from graphium.routing.router import Router

T = TypeVar("T")

VERSIONS_KEPT = 3
"""How many versions of each graph keep their networks open: those that were routed on last."""

_WARMED_KEPT = 2
"""So do the versions that were warmed up last, which are the current and the next one."""

# Twice the cores, so that a short route seldom waits for long ones. Each search holds labels.
_SEARCHES_AT_ONCE = min(16, 2 * (os.cpu_count() or 1))


class _Kept:
    """One version's router, and the networks that it has been given."""

    def __init__(self, graph: Unpacked) -> None:
        from graphium.routing.router import Router  # a server that never routes needs no compiler

        self.stamp = stamp(graph.path)
        self.networks: dict[Mode, Network] = {}
        self.router = Router(graph, self.networks.__getitem__)


class Routers:
    def __init__(self, source: VersionSource) -> None:
        self._source = source
        self._kept: defaultdict[str, LRUCache[Path, _Kept]] = defaultdict(
            lambda: LRUCache(VERSIONS_KEPT)
        )
        self._warmed: defaultdict[str, LRUCache[Path, _Kept]] = defaultdict(
            lambda: LRUCache(_WARMED_KEPT)
        )
        self._creating = asyncio.Lock()
        self._searching = asyncio.Semaphore(_SEARCHES_AT_ONCE)

    async def run(
        self, version: Version, mode: Mode, work: "Callable[[Router, LayerStore], T]"
    ) -> T:
        """Call `work` in a thread, with a version's layers and its router, ready for one mode."""
        router = await self._router(version, mode)
        layers = await layer_store_of(self._source, version)
        async with self._searching:
            return await asyncio.to_thread(work, router, layers)

    async def warm_up(self, version: Version, mode: Mode) -> None:
        """Do now what would make a version's first route slower than the next."""
        name, graph = version.metadata.graph_name, (await self._source.segments(version)).unpacked
        self._warmed[name][graph.path] = await self._kept_for(name, graph)
        await asyncio.to_thread((await self._router(version, mode)).warm_up, mode)
        if version.has_layers:
            await self.run(version, mode, partial(_read_layers, mode))

    async def tidy(self) -> float:
        """Drop the networks of deleted versions, and return the seconds until the next look."""
        for versions in (*self._kept.values(), *self._warmed.values()):
            for path in list(versions):
                if not path.exists():
                    del versions[path]
        return 5

    async def _router(self, version: Version, mode: Mode) -> "Router":
        """Requests wait for a network here, where waiting takes up no thread."""
        graph = (await self._source.segments(version)).unpacked
        kept = await self._kept_for(version.metadata.graph_name, graph)
        if mode not in kept.networks:
            recipe = network(version.require_manifest().graph_part, mode)
            kept.networks.setdefault(mode, await self._source.derived.get(recipe, Priority.READER))
        return kept.router

    async def _kept_for(self, name: str, graph: Unpacked) -> _Kept:
        def known() -> _Kept | None:
            kept = self._kept[name].get(graph.path) or self._warmed[name].get(graph.path)
            return kept if kept and kept.stamp == stamp(graph.path) else None

        if kept := known():
            return kept
        async with self._creating:
            kept = self._kept[name][graph.path] = known() or await asyncio.to_thread(_Kept, graph)
            return kept


def _read_layers(mode: Mode, router: "Router", layers: LayerStore) -> None:
    """Any request has the router read all closures and speeds, wherever its point is."""
    from graphium.routing.options import RouteOptions

    with suppress(NoRoad):
        router.nearest((0, 0), 1, RouteOptions(mode, Criterion.CURRENT_DURATION), layers)
