"""A replica's access to all graphs: reading the newest state, changing it, waiting for change."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from central_server.catalog.snapshot import GraphSnapshot, load, unknown
from central_server.catalog.transaction import Transaction, change_graph
from graphium.catalog import audit
from graphium.catalog.database import Catalog
from graphium.errors import NotFound
from graphium.fleet.state import Timing

T = TypeVar("T")

_REVISION = (
    "SELECT graphs.name, graphs.revision FROM views JOIN graphs ON graphs.name = views.graph "
    "WHERE views.name = :name"
)
_IDLE_PAUSE, _ACTIVATION_PAUSE = 0.1, 0.01


class Graphs:
    def __init__(self, catalog: Catalog, timing: Timing) -> None:
        self.catalog = catalog
        self._timing = timing
        self._known: dict[str, GraphSnapshot] = {}
        self._changed: dict[str, asyncio.Event] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def get(self, name: str) -> GraphSnapshot:
        """Return the graph of a graph's or view's name, as it is at some instant in this call."""
        rows = await self.catalog.peek(_REVISION, name=name)
        graph = await self._at(*rows[0]) if rows else None
        if graph is None or name not in graph.views:
            raise unknown(name)
        return graph

    async def all(self) -> list[GraphSnapshot]:
        rows = await self.catalog.peek("SELECT name, revision FROM graphs")
        for name in self._known.keys() - {name for name, _ in rows}:  # deleted, or now a view
            del self._known[name]
            self._wake(name)
        found = []
        for name, revision in rows:
            with suppress(NotFound):  # it has just gone
                found.append(await self._at(name, revision))
        return found

    async def change(
        self, name: str, account: str, work: Callable[[Transaction], T], create: bool = False
    ) -> tuple[T, GraphSnapshot]:
        """Do `work` in a thread, under the graph's lock. Return its result and the new graph."""
        change = partial(change_graph, self.catalog, name, account, self._timing, work)
        async with self._lock(f"change {name}"):
            result, graph = await asyncio.to_thread(change, self._known.get, create)
            self._remember(graph)
            return result, graph

    async def after(self, graph: GraphSnapshot) -> GraphSnapshot | None:
        """Wait until this replica knows another state of a graph, or None if it may be gone."""
        while (known := self._known.get(graph.name)) and known.revision == graph.revision:
            await self._changed.setdefault(graph.name, asyncio.Event()).wait()
        return known

    async def pause(self, name: str, seconds: float) -> None:
        """Sleep, but no longer than until a graph changes."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.setdefault(name, asyncio.Event()).wait()

    async def watch(self) -> float:
        """Learn what other replicas have committed, and act on deadlines."""
        running = [(graph.name, graph.fleet.activation) for graph in await self.all()]
        for name, activation in running:
            if activation and activation.deadline and activation.deadline <= time.time():
                await self.change(name, audit.SERVER, Transaction.review)
        return _ACTIVATION_PAUSE if any(activation for _, activation in running) else _IDLE_PAUSE

    async def _at(self, name: str, revision: str) -> GraphSnapshot:
        """Return a graph at a revision that was just read, or at a later one."""
        if (graph := self._known.get(name)) and graph.revision == revision:
            return graph
        async with self._lock(f"load {name}"):
            if (graph := self._known.get(name)) and graph.revision == revision:
                return graph
            graph = await self.catalog.ask(load, name)
            self._remember(graph)
            return graph

    def _remember(self, graph: GraphSnapshot) -> None:
        """An older state may win this race. That is harmless, as readers compare revisions."""
        known = self._known.get(graph.name)
        if known is None or known.revision != graph.revision:
            self._known[graph.name] = graph
            self._wake(graph.name)

    def _wake(self, name: str) -> None:
        if event := self._changed.pop(name, None):
            event.set()

    def _lock(self, purpose: str) -> asyncio.Lock:
        return self._locks.setdefault(purpose, asyncio.Lock())
