"""Roads that still exist, but have left the largest strongly connected car network.

Tracks are no part of it. Most are open to cars for want of a tag, and one over a mountain would
hide that a valley's only road is cut.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from graphium.checks.pair import Pair, greatest, kilometres, longest_ways, metres_of, place
from graphium.checks.verdicts import MAX_PLACES, Check, Place, Verdict
from graphium.graph.columnar.arrays import Floats, components
from graphium.routing.request import Mode
from graphium.routing.topology.connectivity import Connectivity, profile_of
from graphium.routing.topology.turns import build_turns

_PLACES_OF_A_PIECE = 3


def _car_network(graph: pa.Table) -> Connectivity:
    return Connectivity.of(build_turns(graph, profile_of(Mode.CAR, tracks=False)))


@dataclass(frozen=True)
class Networks:
    """What became of the old version's car network, in metres of each of its segments."""

    graph: pa.Table
    components: Connectivity
    before: Floats
    stayed: Floats
    left: Floats
    """Still open to cars, but outside the network."""
    closed: Floats

    @classmethod
    def of(cls, pair: Pair) -> Self:
        """The new network is the heir of the old one, even if another island has outgrown it."""
        old, new, lengths = _car_network(pair.old), _car_network(pair.new), metres_of(pair.old)
        was_inside = old.holding_most(lengths)
        metres = pair.metres * was_inside[pair.sources]
        inherited = np.bincount(pair.targets, metres, len(pair.new)).astype(float)
        is_inside = new.holding_most(inherited)[pair.targets]
        is_open = np.bincount(new.rows, minlength=len(pair.new))[pair.targets] > 0
        return cls(
            pair.old,
            old,
            before=lengths * was_inside,
            stayed=pair.by_old_row(metres * is_inside),
            left=pair.by_old_row(metres * (is_open & ~is_inside)),
            closed=pair.by_old_row(metres * ~is_open),
        )

    def network_left(self, threshold: float) -> Verdict:
        return self._judge(Check.NETWORK_LEFT, self.left, threshold, "cut off", self._cuts())

    def network_closed(self, threshold: float) -> Verdict:
        places = longest_ways(self.graph, self.closed)
        return self._judge(Check.NETWORK_CLOSED, self.closed, threshold, "closed to cars", places)

    def _judge(
        self, check: Check, metres: Floats, threshold: float, fate: str, places: list[Place]
    ) -> Verdict:
        if not (before := self.before.sum()):
            return Verdict.skipped(check, "the current version has no car network")
        message = f"{kilometres(metres.sum())} of the car network's {kilometres(before)} are {fate}"
        value = min(100 * metres.sum() / before, 100)
        return Verdict.measured(check, value, threshold, message, places)

    def _cuts(self) -> list[Place]:
        """Return the segments by which the largest pieces that left used to hang on the rest."""
        if not self.left.any():
            return []
        rows, count = self.components.rows, len(self.left)
        tails, heads = rows[self.components.tails], rows[self.components.heads]
        is_lost = self.stayed < 0.99 * self.before
        is_kept = (self.before > 0) & ~is_lost
        within = is_lost[tails] & is_lost[heads]
        pieces = components(tails[within], heads[within], count)
        on_border = np.zeros(count, bool)
        on_border[tails[is_kept[heads]]] = on_border[heads[is_kept[tails]]] = True

        found: list[int] = []
        for piece in greatest(np.bincount(pieces, self.left)):
            rows = np.flatnonzero(pieces == piece)
            rows = rows[np.lexsort((self.left[rows] > 0, ~on_border[rows]))]  # the gone ones first
            found.extend(rows[: np.clip(on_border[rows].sum(), 1, _PLACES_OF_A_PIECE)])
        return [place(self.graph, row) for row in found[:MAX_PLACES]]
