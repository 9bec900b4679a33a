"""Taking from one OSM file what a road graph needs, with no Python call per object.

osmium reads the file and fills two temporary ones: OPL text with the objects that matter, and
its binary list of node locations.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from io import BytesIO
from typing import IO, Any, NamedTuple

import numpy as np
import osmium
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from osmium.filter import EmptyTagFilter, KeyFilter
from osmium.osm import NODE, RELATION, WAY, osm_entity_bits

from graphium.graph.columnar.arrays import Ints, Mask, find
from graphium.graph.columnar.spilling import GrowingTable
from graphium.graph.geometry.polylines import Box
from graphium.osm.input import opl, osmium_io
from graphium.osm.input.files import OsmFile, history_refusal
from graphium.osm.rules import highways, node_keys
from graphium.util.progress import Progress

KINDS = ("node", "way", "relation")
Ids = Mapping[str, Ints]
"""Rising ids for each kind of object."""

# An entry of osmium's `sparse_file_array`. Entries with id 0 pad the end of the file.
_LOCATION = np.dtype([("id", np.int64), ("lon", np.int32), ("lat", np.int32)])
_LOCATIONS_PER_BLOCK = 1 << 16

# Which objects matter, as patterns over their OPL tags.
_WANTED = {
    "node": node_keys.PATTERN,
    "way": highways.PATTERN,
    "relation": "(^|,)type=restriction",
}


class Objects(NamedTuple):
    """The objects of one file, in the file's order.

    Each table has the columns `id`, `version`, `visible` and `tags`. The tags are null if the
    object is deleted or means nothing to a road graph: such a row only serves to replace an
    earlier one, or to place a node.
    """

    nodes: pa.Table
    """With `lon` and `lat`."""
    ways: pa.Table
    """With `nodes`, a list of ids that is empty where the tags are null."""
    relations: pa.Table
    """With `members`, as OPL text."""
    way_locations: list[pa.Table]
    """The `id`, `lon` and `lat` of nodes, where the ways themselves carry them."""


@dataclass(frozen=True)
class Extract:
    name: str
    is_change: bool
    objects: Objects
    location_file: IO[bytes] | None
    """All nodes, if only some are among the objects."""
    header_box: Box | None = None

    def table(self, kind: str) -> pa.Table:
        return self.objects[:3][KINDS.index(kind)]

    def replace(self, kind: str, table: pa.Table) -> "Extract":
        return replace(self, objects=self.objects._replace(**{f"{kind}s": table}))

    def last_edit(self) -> int:
        """Return the latest second in a file that was read with its timestamps, or 0."""
        return max(pc.max(self.table(kind)["since"]).as_py() or 0 for kind in KINDS)

    def locations(self) -> Iterator[NDArray[Any]]:
        """Yield the `id`, `lon` and `lat` of the nodes in the location file, in blocks."""
        if self.location_file is None:
            return
        self.location_file.seek(0)
        while block := self.location_file.read(_LOCATIONS_PER_BLOCK * _LOCATION.itemsize):
            entries = np.frombuffer(block, _LOCATION)
            if not entries["id"].any():
                return
            yield entries if entries["id"][-1] else entries[entries["id"] != 0]

    def points(self) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Yield the ids and coordinates of nodes in blocks, wherever the file keeps them."""
        for block in self.locations():
            yield np.ascontiguousarray(block["id"]), block["lon"], block["lat"]
        for table in (*self.objects.way_locations, self.objects.nodes):
            yield table["id"].to_numpy(), table["lon"].to_numpy(), table["lat"].to_numpy()


def is_change_file(file: OsmFile) -> bool:
    is_change = osmium_io.read_header(file)[1]
    if is_change and file.format == "pbf":
        raise history_refusal(file.name)
    return is_change


def read_map(
    file: OsmFile, scratch: IO[bytes], progress: Progress, asked: Ids | None, *, is_first: bool
) -> Extract:
    """Read a map. `scratch` is an empty file that has to stay open while the result is used.

    The objects that are `asked` for get a row even if they do not matter, to show their version.
    """
    # The location file is much faster than text, but knows neither deletions nor ids below 1.
    if not file.is_xml:
        header, sieve = osmium_io.read_header(file)[0], [osmium_io.location_recorder(scratch)]
        if asked is None:
            sieve += _filters(is_first)
        # In a later file, any way or relation may replace one that mattered.
        kinds = KINDS if is_first else ["node"]
        needed = {kind: asked[kind] for kind in kinds} if asked else {"node": np.empty(0, int)}
        located = _has_located_ways(file, header)
        objects = _parse(osmium_io.read_opl(file, sieve, progress, located), located, needed)
        if not pc.any(pc.less(pc.list_flatten(objects.ways["nodes"]), 1)).as_py():
            return Extract(file.name, False, objects, scratch, osmium_io.box_of(header))
    return read_whole(file, progress)


def read_whole(file: OsmFile, progress: Progress) -> Extract:
    """Read a row for every object."""
    header, is_change = osmium_io.read_header(file)
    located = _has_located_ways(file, header)
    objects = _parse(osmium_io.read_opl(file, [], progress, located), located)
    return Extract(file.name, is_change, objects, None, osmium_io.box_of(header))


def read_dated(file: OsmFile, progress: Progress, located_ways: bool = False) -> Extract:
    """Read every version of every object, with a column `since` for its timestamp in seconds."""
    header, is_change = osmium_io.read_header(file)
    objects = _parse(osmium_io.read_opl(file, [], progress, located_ways, dated=True), located_ways)
    return Extract(file.name, is_change, objects, None, osmium_io.box_of(header))


def read_points(file: OsmFile, scratch: IO[bytes]) -> Extract:
    """Read only where the nodes are."""
    box = osmium_io.record_locations(file, scratch)
    return Extract(file.name, False, _parse(opl.read_blocks(BytesIO(), False)), scratch, box)


def _has_located_ways(file: OsmFile, header: osmium.io.Header) -> bool:
    features = [header.get(f"pbf_optional_feature_{number}") for number in range(8)]
    return file.is_xml or "LocationsOnWays" in features


def _filters(is_first: bool) -> list[Any]:
    """Return the handlers that keep most objects from being written as text."""

    def only(entities: osm_entity_bits, test: osmium.BaseFilter) -> osmium.BaseFilter:
        test.enable_for(entities)
        return test

    # Nodes matter by so many keys that it is quicker to write all that have tags.
    filters = [only(NODE, EmptyTagFilter())]
    if is_first:
        filters += [only(WAY, KeyFilter(*highways.TYPE_KEYS)), only(RELATION, KeyFilter("type"))]
    return filters


def _parse(
    blocks: Iterable[opl.Block], located_ways: bool = False, needed: Ids | None = None
) -> Objects:
    """Of the kinds in `needed`, keep only those ids and the objects that matter."""
    nodes, ways, relations, way_locations = (GrowingTable() for _ in range(4))
    for block in blocks:
        if located_ways:
            way_locations.append(opl.way_locations(block[1]))
        node_lines, way_lines, relation_lines = (
            lines.take(_is_needed(kind, lines, needed[kind]))
            if needed and kind in needed
            else lines
            for kind, lines in zip(KINDS, block, strict=True)
        )
        columns, _ = _shared_columns("node", node_lines)
        lons, lats = opl.coordinates(node_lines.field(4)), opl.coordinates(node_lines.field(5))
        nodes.append(pa.table(columns | {"lon": lons, "lat": lats}))

        columns, wanted = _shared_columns("way", way_lines)
        ways.append(pa.table(columns | {"nodes": opl.way_nodes(wanted, located_ways)}))

        columns, wanted = _shared_columns("relation", relation_lines)
        relations.append(pa.table(columns | {"members": wanted.field(4)}))
    return Objects(nodes.whole(), ways.whole(), relations.whole(), way_locations.parts)


def _is_needed(kind: str, lines: opl.OplBlock, ids: Ints) -> Mask:
    return _matters(kind, lines.visible(), lines.tags()) | find(ids, lines.ids().to_numpy())[1]


def _matters(kind: str, visible: Mask, tags: pa.Array) -> Mask:
    return visible & opl.matches(tags, _WANTED[kind])


def _shared_columns(kind: str, lines: opl.OplBlock) -> tuple[dict[str, Any], opl.OplBlock]:
    """Return the columns that all objects have, and the lines blanked where they do not matter."""
    visible, tags = lines.visible(), lines.tags()
    is_wanted = _matters(kind, visible, tags)
    wanted = lines.only(is_wanted)
    if not is_wanted.all():
        tags = tags.take(pa.array(np.arange(len(tags)), mask=~is_wanted))
    columns = {"id": lines.ids(), "version": lines.versions(), "visible": visible, "tags": tags}
    return columns | ({"since": lines.seconds()} if lines.is_dated else {}), wanted
