"""Finding the segments that a change to others concerns, in one pass over one column."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct, is_among
from graphium.graph.columnar.batches import end_nodes, ids_of, numbered_batches
from graphium.graph.columnar.lists import unnest


def referring_to(graph: pa.Table, ids: Ints, columns: Iterable[str] = ("connections",)) -> Ints:
    """Return the segments whose turns, or whose paths, name one of some rising ids."""
    found, search = [], searching(ids)
    for name in columns if len(ids) else ():
        for _, batch in numbered_batches(graph.select(["id", name])):
            offsets, items = unnest(batch[name])
            if name == "connections":
                named = items.field("to_id")
            else:
                steps, named = unnest(items.field("to_ids"))
                offsets = steps[offsets]
            hits = search(named.to_numpy())
            found.append(ids_of(batch)[offsets.searchsorted(hits, "right") - 1])
    return distinct(*found)


def ending_at(graph: pa.Table, nodes: Ints) -> Ints:
    """Return the segments that begin or end at one of some rising nodes."""
    search = searching(nodes)
    return distinct(
        *(
            ids_of(batch)[search(ends)]
            for _, batch in numbered_batches(graph.select(["id", "node_ids"]))
            for ends in end_nodes(batch)
        )
    )


def searching(rising: Ints) -> Callable[[Ints], Ints]:
    """Return what finds the positions of these values. A table of hashes spares most searches."""
    bits = min(len(rising).bit_length() + 6, 24)

    def hashed(values: Ints) -> Ints:
        mixed = values.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed >>= np.uint64(64 - bits)
        return mixed.view(np.int64)

    is_taken = np.zeros(1 << bits, bool)
    is_taken[hashed(rising)] = True

    def search(values: Ints) -> Ints:
        candidates = np.flatnonzero(is_taken.take(hashed(values)))
        return candidates[is_among(values[candidates], rising)]

    return search
