"""Placing records by the ids of OSM's ways and nodes. These name a road for any mode."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Floats, Ints, Mask, distinct, is_among
from graphium.graph.columnar.batches import array, numbered_batches
from graphium.graph.columnar.lists import any_in_lists, equal_pairs, rows_of, unnest
from graphium.graph.geometry.polylines import Polylines
from graphium.layers.limits import LayerLimits, Size
from graphium.locating import reasons
from graphium.locating.outcomes import BKW, BOTH, Outcome, failure, failures_of, pieces_of
from graphium.locating.roads import open_arcs
from graphium.models.locating import Roads
from graphium.store.unpacked import Unpacked


class _Nodes(NamedTuple):
    """The nodes of some segments, one segment after the other."""

    ids: Ints
    rows: Ints
    ways: Ints
    shares: Floats


def locate_ways(
    graph: Unpacked, records: Ints, ways: Ints, directions: Ints, limits: LayerLimits
) -> Outcome:
    """A way's segments all run as it does."""
    rows = _rows_of_ways(graph, ways)
    known = array(graph.columns(["way_id"], rows), "way_id")
    order = np.argsort(known, kind="stable")
    counts = known[order].searchsorted(ways, "right") - known[order].searchsorted(ways)
    limits.check_write(Size(int(counts.sum())))
    at, found = equal_pairs(ways, known[order])
    return Outcome(
        pieces_of(records[at], graph.ids[rows[order[found]]], directions[at]),
        failures_of(records[counts == 0], reasons.NO_WAY),
    )


def locate_pairs(
    graph: Unpacked, records: Ints, pairs: Ints, directions: Ints, roads: Roads, limits: LayerLimits
) -> Iterator[Outcome]:
    """Take two nodes in each row. Where ways overlap, the one among `roads` is meant."""
    pairs = np.where((directions == BKW)[:, None], pairs[:, ::-1], pairs)
    nodes = _nodes(graph, _rows_with_nodes(graph, distinct(pairs.ravel())))
    order = np.argsort(nodes.ids, kind="stable")
    at, firsts = equal_pairs(pairs[:, 0], nodes.ids[order])
    at, firsts = np.tile(at, 2), np.tile(order[firsts], 2)
    seconds = firsts + np.repeat([1, -1], len(at) // 2)
    near = seconds.clip(0, len(nodes.ids) - 1)
    follows = (near == seconds) & (nodes.rows[near] == nodes.rows[firsts])
    follows &= nodes.ids[near] == pairs[at, 1]
    at, firsts, seconds = at[follows], firsts[follows], seconds[follows]

    counts = np.bincount(at, minlength=len(records))
    tows, is_kept = (seconds > firsts).astype(np.int8), counts[at] == 1
    doubtful = np.flatnonzero(~is_kept)
    for start in range(0, len(doubtful), 2**13):
        block = doubtful[start : start + 2**13]
        (segments,) = graph.batches(nodes.rows[firsts[block]])
        is_kept[block] = open_arcs(segments, roads)[np.arange(len(block)), tows[block]]
    is_clear = np.bincount(at[is_kept], minlength=len(records)) == 1
    pieces = pieces_of(
        records[at],
        graph.ids[nodes.rows[firsts]],
        np.where(directions[at] == BOTH, BOTH, tows),
        start=nodes.shares[np.minimum(firsts, seconds)],
        end=nodes.shares[np.maximum(firsts, seconds)],
    )
    yield Outcome(pieces.filter(is_kept & is_clear[at]))
    by_pair = np.argsort(at, kind="stable")
    for pair in np.flatnonzero((counts > 1) & ~is_clear).tolist():
        own = by_pair[slice(*at.searchsorted([pair, pair + 1], sorter=by_pair))]
        yield failure(graph, records[pair], reasons.SEVERAL_FIT, *(pieces[n : n + 1] for n in own))

    are_known = is_among(pairs.ravel(), nodes.ids[order]).reshape(-1, 2).all(axis=1)
    yield Outcome(failures=failures_of(records[~are_known], reasons.NO_PAIR))
    if len(apart := np.flatnonzero(are_known & (counts == 0))):
        ways = nodes.ways[is_among(nodes.ids, distinct(pairs[apart, 0]))]
        walker, size = _Walker(graph, _nodes(graph, _rows_of_ways(graph, ways))), 0
        for pair in apart.tolist():
            first, last = pairs[pair].tolist()
            outcome = walker.between(records[pair], first, last, directions[pair] == BOTH)
            limits.check_write(Size(size := size + len(outcome.pieces)))
            yield outcome


def has_nodes(graph: Unpacked, ids: Ints) -> Mask:
    return is_among(ids, distinct(_nodes(graph, _rows_with_nodes(graph, distinct(ids))).ids))


def off_their_ways(graph: Unpacked, pieces: pa.Table, ways: pa.Array) -> Iterator[Outcome]:
    """Fail the records that name a way of the graph, and whose sorted pieces are all on others."""
    pieces = pieces.filter(ways.take(pieces["record"]).is_valid())
    if not len(pieces):
        return
    records, stated = array(pieces, "record"), np.asarray(ways.take(pieces["record"]))
    rows = _rows_of_ways(graph, stated)
    known = distinct(array(graph.columns(["way_id"], rows), "way_id"))
    found = graph.columns(["way_id"], graph.positions(array(pieces, "segment_id")))
    agree = records[array(found, "way_id") == stated]
    for record in np.setdiff1d(records[is_among(stated, known)], agree).tolist():
        first, stop = records.searchsorted([record, record + 1])
        yield failure(graph, record, reasons.OTHER_WAY, pieces[first:stop])


class _Walker:
    """Follows whole ways, for nodes that are no neighbours."""

    def __init__(self, graph: Unpacked, nodes: _Nodes) -> None:
        self._graph, self._nodes = graph, nodes
        self._ids, self._ways = nodes.ids.tolist(), nodes.ways.tolist()
        self._onward: defaultdict[int, list[int]] = defaultdict(list)
        for at in np.flatnonzero(np.diff(nodes.rows) == 0).tolist():
            self._onward[self._ids[at]].append(at)

    def between(self, record: int, first: int, last: int, both: bool) -> Outcome:
        choices = [
            self._pieces(record, steps, BOTH if both else tow)
            for tow, (start, goal) in enumerate([(last, first), (first, last)])
            for at in self._onward[start]
            if start != goal and (steps := self._walk(at, goal))
        ]
        if len(choices) == 1:
            return Outcome(choices[0])
        reason = reasons.SEVERAL_FIT if choices else reasons.NO_PAIR
        return failure(self._graph, record, reason, *choices)

    def _walk(self, at: int, goal: int) -> list[int] | None:
        """Return the nodes from which a way steps on until it is at the goal."""
        steps, way = {at: None}, self._ways[at]
        while (node := self._ids[at + 1]) != goal:
            onward = [each for each in self._onward[node] if self._ways[each] == way]
            if len(onward) != 1 or (at := onward[0]) in steps:
                return None
            steps[at] = None
        return list(steps)

    def _pieces(self, record: int, steps: list[int], direction: int) -> pa.Table:
        at, shares = np.array(steps), self._nodes.shares
        breaks = np.diff(at) != 1
        firsts, lasts = at[np.append(True, breaks)], at[np.append(breaks, True)] + 1
        ids = self._graph.ids[self._nodes.rows[firsts]]
        records, directions = np.full(len(ids), record), np.full(len(ids), direction)
        return pieces_of(records, ids, directions, start=shares[firsts], end=shares[lasts])


def _rows_of_ways(graph: Unpacked, ways: Ints) -> Ints:
    wanted, batches = distinct(ways), numbered_batches(graph.table.select(["way_id"]))
    return distinct(
        *(row + np.flatnonzero(is_among(array(each, "way_id"), wanted)) for row, each in batches)
    )


def _rows_with_nodes(graph: Unpacked, wanted: Ints) -> Ints:
    found = []
    for row, batch in numbered_batches(graph.table.select(["node_ids"])):
        offsets, ids = unnest(batch["node_ids"])
        found.append(row + np.flatnonzero(any_in_lists(offsets, is_among(ids.to_numpy(), wanted))))
    return distinct(*found)


def _nodes(graph: Unpacked, rows: Ints) -> _Nodes:
    """A segment that knows only its end nodes has them at the shares 0 and 1."""
    segments = graph.columns(["way_id", "node_ids", "lons", "lats"], rows)
    (offsets, ids), lines = unnest(segments["node_ids"]), Polylines.of(segments)
    owners = rows_of(offsets)
    firsts, lasts = lines.offsets[owners], lines.offsets[owners + 1] - 1
    points = firsts + np.arange(len(owners)) - offsets[owners]
    points[offsets[1:] - 1] = lines.offsets[1:] - 1
    along = lines.metres
    shares = (along[points] - along[firsts]) / np.maximum(along[lasts] - along[firsts], 1e-9)
    return _Nodes(ids.to_numpy(), rows[owners], array(segments, "way_id")[owners], shares.round(9))
