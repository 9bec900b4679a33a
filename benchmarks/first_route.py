"""Is a satellite's first route after an activation of world-mix as quick as the later ones?

The satellite has never routed before the first activation, and the second brings a new version.
"""

import sys
import time
from statistics import median

from benchmarks.measures import verdict
from benchmarks.rig import GRAPH, central_with_two_versions, temporary_site
from benchmarks.route_engines import coordinates
from benchmarks.route_trips import ACROSS_MALTA
from tests.support.servers import Server, eventually

LATER_ROUTES = 21
TIMES_A_LATER_ONE = 3


def milliseconds(satellite: Server, version: str) -> float:
    query = {"coords": coordinates(ACROSS_MALTA), "criteria": "current_duration"}
    start = time.perf_counter()
    reply = satellite.http.get(f"routing/graphs/{GRAPH}/route", params=query)
    elapsed = 1000 * (time.perf_counter() - start)
    if not reply.raise_for_status().json()["route"]["geometry"]:
        sys.exit("There is no route across Malta to time")
    if reply.headers["Graphium-Version"] != version:
        sys.exit(f"The route is not on {version}")
    return elapsed


def after_activating(version: str, central: Server, satellite: Server) -> bool:
    start = time.perf_counter()
    central.client.activate(GRAPH, version)
    eventually(lambda: satellite.current(GRAPH) == version)
    print(f"Publishing, preparing and activating {version}: {time.perf_counter() - start:.1f} s")
    first = milliseconds(satellite, version)
    later = median(milliseconds(satellite, version) for _ in range(LATER_ROUTES))
    figures = f"Its first route, {first:.1f} ms over a later one's {later:.1f} ms"
    times = first / later
    return verdict(
        f"{figures}: {times:.2f}×, under {TIMES_A_LATER_ONE}×", times < TIMES_A_LATER_ONE
    )


def main() -> bool:
    with temporary_site() as site:
        central = central_with_two_versions(site)
        (satellite,) = site.satellites("satellite", graph=GRAPH)
        verdicts = [after_activating(version, central, satellite) for version in ("v1", "v2")]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main())
