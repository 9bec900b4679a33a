"""Finding the segments that a change to others concerns, in one pass over one column."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct, find
from graphium.graph.columnar.batches import end_nodes, ids_of, numbered_batches
from graphium.graph.columnar.lists import unnest


def referring_to(graph: pa.Table, ids: Ints, columns: Iterable[str] = ("connections",)) -> Ints:
    """Return the segments whose turns, or whose paths, name one of some rising ids."""
    found = []
    for name in columns if len(ids) else ():
        for _, batch in numbered_batches(graph.select(["id", name])):
            offsets, items = unnest(batch[name])
            if name == "connections":
                named = items.field("to_id")
            else:
                steps, named = unnest(items.field("to_ids"))
                offsets = steps[offsets]
            hits = np.flatnonzero(find(ids, named.to_numpy())[1])
            found.append(ids_of(batch)[offsets.searchsorted(hits, "right") - 1])
    return distinct(*found)


def ending_at(graph: pa.Table, nodes: Ints) -> Ints:
    """Return the segments that begin or end at one of some rising nodes."""
    return distinct(
        *(
            ids_of(batch)[find(nodes, ends)[1]]
            for _, batch in numbered_batches(graph.select(["id", "node_ids"]))
            for ends in end_nodes(batch)
        )
    )
