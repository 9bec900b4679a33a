"""Do a central and a satellite stay within 2 GiB when a graph's layers are at their limits?

The graph is world-mix. Its layer `speeds` is filled to the most records and nearly the most bytes
of fields, routed on, updated by the largest write, and read again by servers that lost their copy.
Memory is private memory, as in `switch`, with that of the processes that a server starts.
"""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

from benchmarks.convert import WORLD
from benchmarks.measures import at_most, verdict
from benchmarks.rig import GRAPH, temporary_site
from benchmarks.usage import sampling
from graphium.errors import NotFound, TooLarge, Unavailable
from graphium.layers.limits import DEFAULT
from tests.support.servers import Server, eventually

MAX_MIB = 2048
ORDINARY_ROWS = 1_500_000
ACROSS_ANDORRA = [(1.4913, 42.4637), (1.7333, 42.5427)]


def write_speeds(path: Path, ids: np.ndarray, **more: str) -> Path:
    speeds = np.random.default_rng(0).integers(10, 100, len(ids))
    same = {name: pa.repeat(text, len(ids)) for name, text in more.items()}
    csv.write_csv(pa.table({"segment_id": ids, "speed": speeds} | same), path)
    return path


def main() -> bool:
    with temporary_site() as site:
        central = site.central()
        (satellite,) = site.satellites("satellite", graph=GRAPH)
        central.client.import_version(WORLD, GRAPH, "v1")
        ids = pq.read_table(next((central.data / "files").iterdir()), columns=["id"])["id"]
        central.client.activate(GRAPH, "v1")
        holds = []

        def has(server: Server, records: int) -> bool:
            with suppress(NotFound, Unavailable):
                return sum(each.records for each in server.client.layers(GRAPH)) == records
            return False

        @contextmanager
        def step(name: str, records: int) -> Iterator[None]:
            start = time.perf_counter()
            with sampling(central.process.pid) as one, sampling(satellite.process.pid) as other:
                yield
                for server in (satellite, central):
                    eventually(lambda server=server: has(server, records), 600)  # type: ignore[misc]
                    server.client.route(GRAPH, ACROSS_ANDORRA, criteria="current_duration")
            print(f"{name}, with routes, in {time.perf_counter() - start:.0f} s")
            for role, peaks in (("central", one), ("satellite", other)):
                holds.append(at_most(f"  The {role}", peaks.total / 2**30, MAX_MIB / 1024, " GiB"))

        with step("No layers", 0):
            pass
        file = write_speeds(site.folder / "speeds.csv", np.resize(ids, ORDINARY_ROWS))
        with step(f"A CSV of {file.stat().st_size / 1e6:.0f} MB", ORDINARY_ROWS):
            central.client.load_layer(GRAPH, "speeds", file)

        source = "x" * (DEFAULT.field_bytes // DEFAULT.records - len('{"speed":10.0,"source":""}'))
        halves = [
            write_speeds(site.folder / name, np.resize(half, DEFAULT.write_records), source=source)
            for name, half in zip(("a.csv", "b.csv"), np.array_split(ids, 2), strict=True)
        ]
        with step(f"{DEFAULT.records:,} records in two writes", DEFAULT.records):
            central.client.load_layer(GRAPH, "speeds", halves[0], mode="replace")
            central.client.load_layer(GRAPH, "speeds", halves[1])
        with step("An update of half of them", DEFAULT.records):
            central.client.load_layer(GRAPH, "speeds", halves[0], mode="update")

        for server in (satellite, central):
            server.stop()
            shutil.rmtree(server.data / "layers")
        central.start()
        satellite.start()
        with step("A restart without the derived files", DEFAULT.records):
            pass
        try:
            central.client.write_layer(GRAPH, "notes", [{"segmentId": ids[0].as_py()}])
        except TooLarge:
            return verdict("One more record is refused", True) and all(holds)
        return verdict("One more record is refused", False)


if __name__ == "__main__":
    sys.exit(not main())
