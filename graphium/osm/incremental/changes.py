"""Finding the rows of a graph that a change to its map alters."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct, is_among
from graphium.graph.columnar.batches import array, end_nodes, ids_of, joined
from graphium.graph.columnar.plain import differ
from graphium.graph.geometry.area import Area
from graphium.graph.views import Keep, subset, within
from graphium.osm.findings import Findings
from graphium.osm.incremental.findings import ChangedFindings, FindingsByObject
from graphium.osm.incremental.maps import MapView, ObjectIds
from graphium.osm.incremental.regions import convert_region, members_of, nodes_of
from graphium.osm.reader import known_types

_SEEN_BY_NEIGHBOURS = ("id", "access_tow", "access_bkw", "street_type")
"""Apart from its ends, this is all that the turns of other segments depend on in a segment."""


@dataclass(frozen=True)
class ChangedGraph:
    rows: pa.Table
    """Exactly the segments that are new or differ, whole and by rising id."""
    removed: Ints
    """The ids of the segments that are gone, rising."""
    findings: ChangedFindings


def convert_changes(
    before: MapView,
    after: MapView,
    touched: ObjectIds,
    *,
    bounds: Area | None = None,
    highway_types: Collection[str] | None = None,
) -> ChangedGraph:
    """Return how a full conversion of `after` differs from one of `before`.

    `touched` holds every object in which the two differ, and may hold others. Only `after` is
    asked for `ways_at` and `restrictions_naming`. Whether any road is left is for the caller to
    judge, and so is `TooLarge`, since a limit on an average may hold for the map but not a region.
    """
    maps, keep = _Maps(before, after), within(bounds, known_types(highway_types))

    edited = distinct(touched.ways, after.ways_at(distinct(touched.nodes)))
    affected = distinct(edited, maps.with_neighbours(_reshaped(maps, edited, keep)))
    signs = distinct(touched.relations, after.restrictions_naming(affected))
    replaced = distinct(affected, members_of(maps, signs, "from"))

    restrictions = distinct(signs, after.restrictions_naming(replaced))
    region = _surroundings(maps, replaced, restrictions)
    findings = FindingsByObject()
    old = _selected(convert_region(before, region, restrictions, Findings()), keep, replaced)
    new = _selected(convert_region(after, region, restrictions, findings), keep, replaced)

    objects = ObjectIds(nodes_of(maps, replaced), replaced, restrictions)
    return ChangedGraph(*_difference(old, new), ChangedFindings(objects, findings.table()))


class _Maps(NamedTuple):
    before: MapView
    after: MapView

    def with_neighbours(self, way_ids: Ints) -> Ints:
        """Add the ways that share a node. Any that did so only before have been edited."""
        return distinct(way_ids, self.after.ways_at(nodes_of(self, way_ids)))


def _reshaped(maps: _Maps, edited: Ints, keep: Keep) -> Ints:
    """Return the ways in which a segment has changed as its neighbours see it.

    These are among the edited ways and those that they start or stop cutting. The latter lack
    their other cuts here, but equally so before and after.
    """
    region = maps.with_neighbours(edited)
    old, new = (
        _outlines(convert_region(view, region, region[:0], Findings()), keep) for view in maps
    )
    return distinct(np.array([way for way, *_ in old ^ new], np.int64))


def _outlines(rows: pa.RecordBatch, keep: Keep) -> set[tuple[int, ...]]:
    seen = (array(rows, name) for name in _SEEN_BY_NEIGHBOURS)
    columns = array(rows, "way_id"), *end_nodes(rows), keep(rows), *seen
    return set(zip(*(column.tolist() for column in columns), strict=True))


def _surroundings(maps: _Maps, replaced: Ints, restrictions: Ints) -> Ints:
    """Return the ways that it takes to convert these ways and restrictions as in the whole map."""
    # An `only_` restriction bans the side roads along its via ways too.
    with_turns = distinct(replaced, members_of(maps, restrictions, "via"))
    members = members_of(maps, restrictions, "from", "to")
    with_ids = distinct(maps.with_neighbours(with_turns), members)
    return maps.with_neighbours(with_ids)


def _selected(rows: pa.RecordBatch, keep: Keep, way_ids: Ints) -> pa.RecordBatch:
    rows = joined(list(subset(lambda: [rows], keep)))
    return rows.filter(is_among(array(rows, "way_id"), way_ids))


def _difference(old: pa.RecordBatch, new: pa.RecordBatch) -> tuple[pa.Table, Ints]:
    """Return the rows that are new or differ, and the ids that are gone."""
    stays, is_known = is_among(ids_of(old), ids_of(new)), is_among(ids_of(new), ids_of(old))
    pairs = zip(old.filter(stays).columns, new.filter(is_known).columns, strict=True)
    is_changed = ~is_known
    is_changed[is_known] = np.any([differ(*pair) for pair in pairs], axis=0)
    return pa.Table.from_batches([new.filter(is_changed)]), ids_of(old)[~stays]
