"""Going from the records' places on one version to those on another, by the few that may move."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import distinct, is_among
from graphium.graph.columnar.batches import array
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.differences import trimmed
from graphium.layers.lsm import LayerStore, RowChange
from graphium.layers.placing import Placer, placed_change
from graphium.layers.shapes import count_moved_far

_EXAMPLES = 10


@dataclass(frozen=True)
class Orphaned:
    """What a move from one version to another would do to a layer."""

    records: int
    lost: int
    moved_far: int
    examples: list[tuple[int, float, float]]
    """The segment id, longitude and latitude of some that are lost."""


@dataclass(frozen=True)
class Move:
    """`records` is the store of all live records by id."""

    records: LayerStore
    old: Placer
    new: Placer

    def change(self, layer: str, placed: LayerStore, view: pa.Table) -> RowChange | None:
        """Return what turns a view's rows on the old version into those on the new.

        `placed` may lack the last writes. None means that the layer must be placed afresh.
        """
        if not self.records.can_tell_after(layer, placed.head.seq):
            return None
        outline, written = (
            outline_of(self.records, layer),
            self.records.change(layer, placed.head.seq),
        )
        moving = self._moving(layer, outline)
        moving = moving.filter(~is_among(array(moving, "id"), array(written.rows, "id")))
        rows = pa.concat_tables([written.rows, moving]).sort_by("id")
        placers = (self.old, self.new)
        if 2 * len(rows) > len(outline) or not all(
            each.knows(outline) and each.knows(rows) for each in placers
        ):
            return None
        vacated = array(self.old.place(rows).pieces, "segment_id")
        change = placed_change(RowChange(rows), self.new, view, placed, layer, vacated)
        return trimmed(change, placed, layer)

    def orphaned(self, layer: str) -> Orphaned:
        outline = outline_of(self.records, layer)
        moving = self._moving(layer, outline)
        before, after = self.old.place(moving), self.new.place(moving)
        staying = _count_carried(outline, self.old) - _count_carried(moving, self.old)
        ids, firsts = np.unique(array(before.pieces, "id"), return_index=True)
        gone = np.setdiff1d(array(after.orphans, "id"), array(after.pieces, "id"))
        lost = firsts[np.isin(ids, gone)]
        examples = [
            (row["segment_id"], row["lon"] / UNITS_PER_DEGREE, row["lat"] / UNITS_PER_DEGREE)
            for row in before.pieces.take(lost[:_EXAMPLES]).to_pylist()
        ]
        far = count_moved_far(before, self.old.graph, after, self.new.graph)
        return Orphaned(staying + len(ids), len(lost), far, examples)

    def _moving(self, layer: str, outline: pa.Table) -> pa.Table:
        """Return the records that may lie differently on the two versions."""
        may_move = self.old.may_move(outline) | self.new.may_move(outline)
        return self.records.rows(layer, distinct(array(outline, "id")[may_move]))


def outline_of(records: LayerStore, layer: str) -> pa.Table:
    """Return of each record what tells whether it may move."""
    return records.columns(layer, ["id", "origin", "segment_id", "to_id"])


def _count_carried(records: pa.Table, placer: Placer) -> int:
    return int(np.isin(array(records, "origin"), list(placer.lineages)).sum())
