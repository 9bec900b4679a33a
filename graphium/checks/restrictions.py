"""Turn restrictions that are lost.

A graph lists the turns that are allowed, whichever format it came from. A restriction shows as
a turn that is missing from the list, or as a forbidden path.
"""

import numpy as np
import pyarrow as pa

from graphium.checks.pair import Pair, greatest, place
from graphium.checks.verdicts import Check, Verdict
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import array, end_nodes, numbered_batches
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.schema import Access
from graphium.routing.profiles import by_arc

FEW = 5
"""So many may go in a small graph although they pass the threshold, unless it is 0."""

_MODES = (Access.PRIVATE_CAR, Access.TRUCK, Access.PUBLIC_BUS, Access.BIKE)


def restrictions_lost(pair: Pair, threshold: float) -> Verdict:
    old, new = banned_turns(pair.old), banned_turns(pair.new)
    before, after = int(old.sum()), int(new.sum())
    if not before:
        return Verdict.skipped(Check.RESTRICTIONS_LOST, "the current version bans no turns")
    lifted = old.sum(axis=1) - pair.by_old_row(new.sum(axis=1)[pair.targets])
    return Verdict.measured(
        Check.RESTRICTIONS_LOST,
        100 * max(before - after, 0) / before,
        max(threshold, 100 * min(FEW, before // 2) / before) if threshold else 0,
        f"{before:,} banned turns became {after:,}",
        [place(pair.old, row, share=old[row].argmax()) for row in greatest(lifted)],
    )


def banned_turns(graph: pa.Table) -> Ints:
    """Return how many turns are banned at the first and at the last node of each segment.

    A turn is banned if a mode may travel both roads and pass the node, yet not take the turn.
    So barriers do not count, and neither does turning back.
    """
    if not len(graph):
        return np.zeros((0, 2), np.int64)
    # Arcs are numbered as in routing: twice the row, plus one for "tow".
    access = by_arc(graph, "access")
    parts = [_read(row, batch) for row, batch in numbered_batches(graph)]
    ends, tails, modes, paths = map(np.concatenate, zip(*parts, strict=True))
    nodes = np.unique(ends, return_inverse=True)[1]
    back = np.arange(len(access)) ^ 1
    banned = np.zeros(len(access), np.int64)
    for mode in map(int, _MODES):
        is_open = access & mode != 0
        possible = np.bincount(nodes[back[is_open]], minlength=len(nodes))[nodes] - is_open[back]
        allowed = np.bincount(tails[modes & mode != 0], minlength=len(access))
        can_pass = np.bincount(nodes, allowed)[nodes] > 0
        banned = np.maximum(banned, (possible - allowed) * (is_open & can_pass))
    banned[2 * np.arange(len(graph)) + (access[1::2] != 0)] += paths
    return banned.reshape(-1, 2)


def _read(row: int, batch: pa.RecordBatch) -> tuple[Ints, Ints, Ints, Ints]:
    """Return where arcs end, the arc and modes of each turn, and each row's forbidden paths."""
    ends = np.column_stack(end_nodes(batch)).ravel()
    offsets, turns = unnest(batch["connections"])
    rows = rows_of(offsets)
    from_tow, to_tow = np.asarray(turns.field("from_tow")), np.asarray(turns.field("to_tow"))
    goes_on = (turns.field("to_id").to_numpy() != array(batch, "id")[rows]) | (from_tow == to_tow)
    return (
        ends,
        (2 * (row + rows) + from_tow)[goes_on],
        turns.field("access").to_numpy()[goes_on],
        np.diff(batch["forbidden_paths"].offsets),
    )
