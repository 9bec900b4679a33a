"""Converting some ways of a map as if they were all of it."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, distinct
from graphium.graph.columnar.batches import no_rows
from graphium.graph.schema import FULL_SCHEMA
from graphium.graph.views import Read
from graphium.osm.findings import Findings
from graphium.osm.incremental.maps import MapView
from graphium.osm.input.extract import Extract, Objects
from graphium.osm.input.snapshot import merge
from graphium.osm.reader import NoRoads, graph_of
from graphium.osm.restriction_paths import by_role


def convert_region(view: MapView, way_ids: Ints, restriction_ids: Ints, findings: Findings) -> Read:
    """Return the segments of these ways. Those near the region's edge lack cuts and turns."""
    ways = view.ways(way_ids)
    tables = view.nodes(_nodes(ways)), ways, view.restrictions(restriction_ids)
    nodes, ways, restrictions = map(_as_read, tables, [["lon", "lat"], ["nodes"], ["members"]])
    region = Extract("the map", False, Objects(nodes, ways, restrictions, []), None)
    try:
        return graph_of(merge([region]), findings).batches
    except NoRoads:
        return lambda: [no_rows(FULL_SCHEMA)]


def nodes_of(views: Iterable[MapView], way_ids: Ints) -> Ints:
    """Return the nodes that these ways have in any of the maps."""
    return distinct(*(_nodes(view.ways(way_ids)) for view in views))


def members_of(views: Iterable[MapView], restriction_ids: Ints, *roles: str) -> Ints:
    """Return the ways that have one of these roles in the restrictions, in any of the maps."""
    texts = {text for v in views for text in v.restrictions(restriction_ids)["members"].to_pylist()}
    members = map(by_role, filter(None, texts))
    ways = [way for own in members for role in roles for way in own.get(f"w{role}", ())]
    return distinct(np.array(ways, np.int64))


def _nodes(ways: pa.Table) -> Ints:
    return distinct(pc.list_flatten(ways["nodes"]).to_numpy())


def _as_read(table: pa.Table, own_columns: list[str]) -> pa.Table:
    """Give a table the columns of one that was read from a file."""
    columns = {name: table[name] for name in ("id", "tags", *own_columns)}
    count = len(table)
    return pa.table(
        columns | {"version": np.zeros(count, np.int64), "visible": np.ones(count, np.bool_)}
    )
