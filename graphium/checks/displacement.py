"""Roads that an edit has moved or stretched further than any correction would."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.checks.pair import Pair, longest_ways, metres_of, naming, rows_at
from graphium.checks.verdicts import Check, Verdict
from graphium.graph.columnar.arrays import Floats, Ints, distinct, find, is_among
from graphium.graph.columnar.batches import array, side_by_side
from graphium.graph.columnar.lists import list_ends
from graphium.graph.geometry.distance import MEAN_RADIUS, step_lengths, to_cartesian
from graphium.osm.rules.highways import FERRIES

FAR_METRES = 20_000

_Step = frozenset[tuple[int, int]]


def roads_displaced(pair: Pair, threshold: float) -> Verdict:
    check, old, new = Check.ROADS_DISPLACED, pair.old, pair.new
    if not len(old):
        return Verdict.skipped(check, "the current version has no roads")
    rows = distinct(_moved(pair), _stretched(pair))
    types = rows_at(new, ["street_type"], rows)["street_type"]
    rows = rows[~np.asarray(pc.is_in(types, pa.array(FERRIES, types.type)))]
    far = f"moved or stretched by more than {FAR_METRES // 1000} km"
    if not len(rows):
        return Verdict.measured(check, 0, threshold, f"no road is {far}", [])
    way_ids, old_ways = array(new, "way_id")[rows], array(old, "way_id")
    # The places are on the current version, where a way may also have unchanged segments.
    own = np.flatnonzero(is_among(old_ways, distinct(way_ids)))
    is_same = is_among(array(old, "id")[own], array(new, "id")[rows])
    own = own[is_same | ~is_among(old_ways[own], distinct(old_ways[own[is_same]]))]
    metres = np.maximum(metres_of(old, own), 0.01)
    message = f"these roads are {far}{naming(old, own, metres)}"
    value = 100 * len(own) / len(old)
    return Verdict.measured(check, value, threshold, message, longest_ways(old, own, metres))


def _moved(pair: Pair) -> Ints:
    """Return the new rows whose first node lies far from where it was, unless that mends them."""
    old_ids, new_ids = array(pair.old, "id")[pair.rows], array(pair.new, "id")
    # A file may give its ids to other roads, which the lineage then tells by their lines.
    renumbered = old_ids[pair.sources][old_ids[pair.sources] != new_ids[pair.targets]]
    ids = old_ids[is_among(old_ids, new_ids) & ~is_among(old_ids, distinct(renumbered))]
    columns, found = ["id", "way_id", "length_cm", "node_ids", "lons", "lats"], []
    for before, after in side_by_side(pair.old.select(columns), pair.new.select(columns), ids):
        (old_nodes, old_places), (new_nodes, new_places) = _starts(before), _starts(after)
        is_far = np.linalg.norm(new_places - old_places, axis=1) > FAR_METRES
        is_same = (old_nodes == new_nodes) & (array(before, "way_id") == array(after, "way_id"))
        is_mended = (array(before, "length_cm") - array(after, "length_cm")) / 100 > FAR_METRES
        found.append(array(after, "id")[is_far & is_same & ~is_mended])
    return new_ids.searchsorted(distinct(*found))


def _starts(rows: pa.RecordBatch) -> tuple[Ints, Floats]:
    nodes, lons, lats = (list_ends(rows[name])[0] for name in ("node_ids", "lons", "lats"))
    return nodes, to_cartesian(lons, lats, MEAN_RADIUS)


def _stretched(pair: Pair) -> Ints:
    """Return the new rows by which an existing way has grown far, in one new straight step."""
    known = {step for _, step in _long_steps(pair.old, pair.rows)}
    found = [row for row, step in _long_steps(pair.new, pair.new_rows) if step not in known]
    rows = distinct(np.array(found, np.int64))
    way_ids = array(pair.new, "way_id")[rows]
    ways = distinct(way_ids[way_ids != 0])  # 0 stands for none
    if not len(ways):
        return rows[:0]
    before, after = _metres_by_way(pair.old, ways), _metres_by_way(pair.new, ways)
    return rows[is_among(way_ids, ways[(before > 0) & (after - before > FAR_METRES)])]


def _long_steps(graph: pa.Table, rows: Ints) -> Iterator[tuple[int, _Step]]:
    rows = rows[metres_of(graph, rows) > FAR_METRES]
    for row, line in zip(rows, rows_at(graph, ["lons", "lats"], rows).to_pylist(), strict=True):
        lons, lats = line["lons"], line["lats"]
        for at in np.flatnonzero(step_lengths(np.array(lons), np.array(lats)) > FAR_METRES):
            yield row, frozenset(zip(lons[at : at + 2], lats[at : at + 2], strict=True))


def _metres_by_way(graph: pa.Table, ways: Ints) -> Floats:
    positions, is_own = find(ways, array(graph, "way_id"))
    return np.bincount(positions[is_own], metres_of(graph, is_own), len(ways)).astype(float)
