"""The replies of OSRM's services. They may hold NumPy's arrays, which `to_json` writes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import orjson

from graphium.errors import NoRoad, OsrmError
from graphium.graph.columnar.arrays import Floats
from graphium.graph.geometry.distance import MEAN_RADIUS, to_cartesian
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.layers.lsm import LayerStore
from graphium.osrm.alternatives import alternatives
from graphium.osrm.geometry import offset
from graphium.osrm.guidance.roads import street_names
from graphium.osrm.guidance.steps import Json
from graphium.osrm.hints import Hints
from graphium.osrm.leg_geometry import node_ids
from graphium.osrm.parsing.common_options import CommonOptions
from graphium.osrm.parsing.requests import NearestRequest, OsrmTableRequest, RouteRequest
from graphium.osrm.routes import route_object
from graphium.routing.options import RouteOptions
from graphium.routing.request import Location, Mode
from graphium.routing.results import Stop

if TYPE_CHECKING:
    from graphium.routing.router import Router

_KEEPING_STRAIGHT = (Mode.CAR, Mode.TRUCK, Mode.BUS)
"""The modes that by default do not turn back at a via point."""


def to_json(reply: Json) -> bytes:
    return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)


@dataclass(frozen=True)
class Services:
    """Answers one request, on one version."""

    router: "Router"
    layers: LayerStore
    options: RouteOptions
    common: CommonOptions
    data: str = ""
    """What tells this version from others, so that its hints hold nowhere else."""

    def route(self, request: RouteRequest) -> Json:
        straight = request.continue_straight
        if straight is None:
            straight = self.options.mode in _KEEPING_STRAIGHT
        options = replace(self._options, continue_straight=straight)
        find = partial(self.router.find, self._locations, options, self.layers)
        try:
            best = find()
        except NoRoad as error:
            raise _no_segment(error.index, error) from None
        if best.legs is None:
            raise OsrmError("there is no route between the coordinates", "NoRoute")
        others = [[leg] for leg in alternatives(find, best.legs, request.alternatives)]
        routes = [
            route_object(self.router, legs, self.common.locations, options, request)
            for legs in (best.legs, *others)
        ]
        numbers = range(len(best.stops))
        return {"code": "Ok", "routes": routes} | self.waypoints("waypoints", numbers, best.stops)

    def table(self, request: OsrmTableRequest) -> Json:
        sides = request.sources, request.destinations
        sources, destinations = ([self._locations[number] for number in side] for side in sides)
        wants_metres = "distance" in request.annotations
        try:
            table = self.router.table(
                sources, destinations, self._options, self.layers, wants_metres
            )
        except NoRoad as error:
            raise _no_segment([*sides[0], *sides[1]][error.index], error) from None

        reply: Json = {"code": "Ok"}
        seconds, metres = table.seconds.astype(np.float64), table.metres
        if request.fallback_speed:
            ends: Sequence[Sequence[Stop | Location]] = table.sources, table.destinations
            if request.fallback_coordinate == "input":
                ends = [[self.common.locations[number] for number in side] for side in sides]
            direct, missing = _great_circles(*ends), np.isnan(seconds)
            seconds = np.where(missing, direct / request.fallback_speed, seconds)
            metres = None if metres is None else np.where(missing, direct, metres)
            reply["fallback_speed_cells"] = np.ascontiguousarray(np.argwhere(missing))
        if "duration" in request.annotations:
            reply["durations"] = _tenths(seconds * request.scale_factor)
        if metres is not None:
            reply["distances"] = _tenths(metres)
        reply |= self.waypoints("sources", request.sources, table.sources)
        return reply | self.waypoints("destinations", request.destinations, table.destinations)

    def nearest(self, request: NearestRequest) -> Json:
        (location,) = self._locations
        number = request.number if location is self.common.locations[0] else 1  # a hint's road
        try:
            stops = self.router.nearest(location, number, self._options, self.layers)
        except NoRoad as error:
            raise _no_segment(0, error) from None
        reply = self.waypoints("waypoints", [0] * len(stops), stops)
        if reply:
            for waypoint, more in zip(reply["waypoints"], self._segments(stops), strict=True):
                waypoint |= more
        return {"code": "Ok"} | reply

    @cached_property
    def _options(self) -> RouteOptions:
        return replace(self.options, exclude=self.common.exclude)

    @cached_property
    def _hints(self) -> Hints:
        return Hints(
            f"{self.data} {self.options.mode} {self.options.vehicle} {self.common.exclude}"
        )

    @cached_property
    def _locations(self) -> list[Location]:
        return list(map(self._hints.follow, self.common.locations, self.common.hints))

    def waypoints(self, member: str, numbers: Sequence[int], stops: list[Stop]) -> Json:
        """Return a member of the reply: where the coordinates with some numbers met the road."""
        if self.common.skip_waypoints:
            return {}
        waypoints = []
        names = street_names(self.router.graph, np.array([stop.row for stop in stops]))
        for number, stop, name in zip(numbers, stops, names, strict=True):
            asked, metres = self.common.locations[number], stop.distance
            if asked is not self._locations[number]:
                metres = offset((asked.lon, asked.lat), (stop.lon, stop.lat))[0]
            waypoint = {
                "name": name,
                "location": [stop.lon, stop.lat],
                "distance": round(metres, 2),
            }
            if self.common.generate_hints:
                waypoint["hint"] = self._hints.make(asked, stop)
            waypoints.append(waypoint)
        return {member: waypoints}

    def _segments(self, stops: list[Stop]) -> list[Json]:
        """Return each stop's segment, and the nodes before and after it in its direction."""
        graph, count = self.router.graph, len(stops)
        rows, shares = np.array([s.row for s in stops]), np.array([s.share for s in stops])
        lines, _ = self.router.reader.read(rows)
        _, points = lines.touched(np.arange(count), shares, shares)
        owners = np.arange(count).repeat(2)
        nodes = node_ids(graph, rows, owners, points - lines.offsets[owners]).reshape(-1, 2)
        return [
            {"nodes": pair if stop.forward else pair[::-1], "segment_id": int(graph.ids[stop.row])}
            for stop, pair in zip(stops, nodes.tolist(), strict=True)
        ]


def _no_segment(number: int, error: NoRoad) -> OsrmError:
    """Clients such as VROOM read the coordinate's number from OSRM's own words."""
    message = f"Could not find a matching segment for coordinate {number}: {error}"
    return OsrmError(message, "NoSegment")


def _tenths(table: Floats) -> Floats:
    return np.ascontiguousarray(table, np.float64).round(1)


def _great_circles(*sides: Sequence[Stop | Location]) -> Floats:
    """Return the metres from each position of one side to each of the other."""
    units = (np.array([(each.lon, each.lat) for each in side]) * UNITS_PER_DEGREE for side in sides)
    starts, ends = (to_cartesian(side[:, 0], side[:, 1], 1) for side in units)
    chords = np.linalg.norm(starts[:, None] - ends, axis=2)
    return np.asarray(2 * MEAN_RADIUS * np.arcsin(np.minimum(chords / 2, 1)))
