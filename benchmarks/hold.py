"""How long does a read wait during an activation of world-mix on five satellites?

Each satellite has a reader of `current` that hardly pauses, so every hold is met by a read. The
peer is the same readers for as long again without activations.
"""

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, pairwise
from statistics import median
from typing import NamedTuple

from benchmarks.measures import at_most
from benchmarks.rig import (
    GRAPH,
    authorization,
    central_with_two_versions,
    segment_ids,
    temporary_site,
)
from tests.support.servers import ADMIN, ROOTS, Server

SATELLITES, ACTIVATIONS, PAUSE = 5, 30, 0.005
MAX_WAIT_MS = 150


class Read(NamedTuple):
    start: float
    milliseconds: float
    version: str | None


def read_until(done: threading.Event, ids: list[int], satellite: Server) -> list[Read]:
    """Use the plainest client, which takes the least from the servers' cores."""
    login = {"Authorization": authorization(ADMIN)}
    path = f"{ROOTS['satellite']}/segments/graphs/{GRAPH}/versions/current"
    reads, turns = [], cycle(ids)
    with closing(HTTPConnection("127.0.0.1", satellite.port)) as connection:
        while not done.wait(PAUSE):
            start = time.perf_counter()
            connection.request("GET", f"{path}?ids={next(turns)}", headers=login)
            reply = connection.getresponse()
            reply.read()
            version = reply.getheader("Graphium-Version") if reply.status == 200 else None
            reads.append(Read(start, 1000 * (time.perf_counter() - start), version))
    return reads


def reads_during(work: Callable[[], None], ids: list[int], satellites: list[Server]) -> list[Read]:
    done = threading.Event()
    with ThreadPoolExecutor(len(satellites)) as threads:
        readers = threads.map(partial(read_until, done, ids), satellites)
        try:
            work()
        finally:
            done.set()
        return [read for reads in readers for read in reads]


def main() -> bool:
    with temporary_site() as site:
        central = central_with_two_versions(site)
        satellites = site.satellites(*(f"s{n}" for n in range(SATELLITES)), graph=GRAPH)
        central.client.activate(GRAPH, "v1")
        central.client.publish(GRAPH, "v2")
        ids, starts = segment_ids(central, 1000), []

        def activate() -> None:
            for number in range(ACTIVATIONS):
                starts.append(time.perf_counter())
                central.client.activate(GRAPH, "v1" if number % 2 else "v2")
                time.sleep(0.2)

        busy = reads_during(activate, ids, satellites)
        starts.append(time.perf_counter())
        calm = reads_during(lambda: time.sleep(starts[-1] - starts[0]), ids, satellites)
    if not {"v1", "v2"} <= {read.version for read in busy}:
        sys.exit("the readers did not see both versions")
    longest = [
        max(read.milliseconds for read in busy if start <= read.start < end)
        for start, end in pairwise(starts)
    ]
    peer = max(read.milliseconds for read in calm)
    print(f"Without activations: {len(calm):,} reads, the longest {peer:.0f} ms")
    print(f"With {ACTIVATIONS}: {len(busy):,} reads, the longest {max(longest) / peer:.1f}× that")
    print(f"The longest wait in the median activation: {median(longest):.0f} ms")
    verdicts = [
        at_most("The longest wait of all", max(longest), MAX_WAIT_MS, " ms"),
        at_most("Failed reads", sum(read.version is None for read in busy), 0),
    ]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main())
