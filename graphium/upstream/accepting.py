"""Which of a feed's changes apply: neither outdated versions nor objects from outside the area."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, Mask, distinct, find, is_among
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.lists import any_in_lists, offsets_of
from graphium.osm.input import opl
from graphium.osm.input.coverage import Coverage
from graphium.osm.input.extract import KINDS
from graphium.osm.input.files import OsmFile
from graphium.osm.input.osmium_io import read_opl
from graphium.upstream.maps import StoredMap
from graphium.upstream.tables import last_of_each
from graphium.upstream.trimming import deletions, with_members
from graphium.util.progress import silent


@dataclass(frozen=True)
class Accepted:
    lines: Iterator[bytes]
    is_trimmed: bool
    """Whether anything was left out or removed for lying outside the area."""


def accepted(changes: OsmFile, stored: StoredMap, coverage: Coverage, is_wide: bool) -> Accepted:
    """Judge sorted OPL with one line for each object. `is_wide` says if the feed was ever trimmed.

    The area is kept to as by `trim`, except that nodes and relations that the map holds stay.
    """
    tables = _read(changes)
    nodes, ways, relations = (_Changed.of(kind, tables[kind], stored) for kind in KINDS)
    is_far = nodes.is_there & ~coverage.contains(*_places(nodes.table))
    outside = [np.zeros(len(each.ids), np.bool_) for each in (nodes, ways, relations)]
    leaving = distinct()
    if is_wide or is_far.any():
        area = _Area(stored, coverage, nodes)
        outside[1] = ways.is_there & ~area.is_reached_by(ways.table)
        far_nodes = nodes.ids[is_far]
        others = stored.ways_at(far_nodes)
        others = stored.ways(others[~is_among(others, ways.ids[ways.is_new])])
        others_stay = area.is_reached_by(others)
        leaving = array(others, "id")[~others_stay]
        staying = ways.table.filter(ways.is_there & ~outside[1]), others.filter(others_stay)
        used = distinct(*(pc.list_flatten(each["nodes"]).to_numpy() for each in staying))
        outside[0] = is_far & ~nodes.is_known & ~is_among(nodes.ids, used)
        leaving = distinct(leaving, ways.ids[outside[1] & ways.is_known])
        outside[2] = _unconnected(relations, area, array(staying[0], "id"))

    kept = [
        each.is_new & (each.is_there | each.is_known) & ~is_outside
        for each, is_outside in zip((nodes, ways, relations), outside, strict=True)
    ]
    assert changes.copy
    is_trimmed = len(leaving) > 0 or any(each.any() for each in outside)
    return Accepted(_lines(changes.copy, np.concatenate(kept), leaving), is_trimmed)


@dataclass(frozen=True)
class _Changed:
    """The changed objects of one kind, beside what the map has of them."""

    table: pa.Table
    ids: Ints
    is_known: Mask
    is_new: Mask
    """The map has no higher version."""
    is_there: Mask
    """The change is new, and no deletion."""

    @classmethod
    def of(cls, kind: str, table: pa.Table, stored: StoredMap) -> "_Changed":
        ids = array(table, "id")
        known = stored.rows(kind, distinct(ids))
        positions, is_known = find(array(known, "id"), ids)
        is_new = ~is_known
        is_new[is_known] = (
            array(table, "version")[is_known] >= array(known, "version")[positions[is_known]]
        )
        return cls(table, ids, is_known, is_new, is_new & array(table, "visible"))


@dataclass(frozen=True)
class _Area:
    """The area of a map, and where its nodes are after the changes."""

    stored: StoredMap
    coverage: Coverage
    changed: _Changed

    def holds(self, node_ids: Ints) -> Mask:
        changed = self.changed.table.filter(self.changed.is_new)
        known = self.stored.nodes(distinct(node_ids)).select(changed.column_names)
        nodes = last_of_each([known, changed])
        is_inside = array(nodes, "visible") & self.coverage.contains(*_places(nodes))
        return is_among(node_ids, array(nodes, "id")[is_inside])

    def is_reached_by(self, ways: pa.Table) -> Mask:
        nodes = pc.list_flatten(ways["nodes"]).to_numpy()
        offsets = offsets_of(pc.list_value_length(ways["nodes"]).to_numpy())
        return any_in_lists(offsets, self.holds(nodes) | (nodes < 1))


def _unconnected(relations: _Changed, area: _Area, new_ways: Ints) -> Mask:
    def is_held(kind: str, ids: Ints) -> Mask:
        if kind == "node":
            return area.holds(ids)
        known = array(area.stored.rows(kind, distinct(ids)), "id")
        return is_among(ids, distinct(known, new_ways) if kind == "way" else known)

    return relations.is_there & ~relations.is_known & ~with_members(relations.table, is_held)


def _read(changes: OsmFile) -> dict[str, pa.Table]:
    """Unlike a conversion, this needs the parts of every way and relation."""
    tables: dict[str, list[pa.Table]] = {kind: [] for kind in KINDS}
    for block in read_opl(changes, [], silent):
        nodes, ways, relations = block
        own = [
            {"lon": opl.coordinates(nodes.field(4)), "lat": opl.coordinates(nodes.field(5))},
            {"nodes": opl.way_nodes(ways, located=False)},
            {"members": relations.field(4)},
        ]
        for kind, lines, columns in zip(KINDS, block, own, strict=True):
            shared = {"id": lines.ids(), "version": lines.versions(), "visible": lines.visible()}
            tables[kind].append(pa.table(shared | columns))
    return {kind: pa.concat_tables(parts) for kind, parts in tables.items()}


def _places(nodes: pa.Table) -> tuple[Ints, Ints]:
    return array(nodes, "lon"), array(nodes, "lat")


def _lines(file: IO[bytes], kept: Mask, leaving: Ints) -> Iterator[bytes]:
    file.seek(0)
    yield from compress(file, kept)
    yield deletions("w", leaving)
