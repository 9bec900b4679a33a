"""What locating finds. A record is known by the number of its row in the user's table."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import orjson
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct, is_among, run_starts
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.strings import TEXT
from graphium.layers.records import only, with_columns
from graphium.store.unpacked import Unpacked

BOTH, BKW, TOW = -1, 0, 1
"""Directions in arrays. For a record they count along its own line, way or pair of nodes."""

PIECES = pa.schema(
    [
        ("record", pa.int64()),
        ("segment_id", pa.int64()),
        ("direction_tow", pa.bool_()),
        ("start", pa.float64()),
        ("end", pa.float64()),
        ("distance", pa.float64()),
    ]
)
FAILURES = pa.schema([("record", pa.int64()), ("reason", TEXT), ("candidates", TEXT)])


class Outcome(NamedTuple):
    pieces: pa.Table = PIECES.empty_table()
    failures: pa.Table = FAILURES.empty_table()

    @classmethod
    def joined(cls, outcomes: Iterable["Outcome"]) -> Self:
        """Sort by record. A record of several parts fails if one of them does."""
        pieces, failures = (
            pa.concat_tables(tables).sort_by("record")
            for tables in zip(cls(), *outcomes, strict=True)
        )
        failed = array(failures, "record")
        return cls(
            only(pieces, ~is_among(array(pieces, "record"), distinct(failed))),
            only(failures, np.diff(failed, prepend=-1) != 0),
        )


def pieces_of(records: Ints, ids: Ints, directions: Ints, **columns: object) -> pa.Table:
    """Without a `start` and an `end`, they are whole segments."""
    return with_columns(
        pa.table({"record": records.astype(np.int64), "segment_id": ids}),
        PIECES,
        direction_tow=pa.array(directions == TOW, mask=directions == BOTH),
        **{"start": 0.0, "end": 1.0} | columns,
    )


def merged(pieces: pa.Table) -> pa.Table:
    """Join those pieces of a record that overlap on one segment, in one direction."""
    records, ids = array(pieces, "record"), array(pieces, "segment_id")
    if run_starts(records).all():
        return pieces
    starts, ends = array(pieces, "start"), array(pieces, "end")
    tows = np.asarray(pieces["direction_tow"].cast(pa.int8()).fill_null(BOTH))
    order = np.lexsort((starts, tows, ids, records))
    is_first = run_starts(records[order]) | run_starts(ids[order]) | run_starts(tows[order])
    if is_first.all():
        return pieces
    offsets = 2 * is_first.cumsum()  # so that one running maximum serves all segments
    reach = np.maximum.accumulate(ends[order] + offsets)
    firsts = np.flatnonzero(np.append(True, (starts[order] + offsets)[1:] > reach[:-1]))
    joined = with_columns(
        pieces.take(order[firsts]), PIECES, end=np.maximum.reduceat(ends[order], firsts)
    )
    return joined.take(np.argsort(np.minimum.reduceat(order, firsts)))


def failures_of(
    records: Ints | list[int], reasons: str | Sequence[str], candidates: object = "[]"
) -> pa.Table:
    table = pa.table({"record": pa.array(records, pa.int64())})
    return with_columns(table, FAILURES, reason=reasons, candidates=candidates)


def stretches_of(pieces: pa.Table) -> list[dict[str, Any]]:
    """Return each as the JSON of a `Stretch`."""
    ids, tows, starts, ends = (pieces[name].to_pylist() for name in PIECES.names[1:5])
    return [
        {"segmentId": id_, "startShare": start, "endShare": end}
        | ({} if tow is None else {"directionTow": tow})
        for id_, tow, start, end in zip(ids, tows, starts, ends, strict=True)
    ]


def streets_of(graph: Unpacked, pieces: pa.Table) -> list[str | None]:
    positions = graph.positions(array(pieces, "segment_id"))
    return list(graph.columns(["name"], positions)["name"].to_pylist())


def candidate(
    stretches: list[dict[str, Any]], streets: Iterable[str | None], distance: float | None
) -> dict[str, Any]:
    """Return the JSON of a `Candidate`."""
    members = {
        "stretches": stretches,
        "street": ", ".join(dict.fromkeys(filter(None, streets))) or None,
        "distance": distance and round(distance, 1),
    }
    return {name: value for name, value in members.items() if value is not None}


def failure(graph: Unpacked, record: int, reason: str, *choices: pa.Table) -> Outcome:
    """Describe one record that is not placed. Each choice is the pieces of a candidate."""
    candidates = [
        candidate(stretches_of(each), streets_of(graph, each), each["distance"][0].as_py())
        for each in choices
        if len(each)
    ]
    return Outcome(failures=failures_of([record], reason, orjson.dumps(candidates).decode()))
