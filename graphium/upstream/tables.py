"""OSM objects as tables that are sorted by id, with indexes, in memory or mapped from files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, distinct, is_among, run_starts
from graphium.graph.columnar.batches import (
    aligned_by_id,
    array,
    ids_of,
    no_rows,
    rechunked,
    rows_with,
)
from graphium.graph.columnar.lists import any_in_lists, ranges, rows_of, unnest
from graphium.graph.columnar.plain import differ
from graphium.osm.input import opl
from graphium.osm.input.extract import KINDS, Extract, Objects
from graphium.store.mapped import open_mapped, write_batches, write_mapped

Batches = Iterable[pa.RecordBatch]

_SHARED = [
    ("id", pa.int64()),
    ("version", pa.int64()),
    ("visible", pa.bool_()),
    ("tags", pa.large_string()),
]
SCHEMAS = {
    "node": pa.schema([*_SHARED, ("lon", pa.int32()), ("lat", pa.int32())]),
    "way": pa.schema([*_SHARED, ("nodes", pa.large_list(pa.int64()))]),
    "relation": pa.schema([*_SHARED, ("members", pa.large_string())]),
}
"""As in `Objects`. Every object has a row, since changes and edits are judged by its version."""

_NARROWER = {"version": pa.int32(), "tags": pa.string()}
_BATCH_ROWS = {"node": 1 << 18, "way": 1 << 16, "relation": 1 << 16}
_PARENTS = ("way", "relation")


@dataclass(frozen=True)
class OsmTables:
    """The parts of a way are its nodes, and those of a restriction are its ways."""

    _tables: dict[str, pa.Table]
    _indexes: dict[str, NDArray[np.uint64]]

    @classmethod
    def of(cls, tables: Iterable[pa.Table]) -> Self:
        """Take nodes, ways and relations, each with one row for an id and by rising id."""
        by_kind = {
            kind: pa.Table.from_batches(_stored(kind, table.to_batches()))
            for kind, table in zip(KINDS, tables, strict=True)
        }
        return cls(by_kind, {kind: _index(kind, by_kind[kind]) for kind in _PARENTS})

    @classmethod
    def write(cls, batches: Iterable[Batches], folder: Path) -> Self:
        """Store what `of` takes, holding only a batch of it at a time."""
        folder.mkdir(exist_ok=True)
        for kind, own in zip(KINDS, batches, strict=True):
            write_batches(_stored_schema(kind), _stored(kind, own), folder / f"{kind}s.arrow")
        for kind in _PARENTS:
            index = _index(kind, open_mapped(folder / f"{kind}s.arrow"))
            write_mapped(pa.table({"entry": index}), folder / f"{kind}-index.arrow")
        return cls.open(folder)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Raise `Corrupt` if a file is missing or damaged."""
        return cls(
            {kind: open_mapped(folder / f"{kind}s.arrow") for kind in KINDS},
            {k: array(open_mapped(folder / f"{k}-index.arrow"), "entry") for k in _PARENTS},
        )

    def count(self, kind: str) -> int:
        return len(self._tables[kind])

    def table(self, kind: str) -> pa.Table:
        return self._tables[kind].cast(SCHEMAS[kind])

    def rows(self, kind: str, ids: Ints) -> pa.Table:
        """Return the rows that there are for these rising ids."""
        return pa.Table.from_batches([rows_with(self._tables[kind], ids)[1]]).cast(SCHEMAS[kind])

    def parents(self, kind: str, part_ids: Ints) -> Ints:
        """Return the objects of a kind that have one of these parts, whose ids must be rising."""
        index, bits = self._indexes[kind], self.count(kind).bit_length()
        keys, mask = _keys(part_ids, bits), np.uint64(2**bits - 1)
        firsts = index.searchsorted(keys)
        entries = index[ranges(firsts, index.searchsorted(keys | mask, "right") - firsts)[1]]
        rows, found = distinct((entries & mask).astype(np.int64)), []
        for batch in self._tables[kind].to_batches():
            count = rows.searchsorted(len(batch))
            if count:
                candidates = batch.take(rows[:count])
                offsets, parts = _parts(kind, candidates)
                found.append(ids_of(candidates)[any_in_lists(offsets, is_among(parts, part_ids))])
            rows = rows[count:] - len(batch)
        return distinct(*found)

    def differing(self, other: "OsmTables", kind: str) -> Ints:
        """Return the ids that only one of the two has, or that they have with other content."""
        if other is self:
            return distinct()
        return differing(self._tables[kind], other._tables[kind])

    def extract(self, name: str) -> Extract:
        """Return everything, as the input of a full conversion."""
        nodes = self._tables["node"].filter(pc.field("tags").is_valid() | ~pc.field("visible"))
        ways, relations = map(self.table, _PARENTS)
        objects = Objects(nodes.cast(SCHEMAS["node"]), ways, relations, [])
        return _MappedExtract(name, False, objects, None, all_nodes=self._tables["node"])


@dataclass(frozen=True)
class _MappedExtract(Extract):
    all_nodes: Any = None

    def locations(self) -> Iterator[Any]:
        for batch in self.all_nodes.to_batches(1 << 16):
            yield {name: array(batch, name) for name in ("id", "lon", "lat")}


def last_of_each(tables: Iterable[pa.Table]) -> pa.Table:
    """Join tables, and return the last row for each id, by rising id."""
    table = pa.concat_tables(tables)
    ids = array(table, "id")
    order = np.argsort(ids, kind="stable")
    return table.take(order[run_starts(ids[order][::-1])[::-1]])


def differing(old: pa.Table, new: pa.Table) -> Ints:
    """Compare two tables that are sorted by id, in all but their versions."""
    found = []
    sides = ([no_rows(table.schema), *table.to_batches()] for table in (old, new))
    for before, after in aligned_by_id(*sides):
        stays = is_among(ids_of(before), ids_of(after))
        is_known = is_among(ids_of(after), ids_of(before))
        found += [ids_of(before)[~stays], ids_of(after)[~is_known]]
        before, after = before.filter(stays), after.filter(is_known)
        names = set(old.column_names) - {"id", "version"}
        found.append(ids_of(after)[np.any([differ(before[n], after[n]) for n in names], axis=0)])
    return distinct(*found)


def _stored_schema(kind: str) -> pa.Schema:
    return pa.schema((field.name, _NARROWER.get(field.name, field.type)) for field in SCHEMAS[kind])


def _stored(kind: str, batches: Batches) -> Iterator[pa.RecordBatch]:
    schema = _stored_schema(kind)

    def narrowed() -> Iterator[pa.RecordBatch]:
        yield no_rows(schema)
        yield from (batch.select(schema.names).cast(schema) for batch in batches)

    return rechunked(narrowed(), _BATCH_ROWS[kind])


def _index(kind: str, table: pa.Table) -> NDArray[np.uint64]:
    """An entry holds the low bits of a part's id, and below them the row of its parent."""
    batches, bits = table.to_batches(), len(table).bit_length()
    index = np.empty(sum(len(_parts(kind, batch)[1]) for batch in batches), np.uint64)
    filled = first_row = 0
    for batch in batches:
        offsets, parts = _parts(kind, batch)
        rows = (rows_of(offsets) + first_row).astype(np.uint64)
        index[filled : filled + len(parts)] = _keys(parts, bits) | rows
        filled, first_row = filled + len(parts), first_row + len(batch)
    index.sort()
    return index


def _keys(ids: Ints, row_bits: int) -> NDArray[np.uint64]:
    return ids.astype(np.uint64) << np.uint64(row_bits)


def _parts(kind: str, batch: pa.RecordBatch) -> tuple[Ints, Ints]:
    """Return the offsets and the ids of each row's parts."""
    if kind == "way":
        offsets, nodes = unnest(batch["nodes"])
        return offsets, nodes.to_numpy()
    offsets, letters, ids = opl.members(batch["members"])
    is_way = letters == ord("w")
    return np.append(0, np.cumsum(is_way))[offsets], ids[is_way]
