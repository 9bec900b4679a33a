"""Turn restrictions that are lost.

A graph lists the turns that are allowed, whichever format it came from. A restriction shows as
a turn that is missing from the list, or as a forbidden path.
"""

import numpy as np
import pyarrow as pa

from graphium.checks.pair import Pair, greatest, place, rows_at
from graphium.checks.verdicts import Check, Verdict
from graphium.graph.columnar.arrays import Ints, distinct, is_among, number_values
from graphium.graph.columnar.batches import array, end_nodes, numbered_batches
from graphium.graph.columnar.lists import rows_of, unnest
from graphium.graph.neighbours import ending_at
from graphium.graph.schema import Access
from graphium.routing.profiles import by_arc

FEW = 5
"""So many may go in a small graph although they pass the threshold, unless it is 0."""

_MODES = np.array([Access.PRIVATE_CAR, Access.TRUCK, Access.PUBLIC_BUS, Access.BIKE], np.int32)
_COLUMNS = ["node_ids", "access_tow", "access_bkw", "connections", "forbidden_paths"]
_SHARE_WORTH_A_COPY = 1 / 3


def restrictions_lost(pair: Pair, threshold: float) -> Verdict:
    """The total of the old version is counted only if its survey lacks it."""
    rows, new_rows = _surroundings(pair)
    old, new = _banned_among(pair.old, rows), _banned_among(pair.new, new_rows)
    survey, new_survey = pair.surveys
    if survey.banned_turns is None:
        survey.banned_turns = int(
            (old if len(old) == len(pair.old) else banned_turns(pair.old)).sum()
        )
    before = survey.banned_turns
    after = new_survey.banned_turns = before + int(new.sum()) - int(old.sum())
    if not before:
        return Verdict.skipped(Check.RESTRICTIONS_LOST, "the current version bans no turns")
    lifted, left = old.sum(axis=1, dtype=float), new.sum(axis=1)
    is_listed = is_among(rows, pair.rows)
    lifted[is_listed] -= pair.by_old_row(left[new_rows.searchsorted(pair.targets)])
    lifted[~is_listed] -= left[~is_among(new_rows, pair.new_rows)]
    return Verdict.measured(
        Check.RESTRICTIONS_LOST,
        100 * max(before - after, 0) / before,
        max(threshold, 100 * min(FEW, before // 2) / before) if threshold else 0,
        f"{before:,} banned turns became {after:,}",
        [place(pair.old, rows[at], share=old[at].argmax()) for at in greatest(lifted)],
    )


def _surroundings(pair: Pair) -> tuple[Ints, Ints]:
    """Return in each version the changed rows with two rings of others, or all if that is many.

    The counts can change up to the first ring, and the second makes those right at both ends. Its
    own counts are wrong, but by the same in both versions.
    """
    old, new, rows, new_rows = pair.old, pair.new, pair.rows, pair.new_rows
    most = _SHARE_WORTH_A_COPY * len(old)
    for _ in range(2):
        if len(rows) + len(pair.new_rows) > most:
            break
        ends = (*_ends(old, rows), *_ends(new, pair.new_rows))
        rows = array(old, "id").searchsorted(ending_at(old, distinct(*ends)))
    if len(rows) + len(new_rows) > most:
        return np.arange(len(old)), np.arange(len(new))
    others = array(old, "id")[rows[~is_among(rows, pair.rows)]]
    return rows, distinct(new_rows, array(new, "id").searchsorted(others))


def _ends(graph: pa.Table, rows: Ints) -> tuple[Ints, Ints]:
    return end_nodes(rows_at(graph, ["node_ids"], rows))


def _banned_among(graph: pa.Table, rows: Ints) -> Ints:
    return banned_turns(graph if len(rows) == len(graph) else rows_at(graph, _COLUMNS, rows))


def banned_turns(graph: pa.Table) -> Ints:
    """Return how many turns are banned at the first and at the last node of each segment.

    A turn is banned if a mode may travel both roads and pass the node, yet not take the turn.
    So barriers do not count, and neither does turning back.
    """
    if not len(graph):
        return np.zeros((0, 2), np.int32)
    # Arcs are numbered as in routing: twice the row, plus one for "tow".
    nodes = number_values(np.column_stack(end_nodes(graph)).ravel())[1]
    exits = np.zeros((len(_MODES), nodes.max() + 1), np.int32)
    can_pass, blocks = np.zeros(exits.shape, bool), []
    for row, batch in numbered_batches(graph):
        arcs, allowed = slice(2 * row, 2 * (row + len(batch))), _allowed_turns(batch)
        is_open = by_arc(batch, "access") & _MODES[:, None] != 0
        is_exit = is_open[:, np.arange(2 * len(batch)) ^ 1]
        for mode in range(len(_MODES)):
            np.add.at(exits[mode], nodes[arcs][is_exit[mode]], np.int32(1))
            can_pass[mode, nodes[arcs][allowed[mode] > 0]] = True
        allowed += is_exit
        blocks.append((arcs, is_open, allowed.astype(np.min_scalar_type(allowed.max(initial=0)))))
    banned = np.zeros(len(nodes), np.int32)
    for (arcs, is_open, allowed), (_, batch) in zip(blocks, numbered_batches(graph), strict=True):
        counts = is_open & can_pass.take(nodes[arcs], axis=1)
        missing = (exits.take(nodes[arcs], axis=1) - allowed) * counts
        banned[arcs] = missing.max(axis=0, initial=0)
        with_paths = 2 * np.arange(len(batch)) + (array(batch, "access_tow") != 0)
        banned[arcs][with_paths] += np.diff(batch["forbidden_paths"].offsets)
    return banned.reshape(-1, 2)


def _allowed_turns(batch: pa.RecordBatch) -> Ints:
    """Count for each mode and arc the turns that it may take, other than back."""
    offsets, turns = unnest(batch["connections"])
    rows = rows_of(offsets)
    from_tow, to_tow = np.asarray(turns.field("from_tow")), np.asarray(turns.field("to_tow"))
    goes_on = (turns.field("to_id").to_numpy() != array(batch, "id")[rows]) | (from_tow == to_tow)
    tails, modes = 2 * rows + from_tow, turns.field("access").to_numpy() * goes_on
    return np.stack(
        [
            np.bincount(tails.compress(modes & mode != 0), minlength=2 * len(batch))
            for mode in _MODES
        ]
    )
