"""Finding where the log's records lie on one version."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, Mask, distinct, is_among
from graphium.graph.columnar.batches import array, end_nodes, rows_with
from graphium.graph.lineage import PLACES, carry, carry_turns, lineage_of, listed_ids
from graphium.layers.differences import with_emptied
from graphium.layers.fields import turned_round
from graphium.layers.lsm import LayerStore, RowChange
from graphium.layers.records import (
    LOGGED,
    PLACED,
    blocks_of,
    live,
    only,
    release_memory,
    taken,
    with_columns,
)

_ORDER = [(name, "ascending") for name in ("segment_id", "written", "id", "start")]
_ROWS_AT_ONCE = 2**18
_NONE = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Placement:
    """Both tables are LOGGED, and keep the records' ids."""

    pieces: pa.Table
    """In the version's own ids and shares."""
    orphans: pa.Table
    """The stretches without a place, in the ids and shares of their origin."""


@dataclass(frozen=True)
class Placer:
    number: int
    """The version's number."""
    graph: pa.Table
    lineages: Mapping[int, pa.Table | None]
    """By origin: its abridged lineage to this version, or None if the two have the same graph."""

    def knows(self, records: pa.Table) -> bool:
        """Tell whether it has a lineage for all records that are still being carried."""
        return all(n < 0 or n in self.lineages for n in records["origin"].unique().to_pylist())

    def may_move(self, records: pa.Table) -> Mask:
        """Mark the records on segments that have changed since their origin."""
        origins, marked = array(records, "origin"), np.zeros(len(records), bool)
        for origin, lineage in self.lineages.items():
            if lineage is not None and (chosen := origins == origin).any():
                ids = _segments_of(only(records.select(["segment_id", "to_id"]), chosen))
                marked[chosen] = is_among(ids, listed_ids(lineage)).any(axis=0)
        return marked

    def place(self, records: pa.Table) -> Placement:
        origins, may_move = array(records, "origin"), self.may_move(records)
        is_turn = np.asarray(records["to_id"].is_valid())
        pieces, orphans = [LOGGED.empty_table()], [LOGGED.empty_table()]
        for origin in np.unique(origins).tolist():
            chosen = origins == origin
            if origin not in self.lineages:
                orphans.append(only(records, chosen))
            elif (lineage := self.lineages[origin]) is None:
                pieces.append(only(records, chosen))
            else:
                pieces.append(only(records, chosen & ~may_move))
                chosen &= may_move
                stretches, turns = (only(records, chosen & kind) for kind in (~is_turn, is_turn))
                for moved in self._carry(stretches, turns, lineage):
                    pieces.append(moved.pieces)
                    orphans.append(moved.orphans)
        placed = with_columns(pa.concat_tables(pieces), LOGGED, origin=self.number)
        return Placement(placed, pa.concat_tables(orphans))

    def _carry(
        self, stretches: pa.Table, turns: pa.Table, lineage: pa.Table
    ) -> Iterator[Placement]:
        for block in filter(len, blocks_of(stretches, _ROWS_AT_ONCE)):
            carried = carry(with_columns(block, PLACES, direction_tow=True), lineage)
            yield Placement(_aligned(block, carried.places), _moved(block, carried.lost))
        if len(turns):
            lineage = lineage_of(_segments_of(turns).ravel(), lineage)
            carried = carry_turns(
                turns.rename_columns({"direction_tow": "from_tow"}), lineage, self.graph
            )
            places = carried.places.rename_columns({"from_tow": "direction_tow"})
            yield Placement(_moved(turns, places), _moved(turns, carried.lost))


def placed_change(
    change: RowChange,
    placer: Placer,
    view: pa.Table,
    before: LayerStore,
    layer: str,
    vacated: Ints = _NONE,
) -> RowChange:
    """Turn a change of a layer's records, by id, into the change of one view's rows, by segment.

    `view` is the graph itself or a subset of it, and `before` holds its rows so far. If those
    are of another version, `vacated` are the segments on which the records lie there.
    """
    release_memory(len(change.rows))
    pieces = _within(placer.place(change.rows).pieces, view)
    touched = distinct(array(pieces, "segment_id"), vacated)
    pieces = live(pieces)
    rows = with_columns(pieces, PLACED, node_id=_turn_nodes(pieces, view))
    if not change.is_snapshot:
        kept = _kept(before, layer, touched, array(change.rows, "id"))
        rows = with_emptied([*kept, rows], touched)
    return RowChange(taken([rows], np.asarray(pc.sort_indices(rows, _ORDER))), change.is_snapshot)


def _kept(before: LayerStore, layer: str, segments: Ints, changed: Ints) -> Iterator[pa.Table]:
    """Yield the rows on some segments, but for those of changed records."""
    for block in before.blocks_with(layer, segments):
        yield block.filter(~is_among(array(block, "id"), changed))


def has_segments(graph: pa.Table, ids: Ints) -> Mask:
    found = np.zeros(len(ids), bool)
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        askers, _ = rows_with(graph.select(["id"]), ids[start : start + _ROWS_AT_ONCE])
        found[start + askers] = True
    return found


def _moved(records: pa.Table, places: pa.Table) -> pa.Table:
    columns = {name: places[name] for name in places.column_names}
    return with_columns(records.take(places["row"]), LOGGED, **columns)


def _aligned(records: pa.Table, places: pa.Table) -> pa.Table:
    """Move records to places whose `direction_tow` is false where the road is reversed."""
    flipped = ~array(places, "direction_tow")
    direction = pc.xor(records["direction_tow"].take(places["row"]), pa.array(flipped))
    moved = _moved(records, places)
    data = moved["data"].combine_chunks()
    turned = [each and turned_round(each) for each in data.filter(flipped).to_pylist()]
    data = pc.replace_with_mask(data, pa.array(flipped), pa.array(turned, data.type))
    return with_columns(moved, LOGGED, direction_tow=direction, data=data)


def _segments_of(records: pa.Table) -> Ints:
    """Return in two rows each record's segment, and the one that it turns into or else the same."""
    return np.stack([records["segment_id"], pc.coalesce(records["to_id"], records["segment_id"])])


def _within(pieces: pa.Table, view: pa.Table) -> pa.Table:
    ids, to_ids = _segments_of(pieces)
    return only(pieces, has_segments(view, ids) & has_segments(view, to_ids))


def _turn_nodes(pieces: pa.Table, graph: pa.Table) -> pa.Array:
    is_turn = np.asarray(pieces["to_id"].is_valid())
    ids, of_turn = np.unique(array(pieces, "segment_id")[is_turn], return_inverse=True)
    starts, ends = end_nodes(rows_with(graph.select(["id", "node_ids"]), ids)[1])
    along = np.asarray(pieces["direction_tow"].filter(is_turn), bool)
    nodes = np.zeros(len(pieces), np.int64)
    nodes[is_turn] = np.where(along, ends[of_turn], starts[of_turn])
    return pa.array(nodes, mask=~is_turn)
