"""The ways to a target that taking nodes out has removed: see `kernels.shortcuts`."""

import numpy as np

from graphium.graph.columnar.arrays import Ints
from graphium.routing.kernels.arrays import Labels
from graphium.routing.kernels.queue import improve, pop, push
from graphium.util.jit import without_allocation


@without_allocation
def ways_to(
    target: int, replaced: np.ndarray, offsets: Ints, labels: Labels, found: np.ndarray
) -> int:
    """Find an edge to a node from each that leads to it by replaced edges, and return how many.

    The replaced edges are ordered by head. The labels have a node in place of a state.
    """
    labels.sizes[:] = 0
    start = improve(labels, target, 0, 0, 0.0)
    labels.records[start].elapsed = labels.records[start].metres = 0.0
    push(labels, start, 0.0)
    while labels.sizes[1]:
        head = labels.records[labels.queue[0]]
        pop(labels)
        for edge in replaced[offsets[head.state] : offsets[head.state + 1]]:
            better = improve(labels, edge.tail, 0, 0, head.weight + edge.weight)
            if better >= 0:
                tail = labels.records[better]
                tail.elapsed, tail.metres = head.elapsed + edge.seconds, head.metres + edge.metres
                push(labels, better, tail.weight)
    for n in range(1, labels.sizes[0]):
        edge, tail = found[n - 1], labels.records[n]
        edge.tail, edge.head, edge.weight = tail.state, target, tail.weight
        edge.seconds, edge.metres = tail.elapsed, tail.metres
    return int(labels.sizes[0]) - 1
