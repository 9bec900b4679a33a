"""The reply of OSRM's service `match`: each matching as a route, and a tracepoint for each fix."""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from graphium.errors import NoRoad, OsrmError
from graphium.graph.columnar.arrays import Ints
from graphium.matching.results import Matching
from graphium.matching.trace import MatchOptions
from graphium.osrm.guidance.steps import Json
from graphium.osrm.parsing.match_request import MatchRequest
from graphium.osrm.routes import route_object
from graphium.routing.request import Location
from graphium.routing.results import Leg, Stop

if TYPE_CHECKING:
    from graphium.osrm.services import Services

_NEAR_METRES = 50
_TIDY_METRES = 15
"""`tidy` leaves out a fix that lies less far along the road from the last one that it keeps."""


def match(services: "Services", request: MatchRequest) -> Json:
    from graphium.matching.matcher import Matcher

    common = services.common
    options = MatchOptions(services.options.mode, request.split_gaps)
    found = Matcher(services.router).match(request.trace(common), options)
    if not found:
        code = "NoMatch" if _is_near_a_road(services) else "NoSegment"
        raise OsrmError(f"the trace follows no road for the mode {options.mode}", code)
    wanted = request.route.waypoints if request.has_waypoints else []
    for fix in np.setdiff1d(wanted, np.concatenate([each.fixes for each in found]))[:1]:
        raise OsrmError(f"coordinate {fix} is a waypoint, but could not be matched", "NoMatch")

    routes: list[Json] = []
    tracepoints: list[Json | None] = [None] * len(common.locations)
    for number, matching in enumerate(found):
        is_wanted = np.isin(matching.fixes, wanted)
        is_wanted[[0, -1]] = True
        kept = np.flatnonzero(is_wanted | (_spaced(matching) if request.tidy else True))
        cuts = np.flatnonzero(is_wanted) if request.has_waypoints else kept
        confidence = round(float(matching.confidence), 4)
        routes.append({"confidence": confidence} | _route(services, request, matching, cuts))
        if not common.skip_waypoints:
            for fix, point in _tracepoints(services, matching, kept, cuts).items():
                tracepoints[fix] = point | {"matchings_index": number}
    reply = {"code": "Ok", "matchings": routes}
    return reply if common.skip_waypoints else reply | {"tracepoints": tracepoints}


def _is_near_a_road(services: "Services") -> bool:
    for each in services.common.locations:
        with suppress(NoRoad):
            near = Location(each.lon, each.lat, radius=_NEAR_METRES, any_road=True)
            return bool(services.router.nearest(near, 1, services.options))
    return False


def _spaced(matching: Matching) -> np.ndarray:
    from graphium.matching.describing import metres_along

    marks, last = [], -np.inf
    for metres in metres_along(matching).tolist():
        marks.append(metres - last >= _TIDY_METRES)
        last = metres if marks[-1] else last
    return np.array(marks)


def _tracepoints(
    services: "Services", matching: Matching, kept: Ints, cuts: Ints
) -> dict[int, Json]:
    arcs, shares = matching.arcs[matching.steps[kept]], matching.shares[kept]
    columns = matching.lons[kept].round(7), matching.lats[kept].round(7), matching.distances[kept]
    places = arcs // 2, np.where(arcs % 2, shares, 1 - shares), arcs % 2 == 1
    stops = list(map(Stop, *(column.tolist() for column in (*columns, *places))))
    fixes, legs = matching.fixes[kept].tolist(), {cut: n for n, cut in enumerate(cuts.tolist())}
    points = services.waypoints("points", fixes, stops)["points"]
    others = matching.alternatives.tolist()
    return {
        fix: point | {"waypoint_index": legs.get(at), "alternatives_count": others[at]}
        for fix, at, point in zip(fixes, kept.tolist(), points, strict=True)
    }


def _route(services: "Services", request: MatchRequest, matching: Matching, cuts: Ints) -> Json:
    """Describe a matching with legs between some of its fixes, the first and last among them."""
    from graphium.routing.measuring import measured

    router, options, asked = services.router, services.options, request.route
    stretches = matching.arcs.astype(np.int64), matching.starts, matching.ends
    whole = measured(router, stretches, matching.metres, options, services.layers)
    places = list(zip(matching.steps[cuts].tolist(), matching.shares[cuts].tolist(), strict=True))
    locations = [services.common.locations[fix] for fix in matching.fixes[cuts].tolist()]
    if asked.steps or asked.annotations or asked.overview == "by_legs":
        legs = [_between(whole, *ends) for ends in pairwise(places)]
        asked = replace(asked, waypoints=list(range(len(cuts))))
        return route_object(router, legs, locations, options, asked)

    # A trace has a leg for each fix. If they need no lines, they are all measured at once.
    route = route_object(router, [whole], locations, options, replace(asked, waypoints=[0, 1]))
    totals = np.diff(_totals_at(whole, matching.steps[cuts], matching.shares[cuts])).round(1)
    return route | {
        "legs": [
            {"distance": metres, "duration": seconds, "weight": weight, "summary": "", "steps": []}
            for metres, seconds, weight in totals.T.tolist()
        ]
    }


def _totals_at(leg: Leg, steps: Ints, shares: np.ndarray) -> np.ndarray:
    """Return rows of the metres, seconds and weight from a leg's start to some places on it."""
    on_arcs = np.array([leg.metres, leg.seconds, leg.weights - leg.turn_seconds], np.float64)
    with_turns = on_arcs + np.outer([0, 1, 1], leg.turn_seconds)
    before = with_turns.cumsum(axis=1) - with_turns
    parts = (shares - leg.starts[steps]) / np.maximum(leg.ends - leg.starts, 1e-12)[steps]
    return np.asarray((before[:, steps] + on_arcs[:, steps] * parts).round(1))


def _between(leg: Leg, start: tuple[int, float], end: tuple[int, float]) -> Leg:
    """Return the part of a leg from one step and share to another."""
    part = Leg._make(column[start[0] : end[0] + 1] for column in leg)
    starts, ends, turns = part.starts.copy(), part.ends.copy(), part.turn_seconds.copy()
    starts[0], ends[-1], turns[-1] = start[1], end[1], 0
    kept = (ends - starts) / np.maximum(part.ends - part.starts, 1e-12)
    weights = (part.weights - part.turn_seconds) * kept + turns
    metres, seconds = part.metres * kept, part.seconds * kept
    return Leg(part.arcs, starts, ends, metres, seconds, turns, weights, part.live)
