"""Telling a table's ids of segments and nodes from those that number the user's own things."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import shapely

from graphium.errors import InvalidInput
from graphium.formats.geo.features import Features
from graphium.formats.user_tables import aliases, cells, files
from graphium.formats.user_tables.csv import bare_name
from graphium.graph.columnar.arrays import Mask, is_among
from graphium.layers.from_tables import meanings, optional_ids
from graphium.locating.columns import can_locate, is_filled, osm_ids, read_locations
from graphium.locating.names import FROM_NODES, GEOMETRIES, TO_NODES
from graphium.locating.options import LoadOptions
from graphium.locating.osm_ids import has_nodes
from graphium.store.unpacked import Unpacked

_SAMPLE = 100
_NEAR_DEGREES = 0.0003
_NO_COLUMN = (
    "no column says where the records are: give segment_id, lon and lat, geometry, way_id, or "
    "from_node_id and to_node_id"
)


def key_column(table: pa.Table, options: LoadOptions) -> str | None:
    if options.key is None:
        return None
    if bare_name(options.key) in map(bare_name, aliases.RESERVED):
        raise InvalidInput(f"{options.key} cannot be a key: choose one of your own fields")
    return files.need_column(table, options.key)


def names_in(
    features: Features, graph: Unpacked, key: str | None, options: LoadOptions
) -> Mapping[str, str]:
    """Return the columns that have a meaning. Without segments, `start` may be anything."""
    table, own = features.file.table, [key]
    while name := meanings(table, options.layer, own).get("segmentId"):
        if bare_name(name) == "segmentid" or not can_locate(features):
            return meanings(table, options.layer, own)
        if _are_segments(features, name, graph, options):
            return meanings(table, options.layer, own)
        own.append(name)
    if not can_locate(features):
        listed = ", ".join(name for name in table.column_names if name != "own_fields")[:300]
        raise InvalidInput(f"{_NO_COLUMN}. The columns are: {listed}")
    names = meanings(table, options.layer, own if _are_shares(table) else [*own, "start", "end"])
    return {ours: theirs for ours, theirs in names.items() if ours != "directionTow"}


def links_in(features: Features, graph: Unpacked, rows: Mask) -> Mask | None:
    """Return the rows with a geometry and two nodes, if most of these nodes are not the graph's."""
    table = features.file.table
    first, last = (files.find_column(table, *names) for names in (FROM_NODES, TO_NODES))
    geometry = features.geometry or files.find_column(table, *GEOMETRIES)
    if not (first and last and geometry) or "osm" in bare_name(first):
        return None
    rows = rows & is_filled(table, first) & is_filled(table, last) & is_filled(table, geometry)
    try:
        nodes = np.concatenate([osm_ids(table, name, rows).drop_null() for name in (first, last)])
    except InvalidInput:
        return rows
    return rows if len(nodes) and has_nodes(graph, nodes).mean() < 0.5 else None


def _are_shares(table: pa.Table) -> bool:
    """Tell whether `start` and `end` are both numbers from 0 to 1."""
    names = [name for each in ("start", "end") if (name := files.find_column(table, each))]
    try:
        values = [np.asarray(cells.numbers(table, name).drop_null()) for name in names]
    except InvalidInput:
        return False
    return len(values) == 2 and all(len(v) and 0 <= v.min() <= v.max() <= 1 for v in values)


def _are_segments(features: Features, name: str, graph: Unpacked, options: LoadOptions) -> bool:
    """A column such as `id` holds segments if the graph has some, and where the records lie."""
    try:
        column = optional_ids(features.file.table, name, None)
    except InvalidInput:
        return False
    ids = np.asarray(column.fill_null(0))
    exist = is_among(ids, graph.ids) & np.asarray(column.is_valid(), bool)
    if not exist.any():
        return False
    share = exist.sum() / (len(column) - column.null_count)
    known = np.flatnonzero(exist)
    sample = np.zeros(len(ids), bool)
    sample[known[:: len(known) // _SAMPLE + 1]] = True
    try:
        shapes = read_locations(features, sample, options.crs).shapes
    except InvalidInput:
        return bool(share > 0.5)
    rows = np.flatnonzero(shapely.within(shapes, shapely.box(-180, -90, 180, 90)))
    if not len(rows):
        return bool(share > 0.5)
    near = sum(_is_near(graph, shapes[row], ids[row]) for row in rows)
    if 2 * near <= len(rows) and share == 1:
        raise InvalidInput(
            f"the column {name} has ids of segments, but the positions lie elsewhere: call it "
            f"segment_id to go by the ids, or give --key {name} to go by the positions"
        )
    return bool(2 * near > len(rows))


def _is_near(graph: Unpacked, shape: shapely.Geometry, segment: int) -> bool:
    west, south, east, north = shape.bounds
    box = west - _NEAR_DEGREES, south - _NEAR_DEGREES, east + _NEAR_DEGREES, north + _NEAR_DEGREES
    return bool(segment in graph.ids[graph.within(*box)])
