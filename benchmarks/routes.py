"""Are our routes right, and fast? Compared with Valhalla and OSRM on seeded car trips.

Needs Python 3.12 or later and the extras `dev` and `benchmarks`.
"""

import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import osmium

from benchmarks.measures import at_least, at_most, cpu_times
from benchmarks.route_engines import Osrm, Trip, Valhalla
from graphium.osm import read_osm
from graphium.routing.request import Criterion
from graphium.routing.router import Router
from tests.support.needs import DATA
from tests.support.random_graphs import random_graph

EXTRACTS = {
    "Andorra": "andorra-2021-10-28.osm.pbf",
    "Liechtenstein": "liechtenstein-2021-10-28.osm.pbf",
    "Malta": "malta-2016-11-09.osm.pbf",
    "Heidelberg": "heidelberg-ors.osm.pbf",
}
STREETS = {"trunk", "primary", "secondary", "tertiary", "unclassified", "residential"}
TRIPS = 500
TOLERANCE = 0.005
LEAST_PERCENT_AGREEING = 97

ACROSS_MALTA = [(14.3296, 35.9868), (14.5355, 35.8195)]  # Ċirkewwa to Birżebbuġa
MAX_TIMES_VALHALLA = 3


def street_points(extract: Path) -> list[tuple[float, float]]:
    """Return a point between two nodes of each street, chosen without our reader."""
    points = []
    entities = osmium.FileProcessor(extract).with_locations()
    for way in entities.with_filter(osmium.filter.KeyFilter("highway")):
        if way.is_way() and way.tags["highway"] in STREETS and len(way.nodes) > 1:
            a, b = (way.nodes[len(way.nodes) // 2 - back].location for back in (1, 0))
            if a.valid() and b.valid():
                points.append((round((a.lon + b.lon) / 2, 7), round((a.lat + b.lat) / 2, 7)))
    return points


def difference(ours: float | None, theirs: list[float]) -> str | None:
    """Name the kind of a disagreement, if there is one."""
    if ours is None:
        return "no route"
    if any(abs(ours - length) <= TOLERANCE * length for length in theirs):
        return None
    return "shorter" if ours < min(theirs) else "longer" if ours > max(theirs) else "between"


def compare(name: str, extract: Path, router: Router, engines: list[Valhalla | Osrm]) -> bool:
    """Draw trips until an engine has routed `TRIPS` of them, and list those where we differ."""
    points, chance = street_points(extract), random.Random(name)
    compared, unrouted, only_ours, differences = 0, 0, 0, []
    while compared < TRIPS:
        trip = chance.sample(points, 2)
        lengths = [engine.shortest(trip) for engine in engines]
        route = router.route(trip)
        ours = route.length if route.geometry else None
        if not (theirs := [length for length in lengths if length is not None]):
            unrouted += 1
            only_ours += ours is not None and all(w.distance < 2 for w in route.waypoints)
            continue
        compared += 1
        if kind := difference(ours, theirs):
            where = " ".join(f"{lon},{lat}" for lon, lat in trip)
            metres = " / ".join("-" if m is None else f"{m:.0f}" for m in (ours, *lengths))
            differences.append(f"  {kind:8} {where}  ours / Valhalla / OSRM: {metres} m")
    what = f"{name}, of {TRIPS} lengths within {TOLERANCE:.1%} of an engine's"
    holds = at_least(what, 100 - 100 * len(differences) / TRIPS, LEAST_PERCENT_AGREEING, "%")
    print(f"  left out: {unrouted} trips that neither engine routes, of which we route {only_ours}")
    print(*sorted(differences), sep="\n")
    return holds


def race(router: Router, valhalla: Valhalla) -> bool:
    """Time each criterion against Valhalla's quickest way of answering, its default."""
    theirs = milliseconds(partial(valhalla.usual, ACROSS_MALTA))
    holds = True
    for criterion in (Criterion.LENGTH, Criterion.MIN_DURATION):
        ask = partial(router.route, ACROSS_MALTA, criterion=criterion)
        ours = milliseconds(ask)
        what = f"Across Malta by {criterion}, {ours:.1f} ms over Valhalla's {theirs:.1f} ms"
        holds &= at_most(what, ours / theirs, MAX_TIMES_VALHALLA, "×")
    return holds


def scale() -> None:
    """Show what the size of a graph adds to a short route."""
    chance = random.Random(0)
    trips: list[Trip] = [
        [(13.02 + chance.random() * 0.02, 47.82 + chance.random() * 0.02) for _ in range(2)]
        for _ in range(100)
    ]
    for segments in (20_000, 2_000_000):
        router = Router.of(random_graph(segments).to_batches())
        first = milliseconds(partial(router.route, trips[0]), runs=1)
        times = [milliseconds(partial(router.route, trip), runs=1) for trip in trips]
        print(
            f"Short routes among {segments:,} segments: median {median(times):.1f} ms, "
            f"slowest {max(times):.1f} ms; the first, which builds the network, {first:.0f} ms"
        )


def milliseconds(work: Callable[[], object], runs: int = 51) -> float:
    """Return the median CPU time of some work."""
    return median(cpu_times(work, runs)) * 1000


def main() -> int:
    results = []
    for name, file in EXTRACTS.items():
        extract = DATA / "osm" / "extracts" / file
        with read_osm([extract]) as graph:
            router = Router.of(graph.batches)
        with TemporaryDirectory() as folder:
            valhalla = Valhalla(extract, Path(folder))
            results.append(compare(name, extract, router, [valhalla, Osrm(extract, Path(folder))]))
            if name == "Malta":
                if not (valhalla.usual(ACROSS_MALTA) and router.route(ACROSS_MALTA).geometry):
                    sys.exit("There is no route across Malta to time")
                results.append(race(router, valhalla))
    scale()
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
