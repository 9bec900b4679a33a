"""Making one state of the map from several files."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints, Mask, find, number_values
from graphium.graph.columnar.lists import pick_lists
from graphium.graph.columnar.spilling import spilled, with_spilled_arrays
from graphium.osm.findings import Findings
from graphium.osm.input import opl
from graphium.osm.input.coverage import is_located
from graphium.osm.input.extract import Extract
from graphium.osm.input.history import NO_EDITS, read_history
from graphium.osm.input.merging import rows_of_each, several_versions, wanted
from graphium.osm.input.precedence import read_in_order
from graphium.osm.input.tags import Tagged
from graphium.osm.rules import barriers, node_keys
from graphium.util.progress import Progress


@dataclass(frozen=True)
class Nodes:
    """The nodes that ways refer to, by rising id. Elsewhere a node is its position here."""

    ids: Ints
    lons: Ints
    lats: Ints

    def located(self) -> Mask:
        return is_located(self.lons, self.lats)


@dataclass(frozen=True)
class Snapshot:
    """What may be roads, barriers and turn restrictions, each by rising id."""

    ways: Tagged
    way_offsets: Ints
    way_nodes: Ints
    nodes: Nodes
    barriers: Tagged
    tagged_nodes: Tagged
    """The nodes of these ways with tags that routing needs, barriers included."""
    is_guard: Mask
    """Which of those have access tags that bind the road, if they have any."""
    restrictions: Tagged
    members: list[str]
    """The members of each restriction, as OPL text."""


def read_snapshot(
    paths: Sequence[Path], edits_count: int, at: int | None, findings: Findings, progress: Progress
) -> Snapshot:
    with ExitStack() as stack:
        if at is None:
            extracts = read_in_order(paths, edits_count, stack, findings, progress)
        elif edits_count:
            raise InvalidInput(NO_EDITS)
        else:
            extracts = [read_history(paths, progress, findings).at(at)]
        progress("placing nodes", None)
        return merge(extracts)


def merge(extracts: list[Extract]) -> Snapshot:
    """Lay each extract over those before it. The list is emptied, to free their memory early."""
    ways, way_rows = wanted(extracts, "way")
    relations, relation_rows = wanted(extracts, "relation")
    node_ids, way_nodes = _numbered(ways["nodes"])
    nodes, tagged = _place(node_ids, extracts)
    counts = pc.list_value_length(ways["nodes"]).to_numpy()
    ways = ways.drop_columns("nodes")
    extracts.clear()  # the largest tables go before the tags take room
    pa.default_memory_pool().release_unused()
    way_offsets, way_nodes = map(spilled, pick_lists(counts, way_nodes, way_rows))
    by_id = np.argsort(tagged["id"].to_numpy())
    is_barrier = opl.matches(tagged["tags"], barriers.PATTERN)
    return Snapshot(
        ways=Tagged.parse("way", ways, way_rows),
        way_offsets=way_offsets,
        way_nodes=way_nodes,
        nodes=nodes,
        barriers=Tagged.parse("node", tagged.take(by_id[is_barrier[by_id]])),
        tagged_nodes=Tagged.parse("node", tagged, by_id),
        is_guard=opl.matches(tagged["tags"], node_keys.GUARD_PATTERN)[by_id],
        restrictions=Tagged.parse("relation", relations, relation_rows),
        members=relations["members"].take(relation_rows).fill_null("").to_pylist(),
    )


def _numbered(lists: pa.ChunkedArray) -> tuple[Ints, Ints]:
    """Return the distinct ids in the lists, rising, and the position of each item among them."""
    items = spilled(pc.list_flatten(lists).to_numpy())
    pa.default_memory_pool().release_unused()
    ids, positions = number_values(items)
    return spilled(ids), spilled(positions)


def _place(ids: Ints, extracts: list[Extract]) -> tuple[Nodes, pa.Table]:
    """Return these nodes with their last known locations, and those whose tags matter."""
    nodes = Nodes(
        ids, np.full(len(ids), opl.NOWHERE, np.int32), np.full(len(ids), opl.NOWHERE, np.int32)
    )
    tagged = extracts[0].objects.nodes[:0]
    for extract, rows in zip(extracts, rows_of_each(extracts, "node"), strict=True):
        table = extract.objects.nodes.take(rows)
        for located in extract.objects.way_locations:
            if pc.sum(pc.equal(located["id"], 0), min_count=0).as_py() > len(located) // 2:
                raise InvalidInput(
                    f"the ways of {extract.name} have no node ids: "
                    "ask Overpass for `out geom`, without `tags`"
                )
            _move(nodes, *(located[name].to_numpy() for name in ("id", "lon", "lat")))

        listed = _move_all(nodes, extract)
        lons = np.where(table["visible"].to_numpy(), table["lon"].to_numpy(), opl.NOWHERE)
        listed[_move(nodes, table["id"].to_numpy(), lons, table["lat"].to_numpy())] = True

        unchanged = tagged.filter(~listed[find(ids, tagged["id"].to_numpy())[0]])
        table = table.filter(table["tags"].is_valid())
        tagged = pa.concat_tables([unchanged, table.filter(find(ids, table["id"].to_numpy())[1])])
    return with_spilled_arrays(nodes), tagged


def _move(nodes: Nodes, ids: Ints, lons: Ints, lats: Ints) -> Ints:
    positions, found = find(nodes.ids, ids)
    positions = positions[found]
    nodes.lons[positions], nodes.lats[positions] = lons[found], lats[found]
    return positions


def _move_all(nodes: Nodes, extract: Extract) -> Mask:
    """Move nodes to where a file's list of locations has them, and mark those that it has."""
    listed = np.zeros(len(nodes.ids), np.bool_)
    for block in extract.locations():
        positions, found = find(nodes.ids, np.ascontiguousarray(block["id"]))
        found_at = np.flatnonzero(found)
        positions, lons, lats = positions[found_at], block["lon"][found_at], block["lat"][found_at]
        has_repeats = listed[positions].any() or not np.all(positions[1:] > positions[:-1])
        fresh = ~listed[positions] if has_repeats else slice(None)
        nodes.lons[positions[fresh]], nodes.lats[positions[fresh]] = lons[fresh], lats[fresh]
        listed[positions] = True
        if has_repeats:
            moved = (nodes.lons[positions] != lons) | (nodes.lats[positions] != lats)
            if moved.any():
                raise several_versions(extract, "node", nodes.ids[positions[moved.argmax()]])
    return listed
