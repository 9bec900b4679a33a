"""How much time, memory and disk does it take to turn OSM into a graph?

Each figure is of a whole process, start-up included, and times are CPU times of all threads.
The tenfold input takes a few minutes to make; name a folder to keep it there for the next run.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from subprocess import PIPE, STDOUT, Popen
from tempfile import TemporaryDirectory
from typing import NamedTuple

import osmium
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.measures import at_most
from graphium.osm import read_osm
from graphium.store.parts import write_part
from tests.support.needs import DATA

WORLD = DATA / "osm" / "world-mix.osm.pbf"
ROUNDS = 5
COPIES = 10

MAX_TIMES_IDLE_PASS = 6.5
MAX_TIMES_ONE_COPY = 11
MAX_MEMORY_PER_SEGMENT = 350
MAX_STORED_PER_SEGMENT = 75

# The strictest reading of "does nothing": every object is decoded, and none reaches Python.
IDLE_PASS = [sys.executable, "-c", "import osmium, sys; osmium.apply(sys.argv[1])"]
CONVERT = [str(Path(sys.executable).with_name("graphium")), "convert"]

ID_STRIDE = 15_000_000_000
DEGREES_APART = 0.5
_ID_OR_LATITUDE = re.compile(r"(?:(?<=^[nwr])|(?<=[NM,][nwr]))([0-9]+)|(?<= y)([-0-9.]+)", re.M)


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def cost(command: list[str], *files: Path) -> Cost:
    process = Popen([*command, *files], stdout=PIPE, stderr=STDOUT, text=True)
    assert process.stdout
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(output)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def write_copies(source: Path, target: Path) -> None:
    """Write a sorted file of copies, each with higher ids and further north than the last."""
    with TemporaryDirectory() as folder, osmium.SimpleWriter(target, overwrite=True) as writer:
        text = Path(folder, "objects.opl")
        for entities in (osmium.osm.NODE, osmium.osm.WAY, osmium.osm.RELATION):
            with osmium.SimpleWriter(text, overwrite=True) as opl:
                osmium.apply(osmium.io.Reader(source, entities), opl)
            blocks = list(_taken_apart(text))
            for copy in range(COPIES):
                for block in blocks:
                    osmium.apply(osmium.io.FileBuffer(_moved(*block, copy), "opl"), writer)


def _taken_apart(opl: Path) -> Iterator[tuple[pa.Array, pa.Array, pa.Array]]:
    """Yield blocks of text as pieces, each followed by an id, a latitude or neither."""
    with opl.open(encoding="utf-8") as file:
        while lines := file.readlines(8 << 20):
            parts = [*_ID_OR_LATITUDE.split("".join(lines)), None, None]
            pieces, ids, lats = (pa.array(parts[first::3], pa.string()) for first in range(3))
            yield pieces, ids.cast(pa.int64()), lats.cast(pa.float64())


def _moved(pieces: pa.Array, ids: pa.Array, lats: pa.Array, copy: int) -> bytes:
    ids = pc.add(ids, copy * ID_STRIDE).cast(pa.string())
    lats = pc.round(pc.add(lats, copy * DEGREES_APART), 7).cast(pa.string())
    joined = pc.binary_join_element_wise(pieces, pc.coalesce(ids, lats, ""), "")
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(joined)], joined), "")
    return bytes(whole[0].as_buffer())


def main(folder: Path) -> bool:
    output, tenfold = folder / "graph.parquet", folder / "tenfold.osm.pbf"
    rounds = [(cost(IDLE_PASS, WORLD), cost(CONVERT, WORLD, output)) for _ in range(ROUNDS)]
    idle, once = (median(run.seconds for run in runs) for runs in zip(*rounds, strict=True))
    segments = pq.read_metadata(output).num_rows
    print(f"{segments:,} segments in {once:.2f} s; the idle pass takes {idle:.2f} s")

    if not tenfold.exists():
        # A child's peak memory starts at its parent's, so the parent has to stay small.
        unfinished = folder / "unfinished.osm.pbf"
        script = f"import sys, {__spec__.name} as b; b.write_copies(*sys.argv[1:])"
        cost([sys.executable, "-c", script], WORLD, unfinished)
        unfinished.rename(tenfold)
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
            at_most("Peak memory a segment", large.peak_bytes / many, MAX_MEMORY_PER_SEGMENT, " B"),
            at_most("Stored size a segment", stored / segments, MAX_STORED_PER_SEGMENT, " B"),
        ]
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(not main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch)))
