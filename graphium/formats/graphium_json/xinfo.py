"""What a graph's JSON lists, as opposed to its columns: connections and an imported file's xInfo.

A connection stands for all turns that share its node and target, and an imported file may have
connections that are no turns. Those are in the column `extra`, as is its xInfo.
"""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graphium.formats.field_names import Members
from graphium.graph.columnar.arrays import Mask
from graphium.graph.columnar.batches import end_nodes, replaced
from graphium.graph.columnar.lists import any_in_lists, spread, unnest


def count_connections(batch: pa.RecordBatch) -> int:
    offsets, turns = unnest(batch["connections"])
    to_ids, from_tow = (np.asarray(turns.field(name)) for name in ("to_id", "from_tow"))
    is_loop = np.equal(*end_nodes(batch))
    # Off a loop the turns of one connection are neighbours. On it, both ends are one node.
    alike = np.flatnonzero((to_ids[1:] == to_ids[:-1]) & (from_tow[1:] == from_tow[:-1])) + 1
    rows = np.searchsorted(offsets, alike, "right") - 1
    repeats = np.count_nonzero((alike != offsets[rows]) & ~is_loop[rows])
    loops, on_loops = spread(offsets[:-1][is_loop], np.diff(offsets)[is_loop])
    from_loops = np.unique(np.column_stack([loops, to_ids[on_loops]]), axis=0)
    return int(len(to_ids) - len(on_loops) - repeats) + len(from_loops) + len(_no_turns(batch))


def leading_to(batch: pa.RecordBatch, ids: Collection[int]) -> Mask:
    """Mark the segments that have a connection to one of these."""
    offsets, turns = unnest(batch["connections"])
    hits = pc.is_in(turns.field("to_id"), pa.array(ids, pa.int64()))
    marked = any_in_lists(offsets, np.asarray(hits))
    marked[[row for row, to_id in _no_turns(batch) if to_id in ids]] = True
    return marked


def embedded_xinfo(
    batches: Iterable[pa.RecordBatch], type: str, on_connections: bool
) -> Iterator[Members]:
    """Yield the segments that came with xInfo of a type, with nothing but that and their id."""

    def of_type(owner: Members) -> Members:
        return {"xInfo": {type: items}} if (items := _xinfo(owner).get(type)) else {}

    for batch in batches:
        for row, extra in _extras_with(batch, type):
            segment: Members = {"id": batch["id"][row].as_py(), "connection": []}
            if not on_connections:
                segment |= of_type(extra)
            for each in extra.get("connection", ()) if on_connections else ():
                if found := of_type(each):
                    turn = {"nodeId": each["nodeId"], "toSegmentId": each["toSegmentId"]}
                    segment["connection"].append(turn | found)
            if "xInfo" in segment or segment["connection"]:
                yield segment


def without_xinfo(batch: pa.RecordBatch, types: Collection[str]) -> pa.RecordBatch:
    texts = batch["extra"].to_pylist()
    for row, extra in _extras_with(batch, "xInfo"):
        for owner in extra, *extra.get("connection", ()):
            if xinfo := _xinfo(owner):
                owner["xInfo"] = {type: xinfo[type] for type in xinfo if type not in types}
                if not owner["xInfo"]:
                    del owner["xInfo"]
        texts[row] = orjson.dumps(extra) if extra else None
    return replaced(batch, "extra", pa.array(texts, pa.large_string()))


def _xinfo(owner: Members) -> Members:
    xinfo = owner.get("xInfo")
    return xinfo if isinstance(xinfo, dict) else {}


def _no_turns(batch: pa.RecordBatch) -> list[tuple[int, int]]:
    """Return the row and the target of each connection that is no turn."""
    return [
        (row, each["toSegmentId"])
        for row, extra in _extras_with(batch, "access")
        for each in extra.get("connection", ())
        if "access" in each
    ]


def _extras_with(batch: pa.RecordBatch, key: str) -> Iterator[tuple[int, Members]]:
    """Parse only the rows whose `extra` has this key somewhere."""
    rows = pc.indices_nonzero(pc.match_substring(batch["extra"], f'"{key}"'))
    texts = batch["extra"].take(rows).to_pylist()
    return zip(rows.to_pylist(), map(orjson.loads, texts), strict=True)
