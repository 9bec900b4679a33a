"""Reading an OSM file into tables that have a row for every object."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, find
from graphium.graph.columnar.batches import array, ids_of, rechunked
from graphium.osm.input import pbf
from graphium.osm.input.extract import Extract, read_map, read_whole
from graphium.osm.input.files import examine, scratch_file
from graphium.osm.input.merging import last_states, once, require_node_ids
from graphium.osm.input.precedence import require_map
from graphium.upstream.tables import SCHEMAS, OsmTables, last_of_each
from graphium.util.progress import Progress


class _Irregular(Exception):
    """A PBF file's nodes are not all packed densely and by rising, positive id."""


def write_tables(path: Path, folder: Path, progress: Progress) -> OsmTables:
    """Store a map. The usual PBF file takes little memory, since its nodes are only passed on."""
    with ExitStack() as stack:
        progress("checking files", None)
        file = examine(path, stack)
        require_map(file)
        extract = None
        if file.format == "pbf":
            extract = read_map(file, scratch_file(stack), progress, None, is_first=False)
            progress("storing the map", None)
            if extract.location_file and not any(map(len, extract.objects.way_locations)):
                others = [_by_id(extract, kind).to_batches() for kind in ("way", "relation")]
                with suppress(_Irregular):
                    return OsmTables.write([_dense_nodes(extract, path), *others], folder)
        if extract is None or extract.location_file:
            extract = read_whole(file, progress)
        return OsmTables.write((table.to_batches() for table in flattened([extract])), folder)


def flattened(extracts: list[Extract]) -> list[pa.Table]:
    """Return the last state of each node, way and relation. The extracts must hold every row."""
    nodes, ways, relations = (
        table.take(rows) for table, rows in (last_states(extracts, kind) for kind in SCHEMAS)
    )
    if any(len(table) for each in extracts for table in each.objects.way_locations):
        nodes = _with_way_locations(nodes, extracts)
    return [nodes, ways, relations]


def _with_way_locations(nodes: pa.Table, extracts: list[Extract]) -> pa.Table:
    """A way that carries its nodes' coordinates places them, and says nothing of their tags."""
    tables = []
    for each in extracts:
        require_node_ids(each)
        for located in each.objects.way_locations:
            tables.append(located.append_column("visible", pa.repeat(True, len(located))))
        tables.append(_by_id(each, "node").select(["id", "lon", "lat", "visible"]))
    places = last_of_each(tables)
    known = _beside(nodes, array(places, "id"))
    places = places.append_column("version", known["version"].fill_null(0))
    return places.append_column("tags", known["tags"]).select(SCHEMAS["node"].names)


def _by_id(extract: Extract, kind: str) -> pa.Table:
    table = extract.table(kind)
    rows = once(extract, kind, table)
    return table if np.array_equal(rows, np.arange(len(table))) else table.take(rows)


def _beside(table: pa.Table, ids: Ints) -> pa.Table:
    """Return a sorted table's row for each id, or nulls."""
    positions, found = find(array(table, "id"), ids)
    return table.take(pa.array(positions, mask=~found))


def _dense_nodes(extract: Extract, path: Path) -> Iterator[pa.RecordBatch]:
    """Join the nodes' locations, their versions and the tags that matter."""
    tagged, last = _by_id(extract, "node").select(["id", "tags"]).combine_chunks(), 0
    tagged_ids = array(tagged, "id")
    located = (
        pa.record_batch({name: np.ascontiguousarray(block[name]) for name in ("id", "lon", "lat")})
        for block in extract.locations()
    )
    versioned = (pa.record_batch(list(pair), ["id", "version"]) for pair in pbf.node_versions(path))
    for places, versions in zip_longest(rechunked(located), rechunked(versioned)):
        if not (places and versions and places["id"].equals(versions["id"])):
            raise _Irregular
        if (np.diff(ids := ids_of(places), prepend=last) < 1).any():
            raise _Irregular
        first, stop = tagged_ids.searchsorted([last, ids[-1]], "right")
        rows = np.full(len(ids), -1)
        rows[ids.searchsorted(tagged_ids[first:stop])] = np.arange(first, stop)
        tags = tagged["tags"].take(pa.array(rows, mask=rows < 0)).combine_chunks()
        columns = [ids, versions["version"], np.ones(len(ids), np.bool_), tags]
        yield pa.record_batch([*columns, places["lon"], places["lat"]], SCHEMAS["node"].names)
        last = ids[-1]
