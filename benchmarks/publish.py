"""How long does world-mix take to reach a satellite, against converting it?

A publication lasts from the request until the satellite can serve the version. Its CPU time is
that of both servers and of the processes that they start. Each round has a new satellite, which
takes a full file and then a delta. The central makes a delta right after an import; the third line
shows a publication that has to wait for one. Only in the last does the satellite build a routing
network, as it does by default.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import NamedTuple

from benchmarks.convert import CONVERT, WORLD, cost
from benchmarks.measures import at_most
from benchmarks.rig import GRAPH, central_with_two_versions, cpu_seconds, temporary_site
from tests.support.servers import Server, Site

ROUNDS = 3
MAX_TIMES_CONVERTING = 0.5


class Times(NamedTuple):
    wall: float
    cpu: float


def converting(site: Site) -> Times:
    start = time.perf_counter()
    cpu = cost(CONVERT, WORLD, site.folder / "graph.parquet").seconds
    return Times(time.perf_counter() - start, cpu)


def timed(work: Callable[[], None], *servers: Server) -> Times:
    wall, cpu = time.perf_counter(), cpu_seconds(*servers)
    work()
    return Times(time.perf_counter() - wall, cpu_seconds(*servers) - cpu)


def publishing(
    site: Site, central: Server, group: str, delta_is_made: bool, modes: str = "none"
) -> list[Times]:
    (satellite,) = site.satellites(group, graph=GRAPH, group=group, routing_modes=modes)
    if not delta_is_made:
        for delta in central.data.glob("cache/*.delta"):
            delta.unlink()
    publish = partial(central.client.publish, GRAPH, group=group)
    times = [timed(partial(publish, version), central, satellite) for version in ("v1", "v2")]
    if "Took a delta" not in satellite.log.read_text():
        sys.exit("the second version did not go by delta")
    satellite.client.unsubscribe(GRAPH)
    satellite.stop()
    return times


def one_round(site: Site, central: Server, number: int) -> list[Times]:
    _, waiting = publishing(site, central, f"first{number}", delta_is_made=False)
    full, delta = publishing(site, central, f"second{number}", delta_is_made=True)
    routing, _ = publishing(site, central, f"third{number}", delta_is_made=True, modes="car")
    return [converting(site), full, delta, waiting, routing]


def main() -> bool:
    with temporary_site() as site:
        central = central_with_two_versions(site)
        rounds = [one_round(site, central, number) for number in range(ROUNDS)]
    peer, *others = (
        Times(median(run.wall for run in runs), median(run.cpu for run in runs))
        for runs in zip(*rounds, strict=True)
    )
    print(f"Converting: {peer.wall:.2f} s, with {peer.cpu:.2f} s of CPU")
    holds = []
    ways = ("in full", "by delta", "by a delta yet to be made", "in full, with a network for cars")
    for how, times in zip(ways, others, strict=True):
        print(f"Publishing {how}: {times.wall:.2f} s, with {times.cpu:.2f} s of CPU")
        holds.append(
            at_most("  over converting", times.wall / peer.wall, MAX_TIMES_CONVERTING, "×")
        )
    return all(holds)


if __name__ == "__main__":
    sys.exit(not main())
