"""What do many exports, and clients that stop reading, cost a satellite and its other work?

The graph is Malta with a speed on each segment. An argument names another `graphium-satellite`.
"""

import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from benchmarks.measures import at_most
from benchmarks.rig import temporary_site
from benchmarks.usage import private_bytes, sampling
from graphium import read
from tests.support.needs import DATA
from tests.support.servers import Server, eventually, stalled_reader

MALTA = DATA / "osm" / "extracts" / "malta-2016-11-09.osm.pbf"
GRAPH, READERS, STALLED = "malta", 12, 50
EXPORT = f"segments/graphs/{GRAPH}/versions/current"


def export(server: Server) -> int:
    with server.http.stream("GET", EXPORT) as reply:
        return sum(map(len, reply.raise_for_status().iter_raw()))


def main() -> None:
    with temporary_site() as site, ExitStack() as stack:
        central = site.central()
        (satellite,) = site.satellites("satellite", graph=GRAPH, command=sys.argv[1:])
        ids = read(MALTA)["id"].to_pylist()
        for version in ("v1", "v2"):
            central.client.import_version(MALTA, GRAPH, version)
        central.client.activate(GRAPH, "v1")
        central.client.write_layer(GRAPH, "speeds", [{"segmentId": id, "speed": 30} for id in ids])
        eventually(lambda: "speeds" in satellite.read(GRAPH, ids=ids[0]).text)
        central.client.activate(GRAPH, "v2")
        before, waits = private_bytes(satellite.process.pid), []

        with sampling(satellite.process.pid) as busy, ThreadPoolExecutor(READERS + 1) as threads:
            start = time.perf_counter()
            exports = [threads.submit(export, satellite) for _ in range(READERS)]
            time.sleep(0.5)
            switch = threads.submit(lambda: (central.client.rollback(GRAPH), time.perf_counter()))
            while not all(each.done() for each in exports):
                asked = time.perf_counter()
                satellite.read(GRAPH, "v1", ids=ids[0]).raise_for_status()
                waits.append(time.perf_counter() - asked)
                time.sleep(0.05)
            size = sum(each.result() for each in exports)
            print(f"{size / 1e6:.0f} MB in {time.perf_counter() - start:.1f} s")
        holds = [
            at_most(f"Memory for {READERS} exports", (busy.server - before) / 1e6, 150, " MB"),
            at_most("The longest small read meanwhile", max(waits), 0.25, " s"),
            at_most("A rollback meanwhile", switch.result()[1] - start - 0.5, 1.5, " s"),
        ]

        with sampling(satellite.process.pid) as stalled:
            for _ in range(STALLED):
                client = stack.enter_context(stalled_reader(satellite, EXPORT))
                client.recv(1, socket.MSG_PEEK)
            export(satellite)
        growth = (stalled.server - before) / 1e6
        holds.append(at_most(f"Memory for {STALLED} stalled readers", growth, 250, " MB"))
    sys.exit(not all(holds))


if __name__ == "__main__":
    main()
