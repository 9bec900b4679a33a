"""Components as labels: two vertices are connected if they have the same, and none is skipped."""

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints, components
from graphium.graph.columnar.lists import offsets_of

Labels = NDArray[np.int32]


def singletons(vertices: int) -> Labels:
    return np.arange(vertices, dtype=np.int32)


def joined(labels: Labels, ones: Ints, others: Ints) -> Labels:
    """Return the labels after some edges are added."""
    ones, others = labels[ones], labels[others]
    if not (differ := ones != others).any():
        return labels
    merged = components(ones[differ], others[differ], int(labels.max()) + 1)
    return np.asarray(merged[labels], np.int32)


def largest(labels: Labels, sizes: Ints | Floats, limit: int) -> list[Ints]:
    """Return the members of the largest components. Of equals, the lowest member goes first."""
    by_label, offsets = np.argsort(labels, kind="stable"), offsets_of(np.bincount(labels))
    ranking = np.lexsort((by_label[offsets[:-1]], -sizes))[:limit]
    return [by_label[offsets[label] : offsets[label + 1]] for label in ranking]
