"""Layers' rows on disk, where a change costs about as much as its own size.

A layer store is a folder that holds an LSM tree. Each layer in it is a stack of runs: mapped tables
that are sorted by their first column, the key. For each key, the newest run that has it counts. A
new run is merged with those below it for as long as they are not much larger, so a stack stays
low. Runs never change, so the stores of two versions can share them as hard links.
"""

import os
import secrets
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from cachetools import LRUCache
from pydantic import Field, ValidationError

from graphium.errors import Corrupt
from graphium.graph.columnar.arrays import Ints, Mask, distinct, is_among
from graphium.graph.columnar.batches import rows_with
from graphium.layers.limits import Size
from graphium.layers.records import live, only, release_memory, taken
from graphium.models.base import Model
from graphium.models.layers import LogHead
from graphium.store.folders import Stamp, stamp
from graphium.store.mapped import open_mapped, write_mapped
from graphium.util.atomic import replacing

_STATE, _SEQ = "state.json", "seq"
_GROWTH = 2
_BLOCK_BYTES = 2**24
_REMOVALS_KEPT = 1000  # in the lowest run, so that the changes of a small layer can be told


@dataclass(frozen=True)
class RowChange:
    """For each key among `rows`, all its rows now. A row whose `data` is null stands for none."""

    rows: pa.Table
    is_snapshot: bool = False
    """The layer has nothing else."""


class Cursor(Model):
    """How far a reader has followed one layer of one store."""

    stack: str
    seq: int


class _Stack(Model):
    id: str
    """Drawn anew when the layer is set as a whole."""
    since: int
    """Changes after this place in the log can be told. Earlier removals are forgotten."""
    runs: list[tuple[str, int]]
    """From the oldest: its file, and the last place in the log that it reflects."""


class _State(Model):
    head: LogHead
    layers: dict[str, _Stack] = Field(default_factory=dict)
    writes: dict[str, int] = Field(default_factory=dict)
    source: str = ""


@dataclass(frozen=True)
class _Run:
    path: Path
    stamp: Stamp | None
    table: pa.Table
    """With `seq` as a last column: where in the log this store learned each row."""

    @cached_property
    def keys(self) -> Sequence[int]:
        keys: Sequence[int] = _keys(self.table).data
        return keys

    @cached_property
    def data_bytes(self) -> int:
        counted = {"data", "unplaced"}.intersection(self.table.column_names)
        return sum(int(self.table[name].nbytes) for name in counted)

    @cached_property
    def row_bytes(self) -> int:
        return int(self.table.nbytes) // len(self.table)


class LayerStore:
    """One state of a store. It stays readable whatever happens to the folder."""

    def __init__(self, state: _State, runs: dict[str, _Run], stamps: dict[Path, Stamp | None]):
        self.head = state.head
        self.names = sorted(state.layers)
        self.writes = state.writes
        """The place in the log of each layer's last write, also if the layer has no rows here."""
        self.source = state.source
        """The central's name for the store that this is a copy of, if that is known."""
        self._state = state
        self._runs = runs
        self._stamps = stamps

    @classmethod
    def open(cls, folder: Path, earlier: "LayerStore | None" = None) -> "LayerStore | None":
        """Return None if there is no store or it is damaged. Runs of `earlier` are reused."""
        while found := stamp(folder / _STATE):
            try:
                state = _State.model_validate_json((folder / _STATE).read_bytes())
                files = [file for stack in state.layers.values() for file, _ in stack.runs]
                runs = {file: _open_run(folder / file, earlier) for file in files}
            except (Corrupt, ValidationError, FileNotFoundError):
                if stamp(folder / _STATE) == found:
                    return None
                continue  # a writer has merged the runs away
            stamps = {run.path: run.stamp for run in runs.values()}
            return cls(state, runs, {folder / _STATE: found} | stamps)
        return None

    def is_fresh(self) -> bool:
        """Tell whether the folder still holds this state, untouched."""
        return all(stamp(path) == seen for path, seen in self._stamps.items())

    def rows(self, layer: str, keys: Ints | None = None) -> pa.Table:
        """Return a layer's rows: all, or those with some rising, distinct keys."""
        tables = [run.table for run in self._stack(layer)]
        if keys is not None:
            tables = [pa.table(rows_with(table, keys)[1]) for table in tables]
        return _merged(tables, removals=False).drop_columns(_SEQ)

    def columns(self, layer: str, names: list[str]) -> pa.Table:
        """Return some columns of a layer's rows, in no order, without copying the others."""
        tables = [run.table for run in self._stack(layer)]
        return pa.concat_tables(
            only(table.select(names), _counting(tables, at, removals=False))
            for at, table in enumerate(tables)
        )

    def keys_not_shared(self, other: "LayerStore", layer: str) -> Ints | None:
        """Return the keys whose rows may differ in another store. None stands for all."""
        own, others = (
            {run.path.name: run for run in each._stack(layer)} if layer in each.names else {}
            for each in (self, other)
        )
        if not own.keys() & others.keys():
            return None
        return distinct(*(_keys((own | others)[name].table) for name in own.keys() ^ others.keys()))

    def blocks(self, layer: str, size: int) -> Iterator[pa.Table]:
        """Yield a layer's rows, about `size` bytes at a time. The rows of a key stay together."""
        runs = self._stack(layer) if layer in self.names else []
        starts = sorted({key for run in runs for key in run.keys[:: size // run.row_bytes + 1]})
        cuts = [[*(bisect_left(run.keys, key) for key in starts), len(run.keys)] for run in runs]
        for at in range(len(starts)):
            tables = [run.table[cut[at] : cut[at + 1]] for run, cut in zip(runs, cuts, strict=True)]
            if len(block := _merged(tables, removals=False)):
                yield block.drop_columns(_SEQ)

    def blocks_with(self, layer: str, keys: Ints) -> Iterator[pa.Table]:
        """Yield a layer's rows with some rising, distinct keys. The rows of a key stay together."""
        cuts = np.flatnonzero(np.diff(self.sizes(keys).cumsum() // _BLOCK_BYTES)) + 1
        blocks = (self.rows(layer, each) for each in np.split(keys, cuts) if layer in self.names)
        return filter(len, blocks)

    def size(self, layers: Iterable[str]) -> Size:
        return Size.of(block for layer in layers for block in self.blocks(layer, _BLOCK_BYTES))

    @property
    def max_size(self) -> Size:
        """No less than the size of all layers, and known without a look at their rows."""
        return sum((Size(len(run.table), run.data_bytes) for run in self._runs.values()), Size())

    def sizes(self, keys: Ints) -> Ints:
        """Estimate the bytes that each key's rows have in all layers."""
        sizes = np.zeros(len(keys), np.int64)
        for run in self._runs.values():
            known = np.asarray(run.keys)
            sizes += (known.searchsorted(keys, "right") - known.searchsorted(keys)) * run.row_bytes
        return sizes

    def rows_of(self, key: int) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the rows of one key with their layers, faster than `rows` would."""
        for layer in self.names:
            for run in reversed(self._stack(layer)):
                start, stop = bisect_left(run.keys, key), bisect_right(run.keys, key)
                if start < stop:
                    rows = run.table.slice(start, stop - start).to_pylist()
                    yield from ((layer, row) for row in rows if row["data"] is not None)
                    break

    def change(self, layer: str, after: int | None) -> RowChange:
        """Return what has happened to a layer since a place in the log, or else all of it."""
        stack = self._state.layers[layer]
        if after is None or not self.can_tell_after(layer, after):
            return RowChange(self.rows(layer), is_snapshot=True)
        newer = [self._runs[file].table for file, seq in stack.runs if seq > after]
        tables = [only(table, table[_SEQ].to_numpy() > after) for table in newer]
        return RowChange(_merged(tables or [self._stack(layer)[0].table[:0]]).drop_columns(_SEQ))

    def can_tell_after(self, layer: str, after: int) -> bool:
        """Tell whether `change` would give less than a snapshot."""
        return after >= self._state.layers[layer].since

    def cursor(self, layer: str) -> Cursor | None:
        """Return what changes whenever the layer does, or None if there is no such layer."""
        stack = self._state.layers.get(layer)
        return Cursor(stack=stack.id, seq=stack.runs[-1][1]) if stack else None

    def has_news(self, layer: str, cursor: Cursor | None) -> bool:
        """Tell whether a reader lacks anything. It may have followed a later state already."""
        now = self.cursor(layer)
        return (
            now.seq > cursor.seq if now and cursor and now.stack == cursor.stack else now != cursor
        )

    def can_tell_change(self, layer: str, cursor: Cursor | None) -> bool:
        """Tell whether `change_since` would give less than a snapshot."""
        stack = self._state.layers.get(layer)
        if not (stack and cursor and cursor.stack == stack.id):
            return False
        return stack.since <= cursor.seq <= stack.runs[-1][1]

    def change_since(self, layer: str, cursor: Cursor | None) -> RowChange:
        """Like `change`, for a reader that keeps something of its own up to date."""
        follows = self.can_tell_change(layer, cursor)
        return self.change(layer, cursor.seq if cursor and follows else None)

    def shared_with(self, folder: Path, head: LogHead) -> "LayerStore":
        """Link the runs into another folder, and return a store to advance there to `head`.

        Its layers count as set anew, since their past was on another version.
        """
        folder.mkdir(parents=True, exist_ok=True)
        for file, run in self._runs.items():
            (folder / file).unlink(missing_ok=True)
            try:
                os.link(run.path, folder / file)
            except OSError:  # it was merged away meanwhile, or the file system has no links
                write_mapped(run.table, folder / file)
        layers = {
            name: _Stack(
                id=secrets.token_hex(8),
                since=head.seq,
                runs=[*stack.runs[:-1], (stack.runs[-1][0], head.seq)],
            )
            for name, stack in self._state.layers.items()
        }
        return LayerStore(_State(head=head, layers=layers), self._runs, {})

    def advanced(
        self,
        folder: Path,
        head: LogHead,
        changes: Mapping[str, RowChange],
        writes: Mapping[str, int] | None = None,
        source: str = "",
    ) -> "LayerStore":
        """Write the next state. Layers without a change are dropped. One writer may run at once."""
        folder.mkdir(parents=True, exist_ok=True)
        stacks = {
            name: self._pushed(folder, name, change, head.seq) for name, change in changes.items()
        }
        layers = {name: stack for name, stack in stacks.items() if stack}
        state = _State(head=head, layers=layers, writes=dict(writes or {}), source=source)
        with replacing(folder / _STATE) as draft:
            draft.write_text(state.to_json())
        used = {_STATE} | {file for stack in state.layers.values() for file, _ in stack.runs}
        for path in folder.iterdir():
            if path.name not in used:
                path.unlink()
        if not (store := LayerStore.open(folder, self)):
            raise Corrupt("the layers' files were damaged while they were written")
        return store

    def _pushed(self, folder: Path, layer: str, change: RowChange, seq: int) -> _Stack | None:
        stack = self._state.layers.get(layer)
        if stack is None or change.is_snapshot:
            stack = _Stack(id=secrets.token_hex(8), since=seq, runs=[])
        if not len(change.rows):
            return stack if stack.runs else None
        tables = [change.rows.append_column(_SEQ, [np.full(len(change.rows), seq)])]
        release_memory(len(change.rows))
        runs, since = list(stack.runs), stack.since
        while runs and len(self._runs[runs[-1][0]].table) <= _GROWTH * sum(map(len, tables)):
            tables.insert(0, self._runs[runs.pop()[0]].table)
        forgets = not runs and sum(table["data"].null_count for table in tables) > _REMOVALS_KEPT
        rows, since = _merged(tables, removals=not forgets), seq if forgets else since
        if not runs and rows["data"].null_count == len(rows):
            return None
        file = f"{secrets.token_hex(8)}.arrow"
        write_mapped(rows, folder / file)
        return stack.replace(runs=[*runs, (file, seq)], since=since)

    def _stack(self, layer: str) -> list[_Run]:
        return [self._runs[file] for file, _ in self._state.layers[layer].runs]


EMPTY = LayerStore(_State(head=LogHead()), {}, {})


class OpenLayerStores:
    """The stores that this process has open."""

    def __init__(self) -> None:
        self._open: LRUCache[Path, LayerStore] = LRUCache(64)

    def get(self, folder: Path) -> LayerStore | None:
        """Return the newest state in a folder, if there is an intact one."""
        store = self._open.pop(folder, None)
        if store is None or not store.is_fresh():
            store = LayerStore.open(folder, store)
        if store:
            self._open[folder] = store
        return store

    async def tidy(self) -> float:
        """Let go of deleted files, whose space the system frees only then."""
        for folder in list(self._open):
            self.get(folder)
        return 5


def _open_run(path: Path, earlier: LayerStore | None) -> _Run:
    found, known = stamp(path), earlier._runs.get(path.name) if earlier else None
    is_known = known and (known.path, known.stamp) == (path, found)
    return known if known and is_known else _Run(path, found, open_mapped(path))


def _keys(table: pa.Table) -> Ints:
    return np.asarray(table.column(0).to_numpy())


def _merged(tables: list[pa.Table], removals: bool = True) -> pa.Table:
    """Merge runs, given from the oldest, with one copy of the rows that count."""
    if len(tables) == 1:
        return tables[0] if removals else live(tables[0])
    counts = np.concatenate([_counting(tables, at, removals) for at in range(len(tables))])
    order = np.argsort(np.concatenate([_keys(table) for table in tables])[counts], kind="stable")
    order = np.flatnonzero(counts)[order]
    return taken(tables, order)


def _counting(tables: list[pa.Table], at: int, removals: bool) -> Mask:
    """Tell which rows of one run have keys that no newer run has."""
    keys = _keys(tables[at])
    counts: Mask = np.asarray(tables[at]["data"].is_valid(), bool) | removals
    for newer in tables[at + 1 :]:
        counts &= ~is_among(keys, _keys(newer))
    return counts
