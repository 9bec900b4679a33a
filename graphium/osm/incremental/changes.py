"""Finding the rows of a graph that a change to its map alters.

1. A way is *edited* if it or one of its nodes has changed.
2. It is *affected* if it is edited, or meets a way whose segments have changed in `_outline`.
3. It is *replaced* if it is affected, or starts a restriction that has changed or names such a way.
4. The replaced ways are converted with their surroundings, before and after, and compared.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct, is_among
from graphium.graph.columnar.batches import array, end_nodes, ids_of, joined
from graphium.graph.columnar.plain import differ
from graphium.graph.geometry.area import Area
from graphium.graph.ids import SLOT_BITS
from graphium.graph.views import Keep, subset, within
from graphium.osm.findings import Findings
from graphium.osm.incremental.findings import ChangedFindings, FindingsByObject
from graphium.osm.incremental.maps import MapView, ObjectIds
from graphium.osm.incremental.regions import convert_region, members_of, nodes_of
from graphium.osm.reader import known_types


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
    changed = distinct(touched.relations, after.restrictions_naming(affected))
    replaced = distinct(affected, members_of(maps, changed, "from"))

    restrictions = distinct(changed, after.restrictions_naming(replaced))
    region = _surroundings(maps, replaced, restrictions)

    def replaced_rows(view: MapView, findings: Findings) -> pa.RecordBatch:
        read = convert_region(view, region, restrictions, findings)
        batches = read() if bounds is None and highway_types is None else subset(read, keep)
        return joined([each.filter(is_among(array(each, "way_id"), replaced)) for each in batches])

    found = FindingsByObject()
    rows, removed = _difference(replaced_rows(before, Findings()), replaced_rows(after, found))
    objects = ObjectIds(nodes_of(maps, replaced), replaced, restrictions)
    return ChangedGraph(pa.table(rows), removed, ChangedFindings(objects, found.table()))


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
    reads = (convert_region(view, region, region[:0], Findings()) for view in maps)
    old, new = (joined([_outline(batch, keep) for batch in read()]) for read in reads)
    changed, removed = _difference(old, new)
    return distinct(ids_of(changed) >> SLOT_BITS, removed >> SLOT_BITS)


def _outline(rows: pa.RecordBatch, keep: Keep) -> pa.RecordBatch:
    """Return all that the turns of other segments depend on."""
    columns = {name: rows[name] for name in ("id", "access_tow", "access_bkw", "street_type")}
    firsts, lasts = end_nodes(rows)
    return pa.record_batch(columns | {"first": firsts, "last": lasts, "is_kept": keep(rows)})


def _surroundings(maps: _Maps, replaced: Ints, restrictions: Ints) -> Ints:
    """Return the ways that it takes to convert these ways and restrictions as in the whole map."""
    # An `only_` restriction bans the side roads along its via ways too.
    with_turns = distinct(replaced, members_of(maps, restrictions, "via"))
    members = members_of(maps, restrictions, "from", "to")
    with_ids = distinct(maps.with_neighbours(with_turns), members)
    return maps.with_neighbours(with_ids)


def _difference(old: pa.RecordBatch, new: pa.RecordBatch) -> tuple[pa.RecordBatch, Ints]:
    """Return the rows that are new or differ, and the ids that are gone."""
    stays, is_known = is_among(ids_of(old), ids_of(new)), is_among(ids_of(new), ids_of(old))
    pairs = zip(old.filter(stays).columns, new.filter(is_known).columns, strict=True)
    is_changed = ~is_known
    is_changed[is_known] = np.any([differ(*pair) for pair in pairs], axis=0)
    return new.filter(is_changed), ids_of(old)[~stays]
