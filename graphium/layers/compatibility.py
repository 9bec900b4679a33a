"""Holding back the records that a satellite of an older protocol would misread."""

from datetime import UTC

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.batches import array
from graphium.layers.lsm import RowChange
from graphium.layers.periods import ALWAYS, NAMES_AN_EDGE, period_of
from graphium.layers.records import PLACED, removals, with_columns
from graphium.models.layers import SPEEDS

_FIRST_PROTOCOL_WITH_TIMED_SPEEDS = 2


def readable(layer: str, change: RowChange, protocol: int) -> RowChange:
    """Return a change of placed rows without those that a protocol does not understand."""
    if layer != SPEEDS or protocol >= _FIRST_PROTOCOL_WITH_TIMED_SPEEDS:
        return change
    rows = change.rows
    is_timed = np.array(pc.match_substring_regex(rows["data"], NAMES_AN_EDGE).fill_null(False))
    is_timed[is_timed] = [_has_period(data) for data in rows["data"].filter(is_timed).to_pylist()]
    kept = rows.filter(~is_timed)
    if change.is_snapshot:
        return RowChange(kept, is_snapshot=True)
    emptied = np.setdiff1d(array(rows, "segment_id"), array(kept, "segment_id"))
    gone = removals(with_columns(pa.table({"segment_id": emptied}), PLACED))
    return RowChange(pa.concat_tables([kept, gone]).sort_by("segment_id"))


def _has_period(data: str) -> bool:
    return period_of(orjson.loads(data), SPEEDS, UTC) != ALWAYS
