"""What do a route and a table cost on Malta, beside Valhalla and OSRM?

We and the peer take turns, so that other work on the machine slows both alike.
"""

import random
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx

from benchmarks.measures import at_least, at_most, cpu_times
from benchmarks.rig import temporary_site
from benchmarks.route_engines import Trip, coordinates, running_osrm, running_valhalla
from benchmarks.route_trips import ACROSS_MALTA, Extract
from graphium.routing.options import RouteOptions
from graphium.routing.request import Criterion
from graphium.routing.router import Router

ROUTES, TABLES, TABLE_POINTS = 51, 11, 100
MAX_TIMES_VALHALLA, MAX_TIMES_OSRM, LEAST_PERCENT_OF_CELLS = 1, 3, 98


def cpu_seconds(router: Router, trip: Trip, criterion: Criterion) -> float:
    """Return what a route costs from its points to its JSON, as Valhalla's figure does."""
    options = RouteOptions(criterion=criterion)
    return cpu_times(lambda: router.route(trip, options).model_dump_json(), 1)[0]


def routes(malta: Extract) -> bool:
    holds, points, chance = True, malta.roads.residential_points(), random.Random(0)
    trips = [chance.sample(points, 2) for _ in range(4 * ROUTES)]
    with running_valhalla(malta.file, malta.folder) as valhalla:
        if not (valhalla.route(ACROSS_MALTA) and malta.router.route(ACROSS_MALTA).geometry):
            sys.exit("There is no route across Malta to time")

        def milliseconds(trips: list[Trip], criterion: Criterion) -> list[float]:
            turns = [
                (cpu_seconds(malta.router, t, criterion), valhalla.cpu_seconds(t)) for t in trips
            ]
            return [1000 * median(each) for each in zip(*turns, strict=True)]

        for criterion in (Criterion.MIN_DURATION, Criterion.LENGTH):
            ours, theirs = milliseconds([ACROSS_MALTA] * ROUTES, criterion)
            what = f"Across Malta by {criterion}, {ours:.1f} ms over Valhalla's {theirs:.1f} ms"
            holds &= at_most(what, ours / theirs, MAX_TIMES_VALHALLA, "×")
        ours, theirs = milliseconds(list(trips), Criterion.MIN_DURATION)
    print(f"The median random trip, {ours:.1f} ms over {theirs:.1f} ms: {ours / theirs:.2f}×")
    return holds


def table(http: httpx.Client, root: str, points: Trip) -> tuple[float, int]:
    """Return the seconds until a table has arrived, and how many of its cells have a route."""
    start = time.perf_counter()
    reply = http.get(f"{root}table/v1/driving/{coordinates(points)}").raise_for_status()
    seconds = time.perf_counter() - start
    return seconds, sum(cell is not None for row in reply.json()["durations"] for cell in row)


def tables(malta: Extract) -> bool:
    """Each table has new points. The first is left out, since it makes the central's network."""
    points, chance = malta.roads.residential_points(), random.Random(0)
    with temporary_site() as site, running_osrm(malta.file, malta.folder) as osrm:
        central = site.central()
        central.client.import_version(malta.file, "malta", "v1")
        root = "osrm/graphs/malta/versions/v1/"
        _, *turns = [
            (*table(central.http, root, chosen), *table(osrm.http, "", chosen))
            for chosen in (chance.sample(points, TABLE_POINTS) for _ in range(TABLES + 1))
        ]
    our_times, our_cells, their_times, their_cells = zip(*turns, strict=True)
    ours, theirs = 1000 * median(our_times), 1000 * median(their_times)
    what = f"A table of {TABLE_POINTS} points, {ours:.0f} ms over osrm-routed's {theirs:.0f} ms"
    filled = 100 * sum(our_cells) / sum(their_cells)
    return at_most(what, ours / theirs, MAX_TIMES_OSRM, "×") & at_least(
        "Cells with a route, of as many as OSRM's", filled, LEAST_PERCENT_OF_CELLS, "%"
    )


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["routes", "tables"])
    parser.add_argument("--work", type=Path, help="keep the engines' data in this folder")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        malta = Extract("malta", arguments.work or Path(scratch))
        parts = {"routes": routes, "tables": tables}
        verdicts = [run(malta) for name, run in parts.items() if arguments.only in (None, name)]
    sys.exit(not all(verdicts))
