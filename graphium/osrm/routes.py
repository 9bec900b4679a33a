"""OSRM's route object, with its legs and their annotations."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from graphium.osrm.geometry import encoded, overview
from graphium.osrm.guidance.steps import Json, steps_of, summary
from graphium.osrm.leg_geometry import LegGeometry, running_totals
from graphium.osrm.parsing.requests import RouteRequest
from graphium.routing.options import RouteOptions
from graphium.routing.request import Location
from graphium.routing.results import Leg, joined
from graphium.store.unpacked import Unpacked

if TYPE_CHECKING:
    from graphium.routing.router import Router

DATASOURCES = ["profile", "speeds"]
"""Where a speed comes from: the mode's own rules, or the layer."""


def route_object(
    router: "Router",
    found: list[Leg],
    locations: Sequence[Location],
    options: RouteOptions,
    request: RouteRequest,
) -> Json:
    """Describe the legs between all locations, as legs between the request's waypoints."""
    legs: list[Json] = []
    lines = []
    for first, last in pairwise(request.waypoints):
        leg = joined(found[first:last])
        described = _totals(leg) | {"summary": "", "steps": []}
        legs.append(described)
        if request.overview == "false" and not (request.steps or request.annotations):
            continue
        geometry = LegGeometry.of(router, leg)
        lines.append(geometry.points)
        if request.steps:
            ends = locations[first], locations[last]
            steps = steps_of(router, geometry, ends, options, request.geometries)
            described |= {"steps": steps, "summary": summary(steps)}
        if request.annotations:
            described["annotation"] = _annotation(router.graph, geometry, request.annotations)
        if request.overview == "by_legs":
            described["geometry"] = encoded(geometry.points, request.geometries)

    route: Json = {
        name: round(sum(leg[name] for leg in legs), 1)
        for name in ("distance", "duration", "weight")
    }
    if request.overview in ("simplified", "full"):
        line = overview(lines, simplify=request.overview == "simplified")
        route["geometry"] = encoded(line, request.geometries)
    return route | {"weight_name": "routability", "legs": legs}


def _totals(leg: Leg) -> Json:
    metres, seconds, weight = running_totals(leg)[:, -1].tolist()
    return {"distance": metres, "duration": seconds, "weight": weight}


def _annotation(graph: Unpacked, geometry: LegGeometry, names: Sequence[str]) -> Json:
    """Return values from each point of a leg to the next. As in OSRM, they leave out turns."""
    leg = geometry.leg
    metres, seconds = geometry.apportion(leg.metres), geometry.apportion(leg.seconds)
    annotation: Json = {
        "distance": metres.round(3),
        "duration": seconds.round(3),
        "weight": geometry.apportion(np.maximum(leg.weights - leg.turn_seconds, 0)).round(3),
        "speed": (metres / np.maximum(seconds, 1e-9)).round(1),
        "datasources": leg.live.astype(np.uint8).repeat(np.diff(geometry.offsets)),
    }
    if "nodes" in names:
        annotation["nodes"] = geometry.nodes(graph)
    metadata = {"metadata": {"datasource_names": DATASOURCES}} if "datasources" in names else {}
    return {name: annotation[name] for name in names} | metadata
