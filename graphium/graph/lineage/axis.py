"""Some segments of a version, laid end to end on one axis of whole millimetres.

A stretch of road is then two integers, whichever segments it lies on.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.batches import array, end_nodes, rows_with
from graphium.graph.columnar.lists import spread, unnest
from graphium.graph.geometry.distance import step_lengths, to_cartesian
from graphium.graph.geometry.polylines import Polylines

METRE = 1000
NO_NODE = np.iinfo(np.int64).min
_EARTH_RADIUS = 6_371_000.0


@dataclass(frozen=True)
class LinearAxis:
    rows: pa.RecordBatch
    lines: Polylines
    along: Ints
    """Where each point is on the axis. Segments touch there only if they continue one way."""

    @classmethod
    def of(cls, rows: pa.RecordBatch, continues: Mask | None = None) -> Self:
        lines = Polylines.of(rows)
        along = np.zeros(len(lines.lons), np.int64)
        steps = np.maximum(np.rint(step_lengths(lines.lons, lines.lats) * METRE), 1)
        steps[lines.offsets[1:-1] - 1] = 1 if continues is None else ~continues[1:]
        np.cumsum(steps.astype(np.int64), out=along[1:])
        return cls(rows, lines, along)

    @classmethod
    def by_way(cls, table: pa.Table, ids: Ints) -> Self:
        """Lay out segments so that those of one way follow each other as they do on the map."""
        order, continues = _chained(rows_with(table.select(["id", "way_id", "node_ids"]), ids)[1])
        return cls.of(rows_with(table, ids[order])[1], continues)

    @cached_property
    def starts(self) -> Ints:
        return self.along[self.lines.offsets[:-1]]

    @cached_property
    def ends(self) -> Ints:
        return self.along[self.lines.offsets[1:] - 1]

    @cached_property
    def steps(self) -> Ints:
        """Each step from a point to the next of its segment, named by the former."""
        return np.flatnonzero(np.diff(self.lines.owners) == 0)

    @cached_property
    def nodes(self) -> Ints:
        """The node id of each point. Some sources name only those at a segment's ends."""
        offsets, values = unnest(self.rows["node_ids"])
        ids, counts, points = values.to_numpy(), np.diff(offsets), self.lines.offsets
        owners, at = spread(points[:-1], counts)
        at[offsets[1:] - 1] = points[1:] - 1
        usable = (counts == np.diff(points))[owners]
        usable[offsets[:-1]] = usable[offsets[1:] - 1] = True
        nodes = np.full(len(self.along), NO_NODE)
        nodes[at[usable]] = ids[usable]
        return nodes

    @cached_property
    def spots(self) -> Ints:
        """The coordinates of each point, as one number."""
        return (self.lines.lons.astype(np.int64) << 32) + self.lines.lats

    def cartesian(self, points: Ints) -> Floats:
        """Return x, y and z of some points, in metres."""
        return to_cartesian(self.lines.lons[points], self.lines.lats[points], _EARTH_RADIUS)

    def located(self, along: Ints | Floats) -> Floats:
        """Return where in space some places on the axis are."""
        before = np.searchsorted(self.along, along.astype(np.int64), "right") - 1
        after = np.minimum(before + 1, len(self.along) - 1)
        share = (along - self.along[before]) / np.maximum(self.along[after] - self.along[before], 1)
        origin = self.cartesian(before)
        return np.asarray(origin + (self.cartesian(after) - origin) * share[:, None])

    def segment_at(self, along: Ints) -> Ints:
        """Return the segment on which stretches lie that start at these places."""
        return np.searchsorted(self.starts, along, "right") - 1


def distance(here: Floats, there: Floats) -> Floats:
    """Return the metres between points in space."""
    difference = here - there
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", difference, difference)))


def _chained(rows: pa.RecordBatch) -> tuple[Ints, Mask]:
    """Return an order of segments, and which of them then continue the one before."""
    ways = array(rows, "way_id").tolist()
    entries, exits = (zip(ways, nodes.tolist(), strict=True) for nodes in end_nodes(rows))
    entered: dict[tuple[int, int], int] = {}
    for row, entry in enumerate(entries):
        entered[entry] = -1 if entry in entered else row
    following = [entered.get(exit_, -1) for exit_ in exits]

    order, continues = [], []
    waiting = [True] * len(ways) + [False]
    for head in np.argsort(np.isin(np.arange(len(ways)), following), kind="stable").tolist():
        row = head
        while waiting[row]:
            waiting[row] = False
            order.append(row)
            continues.append(row != head)
            row = following[row]
    return np.array(order, np.int64), np.array(continues, bool)
