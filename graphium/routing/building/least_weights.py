"""The least weight from a few states to all others."""

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.routing.kernels.arrays import frozen
from graphium.routing.topology.turns import Links
from graphium.util.jit import compiled

Weights = NDArray[np.float32]

_STEP_IN_STATES = 4
"""A longer step has more states passed twice, and a shorter one has them wait for more rounds."""


def least_weights(
    links: Links, of_states: Weights, of_links: Weights | None, starts: Ints
) -> Floats:
    """Return the least weight from any of the starts to the beginning of each state."""
    count = len(of_states)
    step = _STEP_IN_STATES * float(np.median(of_states[:: count // 1000 + 1]))
    offsets, heads = frozen(links.offsets.view(np.uint64)), frozen(links.heads.view(np.uint32))
    weights = frozen(of_states), frozen(of_states[:0] if of_links is None else of_links)
    least, is_queued = np.full(count, np.inf), np.zeros(count, bool)
    queue, due = np.empty((2, count + 1), np.uint32)  # only their beginnings take memory
    for start in starts.tolist():
        _lower(offsets, heads, *weights, start, step, least, is_queued, queue, due)
    return least


@compiled
def _lower(
    offsets: NDArray[np.uint64],
    heads: NDArray[np.uint32],
    of_states: Weights,
    of_links: Weights,
    start: int,
    step: float,
    least: Floats,
    is_queued: Mask,
    queue: NDArray[np.uint32],
    due: NDArray[np.uint32],
) -> None:
    """Each round passes the queued states that are within a step of the lightest.

    That needs no heap. A state that later gets a lower weight is queued again. Lists are written
    in any case and grow by a condition, which is quicker than a branch that cannot be foreseen.
    """
    least[start], queue[0], queued = 0.0, start, 1
    while queued:
        limit = np.inf
        for state in queue[:queued]:
            limit = min(limit, least[state] + step)
        waiting, queued, due_count = queued, 0, 0
        for state in queue[:waiting]:
            queue[queued] = due[due_count] = state
            queued += least[state] > limit
            due_count += least[state] <= limit
        for state in due[:due_count]:
            is_queued[state] = False
            passed = least[state] + of_states[state]
            for link in range(offsets[state], offsets[state + 1]):
                head, weight = heads[link], passed + (of_links[link] if len(of_links) else 0.0)
                is_new = (weight < least[head]) > is_queued[head]
                least[head], queue[queued] = min(least[head], weight), head
                is_queued[head] |= is_new
                queued += is_new
