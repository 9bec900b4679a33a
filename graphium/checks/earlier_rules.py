"""Comparing a version with one that was imported by the rules of an earlier release.

Such a version lacks the `OPTIONAL` columns. What differs only because the rules do is no loss.
"""

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import array, numbered_batches, replaced
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.schema import CONNECTION
from graphium.osm.input.tags import Tags
from graphium.osm.rules import access, highways
from graphium.osm.rules.modes import EVERYONE
from graphium.routing.rules.tag_groups import TagLists, tags_of


def by_todays_rules(graph: pa.Table) -> pa.Table:
    """Return a graph in which each road, and each turn, is closed to whom its tags close it."""
    if not len(graph):
        return graph
    batches = list(numbered_batches(graph))
    ids, closed = array(graph, "id"), np.concatenate([_closed(batch) for _, batch in batches])
    return pa.Table.from_batches(_closing(batch, row, ids, closed) for row, batch in batches)


def _closed(batch: pa.RecordBatch) -> Ints:
    """Return for each segment the modes that its tags keep out, against its line and along it."""
    texts, cases = TagLists.of(*unnest(batch["tags"]), access.KEYS).groups()
    closed = [_kept_out(tags_of(text)) for text in texts]
    return np.array(closed, np.int32).reshape(-1, 2)[cases]


def _kept_out(tags: Tags) -> tuple[int, int]:
    if highways.street_type(tags) is None:
        return 0, 0
    tow, bkw = access.way_access(tags)
    return EVERYONE & ~bkw, EVERYONE & ~tow


def _closing(batch: pa.RecordBatch, first: int, ids: Ints, closed: Ints) -> pa.RecordBatch:
    for side, name in enumerate(("access_bkw", "access_tow")):
        modes = array(batch, name) & ~closed[first : first + len(batch), side]
        batch = replaced(batch, name, pa.array(modes))
    offsets, turns = unnest(batch["connections"])
    to_ids, from_tow, to_tow, modes = map(np.asarray, turns.flatten())
    modes = modes & ~closed[first + rows_of(offsets), from_tow.astype(int)]
    modes &= ~closed[ids.searchsorted(to_ids), to_tow.astype(int)]
    turns = pa.StructArray.from_arrays([to_ids, from_tow, to_tow, modes], fields=list(CONNECTION))
    turns = pa.LargeListArray.from_arrays(offsets, turns, batch["connections"].type)
    return replaced(batch, "connections", turns)
