"""One state of a map, as tables that lie over one another."""

from dataclasses import dataclass
from itertools import zip_longest

import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct, is_among
from graphium.graph.columnar.batches import array
from graphium.osm.incremental import ObjectIds
from graphium.osm.input.extract import KINDS
from graphium.upstream.tables import SCHEMAS, OsmTables, differing, last_of_each

_NOTHING = OsmTables.of(schema.empty_table() for schema in SCHEMAS.values())


@dataclass(frozen=True)
class StoredMap:
    """A `MapView`. All ids, asked for or returned, are distinct and rising."""

    stack: tuple[OsmTables, ...]
    """A file, then any changes to it, then any private edits. The later wins."""

    def under(self, tables: OsmTables) -> "StoredMap":
        return StoredMap((*self.stack, tables))

    def rows(self, kind: str, ids: Ints) -> pa.Table:
        """Return the objects that exist."""
        table = last_of_each(each.rows(kind, ids) for each in self.stack)
        return table.filter(table["visible"])

    def nodes(self, ids: Ints) -> pa.Table:
        return self.rows("node", ids)

    def ways(self, ids: Ints) -> pa.Table:
        return self.rows("way", ids)

    def restrictions(self, ids: Ints) -> pa.Table:
        return self.rows("relation", ids)

    def ways_at(self, node_ids: Ints) -> Ints:
        return self._parents("way", node_ids)

    def restrictions_naming(self, way_ids: Ints) -> Ints:
        return self._parents("relation", way_ids)

    def touched_since(self, before: "StoredMap", most: int) -> ObjectIds | None:
        """Return the objects that differ, or None if more than `most` of one kind may."""
        pairs = list(zip_longest(before.stack, self.stack, fillvalue=_NOTHING))
        touched = []
        for kind in KINDS:
            ids = distinct(*(old.differing(new, kind) for old, new in pairs))
            if len(ids) > most:
                return None
            touched.append(differing(before.rows(kind, ids), self.rows(kind, ids)))
        return ObjectIds(*touched)

    def _parents(self, kind: str, part_ids: Ints) -> Ints:
        found = distinct()
        for each in self.stack:
            replaced = array(each.rows(kind, found), "id")
            found = distinct(found[~is_among(found, replaced)], each.parents(kind, part_ids))
        return found
