"""Holding back the records that a satellite of an older protocol would misread."""

from datetime import UTC

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Mask
from graphium.graph.columnar.batches import array
from graphium.layers.lsm import RowChange
from graphium.layers.periods import ALWAYS, NAMES_AN_EDGE, period_of
from graphium.layers.records import PLACED, only, removals, with_columns
from graphium.layers.scopes import have_scopes
from graphium.models.layers import CLOSURES, SPEEDS

_FIRST_PROTOCOL_WITH_SCOPES_AND_TIMED_SPEEDS = 2


def readable(layer: str, change: RowChange, protocol: int) -> RowChange:
    """Return a change of placed rows without those that a protocol does not understand."""
    if layer not in (CLOSURES, SPEEDS) or protocol >= _FIRST_PROTOCOL_WITH_SCOPES_AND_TIMED_SPEEDS:
        return change
    rows = only(change.rows, ~have_scopes(change.rows))
    kept = only(rows, ~_have_periods(rows)) if layer == SPEEDS else rows
    if change.is_snapshot:
        return RowChange(kept, is_snapshot=True)
    emptied = np.setdiff1d(array(change.rows, "segment_id"), array(kept, "segment_id"))
    gone = removals(with_columns(pa.table({"segment_id": emptied}), PLACED))
    return RowChange(pa.concat_tables([kept, gone]).sort_by("segment_id"))


def _have_periods(rows: pa.Table) -> Mask:
    is_timed = np.array(
        pc.match_substring_regex(rows["data"], NAMES_AN_EDGE).fill_null(False), bool
    )
    fields = map(orjson.loads, rows["data"].filter(is_timed).to_pylist())
    is_timed[is_timed] = [period_of(each, SPEEDS, UTC) != ALWAYS for each in fields]
    return is_timed
