"""Reading what a search has found."""

from math import inf

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats
from graphium.routing.kernels.arrays import Context, Labels
from graphium.routing.kernels.costs import (
    layer_seconds,
    link_between,
    open_until,
    penalty_of,
    use_at,
    whole_costs,
)
from graphium.routing.topology.turns import States
from graphium.util.jit import without_allocation


@without_allocation
def trace(labels: Labels, label: int, path: NDArray[np.int32]) -> int:
    """Write the labels from one back to its seed, and return their number."""
    count = 0
    while label >= 0:
        path[count], count = label, count + 1
        label = labels.records[label].parent
    return count


@without_allocation
def measure(c: Context, states: States, shares: Floats, elapsed: float, found: Floats) -> None:
    """Travel a path that was found, which has a start and an end share for each state.

    Write four rows: weights, seconds, turn seconds, and 1 where the layer gave the speed.
    """
    for n, state in enumerate(states):
        moment, share = c.departure + 1000 * elapsed, shares[1, n] - shares[0, n]
        weight, seconds = whole_costs(c, state, moment)
        turn = (
            c.roads.turn_seconds[link_between(c, state, states[n + 1])]
            if n + 1 < len(states)
            else 0.0
        )
        found[0, n] = weight * share + (0.0 if c.by_length else turn)
        found[1, n], found[2, n] = seconds * share, turn
        found[3, n] = layer_seconds(c, state, moment) != c.roads.seconds[state]
        elapsed = elapsed + seconds * share + turn


@without_allocation
def furthest(c: Context, records: np.ndarray, starts: Floats, limit: float, found: Floats) -> None:
    """Write two rows: the share that each label's traveller reaches within a limit, and when."""
    for n, record in enumerate(records):
        state, start, elapsed = record.state, starts[n], record.elapsed
        moment = c.departure + 1000 * elapsed
        _, seconds = whole_costs(c, state, moment)
        end = min(1.0, start + (limit - elapsed) / seconds) if seconds else 1.0
        end = min(end, open_until(c, state, start, end, moment, seconds))
        if penalty_of(c, state, use_at(c, state, moment), record.phase) == inf:
            end = start
        found[0, n], found[1, n] = end, elapsed + seconds * (end - start)
