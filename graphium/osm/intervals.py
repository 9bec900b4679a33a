"""The segments of an OSM history, each for as long as it stayed the same.

A segment changes when its way does, and also when a node of it appears, moves, or becomes a
junction. So the ways are split in time at each of these, which gives at every second what
`segments.cut` would make of the map of that second. Times are seconds.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, Mask, find, number_values, run_starts
from graphium.graph.columnar.lists import offsets_of, ranges, rows_of
from graphium.graph.geometry.distance import lengths_cm
from graphium.graph.ids import SLOTS, segment_ids
from graphium.osm.findings import Findings
from graphium.osm.input import opl
from graphium.osm.input.history import OPEN_END, History
from graphium.osm.input.snapshot import Nodes
from graphium.osm.input.tags import Tagged
from graphium.osm.rules.barriers import PATTERN as BARRIER
from graphium.osm.rules.node_keys import GUARD_PATTERN
from graphium.osm.segments import has_limit_or_ban
from graphium.osm.way_attributes import interpret

_BLOCK_POINTS = 50_000


class _Track(NamedTuple):
    """A value for each node through time. It is 0 before the node's first."""

    keys: Ints
    """The node above 32 bits, and below them the second from which the value holds."""
    values: Ints

    @classmethod
    def of(cls, count: int, keys: Ints, values: Ints) -> Self:
        """Of several values for one key, the last counts."""
        keys = np.concatenate([np.arange(count) << 32, keys])
        order = np.argsort(keys, kind="stable")
        order = order[np.roll(run_starts(keys[order]), -1)]
        keys, values = keys[order], np.concatenate([np.zeros(count, np.int64), values])[order]
        is_new = run_starts(keys >> 32) | run_starts(values)
        return cls(keys[is_new], values[is_new])


class _Lines(NamedTuple):
    """Lists of nodes, each with its period and the state of a way that it comes from."""

    ways: Ints
    since: Ints
    until: Ints
    offsets: Ints
    points: Ints

    def spread(self, values: Ints) -> Ints:
        return np.repeat(values, np.diff(self.offsets))

    def only(self, points: Mask) -> Self:
        offsets = offsets_of(np.bincount(rows_of(self.offsets)[points], minlength=len(self.ways)))
        return self._replace(offsets=offsets, points=self.points[points])

    def split(self, track: _Track) -> tuple["_Lines", Ints, Ints]:
        """Split each period where a node's value changes. Add each point's value and origin."""
        nodes = self.points << 32
        first = np.searchsorted(track.keys, nodes | self.spread(self.since), "right")
        counts = np.searchsorted(track.keys, nodes | self.spread(self.until)) - first
        seconds = track.keys[ranges(first, counts)[1]] & OPEN_END
        starts = np.arange(len(self.ways)) << 32 | self.since
        cuts = np.sort(
            np.concatenate([starts, np.repeat(rows_of(self.offsets), counts) << 32 | seconds])
        )
        cuts = cuts[run_starts(cuts)]
        parents, since = cuts >> 32, cuts & OPEN_END
        until = np.where(np.roll(run_starts(parents), -1), self.until[parents], np.roll(since, -1))
        offsets, origins = ranges(self.offsets[parents], np.diff(self.offsets)[parents])
        lines = _Lines(self.ways[parents], since, until, offsets, self.points[origins])

        rows, varies = first[origins] - 1, np.flatnonzero(counts[origins])
        wanted = nodes[origins[varies]] | lines.spread(since)[varies]
        rows[varies] = np.searchsorted(track.keys, wanted, "right") - 1
        return lines, track.values[rows], origins


def segment_intervals(history: History) -> Iterator[pa.Table]:
    """Yield blocks of whole ways, with a row for each state of a segment.

    The columns are `id`, `since`, `until`, the end nodes `src` and `dst`, `length_cm`, and those
    of the graph that follow from tags.
    """
    table = history.ways.filter(history.ways["tags"].is_valid())
    roads = interpret(Tagged.parse("way", table), Findings())
    table, states = table.filter(roads.is_road), np.flatnonzero(roads.is_road)
    if not len(table):
        return
    node_ids, points = number_values(pc.list_flatten(table["nodes"]).to_numpy())
    offsets = offsets_of(pc.list_value_length(table["nodes"]).to_numpy())
    since, until = table["since"].to_numpy(), table["until"].to_numpy()
    lines = _Lines(states, since, until, offsets, points.astype(np.int64))
    lines = lines.only(run_starts(lines.points) | run_starts(rows_of(lines.offsets)))

    located, places, barriers = _node_tracks(history.nodes, node_ids)
    lines, is_located, _ = lines.split(located)
    goes_on = (is_located & np.roll(is_located, -1) > 0) & ~np.roll(
        run_starts(rows_of(lines.offsets)), -1
    )
    is_used = goes_on | np.roll(goes_on, 1)
    lines, goes_on = lines.only(is_used), goes_on[is_used]
    junctions = _junctions(len(node_ids), lines, barriers)

    way_ids = roads.ways.ids
    for start, stop in _blocks(lines, way_ids):
        span = slice(lines.offsets[start], lines.offsets[stop])
        periods = lines.ways[start:stop], lines.since[start:stop], lines.until[start:stop]
        block = _Lines(*periods, lines.offsets[start : stop + 1] - span.start, lines.points[span])
        segments, slots = _cut(block, goes_on[span], junctions, node_ids)
        moved, place, origins = segments.split(places)
        firsts, lasts = moved.offsets[:-1], moved.offsets[1:] - 1
        columns = {
            "id": way_ids[moved.ways] * SLOTS + segments.spread(slots)[origins[firsts]],
            "since": moved.since,
            "until": moved.until,
            "src": node_ids[moved.points[firsts]],
            "dst": node_ids[moved.points[lasts]],
            "length_cm": lengths_cm(moved.offsets, place >> 32, place.astype(np.int32)),
        }
        yield pa.table(columns | roads.columns(moved.ways))


def _node_tracks(table: pa.Table, node_ids: Ints) -> tuple[_Track, _Track, tuple[Ints, Ints]]:
    """Return when nodes have a place, that place, and the keys at which barriers come and go."""
    positions, is_wanted = find(node_ids, table["id"].to_numpy())
    table, nodes = table.filter(is_wanted), positions[is_wanted] << 32
    lons, lats = (table[name].to_numpy().astype(np.int64) for name in ("lon", "lat"))
    since, until = (nodes | table[name].to_numpy() for name in ("since", "until"))
    is_located = table["visible"].to_numpy() & Nodes(nodes, lons, lats).located()
    is_barrier = _end_segments(table)
    return (
        _Track.of(len(node_ids), since, is_located.astype(np.int8)),
        _Track.of(len(node_ids), since, lons << 32 | lats & 0xFFFF_FFFF),
        (since[is_barrier], until[is_barrier]),
    )


def _end_segments(nodes: pa.Table) -> Mask:
    """Tell which states of nodes are barriers, or cut a road as barriers do."""
    ends, has_tags = np.zeros(len(nodes), np.bool_), np.asarray(nodes["tags"].is_valid())
    if len(nodes := nodes.filter(has_tags)):
        is_guard = opl.matches(nodes["tags"], GUARD_PATTERN)
        may_stop = has_limit_or_ban(Tagged.parse("node", nodes), is_guard)
        ends[has_tags] = opl.matches(nodes["tags"], BARRIER) | may_stop
    return ends


def _junctions(count: int, lines: _Lines, barriers: tuple[Ints, Ints]) -> _Track:
    """Tell when a node is used twice. A barrier counts as one use."""
    nodes = lines.points << 32
    begin = np.concatenate([nodes | lines.spread(lines.since), barriers[0]])
    end = np.concatenate([nodes | lines.spread(lines.until), barriers[1]])
    keys = np.concatenate([begin, end])
    order = np.argsort(keys, kind="stable")
    uses = np.cumsum(np.where(order < len(begin), 1, -1))
    return _Track.of(count, keys[order], (uses > 1).astype(np.int8))


def _blocks(lines: _Lines, way_ids: Ints) -> Iterator[tuple[int, int]]:
    starts = np.flatnonzero(run_starts(way_ids[lines.ways]))
    starts = starts[run_starts(lines.offsets[starts] // _BLOCK_POINTS)].tolist()
    return zip(starts, [*starts[1:], len(lines.ways)], strict=True)


def _cut(ways: _Lines, goes_on: Mask, junctions: _Track, node_ids: Ints) -> tuple[_Lines, Ints]:
    """Return the segments, and the part of each one's id that tells it from its way's others."""
    ways, is_junction, origins = ways.split(junctions)
    goes_on, at_cut = goes_on[origins], is_junction > 0
    arrives = np.roll(goes_on, 1)
    firsts = np.flatnonzero(goes_on & (at_cut | ~arrives))
    lasts = np.flatnonzero(arrives & (at_cut | ~goes_on))
    owners, ids = rows_of(ways.offsets)[firsts], node_ids[ways.points]
    # Numbering each state as a way of its own keeps collisions within that state.
    slots = segment_ids(
        owners, ids[firsts], ids[lasts], lambda row: ids[firsts[row] + 1 : lasts[row]].tolist()
    )
    offsets, positions = ranges(firsts, lasts - firsts + 1)
    periods = ways.ways[owners], ways.since[owners], ways.until[owners]
    return _Lines(*periods, offsets, ways.points[positions]), slots % SLOTS
