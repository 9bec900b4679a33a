"""What one search pays: a network's costs, with whatever is closed at the time."""

import math

import numpy as np

from graphium.graph.columnar.arrays import is_among
from graphium.graph.columnar.lists import ranges
from graphium.routing.closures import Closures
from graphium.routing.network import Costs
from graphium.routing.turns import Links, Turns


class Weights:
    def __init__(self, turns: Turns, costs: Costs, closures: Closures) -> None:
        self.costs, self.closures = costs, closures
        self.through = costs
        """For whole states: infinite where any part is closed."""
        self.onward = turns.onward
        """A closed turn leads back to its own state, which no search finds cheaper."""
        self._arcs, self._open = turns.arcs, turns.onward
        if len(closures.arcs):
            self.through = costs._replace(of_state=costs.of_state.copy())
            self.through.of_state[is_among(turns.arcs, closures.arcs)] = np.inf
        if len(closures.turns):
            offsets, heads = turns.onward
            states = np.flatnonzero(is_among(turns.arcs, closures.turns >> 32))
            counts = offsets[states + 1] - offsets[states]
            tails, links = states.repeat(counts), ranges(offsets[states], counts)[1]
            is_closed = closures.ban(turns.arcs[tails], turns.arcs[heads[links]])
            self.onward = Links(offsets, heads.copy())
            self.onward.heads[links[is_closed]] = tails[is_closed]

    def weight(self, state: int, start: float, end: float) -> float:
        """Return the cost of travelling from one share of a state's arc to a later one."""
        if self.closures.block(int(self._arcs[state]), start, end):
            return math.inf
        return float(self.costs.of_state[state]) * (end - start)

    def next_states(self, state: int) -> list[int]:
        heads = self._open.of(state)
        is_closed = self.closures.ban(self._arcs[state : state + 1], self._arcs[heads])
        return list(heads[~is_closed].tolist())
