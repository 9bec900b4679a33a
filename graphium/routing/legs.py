"""The cheapest journey through a row of stops, each of which lies somewhere on a segment."""

from collections.abc import Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from graphium.routing.itinerary import Leg
from graphium.routing.kernels.reading import measure
from graphium.routing.search import Search, Seed
from graphium.routing.snapping import Place, Snap
from graphium.routing.stops import first_phases, targets_at, way_back
from graphium.routing.turns import States, Turns


class Path(NamedTuple):
    """States, from a share of the first to a share of the last."""

    states: States
    start: float
    end: float
    elapsed: float
    """The seconds before it."""


class _Journey(NamedTuple):
    """One way to have come to a stop."""

    state: int
    share: float
    weight: float = 0.0
    elapsed: float = 0.0
    paths: tuple[Path, ...] = ()


def cheapest_legs(search: Search, stops: Sequence[Snap], may_turn_back: bool) -> list[Leg] | None:
    """Return the legs that lead through all the stops in order, or None if none do.

    Going on at a stop is bound by every turn rule that would hold without the stop, so each way
    of arriving is kept until a later stop shows the best.
    """
    turns = search.network.turns
    journeys = [_Journey(turns.states(arc)[0], share) for arc, share in stops[0].places]
    for number, (here, there) in enumerate(pairwise(stops), 2):
        if may_turn_back:
            journeys = _with_turning_back(turns, journeys, here)
        journeys = _arrivals(search, journeys, here, there, each=number < len(stops))
        if not journeys:
            return None
    return [_leg(search, path) for path in journeys[0].paths]


def _with_turning_back(turns: Turns, arrivals: list[_Journey], stop: Snap) -> list[_Journey]:
    """Add turning back, and keep the cheapest journey to each state and share."""
    journeys = list(arrivals)
    for journey in (journey for journey in arrivals if journey.paths):
        states, start, end, _ = journey.paths[-1]
        # To turn on a segment that was only touched would be to slip past a banned turn.
        has_travelled = end > (start if len(states) == 1 else 0)
        if has_travelled and (back := way_back(stop, int(turns.arcs[journey.state]), end)):
            journeys.append(journey._replace(state=turns.states(back.arc)[0], share=back.share))
    cheapest: dict[tuple[int, float], _Journey] = {}
    for journey in sorted(journeys, key=lambda journey: journey.weight):
        cheapest.setdefault((journey.state, journey.share), journey)
    return list(cheapest.values())


def _arrivals(
    search: Search, journeys: list[_Journey], here: Snap, there: Snap, *, each: bool
) -> list[_Journey]:
    """Extend journeys to the next stop: in each possible way, or only in the cheapest."""
    phases, targets = first_phases(here), targets_at(search.network.turns, there)
    seeds = [
        Seed(j.state, phase, j.share, j.weight, j.elapsed) for j in journeys for phase in phases
    ]
    groups = [[target] for target in targets] if each else [targets]
    aim = search.aim(groups, not here.is_on_through_road, there.position)
    arrivals = []
    for number, label, weight, elapsed, _ in search.run(seeds, aim).tolist():
        if weight < inf:
            (seed, states), (state, _, share) = search.path(label), targets[number]
            before = journeys[seed // len(phases)]
            path = Path(states, before.share, share, before.elapsed)
            arrivals.append(_Journey(state, share, weight, elapsed, (*before.paths, path)))
    return arrivals


def _leg(search: Search, path: Path) -> Leg:
    """Measure a path, and leave out the arcs that it only touches."""
    states, network = path.states, search.network
    shares, found = np.zeros((2, len(states))), np.empty((4, len(states)))
    shares[1] = 1
    shares[0, 0], shares[1, -1] = path.start, path.end
    measure(search.context, states, shares, path.elapsed, found)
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
    return Leg(arcs, starts, ends, metres, seconds, turn_seconds, weights, live > 0)


def places_passed(legs: Sequence[Leg]) -> list[Place]:
    """Return where each leg starts, and where the last one ends."""
    starts = [Place(int(leg.arcs[0]), float(leg.starts[0])) for leg in legs]
    return [*starts, Place(int(legs[-1].arcs[-1]), float(legs[-1].ends[-1]))]
