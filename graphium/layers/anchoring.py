"""Checking a draft against the version that it was written for."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import Unprocessable
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import array, end_nodes, rows_with
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.geometry.polylines import Polylines
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.periods import with_periods
from graphium.layers.placing import has_segments
from graphium.layers.records import LOGGED, blocks_of, only, with_columns, with_new_ids
from graphium.layers.scopes import STORED_NAME
from graphium.util.opening_hours import knows_public_holidays

_ON_PUBLIC_HOLIDAYS = rf'^\{{"{STORED_NAME}":"[^"]*\bPH\b'
_HOLIDAY_CELL = UNITS_PER_DEGREE // 100
"""One road is asked about in each square of this size."""

_IDS_NAMED = 5
_ROWS_AT_A_TIME = 2**15


def anchored(draft: pa.Table, graph: pa.Table, version: str, number: int, written: int) -> pa.Table:
    """Return a draft's records for the log, or refuse all if any has no place on the version."""
    ids, of_row = np.unique(array(draft, "segment_id"), return_inverse=True)
    if len(unknown := ids[~has_segments(graph, ids)]):
        named = ", ".join(map(str, unknown[:_IDS_NAMED])) + ", …" * (len(unknown) > _IDS_NAMED)
        raise Unprocessable(
            f"version {version} lacks {len(unknown):,} of the segments ({named}): "
            "name the version that these ids come from"
        )
    lons, lats = middle_points(ids, graph)
    _require_holidays(draft, of_row, ids, lons, lats)
    records = with_columns(
        draft, LOGGED, origin=number, written=written, lon=lons[of_row], lat=lats[of_row]
    )
    records = with_columns(records, LOGGED, data=with_periods(draft, records))
    is_turn = np.asarray(draft["to_id"].is_valid())
    if is_turn.any():
        parts = [records.filter(~is_turn)]
        for given, turns in zip(
            *(blocks_of(only(each, is_turn), _ROWS_AT_A_TIME) for each in (draft, records)),
            strict=True,
        ):
            rows, from_tow, to_tow = _turns(given, graph, version)
            parts.append(
                with_columns(turns.take(rows), LOGGED, direction_tow=from_tow, to_tow=to_tow)
            )
        records = pa.concat_tables(parts)
    return with_new_ids(records)


def middle_points(ids: Ints, graph: pa.Table) -> np.ndarray:
    """Return the longitudes and the latitudes of these segments' middle points."""
    points = np.empty((2, len(ids)), np.int32)
    for start in range(0, len(ids), _ROWS_AT_A_TIME):
        block = slice(start, start + _ROWS_AT_A_TIME)
        lines = Polylines.of(rows_with(graph.select(["id", "lons", "lats"]), ids[block])[1])
        middles = (lines.offsets[:-1] + lines.offsets[1:] - 1) // 2
        points[:, block] = lines.lons[middles], lines.lats[middles]
    return points


def _require_holidays(draft: pa.Table, of_row: Ints, ids: Ints, lons: Ints, lats: Ints) -> None:
    """Refuse hours with `PH` where no day is known to be a public holiday."""
    needs_them = pc.match_substring_regex(draft["data"], _ON_PUBLIC_HOLIDAYS).fill_null(False)
    at = np.unique(of_row[np.asarray(needs_them, bool)])
    cells = np.column_stack([lons[at], lats[at]]) // _HOLIDAY_CELL
    for one in at[np.unique(cells, axis=0, return_index=True)[1]]:
        lon, lat = float(lons[one]) / UNITS_PER_DEGREE, float(lats[one]) / UNITS_PER_DEGREE
        if not knows_public_holidays(lon, lat):
            raise Unprocessable(
                f"the hours on segment {ids[one]} name PH, but the public holidays of its country "
                "are not known: write their dates instead, as in Jan 26,Aug 15"
            )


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
