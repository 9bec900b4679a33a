"""Comparing two versions along their lineage, so that a new id alone is no change."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.graph.columnar.arrays import Ints, distinct
from graphium.graph.columnar.batches import array, present, side_by_side
from graphium.graph.columnar.plain import differ
from graphium.graph.diff import segments, writing
from graphium.graph.diff.differences import Differences
from graphium.graph.diff.segments import with_several, without
from graphium.graph.diff.turns import changed_paths, changed_turns
from graphium.graph.lineage import listed_ids
from graphium.graph.neighbours import referring_to


class Diff(Differences):
    """Differences that can be written out."""

    def json(self) -> Iterator[bytes]:
        """Yield a document with the summary and every change."""
        return writing.as_json(self)

    def geojson(self) -> Iterator[bytes]:
        """Yield a line for each change to a segment, and a point for each to a turn."""
        return writing.as_geojson(self)


def compare(old: pa.Table, new: pa.Table, lineage: pa.Table) -> Diff:
    """The lineage may be abridged. Only what it lists, and what leads there, is looked at."""
    is_unchanged = np.asarray(pc.equal(lineage["by"], "unchanged"))
    unchanged, others = array(lineage, "old_id")[is_unchanged], lineage.filter(~is_unchanged)
    links = others.filter(others["new_id"].is_valid())
    sources, targets = array(links, "old_id"), array(links, "new_id")
    old_ids = listed_ids(others)
    new_ids = distinct(without(array(new, "id"), array(old, "id")), present(new, old_ids))
    retagged, rewired = _changed_in_place(old, new, unchanged)
    rewired = distinct(rewired, without(referring_to(old, old_ids), old_ids))
    paths_added, paths_removed = changed_paths(old, new, lineage, new_ids, "forbidden_paths")
    bans_added, bans_removed = changed_paths(old, new, lineage, new_ids, "turn_restrictions")
    return Diff(
        old,
        new,
        lineage,
        added=without(new_ids, targets),
        removed=without(old_ids, sources),
        reshaped=segments.reshaped(old, new, links),
        retagged=distinct(retagged, segments.retagged(old, new, links)),
        split=with_several(sources, targets),
        merged=with_several(targets, sources),
        turns=changed_turns(
            old, new, lineage, distinct(old_ids, rewired), distinct(new_ids, rewired)
        ),
        paths_added=paths_added,
        paths_removed=paths_removed,
        restrictions_added=bans_added,
        restrictions_removed=bans_removed,
    )


def _changed_in_place(old: pa.Table, new: pa.Table, unchanged: Ints) -> tuple[Ints, Ints]:
    """Of the segments whose line is unchanged, return the retagged and those with other turns."""
    columns = ["id", *segments.compared(old, new), "connections"]
    retagged, rewired = [], []
    for before, after in side_by_side(old.select(columns), new.select(columns), unchanged):
        ids = array(before, "id")
        retagged.append(ids[segments.is_retagged(before, after)])
        rewired.append(ids[differ(before["connections"], after["connections"])])
    return distinct(*retagged), distinct(*rewired)
