"""Keeping a graph's log, and the number of old versions that it refers to, within bounds."""

import asyncio
import time
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from central_server.catalog import cleanup, layer_log
from central_server.catalog.layer_log import EntryKind, LogEntry
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.layers.target import Target
from central_server.layers.writes import commit
from graphium.catalog import audit
from graphium.errors import Conflict
from graphium.graph.columnar.batches import array
from graphium.layers.lsm import LayerStore
from graphium.layers.rebasing import rebased
from graphium.layers.records import LOGGED, removals, with_new_ids

MAX_DELETED_ORIGINS = 6
"""Beyond these, records are rewritten. Each keeps a file and costs every new version a lineage."""

_FEWEST_ENTRIES, _FEWEST_ROWS = 200, 100_000  # below these a summary is not worth its while
_ORIGINS_SECONDS = 600


class Compactor:
    def __init__(self, central: Central) -> None:
        self._central = central
        self._summarised: dict[str, int] = {}
        self._looked: dict[str, tuple[object, float]] = {}

    async def step(self) -> float:
        graphs = await self._central.graphs.all()
        for graph in graphs:
            if graph.log.seq and not graph.fleet.activation and not graph.fleet.diverged:
                await self._summarise(graph)
                await self._look_at_origins(graph)
        await asyncio.to_thread(self._central.layers.tidy, graphs)
        return 2

    async def _summarise(self, graph: GraphSnapshot) -> None:
        if self._summarised.get(graph.name) == graph.log.seq:
            return
        for layer in await asyncio.to_thread(self._long_layers, graph):
            async with self._central.layers.lock("write", graph.name, layer):
                now = await self._central.graphs.get(graph.name)
                store = await self._central.layers.records(now)
                rows = await asyncio.to_thread(_rows, store, layer)
                entry = await asyncio.to_thread(LogEntry.of, layer, EntryKind.SUMMARY, rows)
                await commit(self._central, now, audit.SERVER, [entry], lambda tx: None, True)
        self._summarised[graph.name] = graph.log.seq

    def _long_layers(self, graph: GraphSnapshot) -> list[str]:
        """A summary costs as much as its layer, so it waits until the changes have earned it."""
        with self._central.catalog.read() as connection:
            layers = layer_log.outline(connection, graph.name, 0)
        long = []
        for layer, entries in layers.items():
            start = max(at for at, entry in enumerate(entries) if entry.kind != EntryKind.CHANGE)
            size, changes = entries[start].size, entries[start + 1 :]
            many = len(changes) > max(_FEWEST_ENTRIES, size // 1000)
            if many or sum(entry.size for entry in changes) > max(_FEWEST_ROWS, 2 * size):
                long.append(layer)
        return long

    async def _look_at_origins(self, graph: GraphSnapshot) -> None:
        retained = {graph.versions[name].id: name for name in graph.retained}
        pinned = {number for number, origin in graph.origins.items() if origin.part}
        situation, last = (retained, pinned), self._looked.get(graph.name)
        if last and last[0] == situation and time.monotonic() < last[1] + _ORIGINS_SECONDS:
            return
        if deleted := pinned - retained.keys():
            used = await self._origins_in_use(graph.name)
            for origin in sorted(deleted & used.keys())[:-MAX_DELETED_ORIGINS]:
                for layer in used[origin]:
                    await self._rebase(graph.name, layer, origin)
            if unused := deleted - (await self._origins_in_use(graph.name)).keys():
                await self._central.graphs.change(
                    graph.name, audit.SERVER, lambda tx: _release(tx, unused)
                )
        self._looked[graph.name] = situation, time.monotonic()

    async def _origins_in_use(self, name: str) -> dict[int, list[str]]:
        store = await self._central.layers.records(await self._central.graphs.get(name))
        return await asyncio.to_thread(_layers_by_origin, store)

    async def _rebase(self, name: str, layer: str, origin: int) -> None:
        """Rewrite a deleted version's records against the current one, or else the one before it.

        A record stays as it is if that would change its place on any stored version.
        """
        layers = self._central.layers
        async with layers.lock("write", name, layer):
            graph = await self._central.graphs.get(name)
            records = await asyncio.to_thread(_rows, await layers.records(graph), layer)
            left = old = records.filter(pc.equal(records["origin"], origin))
            targets = graph.fleet.central.history[::-1][:2] or graph.retained[-1:]
            stored = {
                version: await layers.placer(graph, version, [old], also_from=targets)
                for version in graph.retained
            }
            new = LOGGED.empty_table()
            for target in targets:
                moved = await asyncio.to_thread(rebased, left, stored[target], [*stored.values()])
                new = pa.concat_tables([new, moved])
                left = left.filter(pc.invert(pc.is_in(left["id"], moved["id"])))
            if not len(new):
                return

            def pin(tx: Transaction) -> None:
                if tx.graph.contents != graph.contents:
                    raise Conflict("the stored versions have changed")
                for target in targets:
                    Target(graph, target).pin(tx)
                lasting = np.count_nonzero(array(new, "origin") < 0)
                detail = f"{layer}: {len(old) - len(left)} rewritten, {lasting} lasting orphans"
                tx.record("rebase records", graph.origins[origin].version, detail)

            gone = removals(old.filter(pc.is_in(old["id"], new["id"])))
            rows = pa.concat_tables([gone, with_new_ids(new)])
            entry = await asyncio.to_thread(LogEntry.of, layer, EntryKind.CHANGE, rows)
            with suppress(Conflict):  # the next step finds the new situation
                await commit(self._central, graph, audit.SERVER, [entry], pin, True)


def _rows(store: LayerStore, layer: str) -> pa.Table:
    return store.rows(layer) if layer in store.names else LOGGED.empty_table()


def _layers_by_origin(store: LayerStore) -> dict[int, list[str]]:
    layers: dict[int, list[str]] = {}
    for layer in store.names:
        for origin in store.rows(layer)["origin"].unique().to_pylist():
            layers.setdefault(origin, []).append(layer)
    return layers


def _release(tx: Transaction, numbers: set[int]) -> None:
    """No write can come to need a deleted version that no record needs now."""
    for number in numbers:
        if part := (origin := tx.graph.origins[number]).part:
            cleanup.mark_for_cleanup(tx.connection, part.hashes)
            layer_log.set_origin(tx, number, origin.replace(part=None))
