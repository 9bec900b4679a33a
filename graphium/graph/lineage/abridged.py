"""An abridged lineage leaves out segments whose rows are the same in both versions."""

import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct, is_among
from graphium.graph.columnar.batches import array, rows_with
from graphium.graph.lineage.by_nodes import UNCHANGED
from graphium.graph.lineage.tracing import as_lineage, whole_segments


def lineage_of(ids: Ints, lineage: pa.Table) -> pa.Table:
    """Return all that the full lineage says of some segments, which the old version must have."""
    ids = distinct(ids)
    listed = pa.table(rows_with(lineage, ids)[1])
    others = whole_segments(ids[~is_among(ids, array(listed, "old_id"))], UNCHANGED)
    return pa.concat_tables([listed, as_lineage(others)]).sort_by("old_id")


def listed_ids(lineage: pa.Table) -> Ints:
    """Return the old segments that may have changed."""
    return distinct(array(lineage, "old_id"))
