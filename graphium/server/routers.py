"""The routers of a server, whose work is done in threads while other requests go on."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache

from graphium.layers.lsm import EMPTY, LayerStore
from graphium.routing.request import Criterion, Mode, Point
from graphium.routing.route import Route
from graphium.store.folders import stamp
from graphium.store.unpacked import Unpacked

if TYPE_CHECKING:
    from graphium.routing.router import Router

VERSIONS_KEPT = 3
"""How many versions of each graph keep their networks: those that were routed on last."""

# Twice the cores, so that a short route seldom waits for long ones. Each search holds labels.
_SEARCHES_AT_ONCE = min(16, 2 * (os.cpu_count() or 1))


class _Kept:
    """One version's router. Requests wait for it here, where waiting takes up no thread."""

    def __init__(self, graph: Unpacked) -> None:
        self.graph = graph
        self.stamp = stamp(graph.path)
        self._router: Router | None = None
        self._preparing = asyncio.Lock()

    async def router(self, mode: Mode) -> "Router":
        if self._router is not None and self._router.is_prepared(mode):
            return self._router
        async with self._preparing:
            return await asyncio.to_thread(self._prepare, mode)

    def _prepare(self, mode: Mode) -> "Router":
        from graphium.routing.router import Router  # a server that never routes needs no compiler

        self._router = self._router or Router(self.graph)
        self._router.prepare(mode)
        return self._router


class Routers:
    def __init__(self) -> None:
        self._kept: defaultdict[str, LRUCache[Path, _Kept]] = defaultdict(
            lambda: LRUCache(VERSIONS_KEPT)
        )
        self._searching = asyncio.Semaphore(_SEARCHES_AT_ONCE)

    async def route(
        self,
        name: str,
        graph: Unpacked,
        points: Sequence[Point],
        mode: Mode,
        criterion: Criterion,
        layers: LayerStore = EMPTY,
        moment: float | None = None,
    ) -> Route:
        """Find a route on one version of the graph or view that has a name."""
        kept = self._kept[name].get(graph.path)
        if kept is None or kept.stamp != stamp(graph.path):
            kept = self._kept[name][graph.path] = _Kept(graph)
        router = await kept.router(mode)
        async with self._searching:
            return await asyncio.to_thread(router.route, points, mode, criterion, layers, moment)

    async def tidy(self) -> float:
        """Drop the networks of deleted versions, and return the seconds until the next look."""
        for versions in self._kept.values():
            for path in list(versions):
                if not path.exists():
                    del versions[path]
        return 5
