"""What it takes to travel arcs that no search has chosen, such as those of a matched trace."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.lists import spread
from graphium.layers.lsm import LayerStore
from graphium.routing.kernels.paths import measure
from graphium.routing.network import Network
from graphium.routing.options import RouteOptions
from graphium.routing.results import Leg
from graphium.routing.searching.search import Search, TimeWindowExceeded
from graphium.routing.topology.turns import NOWHERE, States, Turns

if TYPE_CHECKING:
    from graphium.routing.router import Router

_SECONDS_FOR_A_METRE = 0.72
"""On a road that the mode may not use in either direction: 5 km/h."""


def measured(
    router: "Router",
    stretches: tuple[Ints, Floats, Floats],
    metres: Floats,
    options: RouteOptions,
    layers: LayerStore,
) -> Leg:
    """Return arcs with their start and end shares as a leg. A forbidden turn takes no time."""
    arcs, starts, ends = stretches

    def leg(search: Search) -> Leg:
        turns, shares = search.network.turns, np.array([starts, ends], np.float64)
        states, is_linked = _states(turns, arcs, ends)
        search.uses(states[states != NOWHERE], search.departure)  # evaluates their timed rules
        found, elapsed = np.zeros((4, len(arcs))), 0.0
        found[:2] = metres * _SECONDS_FOR_A_METRE
        opposite = turns.base_states(arcs ^ 1)
        is_wrong_way = (states == NOWHERE) & (opposite != NOWHERE)
        usual = search.network.seconds[opposite[is_wrong_way]]
        found[:2, is_wrong_way] = usual * (ends - starts)[is_wrong_way]
        for first, stop in pairwise([*np.flatnonzero(~is_linked).tolist(), len(arcs)]):
            if states[first] != NOWHERE:
                run = np.empty((4, stop - first))
                own = np.ascontiguousarray(shares[:, first:stop])
                measure(search.context, states[first:stop], own, elapsed, run)
                found[:, first:stop] = run
            elapsed += float(found[1:3, first:stop].sum())
        if search.departure + 1000 * elapsed >= search.context.until:
            raise TimeWindowExceeded
        weights, seconds, turn_seconds, live = found
        return Leg(arcs, starts, ends, metres, seconds, turn_seconds, weights, live > 0)

    return router.search(options, layers, lambda snapper: leg(snapper.search))


def waiting_seconds(network: Network, arcs: Ints, starts: Floats, ends: Floats) -> Floats:
    """Return what routing adds to each stretch at any speed: its delays, and the turn off it."""
    (offsets, heads), (states, is_linked) = network.turns.onward, _states(network.turns, arcs, ends)
    seconds, is_open = np.zeros(len(arcs)), states != NOWHERE
    seconds[is_open] = network.delay[states[is_open]] * (ends - starts)[is_open]
    steps = np.flatnonzero(is_linked[1:])
    firsts = offsets[states[steps]]
    at, links = spread(firsts, offsets[states[steps] + 1] - firsts)
    is_taken = heads[links] == states[steps[at] + 1]
    seconds[steps[at[is_taken]]] += network.turn_seconds[links[is_taken]]
    return seconds


def _states(turns: Turns, arcs: Ints, ends: Floats) -> tuple[States, Mask]:
    """Return each arc's state, and whether a link leads to it from the one before."""
    states, is_linked = turns.base_states(arcs).astype(np.int32), np.zeros(len(arcs), bool)
    for n in (np.flatnonzero((states[:-1] != NOWHERE) & (ends[:-1] == 1)) + 1).tolist():
        for head in turns.onward.of(states[n - 1]).tolist():
            if turns.arcs[head] == arcs[n]:
                states[n], is_linked[n] = head, True
    return states, is_linked
