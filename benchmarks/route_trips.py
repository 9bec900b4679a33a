"""Seeded trips between an extract's residential streets, with the engines' answers and ours."""

import pickle
import random
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import shapely

from benchmarks.osm_roads import Roads
from benchmarks.route_engines import Answer, Trip, running_osrm, running_valhalla
from graphium.errors import NoRoad
from graphium.osm import read_osm
from graphium.routing.options import RouteOptions
from graphium.routing.request import Criterion, Location, Mode
from graphium.routing.router import Router
from graphium.routing.vehicles import Vehicle
from graphium.util.times import zone_at
from tests.support.needs import DATA

CALIBRATION = {
    "heidelberg": "heidelberg-ors",
    "andorra": "andorra-2021-10-28",
    "portland": "portland-us-2014",
}
"""Speeds and penalties are tuned on these, and on no others."""
REPORTING = {
    "liechtenstein": "liechtenstein-2021-10-28",
    "malta": "malta-2016-11-09",
    "monaco": "monaco-2026-03-10",
    "atlanta": "atlanta-us-2021-09-10",
    "china": "china-tile-7-105-51-2017-10-03",
}
ACROSS_MALTA = [(14.3296, 35.9868), (14.5355, 35.8195)]  # Ċirkewwa to Birżebbuġa
TRIPS = 200
LORRY = {"height": 4.0, "width": 2.55, "length": 16.5, "weight": 40.0, "axleload": 11.5}
DEPARTURE = datetime.fromisoformat("2027-06-15T12:00")
"""A Tuesday, in local time."""


class CarTrip(NamedTuple):
    points: Trip
    valhalla: Answer
    osrm: Answer

    def has_length(self, ours: Answer | None) -> bool:
        """Tell whether a route's length is within 5% of one engine's."""
        lengths = self.valhalla.metres, self.osrm.metres
        return ours is not None and any(abs(ours.metres - m) <= 0.05 * m for m in lengths)

    def has_time(self, ours: Answer | None) -> bool:
        """Tell whether a route's time is within 10% of the range between the engines'."""
        least, most = sorted([self.valhalla.seconds, self.osrm.seconds])
        return ours is not None and 0.9 * least <= ours.seconds <= 1.1 * most


class LorryTrip(NamedTuple):
    points: Trip
    valhalla: Answer | None


class Extract:
    """An OSM file. The engines' data and answers are kept in a folder, and reused if there."""

    def __init__(self, name: str, work: Path) -> None:
        self.name, self.folder = name, work / name
        self.file = DATA / "osm" / "extracts" / f"{(CALIBRATION | REPORTING)[name]}.osm.pbf"

    @cached_property
    def roads(self) -> Roads:
        return Roads(self.file)

    @cached_property
    def router(self) -> Router:
        with read_osm([self.file]) as graph:
            return Router.of(graph.batches)

    @cached_property
    def trips(self) -> tuple[list[CarTrip], list[LorryTrip]]:
        """The first trips that both engines route by car, and the same ones for a lorry."""
        if not (kept := self.folder / "trips.pickle").exists():
            kept.write_bytes(pickle.dumps(self._draw()))
        cars, lorries = pickle.loads(kept.read_bytes())
        return cars, lorries

    def route(self, trip: Trip, mode: Mode, as_osrm: bool = True) -> Answer | None:
        """Return our fastest route. Only in OSRM's API does a point leave a cut-off street."""
        departure = DEPARTURE.replace(tzinfo=zone_at(*trip[0])).timestamp() * 1000
        vehicle = Vehicle(**LORRY, hazmat=False) if mode is Mode.TRUCK else Vehicle()
        options = RouteOptions(mode, Criterion.MIN_DURATION, vehicle, departure)
        try:
            route = self.router.route(
                [Location(*each, connected=as_osrm) for each in trip], options
            )
        except NoRoad:
            return None
        if route.geometry is None:
            return None
        return Answer(route.length, route.duration, list(shapely.from_wkt(route.geometry).coords))

    def _draw(self) -> tuple[list[CarTrip], list[LorryTrip]]:
        points, chance = self.roads.residential_points(), random.Random(self.name)
        cars: list[CarTrip] = []
        with (
            running_valhalla(self.file, self.folder) as valhalla,
            running_osrm(self.file, self.folder) as osrm,
        ):
            while len(cars) < TRIPS:
                trip = chance.sample(points, 2)
                if (first := valhalla.route(trip)) and (second := osrm.route(trip)):
                    cars.append(CarTrip(trip, first, second))
            return cars, [LorryTrip(trip, valhalla.route(trip, LORRY)) for trip, *_ in cars]
