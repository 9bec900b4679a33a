"""What only the whole of a version tells. One comparison leaves it for the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Mask


@dataclass
class Survey:
    """A check fills in what is None, once it has found it."""

    banned_turns: int | None = None
    car_network: Mask | None = None
    """Which segments are in the largest strongly connected car network."""

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        marks = table["car_network"][0].values
        return cls(table["banned_turns"][0].as_py(), None if marks is None else np.asarray(marks))

    def to_table(self) -> pa.Table:
        marks = pa.nulls(1, pa.large_list(pa.bool_()))
        if self.car_network is not None:
            marks = pa.LargeListArray.from_arrays([0, len(self.car_network)], self.car_network)
        counts = pa.array([self.banned_turns], pa.int64())
        return pa.table({"banned_turns": counts, "car_network": marks})
