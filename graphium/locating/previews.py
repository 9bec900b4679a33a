"""Saying where each record of a write would land."""

from collections.abc import Callable

import numpy as np
import orjson
import pyarrow as pa

from graphium.graph.columnar.batches import array
from graphium.locating.outcomes import Outcome, candidate, streets_of, stretches_of
from graphium.store.unpacked import Unpacked

_ROWS_AT_A_TIME = 8192


def landings(
    graph: Unpacked, outcome: Outcome, count: int, where: Callable[[int], str]
) -> pa.Table:
    """Return the items of a JSON list of `Landing`, many in each row."""
    blocks = []
    for start in range(0, count, _ROWS_AT_A_TIME):
        records = np.arange(start, min(start + _ROWS_AT_A_TIME, count) + 1)
        cuts = array(outcome.pieces, "record").searchsorted(records)
        pieces, cuts = outcome.pieces[cuts[0] : cuts[-1]], (cuts - cuts[0]).tolist()
        stretches, streets = stretches_of(pieces), streets_of(graph, pieces)
        distances = pieces["distance"].to_pylist()
        first, stop = array(outcome.failures, "record").searchsorted(records[[0, -1]])
        failed = {each["record"]: each for each in outcome.failures[first:stop].to_pylist()}
        items = []
        for record, first, stop in zip(records.tolist(), cuts, cuts[1:], strict=False):
            if why := failed.get(record):
                said = {"reason": why["reason"], "candidates": orjson.Fragment(why["candidates"])}
            else:
                said = candidate(stretches[first:stop], streets[first:stop], distances[first])
            items.append({"source": where(record)} | said)
        blocks.append(b"," * bool(start) + orjson.dumps(items)[1:-1])
    return pa.table({"json": pa.array(blocks, pa.large_binary())})
