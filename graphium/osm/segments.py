"""Cutting roads into segments, at junctions and barriers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphium.errors import TooLarge
from graphium.graph.columnar.arrays import Ints, Mask, find, run_starts
from graphium.graph.columnar.lists import ranges
from graphium.graph.columnar.spilling import spilled, with_spilled_arrays
from graphium.graph.ids import MAX_WAY_ID, segment_ids
from graphium.osm.findings import Findings
from graphium.osm.input.snapshot import Nodes, Snapshot
from graphium.osm.input.tags import Tagged
from graphium.osm.rules import node_keys

MAX_WAY_NODES = 100_000
"""OSM itself allows 2,000."""

MAX_TAG_BYTES_PER_SEGMENT = 2_000
"""Every segment repeats its way's tags. On average they take about 100 bytes in real maps."""
_TAG_BYTES_ALWAYS_ALLOWED = 64 << 20


@dataclass(frozen=True)
class Segments:
    """All segments, by rising id. Elsewhere a segment is its position here."""

    ids: Ints
    ways: Ints
    """The position of each one's way. It never falls."""
    firsts: Ints
    lasts: Ints
    """Where in `points` each one starts and ends."""
    points: Ints
    """The nodes of all roads, one road after another."""
    nodes: Nodes

    def shapes(self, rows: Ints | slice) -> tuple[Ints, Ints]:
        """Return the offsets and nodes of some segments."""
        firsts = self.firsts[rows]
        offsets, positions = ranges(firsts, self.lasts[rows] - firsts + 1)
        return offsets, self.points.take(positions)


Cuts = Callable[[Snapshot, Ints, Ints], Mask]
"""Given the nodes of all roads and the way of each, marks those at which a segment must end."""


def at_junctions(snapshot: Snapshot, points: Ints, ways: Ints) -> Mask:
    """Barriers count as junctions, and so do the nodes with a limit or a ban."""
    is_cut = np.bincount(points, minlength=len(snapshot.nodes.ids)) > 1
    is_cut[find(snapshot.nodes.ids, snapshot.barriers.ids)[0]] = True
    tagged = snapshot.tagged_nodes
    may_stop = has_limit_or_ban(tagged, snapshot.is_guard)
    is_cut[find(snapshot.nodes.ids, tagged.ids[may_stop])[0]] = True
    return is_cut.take(points)


def has_limit_or_ban(nodes: Tagged, is_guard: Mask) -> Mask:
    has_ban = nodes.having(node_keys.ACCESS_KEYS, _is_ban) & is_guard
    return has_ban | nodes.having(nodes.keys_like(node_keys.LIMIT_KEY), bool)


def _is_ban(value: str) -> bool:
    return value not in ("yes", "designated", "official", "permissive", "public")


def cut(snapshot: Snapshot, is_road: Mask, cuts: Cuts, findings: Findings) -> tuple[Segments, Mask]:
    """Return the segments, and which ways have all their nodes in the input."""
    nodes, way_ids = snapshot.nodes, snapshot.ways.ids
    _check_limits(snapshot, is_road)
    points, ways, goes_on, is_whole = _stretches(snapshot, is_road)

    at_cut = cuts(snapshot, points, ways)
    arrives = np.roll(goes_on, 1)
    firsts = np.flatnonzero(goes_on & (at_cut | ~arrives)).astype(np.int32)
    lasts = np.flatnonzero(arrives & (at_cut | ~goes_on)).astype(np.int32)
    ways = ways[firsts]
    _check_tag_sizes(snapshot.ways, ways)

    lost = is_road.copy()
    lost[ways] = False
    findings.add_ways("way skipped: it has no two neighbouring nodes in the input", way_ids[lost])
    clipped = way_ids[~is_whole & ~lost]
    findings.add_ways("way clipped: some of its nodes are not in the input", clipped)

    ids = segment_ids(
        way_ids[ways],
        nodes.ids[points[firsts]],
        nodes.ids[points[lasts]],
        lambda row: nodes.ids[points[firsts[row] + 1 : lasts[row]]].tolist(),
    )
    order = np.argsort(ids, kind="stable")
    segments = Segments(ids[order], ways, firsts[order], lasts[order], points, nodes)
    return with_spilled_arrays(segments), is_whole


def _stretches(snapshot: Snapshot, is_road: Mask) -> tuple[Ints, Ints, Mask, Mask]:
    """Return the usable nodes of roads, the way of each, and whether a road leads to the next.

    Last comes whether each way is whole. A node repeated at once counts once. A missing node
    leaves a gap, which is never bridged.
    """
    points, counts = snapshot.way_nodes, np.diff(snapshot.way_offsets)
    ways = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    keep = np.repeat(is_road, counts) & (run_starts(points) | run_starts(ways))
    points, ways = points[keep], ways[keep]

    located = snapshot.nodes.located()[points]
    goes_on = np.zeros(len(points), np.bool_)
    goes_on[:-1] = located[:-1] & located[1:] & (ways[:-1] == ways[1:])
    keep = goes_on | np.roll(goes_on, 1)
    is_whole = np.ones(len(counts), np.bool_)
    is_whole[ways[~located]] = False
    return spilled(points[keep]), spilled(ways[keep]), goes_on[keep], is_whole


def _check_tag_sizes(tagged: Tagged, ways: Ints) -> None:
    sizes = tagged.sizes[ways]
    if sizes.sum() > _TAG_BYTES_ALWAYS_ALLOWED + MAX_TAG_BYTES_PER_SEGMENT * len(ways):
        raise TooLarge(
            f"the tags take more than {MAX_TAG_BYTES_PER_SEGMENT:,} bytes a segment on average; "
            f"way/{tagged.ids[ways[sizes.argmax()]]} has the most"
        )


def _check_limits(snapshot: Snapshot, is_road: Mask) -> None:
    ids = snapshot.ways.ids
    if len(long := ids[is_road & (np.diff(snapshot.way_offsets) > MAX_WAY_NODES)]):
        raise TooLarge(f"way/{long[0]} has more than {MAX_WAY_NODES:,} nodes")
    if len(huge := ids[is_road & ((ids > MAX_WAY_ID) | (ids < -MAX_WAY_ID))]):
        raise TooLarge(
            f"the id of way/{huge[0]} is beyond ±{MAX_WAY_ID:,}: use `osmium renumber` on the file"
        )
