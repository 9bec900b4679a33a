"""Keeping a graph's log, and the number of old versions that it refers to, within bounds."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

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
from graphium.layers.placing import Placer
from graphium.layers.rebasing import rebased, unmoved
from graphium.layers.records import LOGGED, removals, with_new_ids
from graphium.server.budget import Priority

T = TypeVar("T")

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
        graph = await self._central.graphs.get(name)
        old = await self._records_of(graph, layer, origin)
        targets = graph.fleet.central.history[::-1][:2] or graph.retained[-1:]
        if not len(new := await self._rewritten(graph, old, targets)):
            return
        gone = removals(old.filter(pc.is_in(old["id"], new["id"])))
        rows = pa.concat_tables([gone, with_new_ids(new)])
        entry = await asyncio.to_thread(LogEntry.of, layer, EntryKind.CHANGE, rows)

        def pin(tx: Transaction) -> None:
            if tx.graph.contents != graph.contents:
                raise Conflict("the stored versions have changed")
            for target in targets:
                Target(graph, target).pin(tx)
            lasting = np.count_nonzero(array(new, "origin") < 0)
            detail = f"{layer}: {len(gone)} rewritten, {lasting} lasting orphans"
            tx.record("rebase records", graph.origins[origin].version, detail)

        async with self._central.layers.lock("write", name, layer):
            now = await self._central.graphs.get(name)
            if old.equals(await self._records_of(now, layer, origin)):
                with suppress(Conflict):  # a later step finds the new situation
                    await commit(self._central, now, audit.SERVER, [entry], pin, True)

    async def _records_of(self, graph: GraphSnapshot, layer: str, origin: int) -> pa.Table:
        records = await asyncio.to_thread(_rows, await self._central.layers.records(graph), layer)
        return records.filter(pc.equal(records["origin"], origin))

    async def _rewritten(self, graph: GraphSnapshot, old: pa.Table, targets: list[str]) -> pa.Table:
        """Return each record as written against the first target that keeps all its places.

        This unpacks every stored version. Each is read in a task of its own, so that it can be
        evicted before the others are done.
        """

        async def on(version: str, work: Callable[[Placer], T]) -> T:
            placer = await self._central.layers.placer(graph, version, [old], targets, Priority.JOB)
            return await asyncio.to_thread(work, placer)

        def tried(placer: Placer) -> list[pa.Table]:
            return [unmoved(rows, old, placer) for rows in drafts]

        drafts = [await on(target, partial(rebased, old)) for target in targets]
        for version in graph.retained:
            drafts = await asyncio.create_task(on(version, tried))
        new = LOGGED.empty_table()
        for rows in drafts:
            new = pa.concat_tables([new, rows.filter(pc.invert(pc.is_in(rows["id"], new["id"])))])
        return new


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
