"""Taking from one OSM file what a road graph needs, with no Python call per object.

osmium reads the file and fills two temporary ones: OPL text with the objects that matter, and
its binary list of node locations.
"""

import ctypes
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import islice
from typing import IO, Any, NamedTuple

import numpy as np
import osmium
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from osmium.filter import KeyFilter
from osmium.osm import NODE, NOTHING, RELATION, WAY, osm_entity_bits

from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.sorting import find
from graphium.osm.input import opl, pbf
from graphium.osm.input.files import OsmFile, history_refusal, unreadable
from graphium.osm.rules import barriers
from graphium.util.progress import Progress

KINDS = ("node", "way", "relation")
Box = tuple[int, int, int, int]
"""West, south, east and north, in the units of coordinates."""
Ids = Mapping[str, Ints]
"""Rising ids for each kind of object."""

# An entry of osmium's `sparse_file_array`. Entries with id 0 pad the end of the file.
_LOCATION = np.dtype([("id", np.int64), ("lon", np.int32), ("lat", np.int32)])
_LOCATIONS_PER_BLOCK = 1 << 16
_PIECES_PER_TEXT = 32

# Which objects matter, as patterns over their OPL tags.
_WANTED = {
    "node": barriers.PATTERN,
    "way": "(^|,)(highway=|route=ferry)",
    "relation": "(^|,)type=restriction",
}


class Objects(NamedTuple):
    """The objects of one file, in the file's order.

    Each table has the columns `id`, `version`, `visible` and `tags`. The tags are null if the
    object is deleted or is no barrier, road or restriction: such a row only serves to replace
    an earlier one, or to place a node.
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
    is_change = _header(file)[1]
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
        header, sieve = _header(file)[0], [_recorder(scratch)]
        if asked is None:
            sieve += _filters(is_first)
        # In a later file, any way or relation may replace one that mattered.
        kinds = KINDS if is_first else ["node"]
        needed = {kind: asked[kind] for kind in kinds} if asked else {}
        objects = _read(file, sieve, _has_located_ways(file, header), progress, needed=needed)
        if not pc.any(pc.less(pc.list_flatten(objects.ways["nodes"]), 1)).as_py():
            return Extract(file.name, False, objects, scratch, _box(header))
    return read_whole(file, progress)


def read_whole(file: OsmFile, progress: Progress) -> Extract:
    """Read a row for every object."""
    header, is_change = _header(file)
    objects = _read(file, [], _has_located_ways(file, header), progress)
    return Extract(file.name, is_change, objects, None, _box(header))


def read_dated(file: OsmFile, progress: Progress, located_ways: bool = False) -> Extract:
    """Read every version of every object, with a column `since` for its timestamp in seconds."""
    header, is_change = _header(file)
    objects = _read(file, [], located_ways, progress, dated=True)
    return Extract(file.name, is_change, objects, None, _box(header))


def read_points(file: OsmFile, scratch: IO[bytes]) -> Extract:
    """Read only where the nodes are."""
    with _osmium_errors(file), osmium.io.Reader(_whole(file), NODE) as reader:
        box = _box(reader.header())
        osmium.apply(reader, _recorder(scratch))
    return Extract(file.name, False, _parse(opl.read_blocks(BytesIO(), False)), scratch, box)


def read_lines(file: OsmFile, progress: Progress, *handlers: Any) -> Iterator[opl.Block]:
    """Yield the objects that pass the handlers."""
    return _blocks(file, handlers, "add_metadata=version", progress, False)


def _header(file: OsmFile) -> tuple[osmium.io.Header, bool]:
    """Return the header, and whether the file declares itself as changes or history."""
    with _osmium_errors(file), osmium.io.Reader(_whole(file), NOTHING) as reader:
        header = reader.header()
    return header, header.has_multiple_object_versions or file.format in ("osc", "o5c")


def _box(header: osmium.io.Header) -> Box | None:
    low, high = header.box().bottom_left, header.box().top_right
    return (low.x, low.y, high.x, high.y) if header.box().valid() else None


def _has_located_ways(file: OsmFile, header: osmium.io.Header) -> bool:
    features = [header.get(f"pbf_optional_feature_{number}") for number in range(8)]
    return file.is_xml or "LocationsOnWays" in features


def _recorder(location_file: IO[bytes]) -> Any:
    index = osmium.index.create_map(f"sparse_file_array,{_path_of(location_file)}")
    recorder = osmium.NodeLocationsForWays(index)
    recorder.apply_nodes_to_ways = False
    return recorder


def _filters(is_first: bool) -> list[Any]:
    """Return the handlers that keep most objects from being written as text."""

    def only(entities: osm_entity_bits, test: osmium.BaseFilter) -> osmium.BaseFilter:
        test.enable_for(entities)
        return test

    filters = [only(NODE, KeyFilter("barrier", *barriers.CLOSING_KEYS))]
    if is_first:
        filters += [only(WAY, KeyFilter("highway", "route")), only(RELATION, KeyFilter("type"))]
    return filters


def _read(
    file: OsmFile,
    handlers: list[Any],
    located_ways: bool,
    progress: Progress,
    dated: bool = False,
    needed: Ids | None = None,
) -> Objects:
    metadata = "version+timestamp" if dated else "version"
    options = f"add_metadata={metadata},locations_on_ways={str(located_ways).lower()}"
    return _parse(_blocks(file, handlers, options, progress, dated), located_ways, needed)


def _blocks(
    file: OsmFile, handlers: Iterable[Any], options: str, progress: Progress, dated: bool
) -> Iterator[opl.Block]:
    threads, pieces = osmium.io.ThreadPool(), _pieces(file)
    progress(f"reading {file.name}", None)
    while True:
        with tempfile.TemporaryFile() as text:
            target, count = osmium.io.File(_path_of(text), f"opl,{options}"), 0
            with _osmium_errors(file), _writing(target) as writer:
                # osmium holds the interpreter's lock, so other threads run only between pieces.
                for source, share in islice(pieces, _PIECES_PER_TEXT):
                    with osmium.io.Reader(source, thread_pool=threads) as reader:
                        osmium.apply(reader, *handlers, writer)
                    progress(f"reading {file.name}", share)
                    count += 1
            text.seek(0)
            yield from opl.read_blocks(text, dated)
        if count < _PIECES_PER_TEXT:
            return


@contextmanager
def _writing(target: osmium.io.File) -> Iterator[osmium.SimpleWriter]:
    writer = osmium.SimpleWriter(target, overwrite=True)

    def close() -> None:
        try:
            writer.close()
        except Exception:
            # The destructor of a writer that has failed aborts the process, so it must never run.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(writer))
            raise

    try:
        yield writer
    except BaseException:
        with suppress(Exception):
            close()
        raise
    close()


def _pieces(file: OsmFile) -> Iterator[tuple[osmium.io.File | osmium.io.FileBuffer, float]]:
    if file.format != "pbf":
        yield _whole(file), 1.0
        return
    for piece, share in pbf.pieces(file.path):
        yield osmium.io.FileBuffer(piece, "pbf"), share


def _whole(file: OsmFile) -> osmium.io.File:
    if file.copy is not None:
        file.copy.seek(0)
        file.copy.flush()
        return osmium.io.File(_path_of(file.copy), file.format)
    # An absolute path cannot be taken for a URL, which osmium would fetch.
    return osmium.io.File(file.path.absolute(), file.format)


def _path_of(nameless: IO[bytes]) -> str:
    return f"/dev/fd/{nameless.fileno()}"


@contextmanager
def _osmium_errors(file: OsmFile) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise unreadable(file.name, error) from None


def _parse(
    blocks: Iterable[opl.Block], located_ways: bool = False, needed: Ids | None = None
) -> Objects:
    """Of the kinds in `needed`, keep only those ids and the objects that matter."""
    nodes, ways, relations, way_locations = [], [], [], []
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
    join = pa.concat_tables
    return Objects(join(nodes), join(ways), join(relations), way_locations)


def _is_needed(kind: str, lines: opl.OplBlock, ids: Ints) -> Mask:
    return _matters(kind, lines.visible(), lines.tags()) | find(ids, lines.ids().to_numpy())[1]


def _matters(kind: str, visible: Mask, tags: pa.Array) -> Mask:
    matches = pc.match_substring_regex(tags, _WANTED[kind]).fill_null(False)
    return np.asarray(visible & matches.to_numpy(zero_copy_only=False))


def _shared_columns(kind: str, lines: opl.OplBlock) -> tuple[dict[str, Any], opl.OplBlock]:
    """Return the columns that all objects have, and the lines blanked where they do not matter."""
    visible, tags = lines.visible(), lines.tags()
    is_wanted = _matters(kind, visible, tags)
    wanted = lines.only(is_wanted)
    tags = tags if is_wanted.all() else wanted.tags()
    columns = {"id": lines.ids(), "version": lines.versions(), "visible": visible, "tags": tags}
    return columns | ({"since": lines.seconds()} if lines.is_dated else {}), wanted
