"""Checking a draft against the version that it was written for."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import Unprocessable
from graphium.graph.batches import array, rows_with
from graphium.graph.lists import end_nodes, rows_of, unnest
from graphium.layers.periods import with_periods
from graphium.layers.records import LOGGED, with_columns, with_new_ids

_IDS_NAMED = 5


def anchored(draft: pa.Table, graph: pa.Table, version: str, number: int, written: int) -> pa.Table:
    """Return a draft's records for the log, or refuse all if any has no place on the version."""
    ids = array(draft, "segment_id")
    askers, segments = rows_with(graph.select(["id", "lons", "lats"]), ids)
    if len(askers) < len(ids):
        unknown = np.unique(np.delete(ids, askers))
        named = ", ".join(map(str, unknown[:_IDS_NAMED])) + ", …" * (len(unknown) > _IDS_NAMED)
        raise Unprocessable(
            f"version {version} lacks {len(unknown):,} of the segments ({named}): "
            "name the version that these ids come from"
        )
    (offsets, lons), (_, lats) = unnest(segments["lons"]), unnest(segments["lats"])
    middles = (offsets[:-1] + offsets[1:] - 1) // 2
    records = with_columns(
        draft,
        LOGGED,
        origin=number,
        written=written,
        lon=lons.take(middles),
        lat=lats.take(middles),
    )
    records = with_columns(records, LOGGED, data=with_periods(draft, records))
    is_turn = np.asarray(draft["to_id"].is_valid())
    if is_turn.any():
        rows, from_tow, to_tow = _turns(draft.filter(is_turn), graph, version)
        turns = records.filter(is_turn).take(rows)
        turns = with_columns(
            turns, LOGGED, direction_tow=from_tow, to_tow=to_tow, start=0.0, end=1.0
        )
        records = pa.concat_tables([records.filter(~is_turn), turns])
    return with_new_ids(records)


def _turns(
    draft: pa.Table, graph: pa.Table, version: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a row of the draft and both directions for every turn that the row describes."""
    _, segments = rows_with(
        graph.select(["id", "node_ids", "connections"]), array(draft, "segment_id")
    )
    offsets, connections = unnest(segments["connections"])
    rows = rows_of(offsets)
    to_id, from_tow, to_tow = (
        connections.field(name).to_numpy(zero_copy_only=False)
        for name in ("to_id", "from_tow", "to_tow")
    )
    starts, ends = end_nodes(segments)
    node = np.where(from_tow, ends[rows], starts[rows])

    fits = np.ones(len(rows), bool)
    for name, found in {
        "to_id": to_id,
        "node_id": node,
        "direction_tow": from_tow,
        "to_tow": to_tow,
    }.items():
        asked = draft[name].take(rows)
        fits &= np.asarray(pc.equal(asked, pa.array(found)).fill_null(True))
    for row in np.setdiff1d(np.arange(len(draft)), rows[fits])[:1]:
        turn = draft.slice(row, 1).to_pylist()[0]
        raise Unprocessable(
            f"version {version} has no such turn from {turn['segment_id']} to {turn['to_id']}"
        )
    return rows[fits], from_tow[fits], to_tow[fits]
