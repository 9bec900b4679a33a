"""Components as labels: two vertices are connected if they have the same, and none is skipped."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from graphium.graph.columnar.arrays import Floats, Ints

Labels = NDArray[np.int32]


def singletons(vertices: int) -> Labels:
    return np.arange(vertices, dtype=np.int32)


def joined(labels: Labels, ones: Ints, others: Ints) -> Labels:
    """Return the labels after some edges are added."""
    ones, others = labels[ones], labels[others]
    if not (differ := ones != others).any():
        return labels
    count = int(labels.max()) + 1
    edges = coo_array((np.ones(differ.sum(), bool), (ones[differ], others[differ])), (count, count))
    return np.asarray(connected_components(edges, directed=False)[1][labels])


def largest(labels: Labels, sizes: Ints | Floats, limit: int) -> list[Ints]:
    """Return the members of the largest components. Of equals, the lowest member goes first."""
    by_label, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    starts = counts.cumsum() - counts
    ranking = np.lexsort((by_label[starts], -sizes))[:limit]
    return [by_label[starts[label] : starts[label] + counts[label]] for label in ranking]
