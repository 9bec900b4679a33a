"""Two versions side by side, with their lineage as positions of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.checks.surveys import Survey
from graphium.checks.verdicts import MAX_PLACES, Place
from graphium.graph.columnar.arrays import Floats, Ints, Mask, distinct, is_among
from graphium.graph.columnar.batches import array, has_optional, rows_with
from graphium.graph.lineage import lineage_of, listed_ids
from graphium.graph.schema import OPTIONAL, UNITS_PER_DEGREE
from graphium.models.streets import street_label

_STREETS_NAMED = 3


@dataclass(frozen=True)
class Pair:
    """The segments that the lineage leaves out are the same in both versions."""

    old: pa.Table
    new: pa.Table
    lineage: pa.Table
    surveys: tuple[Survey, Survey]
    rows: Ints
    """The rows of `old` that the lineage lists, rising."""
    new_rows: Ints
    """The rows of `new` that have one of their ids, or a new id."""
    sources: Ints
    """For each stretch that still exists, its place in `rows`."""
    targets: Ints
    """Its row in `new`."""
    metres: Floats
    """Its length in `old`."""

    @classmethod
    def of(
        cls,
        old: pa.Table,
        new: pa.Table,
        lineage: pa.Table,
        surveys: tuple[Survey, Survey] | None = None,
    ) -> Self:
        surveys = surveys or (Survey(), Survey())
        if gained_columns(old, new):
            from graphium.checks.earlier_rules import by_todays_rules  # slow to import

            old, surveys = by_todays_rules(old), (Survey(), surveys[1])
        return cls._along(old, new, lineage, surveys)

    def including(self, rows: Ints) -> Self:
        """Return the pair with a lineage that lists some further rows of `old`."""
        if not len(rows):
            return self
        lineage = lineage_of(array(self.old, "id")[distinct(self.rows, rows)], self.lineage)
        return self._along(self.old, self.new, lineage, self.surveys)

    @classmethod
    def _along(
        cls, old: pa.Table, new: pa.Table, lineage: pa.Table, surveys: tuple[Survey, Survey]
    ) -> Self:
        listed, old_ids, new_ids = listed_ids(lineage), array(old, "id"), array(new, "id")
        rows = old_ids.searchsorted(listed)
        new_rows = np.flatnonzero(~is_among(new_ids, np.delete(old_ids, rows)))
        links = lineage.select(["old_id", "new_id", "old_start", "old_end"]).drop_null()
        sources = listed.searchsorted(array(links, "old_id"))
        targets = new_ids.searchsorted(array(links, "new_id"))
        shares = array(links, "old_end") - array(links, "old_start")
        metres = shares * metres_of(old, rows[sources])
        return cls(old, new, lineage, surveys, rows, new_rows, sources, targets, metres)

    def by_old_row(self, values: np.ndarray) -> Floats:
        """Add up a value of each stretch, for each of `rows`."""
        return np.bincount(self.sources, values, len(self.rows)).astype(float)

    def handed_on(self, marks: Mask) -> Mask:
        """Given a mark for each old segment, mark the new ones that the lineage leaves out."""
        is_same = np.ones(len(self.new), bool)
        is_same[self.new_rows] = False
        handed = np.zeros(len(self.new), bool)
        handed[is_same] = np.delete(marks, self.rows)
        return handed


def gained_columns(old: pa.Table, new: pa.Table) -> list[str]:
    return [n for n in OPTIONAL.names if has_optional(new, n) and not has_optional(old, n)]


def metres_of(graph: pa.Table, rows: Ints | Mask | slice = slice(None)) -> Floats:
    return np.asarray(array(graph, "length_cm")[rows] / 100)


def total_metres(graph: pa.Table) -> float:
    return int(pc.sum(graph["length_cm"], min_count=0).as_py()) / 100


def rows_at(graph: pa.Table, columns: list[str], rows: Ints) -> pa.Table:
    """Return the ids and some columns of some rows."""
    return pa.table(rows_with(graph.select(["id", *columns]), array(graph, "id")[rows])[1])


def greatest(values: np.ndarray) -> Ints:
    """Return the positions of the few greatest values above zero, the greatest first."""
    positions = np.flatnonzero(values > 0)
    return positions[np.argsort(-values[positions], kind="stable")[:MAX_PLACES]]


def place(graph: pa.Table, row: int, share: float = 0.5) -> Place:
    """Return a segment's first point, its last, or for a share between them one on its line."""
    (segment,) = graph.select(["id", "way_id", "name", "lons", "lats"]).slice(row, 1).to_pylist()

    def degrees(units: Sequence[int]) -> float:
        return units[round(share * (len(units) - 1))] / UNITS_PER_DEGREE

    return Place(
        segment_id=segment["id"],
        way_id=segment["way_id"],
        lon=degrees(segment["lons"]),
        lat=degrees(segment["lats"]),
        name=segment["name"] or None,
    )


def longest_ways(graph: pa.Table, rows: Ints, metres: Floats) -> list[Place]:
    """Given some metres of some rows, return a place on each of the ways that have most."""
    order = np.flatnonzero(metres > 0)
    order = order[np.argsort(-metres[order], kind="stable")]
    rows, metres = rows[order], metres[order]
    way_ids = array(graph, "way_id")[rows]
    _, firsts, ways = np.unique(way_ids, return_index=True, return_inverse=True)
    return [place(graph, row) for row in rows[firsts[greatest(np.bincount(ways, metres))]]]


def naming(graph: pa.Table, rows: Ints, metres: Floats) -> str:
    """Given some metres of some rows, return an end for a message that names the streets.

    Those that have a name come first, and within both kinds those that have most.
    """
    own = rows_at(graph, ["name", "way_id"], rows[metres > 0])
    names = pc.if_else(pc.equal(own["name"], ""), None, own["name"])
    ways = pc.if_else(names.is_null(), own["way_id"], None)
    streets = pa.table({"name": names, "way": ways, "metres": metres[metres > 0]})
    streets = streets.group_by(["name", "way"], use_threads=False).aggregate([("metres", "sum")])
    order = np.lexsort((-array(streets, "metres_sum"), np.asarray(streets["name"].is_null())))
    shown = streets.take(order[:_STREETS_NAMED]).to_pylist()
    listed = ", ".join(street_label(each["name"], each["way"]) for each in shown)
    more = len(streets) - len(shown)
    return (f": {listed}" if shown else "") + (f" and {more:,} more" if more else "")


def kilometres(metres: float) -> str:
    return f"{metres / 1000:,.{1 if metres >= 10_000 else 2}f} km"
