"""The turns and forbidden paths that were added, removed or opened to other modes."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, distinct
from graphium.graph.columnar.batches import array, present, rows_with
from graphium.graph.columnar.lists import unnest
from graphium.graph.lineage import TURNS, carry_turns, lineage_of, listed_ids
from graphium.graph.neighbours import referring_to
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
    named = present(old, distinct(array(before, "segment_id"), array(before, "to_id")))
    carried = carry_turns(before, lineage_of(named, lineage), new)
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
    old: pa.Table, new: pa.Table, lineage: pa.Table, new_ids: Ints, column: str
) -> tuple[list[ForbiddenPath], list[ForbiddenPath]]:
    """Return the paths of a column that were added, and those that were removed.

    `new_ids` are those of the lines that the old version lacks.
    """
    if not all(column in path_columns(graph) for graph in (old, new)):
        return [], []
    listed = listed_ids(lineage)
    firsts = distinct(listed, new_ids, referring_to(old, listed, [column]))
    before, after = _paths(old, column, firsts), _paths(new, column, firsts)
    ids = np.array(sorted({id_ for path in before for id_ in path.segment_ids}), np.int64)
    successors = defaultdict(set)
    for link in lineage_of(present(old, ids), lineage).select(["old_id", "new_id"]).to_pylist():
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


def _paths(graph: pa.Table, column: str, firsts: Ints) -> list[ForbiddenPath]:
    rows = rows_with(graph.select(["id", column]), firsts)[1]
    return [
        ForbiddenPath(
            (row["id"], *path["to_ids"]),
            *(path[name] for name in ("access", "always", "conditional") if name in path),
        )
        for row in rows.filter(np.diff(rows[column].offsets) > 0).to_pylist()
        for path in row[column]
    ]
