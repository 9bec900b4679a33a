"""Turning the connections that a file lists into turns between segments that it holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Self

import numpy as np
import orjson
import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.formats.field_names import Members
from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.batches import end_nodes, replaced
from graphium.graph.columnar.lists import grouped, rows_of, unnest
from graphium.graph.paths import noun_of, path_columns, stay_within
from graphium.graph.schema import CONNECTION, access_names
from graphium.models.versions import Finding

# A connection as a file lists it. Its ways are the directions that it may mean.
LISTED = pa.struct(
    [
        ("to_id", pa.int64()),
        ("node", pa.int64()),
        ("from_ways", pa.int8()),
        ("to_ways", pa.int8()),
        ("access", pa.int32()),
    ]
)
NEITHER, BKW, TOW, EITHER = range(4)
"""A set of directions."""

_EXAMPLES = 10


@dataclass(frozen=True)
class Ends:
    """All that stays in memory of each segment: its id, its end nodes and its open directions."""

    ids: Ints
    starts: Ints
    ends: Ints
    open_ways: Ints

    @classmethod
    def of(cls, batch: pa.RecordBatch) -> Self:
        tow, bkw = (batch[name].to_numpy() != 0 for name in ("access_tow", "access_bkw"))
        return cls(batch["id"].to_numpy().copy(), *end_nodes(batch), _ways(tow, bkw))

    @classmethod
    def by_id(cls, parts: list[Self]) -> Self:
        ids = np.concatenate([part.ids for part in parts])
        order = np.argsort(ids, kind="stable")
        ids = ids[order]
        if len(repeated := ids[1:][ids[1:] == ids[:-1]]):
            raise InvalidInput(f"more than one segment has the id {repeated[0]}")
        others = ("starts", "ends", "open_ways")
        return cls(ids, *(np.concatenate([getattr(p, n) for p in parts])[order] for n in others))


@dataclass
class _Notes:
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, reason: str, from_ids: Ints, to_ids: Ints) -> None:
        self.counts[reason] += len(from_ids)
        pairs = islice(zip(from_ids, to_ids, strict=True), _EXAMPLES - len(self.examples[reason]))
        self.examples[reason] += [f"segment/{one} to segment/{other}" for one, other in pairs]


def linked(
    batches: Iterable[pa.RecordBatch], graph: Ends, findings: list[Finding]
) -> Iterator[pa.RecordBatch]:
    """Yield batches of `LISTED` connections as the graph's own, then set `findings`."""
    notes = _Notes()
    for batch in batches:
        yield _with_known_paths(_with_turns(batch, graph, notes), graph, notes)
    findings[:] = [
        Finding(reason=reason, count=count, examples=notes.examples[reason])
        for reason, count in notes.counts.items()
        if count
    ]


def _with_turns(batch: pa.RecordBatch, graph: Ends, notes: _Notes) -> pa.RecordBatch:
    offsets, listed = unnest(batch["connections"])
    to_ids, nodes, from_ways, to_ways, access = (column.to_numpy() for column in listed.flatten())
    rows, own = rows_of(offsets), Ends.of(batch)
    targets = np.searchsorted(graph.ids, to_ids).clip(max=len(graph.ids) - 1)
    is_known = graph.ids[targets] == to_ids
    from_ways = _at_node(from_ways, nodes == own.ends[rows], nodes == own.starts[rows])
    to_ways = _at_node(to_ways, nodes == graph.starts[targets], nodes == graph.ends[targets])
    is_turn = is_known & (from_ways != NEITHER) & (to_ways != NEITHER)
    for reason, marked in (
        ("connection to an unknown segment, dropped", ~is_known),
        ("connection that is no turn at a shared end, kept but not routed", is_known & ~is_turn),
    ):
        notes.add(reason, own.ids[rows[marked]], to_ids[marked])

    from_ways = _open_ones(from_ways, own.open_ways[rows]) * is_turn
    to_ways = _open_ones(to_ways, graph.open_ways[targets])
    choices = [(from_ways & a != 0) & (to_ways & b != 0) for a in (BKW, TOW) for b in (BKW, TOW)]
    at, choice = np.divmod(np.flatnonzero(np.column_stack(choices)), 4)
    # One number that orders turns by row, from_tow, to_id and to_tow.
    keys = ((rows[at] * 2 + choice // 2) * len(graph.ids) + targets[at]) * 2 + choice % 2
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    modes = np.bitwise_or.reduceat(access[at[order]], firsts)
    at, choice = at[order[firsts]], choice[order[firsts]]
    turns = [to_ids[at], choice // 2 == 1, choice % 2 == 1, modes]
    turns = pa.StructArray.from_arrays(turns, fields=list(CONNECTION))
    extras = _extras(batch["extra"], rows[~is_turn], listed.filter(~is_turn), is_known[~is_turn])
    batch = replaced(batch, "connections", grouped(rows[at], turns, len(batch)))
    return replaced(batch, "extra", extras)


def _ways(tow: Mask, bkw: Mask) -> Ints:
    return np.asarray(tow * np.int8(TOW) + bkw * np.int8(BKW))


def _at_node(stated: Ints, tow: Mask, bkw: Mask) -> Ints:
    """The node decides the direction. What the file states counts on a loop, or if it is none."""
    return np.where(tow & bkw, stated, _ways(tow, bkw) * (stated != NEITHER))


def _open_ones(ways: Ints, open_ways: Ints) -> Ints:
    """On a loop a node means both directions. Take those that can be travelled, if any."""
    return np.where(ways == EITHER, np.where(open_ways == NEITHER, TOW, open_ways), ways)


def _extras(extras: pa.Array, rows: Ints, others: pa.StructArray, is_known: Mask) -> pa.Array:
    """Move connections that are no turns into `extra`, and those to unknown segments out."""
    matters = is_known | extras.is_valid().to_numpy(zero_copy_only=False)[rows]
    if not matters.any():
        return extras
    texts = extras.to_pylist()
    entries = zip(rows[matters], others.filter(matters).to_pylist(), is_known[matters], strict=True)
    for row, group in groupby(entries, key=lambda entry: entry[0]):
        extra: Members = orjson.loads(texts[row] or "{}")
        kept = {(c["nodeId"], c["toSegmentId"]): c for c in extra.pop("connection", ())}
        for _, other, known in group:
            key = other["node"], other["to_id"]
            addition = kept.pop(key, {"nodeId": key[0], "toSegmentId": key[1]})
            if known:
                kept[key] = addition | {"access": access_names(other["access"])}
        if kept:
            extra["connection"] = list(kept.values())
        texts[row] = orjson.dumps(extra).decode() if extra else None
    return pa.array(texts, extras.type)


def _with_known_paths(batch: pa.RecordBatch, graph: Ends, notes: _Notes) -> pa.RecordBatch:
    for name in path_columns(batch):
        offsets, paths = unnest(batch[name])
        step_offsets, steps = unnest(paths.field("to_ids"))
        whole = stay_within(paths, graph.ids)
        rows, last_steps = rows_of(offsets), steps.to_numpy()[step_offsets[1:] - 1]
        reason = f"{noun_of(name)} through an unknown segment, dropped"
        notes.add(reason, batch["id"].to_numpy()[rows[~whole]], last_steps[~whole])
        batch = replaced(batch, name, grouped(rows[whole], paths.filter(whole), len(batch)))
    return batch
