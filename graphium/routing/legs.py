"""The cheapest journey through a row of stops, each of which lies somewhere on a segment."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graphium.routing.network import in_centimetres
from graphium.routing.search import Search, Terminal
from graphium.routing.snapping import Snap
from graphium.routing.turns import Turns
from graphium.routing.weights import Weights

_SLACK = 1e-9
"""Shares of an arc that differ by less are equal but for rounding."""


class Stretch(NamedTuple):
    """Travel in one state, from one share of its arc to a later one."""

    state: int
    start: float
    end: float


class _Journey(NamedTuple):
    """One way to have come to a stop."""

    cost: float
    stretches: tuple[Stretch, ...]
    """The last of them, which may have no length, says where and in which state it ends."""


def cheapest_journey(
    search: Search, weights: Weights, stops: Sequence[Snap]
) -> list[Stretch] | None:
    """Return the stretches that lead through all the stops in order, or None if none do.

    At a stop the traveller may go on or turn back. Going on is bound by every rule that would
    hold without the stop, so each way of arriving is kept until a later stop shows the best.
    """
    turns = search.network.turns
    journeys = [
        _Journey(0.0, (Stretch(states[0], share, share),))
        for states, share in _passages(turns, stops[0])
    ]
    for number, stop in enumerate(stops[1:], 2):
        journeys = _departures(turns, journeys)
        journeys = _arrivals(search, weights, journeys, stop, each=number < len(stops))
        if not journeys:
            return None
    stretches = min(journeys, key=lambda journey: journey.cost).stretches
    return _joined(stretches) or [stretches[-1]]


def _passages(turns: Turns, stop: Snap) -> Iterator[tuple[list[int], float]]:
    """Yield the states of each open arc through a stop, and the stop's share of that arc."""
    for row, share in stop.places:
        for arc, along in ((2 * row + 1, share), (2 * row, 1 - share)):
            if states := turns.states(arc):
                yield states, along


def _departures(turns: Turns, arrivals: list[_Journey]) -> list[_Journey]:
    """Add turning back, and keep the cheapest journey to each state and share."""
    journeys = list(arrivals)
    for cost, stretches in arrivals:
        state, start, end = stretches[-1]
        # To turn on a segment that was only touched would be to slip past a banned turn.
        if start < end and (back := turns.states(int(turns.arcs[state]) ^ 1)):
            journeys.append(_Journey(cost, (*stretches, Stretch(back[0], 1 - end, 1 - end))))
    cheapest: dict[tuple[int, float], _Journey] = {}
    for journey in sorted(journeys, key=lambda journey: journey.cost):
        cheapest.setdefault((journey.stretches[-1].state, journey.stretches[-1].end), journey)
    return list(cheapest.values())


def _arrivals(
    search: Search, weights: Weights, journeys: list[_Journey], stop: Snap, *, each: bool
) -> list[_Journey]:
    """Extend journeys to the next stop: in each possible way, or at least in the cheapest."""
    turns = search.network.turns
    ends = [(state, share) for states, share in _passages(turns, stop) for state in states]

    arrivals = []
    to_seed: dict[int, _Journey] = {}
    for cost, stretches in journeys:
        state, _, here = stretches[-1]
        for share in (share for other, share in ends if other == state and share >= here - _SLACK):
            ahead = Stretch(state, here, share if share > here + _SLACK else here)
            arrivals.append(_Journey(cost + weights.weight(*ahead), (*stretches, ahead)))
        rest = Stretch(state, here, 1.0)
        onward = _Journey(cost + weights.weight(*rest), (*stretches, rest))
        for seed in weights.next_states(state) if onward.cost < np.inf else ():
            if seed not in to_seed or onward.cost < to_seed[seed].cost:
                to_seed[seed] = onward

    seeds = [Terminal(state, journey.cost) for state, journey in to_seed.items()]
    targets = [Terminal(state, weights.weight(state, 0, share)) for state, share in ends]
    goal = in_centimetres(*np.array([stop.position]).T)[0]
    for path in search.paths(weights, seeds, targets, goal, to_each=each):
        *whole, last = path.states
        passed = [Stretch(state, 0.0, 1.0) for state in whole]
        final = Stretch(last, 0.0, ends[path.target][1])
        before = to_seed[path.states[0]].stretches
        arrivals.append(_Journey(path.cost, (*before, *passed, final)))
    return [journey for journey in arrivals if journey.cost < np.inf]


def _joined(stretches: Sequence[Stretch]) -> list[Stretch]:
    """Drop the stretches without length, and join those that a stop has divided."""
    joined: list[Stretch] = []
    for state, start, end in stretches:
        if start == end:
            continue
        if joined and (joined[-1].state, joined[-1].end) == (state, start):
            start = joined.pop().start
        joined.append(Stretch(state, start, end))
    return joined
