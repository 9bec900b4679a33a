"""Finding each old segment's successors, from the strongest evidence to the weakest."""

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct, is_among
from graphium.graph.columnar.batches import array, present, side_by_side
from graphium.graph.columnar.plain import differ
from graphium.graph.lineage import likeness
from graphium.graph.lineage.axis import LinearAxis
from graphium.graph.lineage.by_nodes import UNCHANGED, Side, former_spots, same_ends, same_steps
from graphium.graph.lineage.stretches import Stretches, simplified, within_segments

LINEAGE = pa.schema(
    [
        ("old_id", pa.int64()),
        ("new_id", pa.int64()),  # null if the segment is gone, as are the two new shares
        # Shares of each segment's length, with the start before the end.
        ("old_start", pa.float64()),
        ("old_end", pa.float64()),
        ("new_start", pa.float64()),
        ("new_end", pa.float64()),
        ("flipped", pa.bool_()),  # true: the old start became the new end
        ("by", pa.large_string()),  # one of BY
    ]
)
BY = ("unchanged", "nodes", "points", "ends", "geometry", "gone")

_GONE = BY.index("gone")
_LINE = ["id", "node_ids", "lons", "lats"]


def trace(old: pa.Table, new: pa.Table, changed: Ints | None = None) -> pa.Table:
    """Return a row for each matched stretch, and one for each old segment without any.

    Rows are sorted by `old_id` and `old_start`. Stretches overlap in neither version.
    Given the rising ids in which the versions differ, the lineage is abridged to those.
    """
    old_ids, new_ids = (
        array(table, "id") if changed is None else present(table, changed) for table in (old, new)
    )
    kept = _unchanged(old, new, old_ids[is_among(old_ids, new_ids)])
    before, after = (
        LinearAxis.by_way(table.select([*_LINE, *likeness.COLUMNS]), ids[~is_among(ids, kept)])
        for table, ids in ((old, old_ids), (new, new_ids))
    )
    matched = _rows(_match(before, after), before, after)
    gone = np.setdiff1d(array(before.rows, "id"), matched["old_id"])
    parts = [whole_segments(kept, UNCHANGED), matched, whole_segments(gone, _GONE)]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in LINEAGE.names}
    order = np.argsort(columns["old_id"], kind="stable")
    return as_lineage({name: column[order] for name, column in columns.items()})


def as_lineage(columns: dict[str, np.ndarray]) -> pa.Table:
    """Make the table of columns in which `by` is a position in `BY`."""
    is_gone = columns["by"] == _GONE
    made = {n: pa.array(columns[n], mask=is_gone) for n in ("new_id", "new_start", "new_end")}
    made["by"] = pa.array(BY, pa.large_string()).take(columns["by"])
    return pa.table(columns | made, LINEAGE)


def whole_segments(ids: Ints, by: int) -> dict[str, np.ndarray]:
    values: tuple[Ints | float, ...] = (ids, ids, 0.0, 1.0, 0.0, 1.0, False, by)
    return {
        name: np.broadcast_to(value, len(ids))
        for name, value in zip(LINEAGE.names, values, strict=True)
    }


def _unchanged(old: pa.Table, new: pa.Table, ids: Ints) -> Ints:
    """Return those of some segments that have kept their line."""
    line = ["id", "lons", "lats"]
    return distinct(
        *(
            array(a, "id")[~(differ(a["lons"], b["lons"]) | differ(a["lats"], b["lats"]))]
            for a, b in side_by_side(old.select(line), new.select(line), ids)
        )
    )


def _match(before: LinearAxis, after: LinearAxis) -> Stretches:
    spots = former_spots(before, after)
    traits, new_traits = likeness.Traits.of(before.rows, after.rows, same_ids=spots is not None)
    old = Side(before, traits, before.spots, np.ones(len(before.along), bool))
    new = Side(
        after, new_traits, after.spots if spots is None else spots, np.ones(len(after.along), bool)
    )
    found = [
        same_steps(old, new),
        same_ends(old, new, in_one_way=True),
        same_ends(old, new, in_one_way=False),
    ]
    if len(old.free) and len(new.free):
        from graphium.graph.lineage.by_geometry import same_course

        found.append(same_course(old, new))
    return simplified(within_segments(Stretches.joined(*found), before, after), before, after)


def _rows(stretches: Stretches, before: LinearAxis, after: LinearAxis) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {"flipped": stretches.flipped, "by": stretches.by}
    for name, each, axis in (("old", stretches, before), ("new", stretches.inverse(), after)):
        segments = axis.segment_at(each.start)
        origins, lengths = axis.starts[segments], (axis.ends - axis.starts)[segments]
        columns[f"{name}_id"] = array(axis.rows, "id")[segments]
        columns[f"{name}_start"] = (each.start - origins) / lengths
        columns[f"{name}_end"] = (each.end - origins) / lengths
    return columns
