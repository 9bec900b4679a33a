"""The turns and forbidden paths that were added, removed or opened to other modes."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import array, rows_with
from graphium.graph.columnar.lists import unnest
from graphium.graph.lineage import TURNS, carry_turns
from graphium.graph.paths import path_columns


@dataclass(frozen=True)
class TurnChanges:
    """Tables with the columns of `TURNS`, and `access`."""

    added: pa.Table
    removed: pa.Table
    """On the old version."""
    changed: pa.Table
    """On the new version, with `access_before` too."""


@dataclass(frozen=True)
class ForbiddenPath:
    segment_ids: tuple[int, ...]
    access: int
    always: bool = True
    conditional: str = ""

    @property
    def rule(self) -> tuple[int, bool, str]:
        return self.access, self.always, self.conditional


def changed_turns(
    old: pa.Table, new: pa.Table, lineage: pa.Table, old_ids: Ints, new_ids: Ints
) -> TurnChanges:
    """Compare the turns out of some old segments with those out of some new ones."""
    before, after = _turns(old, old_ids), _turns(new, new_ids)
    carried = carry_turns(before, lineage, new)
    kept = carried.places.drop_columns("row").append_column(
        "access_before", before["access"].take(carried.places["row"])
    )
    both = after.join(kept, TURNS.names, join_type="left outer", use_threads=False)
    both = both.sort_by([(name, "ascending") for name in TURNS.names])
    return TurnChanges(
        added=both.filter(both["access_before"].is_null()).drop_columns("access_before"),
        removed=before.take(carried.lost["row"]),
        changed=both.filter(pc.not_equal(both["access"], both["access_before"])),
    )


def changed_paths(
    old: pa.Table, new: pa.Table, lineage: pa.Table, column: str
) -> tuple[list[ForbiddenPath], list[ForbiddenPath]]:
    """Return the paths of a column that were added, and those that were removed."""
    if not all(column in path_columns(graph) for graph in (old, new)):
        return [], []
    before, after = _paths(old, column), _paths(new, column)
    ids = np.array(sorted({id_ for path in before for id_ in path.segment_ids}), np.int64)
    successors = defaultdict(set)
    for link in rows_with(lineage.select(["old_id", "new_id"]), ids)[1].to_pylist():
        successors[link["old_id"]].add(link["new_id"])
    starting_on = defaultdict(list)
    for path in after:
        starting_on[path.segment_ids[0]].append(path)

    kept, removed = set(), []
    for path in before:
        roads = [successors[id_] for id_ in path.segment_ids]
        heirs = {
            heir
            for first in roads[0]
            for heir in starting_on[first]
            if heir.rule == path.rule
            and heir.segment_ids[-1] in roads[-1]
            and set().union(*roads).issuperset(heir.segment_ids)
        }
        kept |= heirs
        if not heirs:
            removed.append(path)
    return [path for path in after if path not in kept], removed


def _turns(graph: pa.Table, ids: Ints) -> pa.Table:
    rows = rows_with(graph.select(["id", "connections"]), ids)[1]
    offsets, turns = unnest(rows["connections"])
    columns = {name: turns.field(name) for name in [*TURNS.names[1:], "access"]}
    return pa.table({"segment_id": np.repeat(array(rows, "id"), np.diff(offsets)), **columns})


def _paths(graph: pa.Table, column: str) -> list[ForbiddenPath]:
    return [
        ForbiddenPath(
            (row["id"], *path["to_ids"]),
            *(path[name] for name in ("access", "always", "conditional") if name in path),
        )
        for batch in graph.select(["id", column]).to_batches()
        for row in batch.filter(np.diff(batch[column].offsets) > 0).to_pylist()
        for path in row[column]
    ]
