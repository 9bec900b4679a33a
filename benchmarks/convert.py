"""How much time, memory and disk does it take to turn OSM into a graph?

Each figure is of a whole process, start-up included, and times are CPU times of all threads.
The tenfold input takes a few minutes to make; name a folder to keep it there for the next run.
"""

import os
import sys
from pathlib import Path
from statistics import median
from subprocess import PIPE, STDOUT, Popen
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pyarrow.parquet as pq

from benchmarks.copies import copies_in
from benchmarks.measures import at_most
from benchmarks.usage import sampling
from graphium.osm import read_osm
from graphium.store.parts import write_part
from tests.support.needs import DATA

WORLD = DATA / "osm" / "world-mix.osm.pbf"
ROUNDS = 5
COPIES = 10

MAX_TIMES_IDLE_PASS = 6.5
MAX_TIMES_ONE_COPY = 11
MAX_MEMORY_PER_SEGMENT = 130
MAX_STORED_PER_SEGMENT = 75

# The strictest reading of "does nothing": every object is decoded, and none reaches Python.
IDLE_PASS = [sys.executable, "-c", "import osmium, sys; osmium.apply(sys.argv[1])"]
CONVERT = [str(Path(sys.executable).with_name("graphium")), "convert"]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def cost(command: list[str], *files: Path) -> Cost:
    process = Popen([*command, *files], stdout=PIPE, stderr=STDOUT, text=True)
    assert process.stdout
    with sampling(process.pid) as peaks:
        output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(output)
    return Cost(usage.ru_utime + usage.ru_stime, peaks.total)


def main(folder: Path) -> bool:
    output = folder / "graph.parquet"
    rounds = [(cost(IDLE_PASS, WORLD), cost(CONVERT, WORLD, output)) for _ in range(ROUNDS)]
    idle, once = (median(run.seconds for run in runs) for runs in zip(*rounds, strict=True))
    segments = pq.read_metadata(output).num_rows
    print(f"{segments:,} segments in {once:.2f} s; the idle pass takes {idle:.2f} s")

    tenfold = copies_in(folder, WORLD, COPIES)
    large = cost(CONVERT, tenfold, output)
    many = pq.read_metadata(output).num_rows
    print(f"{many:,} segments in {large.seconds:.2f} s and {large.peak_bytes / 1e9:.2f} GB")
    if many != COPIES * segments:
        sys.exit("the copies do not give as many segments as the original")

    with TemporaryDirectory() as store, read_osm([WORLD]) as stream:
        stored = write_part(stream.batches, Path(store, "part")).size

    return all(
        [
            at_most("CPU time over the idle pass", once / idle, MAX_TIMES_IDLE_PASS, "×"),
            at_most("Time for ten times the input", large.seconds / once, MAX_TIMES_ONE_COPY, "×"),
            at_most(
                "Private memory a segment", large.peak_bytes / many, MAX_MEMORY_PER_SEGMENT, " B"
            ),
            at_most("Stored size a segment", stored / segments, MAX_STORED_PER_SEGMENT, " B"),
        ]
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(not main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch)))
