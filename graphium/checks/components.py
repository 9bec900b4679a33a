"""The strong components of a network as sets of segments, in little memory."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csgraph, csr_array

from graphium.graph.columnar.arrays import Floats, Ints, Mask, run_starts
from graphium.routing.topology.turns import Turns


@dataclass(frozen=True)
class Components:
    """Segment `rows[i]` is in the component `labels[i]`. It may be in several, or in none."""

    rows: Ints
    labels: Ints

    @classmethod
    def of(cls, turns: Turns) -> Self:
        (offsets, heads), count = turns.onward, len(turns.arcs)
        matrix = csr_array(
            (np.ones(len(heads), bool), heads, offsets.astype(np.int32)), (count,) * 2
        )
        matrix.sum_duplicates()  # a file may list a turn twice, which the search cannot bear
        matrix.data = np.broadcast_to(1.0, len(matrix.indices))
        labels = csgraph.connected_components(matrix, connection="strong")[1]
        in_a_cycle = (np.bincount(labels) > 1)[labels]
        pairs = (turns.arcs[in_a_cycle] >> 1).astype(np.int64) << 32
        pairs |= labels[in_a_cycle]
        pairs.sort(kind="stable")
        pairs = pairs[run_starts(pairs)]
        return cls((pairs >> 32).astype(np.int32), pairs.astype(np.int32))

    def holding_most(self, metres: Floats) -> Mask:
        """Tell which segments are in the component that has most of some length of each."""
        inside = np.zeros(len(metres), bool)
        best = np.bincount(self.labels, metres[self.rows], 1).argmax()
        inside[self.rows[self.labels == best]] = True
        return inside
