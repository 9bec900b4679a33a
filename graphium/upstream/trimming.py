"""Removing from a copy of an extract what a wider feed has brought in from elsewhere."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import osmium
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, Mask, distinct, find
from graphium.graph.columnar.lists import any_in_lists, unnest
from graphium.osm.input import opl
from graphium.osm.input.coverage import Coverage
from graphium.osm.input.extract import KINDS, read_points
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
    changes, is_trimmed = osmium.MergeInputReader(), False
    for letter, ids in _outside(OsmFile(path, "pbf"), coverage):
        for start in range(0, len(ids), _DELETIONS_PER_BLOCK):
            changes.add_buffer(deletions(letter, ids[start : start + _DELETIONS_PER_BLOCK]), "opl")
            is_trimmed = True
    if is_trimmed:
        trimmed = path.with_name(f"trimmed-{path.name}")
        trimmed.unlink(missing_ok=True)
        with osmium.io.Reader(path) as reader:
            header = reader.header()
            writer = osmium.io.Writer(osmium.io.File(trimmed), header)
            changes.apply_to_reader(reader, writer, False)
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
    held = {"node": nodes, "way": distinct(*ways), "relation": distinct()}
    table = pa.concat_tables(relations)
    stays = with_members(table, lambda kind, ids: find(held[kind], ids)[1])
    yield "r", table["id"].to_numpy()[~stays]


def with_members(relations: pa.Table, is_held: Callable[[str, Ints], Mask]) -> Mask:
    """Mark the relations with a member that is held, if only through others of these relations."""
    ids = relations["id"].to_numpy()
    offsets, letters, refs = opl.members(relations["members"].combine_chunks())
    held, stays = np.zeros(len(refs), np.bool_), np.zeros(len(ids), np.bool_)
    for kind in KINDS:
        is_of_kind = letters == ord(kind[0])
        held[is_of_kind] = is_held(kind, refs[is_of_kind])
    while (more := any_in_lists(offsets, held) & ~stays).any():
        stays |= more
        held = (letters == ord("r")) & np.isin(refs, ids[more])
    return stays


def deletions(letter: str, ids: Ints) -> bytes:
    """Return the OPL that deletes these objects, whatever their versions."""
    return "".join(f"{letter}{id} v{_HIGHEST_VERSION} dD\n" for id in ids.tolist()).encode()
