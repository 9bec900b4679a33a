"""Two versions side by side, with their lineage as positions of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from graphium.checks.earlier_rules import by_todays_rules, gained_columns
from graphium.checks.verdicts import MAX_PLACES, Place
from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.columnar.batches import array
from graphium.graph.schema import UNITS_PER_DEGREE


@dataclass(frozen=True)
class Pair:
    old: pa.Table
    new: pa.Table
    sources: Ints
    """For each stretch that still exists, its row in `old`."""
    targets: Ints
    """Its row in `new`."""
    metres: Floats
    """Its length in `old`."""

    @classmethod
    def of(cls, old: pa.Table, new: pa.Table, lineage: pa.Table) -> Self:
        old = by_todays_rules(old) if gained_columns(old, new) else old
        links = lineage.select(["old_id", "new_id", "old_start", "old_end"]).drop_null()
        sources = array(old, "id").searchsorted(array(links, "old_id"))
        targets = array(new, "id").searchsorted(array(links, "new_id"))
        shares = array(links, "old_end") - array(links, "old_start")
        return cls(old, new, sources, targets, shares * metres_of(old)[sources])

    def by_old_row(self, values: np.ndarray) -> Floats:
        """Add up a value of each stretch."""
        return np.bincount(self.sources, values, len(self.old)).astype(float)


def metres_of(graph: pa.Table) -> Floats:
    return np.asarray(array(graph, "length_cm") / 100)


def greatest(values: np.ndarray) -> Ints:
    """Return the positions of the few greatest values above zero, the greatest first."""
    positions = np.flatnonzero(values > 0)
    return positions[np.argsort(-values[positions], kind="stable")[:MAX_PLACES]]


def place(graph: pa.Table, row: int, share: float = 0.5) -> Place:
    """Return a segment's first point, its last, or for a share between them one on its line."""
    (segment,) = graph.select(["id", "way_id", "lons", "lats"]).slice(row, 1).to_pylist()

    def degrees(units: Sequence[int]) -> float:
        return units[round(share * (len(units) - 1))] / UNITS_PER_DEGREE

    return Place(
        segment_id=segment["id"],
        way_id=segment["way_id"],
        lon=degrees(segment["lons"]),
        lat=degrees(segment["lats"]),
    )


def longest_ways(graph: pa.Table, metres: Floats) -> list[Place]:
    """Given some metres of each segment, return a place on each of the ways that have most."""
    rows = np.flatnonzero(metres > 0)
    rows = rows[np.argsort(-metres[rows], kind="stable")]
    way_ids = array(graph, "way_id")[rows]
    _, firsts, ways = np.unique(way_ids, return_index=True, return_inverse=True)
    return [place(graph, row) for row in rows[firsts[greatest(np.bincount(ways, metres[rows]))]]]


def kilometres(metres: float) -> str:
    return f"{metres / 1000:,.{1 if metres >= 10_000 else 2}f} km"
