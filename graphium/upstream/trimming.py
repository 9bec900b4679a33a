"""Removing from a copy of an extract what a wider feed has brought in from elsewhere."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import osmium
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, find
from graphium.graph.columnar.lists import any_in_lists, unnest
from graphium.osm.input import opl
from graphium.osm.input.coverage import Coverage
from graphium.osm.input.extract import read_points
from graphium.osm.input.files import OsmFile
from graphium.osm.input.osmium_io import read_opl
from graphium.util.progress import silent

_HIGHEST_VERSION = 2**31 - 1
_DELETIONS_PER_BLOCK = 1 << 16


def coverage_of(path: Path) -> Coverage:
    with tempfile.TemporaryFile() as scratch:
        return Coverage.of([read_points(OsmFile(path, "pbf"), scratch)])


def trim(path: Path, coverage: Coverage) -> bool:
    """Keep a sorted file to an area, with whole ways, and say whether anything had to go."""
    deletions, is_trimmed = osmium.MergeInputReader(), False
    for letter, ids in _outside(OsmFile(path, "pbf"), coverage):
        for start in range(0, len(ids), _DELETIONS_PER_BLOCK):
            block = ids[start : start + _DELETIONS_PER_BLOCK].tolist()
            lines = "".join(f"{letter}{id} v{_HIGHEST_VERSION} dD\n" for id in block)
            deletions.add_buffer(lines.encode(), "opl")
            is_trimmed = True
    if is_trimmed:
        trimmed = path.with_name(f"trimmed-{path.name}")
        trimmed.unlink(missing_ok=True)
        with osmium.io.Reader(path) as reader:
            header = reader.header()
            writer = osmium.io.Writer(osmium.io.File(trimmed), header)
            deletions.apply_to_reader(reader, writer, False)
            writer.close()
        trimmed.replace(path)
    return is_trimmed


def _outside(file: OsmFile, coverage: Coverage) -> Iterator[tuple[str, Ints]]:
    """Yield the ids of the objects that have no part in the area, with the letter of their kind."""
    with tempfile.TemporaryFile() as scratch, tempfile.TemporaryFile() as inside:
        far = []
        for ids, lons, lats in read_points(file, scratch).points():
            is_inside = coverage.contains(lons, lats)
            inside.write(ids[is_inside].tobytes())
            far.append(ids[~is_inside])
        far_nodes = np.concatenate(far)
        if len(far_nodes) == 0:  # the extract's own feed
            return
        inside.flush()
        nodes = np.memmap(inside, np.int64, "r") if inside.tell() else far_nodes[:0]
        yield from _unconnected(file, nodes, far_nodes)


def _unconnected(file: OsmFile, nodes: Ints, far_nodes: Ints) -> Iterator[tuple[str, Ints]]:
    is_used, ways, relations = np.zeros(len(far_nodes), np.bool_), [], []
    no_nodes = osmium.filter.EntityFilter(osmium.osm.WAY | osmium.osm.RELATION)
    for _, way_lines, relation_lines in read_opl(file, [no_nodes], silent):
        offsets, flat = unnest(opl.way_nodes(way_lines, located=False))
        points, ids = flat.to_numpy(), way_lines.ids().to_numpy()
        stays = any_in_lists(offsets, find(nodes, points)[1] | (points < 1))
        positions, found = find(far_nodes, points[np.repeat(stays, np.diff(offsets))])
        is_used[positions[found]] = True
        ways.append(ids[stays])
        relations.append(pa.table({"id": relation_lines.ids(), "members": relation_lines.field(4)}))
        yield "w", ids[~stays]
    yield "n", far_nodes[~is_used]
    yield "r", _without_members(pa.concat_tables(relations), nodes, np.sort(np.concatenate(ways)))


def _without_members(relations: pa.Table, nodes: Ints, ways: Ints) -> Ints:
    """Return the relations that hold none of these, not even through another relation."""
    ids = relations["id"].to_numpy()
    offsets, members = unnest(opl.split(relations["members"].combine_chunks(), ","))
    is_node, is_way, is_relation = (np.asarray(pc.starts_with(members, kind)) for kind in "nwr")
    refs = pc.replace_substring_regex(members, "^.|@.*", "").cast(pa.int64()).to_numpy()
    held = is_node & find(nodes, refs)[1] | is_way & find(ways, refs)[1]
    stays = np.zeros(len(ids), np.bool_)
    while (more := any_in_lists(offsets, held) & ~stays).any():
        stays |= more
        held = is_relation & np.isin(refs, ids[more])
    return np.asarray(ids[~stays])
