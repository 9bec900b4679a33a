"""How well, and at what cost, do we match simulated drives, beside OSRM and Valhalla?

Each is told the noise. The three take turns, so that other work on the machine slows all alike.
"""

import random
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.drives import Drive, Route, wrong_metres
from benchmarks.measures import at_most
from benchmarks.route_engines import Osrm, Valhalla, coordinates, running_osrm, running_valhalla
from benchmarks.route_trips import CALIBRATION, REPORTING, Extract
from graphium.graph.columnar.arrays import Floats
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.matching.matcher import Matcher
from graphium.matching.trace import Trace
from graphium.routing.describing import line_along

SAMPLINGS = ((1, 5.0), (10, 10.0), (60, 20.0))
"""Seconds between fixes, and the noise's standard deviation in metres, east and north alike."""
DRIVES, ROUTE_SECONDS = 25, (240, 1200)

Matched = tuple[list[Floats], float]
"""The lines, and the CPU seconds that they took."""


def by_graphium(matcher: Matcher, trace: Trace) -> Matched:
    start, reader = time.process_time(), matcher.router.reader
    lines = [line_along(reader, m.arcs, m.starts, m.ends) for m in matcher.match(trace)]
    return [line / UNITS_PER_DEGREE for line in lines], time.process_time() - start


def by_osrm(osrm: Osrm, trace: Trace) -> Matched:
    assert trace.times is not None
    assert trace.accuracies is not None
    query = {
        "overview": "full",
        "geometries": "geojson",
        "timestamps": ";".join(f"{ms / 1000:.0f}" for ms in trace.times),
        "radiuses": ";".join(f"{metres:g}" for metres in trace.accuracies),
    }
    points = coordinates(list(zip(trace.lons, trace.lats, strict=True)))
    start = osrm.cpu_seconds()
    reply = osrm.http.get(f"match/v1/driving/{points}", params=query).json()
    seconds = osrm.cpu_seconds() - start
    if reply["code"] not in ("Ok", "NoMatch"):
        sys.exit(f"OSRM refused a trace: {reply}")
    return [np.array(m["geometry"]["coordinates"]) for m in reply.get("matchings", [])], seconds


def by_valhalla(valhalla: Valhalla, trace: Trace) -> Matched:
    assert trace.times is not None
    assert trace.accuracies is not None
    points = list(zip(trace.lons, trace.lats, strict=True))
    lines, seconds = valhalla.match(points, trace.times / 1000, trace.accuracies[0])
    return list(map(np.array, lines)), seconds


def draw_routes(extract: Extract, osrm: Osrm, count: int) -> list[Route]:
    points, chance = extract.roads.residential_points(), random.Random(extract.name)
    routes: list[Route] = []
    while len(routes) < count:
        route = Route.of(osrm, chance.sample(points, 2))
        if route and ROUTE_SECONDS[0] <= route.seconds.sum() <= ROUTE_SECONDS[1]:
            routes.append(route)
    return routes


def measure(engine: Callable[[Trace], Matched], drive: Drive) -> tuple[float, float, float]:
    lines, seconds = engine(drive.trace)
    return *wrong_metres(drive.line, lines), seconds


def compare(extract: Extract, count: int) -> bool:
    holds, matcher = True, Matcher(extract.router)
    with (
        running_osrm(extract.file, extract.folder) as osrm,
        running_valhalla(extract.file, extract.folder) as valhalla,
    ):
        engines: dict[str, Callable[[Trace], Matched]] = {
            "Graphium": partial(by_graphium, matcher),
            "OSRM": partial(by_osrm, osrm),
            "Valhalla": partial(by_valhalla, valhalla),
            "Graphium, not told the noise": lambda trace: by_graphium(
                matcher, trace._replace(accuracies=None)
            ),
        }
        routes, cpu = draw_routes(extract, osrm, count), np.zeros(len(engines))
        for interval, noise in SAMPLINGS:
            chance = np.random.default_rng(interval)
            drives = [route.drive(interval, noise, chance) for route in routes]
            for engine in engines.values():
                engine(drives[0].trace)  # loads the code and the roads
            figures = [[measure(engine, drive) for engine in engines.values()] for drive in drives]
            wrong, length, seconds = np.sum(figures, axis=0).T
            errors, cpu = 100 * wrong / length, cpu + seconds
            what = f"{extract.name} at {interval} s and {noise:g} m"
            for name, error, each in zip(engines, errors, seconds / count, strict=True):
                print(f"{what}, {name}: {error:.2f}% wrong, {1000 * each:.1f} ms a drive")
            holds &= at_most(f"{what}, our error over OSRM's", errors[0] / errors[1], 1, "×")
    return holds & at_most(f"{extract.name}, our CPU time over OSRM's", cpu[0] / cpu[1], 1, "×")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*CALIBRATION, *REPORTING])
    parser.add_argument("--drives", type=int, default=DRIVES)
    parser.add_argument("--work", type=Path, help="keep the engines' data in this folder")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        verdicts = [
            compare(Extract(name, arguments.work or Path(scratch)), arguments.drives)
            for name in ([arguments.only] if arguments.only else ["heidelberg", "malta"])
        ]
    sys.exit(not all(verdicts))
