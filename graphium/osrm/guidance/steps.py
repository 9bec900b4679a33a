"""OSRM's steps: each manoeuvre of a leg, with the stretch and the intersections that follow it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from graphium.graph.columnar.arrays import Floats
from graphium.osrm.geometry import encoded, in_degrees, offset
from graphium.osrm.guidance.junctions import Junction, read_junctions
from graphium.osrm.guidance.legs import manoeuvres
from graphium.osrm.guidance.manoeuvres import Manoeuvre
from graphium.osrm.guidance.roads import Road, bearings
from graphium.osrm.leg_geometry import LegGeometry, running_totals
from graphium.routing.options import RouteOptions
from graphium.routing.parameters import EXCLUDABLE
from graphium.routing.request import Location, Mode, Where, as_location
from graphium.routing.results import Leg
from graphium.routing.rules.driving_side import drives_on_left

if TYPE_CHECKING:
    from graphium.routing.router import Router

Json = dict[str, Any]

_MODES = {
    Mode.BIKE: "cycling",
    Mode.PEDESTRIAN: "walking",
    Mode.PEDESTRIAN_BARRIERFREE: "walking",
}
_BESIDE_METRES = (5, 300)
"""A location that is nearer to its stop, or farther, is on neither side of the road."""


def itinerary_steps(
    router: "Router", legs: Sequence[Leg], points: Sequence[Where], options: RouteOptions
) -> list[list[Json]]:
    """Return the steps of each leg between some points, with lines in GeoJSON."""
    return [
        steps_of(router, LegGeometry.of(router, leg), ends, options, "geojson")
        for leg, ends in zip(legs, pairwise(map(as_location, points)), strict=True)
    ]


def steps_of(
    router: "Router",
    geometry: LegGeometry,
    ends: tuple[Location, Location],
    options: RouteOptions,
    geometries: str,
) -> list[Json]:
    """Return the steps of a leg between two locations, from "depart" to "arrive"."""
    leg, last = geometry.leg, len(geometry.leg.arcs)
    roads, junctions = read_junctions(router, leg, options)
    places = in_degrees(geometry.points[geometry.offsets]).tolist()
    outward, backward = bearings(
        router,
        np.array([leg.arcs[0], leg.arcs[-1] ^ 1]),
        np.array([leg.starts[0], 1 - leg.ends[-1]]),
    ).tolist()
    intersections = [
        {"bearings": [outward], "entry": [True], "out": 0} | _classes(roads[0]),
        *map(_intersection, junctions),
        {"bearings": [backward], "entry": [True], "in": 0},
    ]
    for intersection, place in zip(intersections, places, strict=True):
        intersection["location"] = place

    depart, *turns = manoeuvres(roads, junctions, leg.metres)
    depart = depart._replace(modifier=_side(ends[0], places[0], outward))
    arrive = Manoeuvre(last, "arrive", _side(ends[1], places[-1], backward + 180), roads[-1])
    totals = _boarding_with_ferries(running_totals(leg), leg, roads)

    steps = []
    for manoeuvre, following in pairwise([depart, *turns, arrive, arrive]):
        begin, end = manoeuvre.at, following.at
        metres, seconds, weight = (totals[:, end] - totals[:, begin]).round(1).tolist()
        points = geometry.points[geometry.offsets[begin] : geometry.offsets[end] + 1]
        passed = [intersections[at] for at in range(begin + 1, end) if junctions[at - 1].others]
        step = _signs(manoeuvre) | {
            "mode": "ferry" if manoeuvre.road.is_ferry else _MODES.get(options.mode, "driving"),
            "driving_side": "left" if drives_on_left(*places[begin]) else "right",
            "distance": metres,
            "duration": seconds,
            "weight": weight,
            "geometry": encoded(points if end > begin else points.repeat(2, axis=0), geometries),
            "maneuver": _manoeuvre_object(manoeuvre, intersections[begin]),
            "intersections": [intersections[begin], *passed],
        }
        steps.append(step)
    return steps


def summary(steps: list[Json]) -> str:
    """Return the names of the two roads that a leg follows longest, in their order."""
    seconds: dict[str, float] = {}
    for step in steps:
        if name := step["name"] or step.get("ref"):
            seconds[name] = seconds.get(name, 0) + step["duration"]
    longest = sorted(seconds, key=lambda name: -seconds[name])[:2]
    return ", ".join(name for name in seconds if name in longest)


def _boarding_with_ferries(totals: Floats, leg: Leg, roads: list[Road]) -> Floats:
    """A turn counts for the step before it, but the wait for a ferry belongs to the crossing."""
    for at, (before, after) in enumerate(pairwise(roads), 1):
        if after.is_ferry and not before.is_ferry:
            earlier = (totals[1:, at] - leg.turn_seconds[at - 1]).round(1)
            totals[1:, at] = np.maximum(earlier, totals[1:, at - 1])
    return totals


def _signs(manoeuvre: Manoeuvre) -> Json:
    road, rotary = manoeuvre.road, manoeuvre.rotary
    optional = {
        "ref": road.ref,
        "pronunciation": road.pronunciation,
        "destinations": road.destinations,
        "exits": road.exits,
        "rotary_name": rotary and rotary.name,
        "rotary_pronunciation": rotary and rotary.pronunciation,
    }
    return {"name": road.name} | {key: text for key, text in optional.items() if text}


def _manoeuvre_object(manoeuvre: Manoeuvre, intersection: Json) -> Json:
    directions, into, out = (
        intersection["bearings"],
        intersection.get("in"),
        intersection.get("out"),
    )
    members = {
        "type": manoeuvre.type,
        "modifier": manoeuvre.modifier,
        "exit": manoeuvre.exit,
        "location": intersection["location"],
        "bearing_before": 0 if into is None else (directions[into] + 180) % 360,
        "bearing_after": 0 if out is None else directions[out],
    }
    return {key: value for key, value in members.items() if value is not None}


def _intersection(junction: Junction) -> Json:
    numbers = {id(branch): number for number, branch in enumerate(junction.branches)}
    return {
        "bearings": [branch.bearing for branch in junction.branches],
        "entry": [branch.is_exit for branch in junction.branches],
        "in": numbers[id(junction.back)],
        "out": numbers[id(junction.taken)],
    } | _classes(junction.taken.road)


def _classes(road: Road) -> Json:
    names = [name for name, flag in EXCLUDABLE.items() if flag in road.classes]
    names += ["restricted"] * road.is_restricted
    return {"classes": names} if names else {}


def _side(location: Location, stop: list[float], bearing: int) -> str | None:
    """Return on which side of the traveller a location lies."""
    metres, towards = offset(stop, (location.lon, location.lat))
    if not _BESIDE_METRES[0] <= metres <= _BESIDE_METRES[1]:
        return None
    return "right" if (towards - bearing) % 360 < 180 else "left"
