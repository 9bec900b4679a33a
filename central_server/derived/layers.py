"""The layers of any version, which a replica derives from the log when they are asked for."""

import asyncio
import shutil
import time
from collections.abc import Iterable
from importlib.metadata import version as release
from pathlib import Path
from weakref import WeakValueDictionary

import pyarrow as pa
import xxhash
from cachetools import LRUCache

from central_server.catalog import layer_log
from central_server.catalog.graphs import Graphs
from central_server.catalog.snapshot import GraphSnapshot
from central_server.derived import live_records
from central_server.derived.copies import Copies
from central_server.derived.origins import OriginLineages
from graphium.errors import NotFound
from graphium.fleet.messages import LayerRequest
from graphium.layers.compatibility import readable
from graphium.layers.differences import change_between
from graphium.layers.key_index import KeyIndex
from graphium.layers.lsm import EMPTY, LayerStore, OpenLayerStores, RowChange
from graphium.layers.moving import Move, Orphaned
from graphium.layers.placing import Placement, Placer, placed_change
from graphium.layers.records import LOGGED, live
from graphium.layers.updates import LayerUpdate
from graphium.models.layers import LogHead
from graphium.server.budget import Priority
from graphium.server.derived import SPARE_SECONDS
from graphium.store.files import Files
from graphium.store.folders import locked

_UPDATE_BYTES_KEPT = 256 << 20
_KEY_INDEXES_KEPT = 16


class Layers:
    """Work is urgent unless the caller says otherwise, since votes and writes wait for it."""

    def __init__(
        self, data: Path, graphs: Graphs, files: Files, copies: Copies, lineages: OriginLineages
    ):
        self.layer_stores = OpenLayerStores()
        self._root = data / "layers"
        self._graphs = graphs
        self._files = files
        self._copies = copies
        self._lineages = lineages
        self._release = f"{release('graphium-server')} {' '.join(LOGGED.names)}"
        self._locks: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()
        self._updates: LRUCache[object, bytes] = LRUCache(_UPDATE_BYTES_KEPT, len)
        self._indexes: LRUCache[object, KeyIndex] = LRUCache(_KEY_INDEXES_KEPT)
        self._writes: dict[str, tuple[LogHead, dict[str, int]]] = {}

    def lock(self, *key: object) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())

    async def records(self, graph: GraphSnapshot) -> LayerStore:
        """Return all live records by id, with at least the writes that `graph` knows of."""
        if not graph.log.seq:
            return EMPTY
        folder = self._folder(graph.name)
        async with self.lock(folder):
            store = self.layer_stores.get(folder)
            if store and store.head == graph.log:
                return store
            catalog = self._graphs.catalog
            return await asyncio.to_thread(
                live_records.catch_up, catalog, self._files, graph.name, folder, store
            )

    async def with_keys(
        self, graph: GraphSnapshot, layer: str, field: str, keys: pa.Array
    ) -> pa.Table:
        """Return a layer's records whose field has one of some keys."""
        store, name = await self.records(graph), (graph.name, layer, field)
        if layer not in store.names:
            return LOGGED.empty_table()
        index = self._indexes.get(name) or KeyIndex(layer, field)
        index = self._indexes[name] = await asyncio.to_thread(index.following, store)
        return await asyncio.to_thread(index.find, store, keys)

    async def last_writes(self, graph: GraphSnapshot) -> dict[str, int]:
        """Return the place in the log of each layer's last write, without reading any records."""
        head, writes = self._writes.get(graph.name, (LogHead(), {}))
        if head != graph.log:
            writes = await self._graphs.catalog.ask(layer_log.last_writes, graph.name)
            self._writes[graph.name] = graph.log, writes
        return writes

    async def placed(
        self, graph: GraphSnapshot, view: str, version: str, priority: Priority = Priority.URGENT
    ) -> LayerStore:
        """Return a view's records on a version, by segment."""
        if not graph.log.seq:
            return EMPTY
        folder = self._placed_folder(graph, view, version)
        if (store := self.layer_stores.get(folder)) and store.head == graph.log:
            return store
        async with self.lock(folder, priority):
            while not (store := await self._advance(graph, view, version, priority)):
                pass  # another worker was faster, but perhaps with fewer writes
            return store

    async def update(
        self, graph: GraphSnapshot, view: str, version: str, asked: LayerRequest
    ) -> bytes:
        """Return the message for a satellite. A fleet asks for the same one many times."""
        folder = self._placed_folder(graph, view, version)
        key = folder, graph.log, asked
        async with self.lock(key):
            if key in self._updates:
                return self._updates[key]
            store = await self.placed(graph, view, version)
            base = await self._start_of(graph, view, asked, store)

            def change(layer: str) -> RowChange:
                if base is None or base is store:
                    return store.change(layer, asked.seq if base else None)
                return change_between(base, asked.seq, store, layer)

            def write() -> bytes:
                sent = {name: readable(name, change(name), asked.protocol) for name in store.names}
                return LayerUpdate(store.head, sent, store.writes, folder.name).to_bytes()

            message = await asyncio.to_thread(write)
            if len(message) < _UPDATE_BYTES_KEPT:
                self._updates[key] = message
            return message

    async def placer(
        self,
        graph: GraphSnapshot,
        version: str,
        records: Iterable[pa.Table],
        also_from: Iterable[str] = (),
        priority: Priority = Priority.URGENT,
    ) -> Placer:
        """Return what can place some records on a version, and any from some stored versions."""
        part = graph.part(graph.name, version)
        origins = (await self._graphs.get(graph.name)).origins  # the records may be the newer
        numbers = {number for rows in records for number in rows["origin"].unique().to_pylist()}
        sources = {number: origins[number].part for number in numbers & origins.keys()}
        sources |= {graph.versions[name].id: graph.part(graph.name, name) for name in also_from}
        carried = {number: source for number, source in sources.items() if source}
        lineages = await self._lineages.get(graph, carried, part, priority)
        table = (await self._copies.get(part, priority)).unpacked.table
        return Placer(graph.versions[version].id, table, lineages)

    async def placements(
        self, graph: GraphSnapshot, version: str, layer: str | None = None
    ) -> dict[str, Placement]:
        """Place whole layers afresh, which also finds their orphans."""
        store = await self.records(graph)
        names = [name for name in store.names if layer in (None, name)]
        if layer and not names:
            if layer not in store.writes:
                raise NotFound(f"graph {graph.name} has no layer {layer}")
            return {layer: Placement(LOGGED.empty_table(), LOGGED.empty_table())}
        layers = await asyncio.to_thread(lambda: {name: store.rows(name) for name in names})
        if not layers:
            return {}
        placer = await self.placer(graph, version, layers.values(), priority=Priority.READER)
        return {name: await asyncio.to_thread(placer.place, rows) for name, rows in layers.items()}

    async def orphaned(self, graph: GraphSnapshot, old: str, new: str) -> dict[str, Orphaned]:
        records = await self.records(graph)
        if not records.names:
            return {}
        move = await self._move(graph, records, old, new, Priority.READER)
        return {layer: await asyncio.to_thread(move.orphaned, layer) for layer in records.names}

    def tidy(self, graphs: list[GraphSnapshot]) -> None:
        """Remove what was derived for deleted versions, and what has lain behind for a day."""
        wanted = {self._folder(graph.name) for graph in graphs}
        heads = {
            self._placed_folder(g, *key): g.log for g in graphs if g.log.seq for key in g.contents
        }
        for folder in set(self._root.glob("*")) - wanted:
            idle = time.time() - folder.stat().st_mtime
            if idle > (SPARE_SECONDS if folder in heads else 60):
                with locked(folder):
                    shutil.rmtree(folder)

    async def _advance(
        self, graph: GraphSnapshot, view: str, version: str, priority: Priority
    ) -> LayerStore | None:
        folder = self._placed_folder(graph, view, version)
        records, before = await self.records(graph), self.layer_stores.get(folder) or EMPTY
        follows = await self._is_logged(graph, before.head)
        if follows and before.head.seq >= records.head.seq:
            return before

        async def changes_after(seq: int | None) -> tuple[dict[str, RowChange], Placer]:
            names = [name for name in records.names if name not in moved]
            found = {name: await asyncio.to_thread(records.change, name, seq) for name in names}
            rows = [change.rows for change in found.values()]
            return found, await self.placer(graph, version, rows, priority=priority)

        subset = (await self._copies.get(graph.part(view, version), priority)).unpacked.table
        donor, moved = EMPTY, dict[str, RowChange]()
        if before is EMPTY:
            donor, moved = await self._moved_from_current(
                graph, view, version, records, subset, priority
            )
        changes, placer = await changes_after(before.head.seq if follows else None)
        if follows and not all(placer.knows(change.rows) for change in changes.values()):
            # Where a removed record lay cannot be told once its origin's file is gone.
            changes, placer = await changes_after(None)

        def write() -> LayerStore | None:
            folder.mkdir(parents=True, exist_ok=True)
            with locked(folder):
                if (LayerStore.open(folder, before) or EMPTY).head != before.head:
                    return None
                placed = moved | {
                    layer: placed_change(change, placer, subset, before, layer)
                    for layer, change in changes.items()
                }
                writes = {  # a view learns nothing of a layer that never had a record on it
                    layer: seq
                    for layer, seq in records.writes.items()
                    if view == graph.name
                    or layer in before.writes
                    or (layer in moved and not moved[layer].is_snapshot)
                    or (layer in placed and len(live(placed[layer].rows)))
                }
                start = donor.shared_with(folder, records.head) if moved else before
                return start.advanced(folder, records.head, placed, writes)

        return await asyncio.to_thread(write)

    async def _moved_from_current(
        self,
        graph: GraphSnapshot,
        view: str,
        version: str,
        records: LayerStore,
        subset: pa.Table,
        priority: Priority,
    ) -> tuple[LayerStore, dict[str, RowChange]]:
        """Return the store of a current version, and the changes that fit its layers to another."""
        for group in (graph.fleet.central, *graph.fleet.groups.values()):
            if not group.current or (view, group.current) not in graph.contents:
                continue
            store = self.layer_stores.get(self._placed_folder(graph, view, group.current))
            if (
                store
                and store.head.seq <= records.head.seq
                and await self._is_logged(graph, store.head)
            ):
                move = await self._move(graph, records, group.current, version, priority)
                found = {
                    layer: await asyncio.to_thread(move.change, layer, store, subset)
                    for layer in records.names
                }
                return store, {layer: change for layer, change in found.items() if change}
        return EMPTY, {}

    async def _move(
        self, graph: GraphSnapshot, records: LayerStore, old: str, new: str, priority: Priority
    ) -> Move:
        origins = await asyncio.to_thread(
            lambda: [records.columns(layer, ["origin"]) for layer in records.names]
        )
        placers = [
            await self.placer(graph, each, origins, priority=priority) for each in (old, new)
        ]
        return Move(records, *placers)

    async def _start_of(
        self, graph: GraphSnapshot, view: str, asked: LayerRequest, store: LayerStore
    ) -> LayerStore | None:
        """Return the store of which a satellite holds a state, if changes can be told from that."""
        base: LayerStore | None = store
        if asked.base:
            folders = (self._placed_folder(graph, *key) for key in graph.contents if key[0] == view)
            folder = next((each for each in folders if each.name == asked.base), None)
            base = self.layer_stores.get(folder) if folder else None
        if asked.whole or base is None or asked.seq > base.head.seq:
            return None
        heads = LogHead(seq=asked.seq, token=asked.token), base.head
        return base if all([await self._is_logged(graph, head) for head in heads]) else None

    async def _is_logged(self, graph: GraphSnapshot, head: LogHead) -> bool:
        return head == graph.log or await self._graphs.catalog.ask(layer_log.has, graph.name, head)

    def _placed_folder(self, graph: GraphSnapshot, view: str, version: str) -> Path:
        digests = graph.part(graph.name, version).digest, graph.part(view, version).digest
        return self._folder(graph.name, "graph" if view == graph.name else "view", *digests)

    def _folder(self, *key: str) -> Path:
        """Another release may match roads differently, so it starts afresh."""
        return self._root / xxhash.xxh3_128_hexdigest(" ".join([self._release, *key]).encode())
