"""Views of CollegeMsg and bulk loads, against the package raphtory. All is in CPU time."""

import gzip
import json
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from timeit import repeat

import pyarrow as pa
import pyarrow.compute as pc
import raphtory
from pyarrow import csv
from raphtory.algorithms import weakly_connected_components

from benchmarks.measures import at_least
from graphium.analysis.history import analyse, read, time_range
from tests.support.needs import DATA

FOLDER = DATA / "analysis/temporal"
COPIES = 16


def cpu_seconds(work: Callable[[], object]) -> float:
    return min(repeat(work, timer=process_time, repeat=3, number=1))


def peer_graph(path: Path) -> raphtory.Graph:
    graph = raphtory.Graph()
    graph.load_edges(csv.read_csv(path), time="time", src="src", dst="dst")
    return graph


def loads(path: Path) -> bool:
    count = len(read(path).events)
    ours, theirs = cpu_seconds(lambda: read(path)), cpu_seconds(lambda: peer_graph(path))
    print(
        f"{count:,} events from CSV: {count / ours:,.0f} a second, raphtory {count / theirs:,.0f}"
    )
    return at_least("  Our rate over raphtory's", theirs / ours, 1)


def views(path: Path) -> bool:
    span = json.loads((FOLDER / "expected.json").read_text())["collegemsg"]["range"]
    times, windows = time_range(span["start"], span["end"], span["jump"]), span["windows"]
    graph, peer = read(path), peer_graph(path)
    answers = list(analyse(graph, times, windows))
    ours = cpu_seconds(lambda: list(analyse(graph, times, windows)))

    began = process_time()
    labels = [
        weakly_connected_components(peer.window(time - window, time + 1))
        for time in times
        for window in windows
    ]
    theirs = process_time() - began  # without counting the labels, which our time includes
    totals = [len({each["component_id"] for each in state.values()}) for state in labels]
    assert totals == [answer["total"] for answer in answers], "the answers differ"
    print(f"\n{len(times)} views × {len(windows)} windows: {ours:.3f} s, raphtory {theirs:.2f} s")
    return at_least("  Our rate over raphtory's", theirs / ours, 25)


def write_copies(path: Path, target: Path) -> None:
    """Write the events several times over, each time among other people and a moment later."""
    table = csv.read_csv(path)
    shifts = [{"src": 2000 * n, "dst": 2000 * n, "time": n} for n in range(COPIES)]
    copies = [pa.table({name: pc.add(table[name], by[name]) for name in by}) for by in shifts]
    options = csv.WriteOptions(quoting_header="none")
    csv.write_csv(pa.concat_tables(copies).sort_by("time"), target, options)


def main() -> int:
    with TemporaryDirectory() as folder:
        small, large = Path(folder, "collegemsg.csv"), Path(folder, "copies.csv")
        small.write_bytes(gzip.decompress((FOLDER / "collegemsg.csv.gz").read_bytes()))
        write_copies(small, large)
        verdicts = [views(small), loads(small), loads(large)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
