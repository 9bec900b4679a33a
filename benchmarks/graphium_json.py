"""Is Graphium JSON read and written fast? CPU time against orjson, on the roads of Malta."""

import gc
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import pyarrow as pa

from benchmarks.measures import verdict
from graphium import conversion
from graphium.formats.graphium_json.row_writer import Rows
from graphium.formats.graphium_json.writer import document
from graphium.graph.schema import BATCH_ROWS
from graphium.models.versions import Metadata
from tests.support.needs import DATA

EXTRACT = DATA / "osm" / "extracts" / "malta-2016-11-09.osm.pbf"
ROUNDS = 7
MAX_TIMES_PARSING = 3
LEAST_TIMES_AS_FAST = 4


def cpu_time(job: Callable[[], object], collecting: bool) -> float:
    if not collecting:
        gc.disable()
    start = time.process_time()
    job()
    spent = time.process_time() - start
    gc.enable()
    return spent


def compared(ours: Callable[[], object], peer: Callable[[], object]) -> tuple[float, float, float]:
    """Return the least times of ours, of the peer, and of the peer with no garbage collector.

    Targets are judged with the collector on, as Python runs. Much of the peers' time goes to it.
    """
    runs = (ours, True), (peer, True), (peer, False)
    rounds = [[cpu_time(*run) for run in runs] for _ in range(ROUNDS)]
    mine, theirs, theirs_at_best = map(min, zip(*rounds, strict=True))
    return mine, theirs, theirs_at_best


def as_java_writes(ours: bytes) -> bytes:
    """Return a document indented, in no order and without the members that only we write."""
    graph = orjson.loads(ours)
    random.Random(0).shuffle(graph["waysegment"])
    for segment in graph["waysegment"]:
        for key in "length", "nodeIds", "forbiddenPaths":
            segment.pop(key, None)
        for connection in segment["connection"]:
            for key in "fromTow", "toTow", "directions":
                connection.pop(key, None)
    return orjson.dumps(graph, option=orjson.OPT_INDENT_2)


def importing(name: str, path: Path, segments: int) -> bool:
    ours, peer, peer_at_best = compared(
        lambda: conversion.convert([path], path.with_suffix(".parquet")),
        lambda: orjson.loads(path.read_bytes()),
    )
    return verdict(
        f"Import of {name} into Parquet, {ours / segments * 1e6:.1f} µs a segment, takes "
        f"{ours / peer:.2f}× the time of orjson.loads ({ours / peer_at_best:.2f}× with no "
        f"collector); at most {MAX_TIMES_PARSING}×",
        ours <= MAX_TIMES_PARSING * peer,
    )


def exporting(table: pa.Table) -> bool:
    rows, metadata = Rows(table), Metadata().to_json().encode()
    singly = cpu_time(
        lambda: sum(len(rows.document(metadata, [n])) for n in range(len(table))), True
    )
    print(f"A document of one segment takes {singly / len(table) * 1e6:.1f} µs")
    batches = table.to_batches(BATCH_ROWS)
    ours, peer, peer_at_best = compared(
        lambda: sum(map(len, document(Metadata(), batches))),
        lambda: sum(len(orjson.dumps(batch.to_pylist())) for batch in batches),
    )
    return verdict(
        f"Export, {ours / len(table) * 1e6:.1f} µs a segment, is {peer / ours:.2f}× as fast as "
        f"to_pylist with orjson ({peer_at_best / ours:.2f}× with no collector); "
        f"at least {LEAST_TIMES_AS_FAST}×",
        peer >= LEAST_TIMES_AS_FAST * ours,
    )


def main() -> int:
    table = conversion.read(EXTRACT)
    print(f"{len(table):,} segments")
    results = [exporting(table)]
    with TemporaryDirectory() as folder:
        path = Path(folder, "graph.json")
        path.write_bytes(b"".join(document(Metadata(), table.to_batches())))
        results.append(importing("our file", path, len(table)))
        path.write_bytes(as_java_writes(path.read_bytes()))
        results.append(importing("the Java layout", path, len(table)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
