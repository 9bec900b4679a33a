"""The cheapest journey through a row of stops, each of which lies somewhere on a segment."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from graphium.graph.columnar.arrays import Floats
from graphium.routing.kernels.paths import measure, trace
from graphium.routing.kernels.penalties import GATE_METRES, LAST_RESORT
from graphium.routing.network import Network
from graphium.routing.results import Itinerary, Leg
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.searching.search import Search, Seed
from graphium.routing.searching.snapping import ArcPosition, Snap
from graphium.routing.searching.stops import first_phases, targets_at, way_back
from graphium.routing.topology.turns import States, Turns


class StatePath(NamedTuple):
    """States, from a share of the first to a share of the last."""

    states: States
    start: float
    end: float
    elapsed: float
    """The seconds before it."""
    weights: Floats
    """Of each state and the turn after it, with their penalties."""


class _PartialRoute(NamedTuple):
    """One way to have come to a stop."""

    state: int
    share: float
    weight: float = 0.0
    elapsed: float = 0.0
    paths: tuple[StatePath, ...] = ()


def cheapest_itinerary(search: Search, stops: Sequence[Snap], may_turn_back: bool) -> Itinerary:
    """Return the way through all the stops in order, which has no legs if there is none.

    Going on at a stop is bound by every turn rule that would hold without the stop, so each way
    of arriving is kept until a later stop shows the best. Where no way leads on, as before a
    closure, any traveller turns back.
    """
    turns = search.network.turns
    routes = [_PartialRoute(turns.states(arc)[0], share) for arc, share in stops[0].places]
    for number, (here, there) in enumerate(pairwise(stops), 2):
        arrive = partial(_arrivals, search, here=here, there=there, each=number < len(stops))
        both_ways = _with_turning_back(turns, routes, here)
        routes = arrive(both_ways if may_turn_back else routes)
        if not routes and not may_turn_back and number > 2:
            routes = arrive(both_ways)
        if not routes:
            return Itinerary([snap.stop() for snap in stops], None)
    legs, last_resorts = zip(*(_leg(search, path) for path in routes[0].paths), strict=True)
    passed = zip(stops, places_passed(legs), (False, *last_resorts), strict=True)
    found = [snap.stop(place)._replace(by_last_resort=by) for snap, place, by in passed]
    return Itinerary(found, list(legs))


def _with_turning_back(
    turns: Turns, arrivals: list[_PartialRoute], stop: Snap
) -> list[_PartialRoute]:
    """Add turning back, and keep the cheapest journey to each state and share."""
    routes = list(arrivals)
    for route in (route for route in arrivals if route.paths):
        states, start, end, *_ = route.paths[-1]
        # To turn on a segment that was only touched would be to slip past a banned turn.
        has_travelled = end > (start if len(states) == 1 else 0)
        if has_travelled and (back := way_back(stop, int(turns.arcs[route.state]), end)):
            routes.append(route._replace(state=turns.states(back.arc)[0], share=back.share))
    cheapest: dict[tuple[int, float], _PartialRoute] = {}
    for route in sorted(routes, key=lambda route: route.weight):
        cheapest.setdefault((route.state, route.share), route)
    return list(cheapest.values())


def _arrivals(
    search: Search, routes: list[_PartialRoute], here: Snap, there: Snap, *, each: bool
) -> list[_PartialRoute]:
    """Extend journeys to the next stop: in each possible way, or only in the cheapest."""
    phases, targets = first_phases(here), targets_at(search.network.turns, there)
    seeds = [Seed(j.state, phase, j.share, j.weight, j.elapsed) for j in routes for phase in phases]
    groups = [[target] for target in targets] if each else [targets]
    prepared = search.prepare_targets(groups, not here.is_on_through_road, there.position)
    arrivals = []
    for number, label, weight, elapsed, _ in search.run(seeds, prepared).tolist():
        if weight < inf:
            (seed, states), (state, _, share) = search.path(label), targets[number]
            before = routes[seed // len(phases)]
            labels = np.empty(len(states), np.int32)
            trace(search.labels, label, labels)
            weights = np.diff(search.labels.records["weight"][labels[::-1]], append=weight)
            path = StatePath(states, before.share, share, before.elapsed, weights)
            arrivals.append(_PartialRoute(state, share, weight, elapsed, (*before.paths, path)))
    return arrivals


def _leg(search: Search, path: StatePath) -> tuple[Leg, bool]:
    """Measure a path, less the arcs that it only touches, and tell if it takes a last resort."""
    states, network = path.states, search.network
    shares, found = np.zeros((2, len(states))), np.empty((4, len(states)))
    shares[1] = 1
    shares[0, 0], shares[1, -1] = path.start, path.end
    measure(search.context, states, shares, path.elapsed, found)
    # No other penalty comes near to this. A U-turn before a limit passes through nothing.
    is_last_resort = path.weights > LAST_RESORT / 1e4 * (found[0] + GATE_METRES)
    travelled = network.turns.arcs[states]
    is_last_resort[:-1] &= travelled[1:] != travelled[:-1] ^ 1
    last = len(states) - 1 - int(path.end == 0 and len(states) > 1)
    first = int(path.start == 1 and last > 0)
    if first:
        found[0, 1] += found[0, 0]
        found[1, 1] += found[2, 0]
    kept = slice(first, last + 1)
    states, (starts, ends) = states[kept], shares[:, kept]
    weights, seconds, turn_seconds, live = found[:, kept]
    arcs = network.turns.arcs[states].astype(np.int64)
    metres = network.centimetres[states] * (ends - starts) / 100
    leg = Leg(arcs, starts, ends, metres, seconds, turn_seconds, weights, live > 0)
    ends_of_leg = _is_private_exit(network, states) or _is_private_exit(network, states[::-1])
    return leg, bool(is_last_resort.any()) or ends_of_leg


def _is_private_exit(network: Network, states: States) -> bool:
    """Tell whether a path leads from a street for local traffic over a private road."""
    first = states[0]
    if network.use[first] != Use.LOCAL or network.classes[first] & RoadClass.MINOR:
        return False
    uses = network.use[states]
    others = uses[uses != Use.LOCAL]
    return bool(Use.THROUGH in others and others[0] == Use.PRIVATE)


def places_passed(legs: Sequence[Leg]) -> list[ArcPosition]:
    """Return where each leg starts, and where the last one ends."""
    starts = [ArcPosition(int(leg.arcs[0]), float(leg.starts[0])) for leg in legs]
    return [*starts, ArcPosition(int(legs[-1].arcs[-1]), float(legs[-1].ends[-1]))]
