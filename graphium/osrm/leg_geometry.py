"""A leg point by point, with the OSM node of each point."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.columnar.lists import offsets_of, rows_of, unnest
from graphium.graph.geometry.distance import step_lengths
from graphium.graph.geometry.polylines import Polylines
from graphium.routing.results import Leg
from graphium.store.unpacked import Unpacked

if TYPE_CHECKING:
    from graphium.routing.router import Router


@dataclass(frozen=True)
class LegGeometry:
    """Arc i of the leg runs from `points[offsets[i]]` to `points[offsets[i + 1]]`."""

    leg: Leg
    points: Ints
    offsets: Ints
    places: Ints
    """For each point, its number within its segment. A stop counts as the point beyond it."""

    @classmethod
    def of(cls, router: "Router", leg: Leg) -> Self:
        rows, line_of = np.unique(leg.arcs // 2, return_inverse=True)
        lines, _ = router.reader.read(rows)
        shares = np.where(leg.arcs % 2, [leg.starts, leg.ends], [1 - leg.starts, 1 - leg.ends])
        offsets, touched = lines.touched(line_of, *shares)
        places = touched - lines.offsets[line_of].repeat(np.diff(offsets))
        points, counts = lines.follow(line_of, *shares), np.diff(offsets) - 1
        kept = np.ones(len(points), bool)
        kept[offsets[1:-1]] = False  # each arc begins where the last one ends
        for end, inner in ((0, 1), (-1, -2)):  # a stop may lie on a node within its segment
            if counts[end] > 1 and (points[end] == points[inner]).all():
                kept[end] = False
                counts[end] -= 1
        return cls(leg, points[kept], offsets_of(counts), places[kept])

    def apportion(self, of_arcs: Floats) -> Floats:
        """Share out an amount of each arc among the pieces between its points, by their length."""
        owners = rows_of(self.offsets)
        metres = step_lengths(self.points[:, 0], self.points[:, 1]) + 1e-9
        return np.asarray(metres * (of_arcs / np.bincount(owners, metres))[owners])

    def nodes(self, graph: Unpacked) -> Ints:
        return node_ids(graph, self.leg.arcs // 2, np.append(0, rows_of(self.offsets)), self.places)


def node_ids(graph: Unpacked, rows: Ints, owners: Ints, places: Ints) -> Ints:
    """Return the nodes at places within the segments `rows[owners]`, or 0 where none is named."""
    segments = graph.columns(["node_ids", "lons", "lats"], rows)
    offsets, ids = unnest(segments["node_ids"])
    named, points = np.diff(offsets)[owners], np.diff(Polylines.of(segments).offsets)[owners]
    is_named = (named == points) | (places == 0) | (places == points - 1)
    return np.where(is_named, ids.to_numpy()[offsets[owners] + np.minimum(places, named - 1)], 0)


def running_totals(leg: Leg) -> Floats:
    """Return rows of metres, seconds and weight, before each arc and after the last.

    They are in tenths, so that the steps which are measured by them add up to the leg.
    """
    amounts = np.array([leg.metres, leg.seconds + leg.turn_seconds, leg.weights], np.float64)
    return np.insert(amounts.cumsum(axis=1), 0, 0, axis=1).round(1)
