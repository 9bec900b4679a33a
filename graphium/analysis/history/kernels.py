"""The one loop that numba compiles."""

import numpy as np

from graphium.graph.columnar.arrays import Ints
from graphium.util.jit import compiled


@compiled
def unite(src: Ints, dst: Ints, parents: Ints) -> None:
    """Join the ends of each edge. `parents` comes as all -1; a root holds minus its tree's size."""
    for edge in range(len(src)):
        one, other = np.int64(src[edge]), np.int64(dst[edge])
        while parents[one] >= 0:
            one = parents[one]
        while parents[other] >= 0:
            other = parents[other]
        if one != other:
            if parents[one] > parents[other]:
                one, other = other, one
            parents[one] += parents[other]
            parents[other] = one
