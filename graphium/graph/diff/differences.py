"""What differs between two versions, and how much."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from graphium.graph.columnar.arrays import Ints
from graphium.graph.diff.turns import ForbiddenPath, TurnChanges
from graphium.graph.report import NO_STREET_TYPE, in_kilometres
from graphium.models.diff import ClassChange, DiffSummary

KINDS = ("added", "removed", "reshaped", "retagged", "split", "merged")


@dataclass(frozen=True)
class Differences:
    """Ids are in rising order. Those `added` and `merged` are new ids, and the others old."""

    old: pa.Table
    new: pa.Table
    lineage: pa.Table
    added: Ints
    removed: Ints
    reshaped: Ints
    retagged: Ints
    split: Ints
    merged: Ints
    turns: TurnChanges
    paths_added: list[ForbiddenPath]
    paths_removed: list[ForbiddenPath]
    restrictions_added: list[ForbiddenPath]
    restrictions_removed: list[ForbiddenPath]
    """Items of the column `turn_restrictions`, if both versions have it."""

    @cached_property
    def summary(self) -> DiffSummary:
        before, after = _centimetres(self.old), _centimetres(self.new)
        return DiffSummary(
            segments_before=len(self.old),
            segments_after=len(self.new),
            **{kind: len(getattr(self, kind)) for kind in KINDS},
            turns_added=len(self.turns.added),
            turns_removed=len(self.turns.removed),
            turns_changed=len(self.turns.changed),
            forbidden_paths_added=len(self.paths_added),
            forbidden_paths_removed=len(self.paths_removed),
            turn_restrictions_added=len(self.restrictions_added),
            turn_restrictions_removed=len(self.restrictions_removed),
            kilometres_before=in_kilometres(before.total()),
            kilometres_after=in_kilometres(after.total()),
            classes=[
                ClassChange(
                    street_type=name,
                    kilometres_before=in_kilometres(before[name]),
                    kilometres_after=in_kilometres(after[name]),
                )
                for name in sorted({*before, *after}, key=lambda name: (-after[name], name))
            ],
        )


def _centimetres(graph: pa.Table) -> Counter[str]:
    totals: Counter[str] = Counter()
    grouped = graph.select(["street_type", "length_cm"]).group_by("street_type", use_threads=False)
    for row in grouped.aggregate([("length_cm", "sum")]).to_pylist():
        totals[row["street_type"] or NO_STREET_TYPE] += row["length_cm_sum"]
    return totals
