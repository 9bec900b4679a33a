"""Rewriting records against stored versions, so that a deleted version's file can go."""

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import array
from graphium.layers.placing import Placer
from graphium.layers.records import LOGGED, with_columns

_SAME_SHARE = 1e-3
"""Stretches of one segment that differ by less than this share count as the same."""


def rebased(records: pa.Table, target: Placer) -> pa.Table:
    """Return records as written against `target`, to be tried on every stored version.

    The rows keep their records' ids. A stretch without a place there becomes a lasting orphan.
    """
    placement = target.place(records)
    lasting = with_columns(placement.orphans, LOGGED, origin=-array(placement.orphans, "origin"))
    return pa.concat_tables([placement.pieces, lasting])


def unmoved(rows: pa.Table, records: pa.Table, placer: Placer) -> pa.Table:
    """Return the `rebased` rows of those records that lie on a version where they lay before."""
    before, after = placer.place(records).pieces, placer.place(rows).pieces
    return rows.filter(~np.isin(array(rows, "id"), _placed_differently(before, after)))


def _placed_differently(pieces: pa.Table, others: pa.Table) -> Ints:
    """Return the ids of the records that lie elsewhere in two placements on one version.

    It does not matter into how many pieces a stretch is cut.
    """
    both = pa.concat_tables([pieces, others])
    start, end = array(both, "start"), array(both, "end")
    side = np.repeat([1, -1], [len(pieces), len(others)])
    length = side * np.where(start == end, 1, end - start)
    keys = {name: both[name] for name in ("id", "segment_id", "direction_tow", "to_id", "to_tow")}
    values = {"side": side, "length": length, "moment": length * (start + end) / 2}
    sums = (
        pa.table(keys | values)
        .group_by(list(keys))
        .aggregate([("side", "count_distinct"), ("length", "sum"), ("moment", "sum")])
    )
    gap = np.maximum(abs(array(sums, "length_sum")), abs(array(sums, "moment_sum")))
    differs = (array(sums, "side_count_distinct") == 1) | (gap > _SAME_SHARE)
    return np.unique(array(sums, "id")[differs])
