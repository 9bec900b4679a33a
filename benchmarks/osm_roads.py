"""The roads of an OSM file, read without Graphium's code, and the ones that a line follows."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import osmium
import shapely
from numpy.typing import NDArray

Point = tuple[float, float]
Tags = dict[str, str]

PATHS = ("footway", "pedestrian", "path", "cycleway", "steps", "platform")
METRES_PER_DEGREE = 111_195
SAME_PLACE = 1.5e-6
"""Degrees. Engines round their lines to six decimals."""


class Node(NamedTuple):
    id: int
    point: Point


class Edge(NamedTuple):
    """The part of a way between two neighbouring nodes."""

    way: int
    start: Node
    end: Node


class Passage(NamedTuple):
    """One straight piece of a route."""

    way: int
    forward: bool
    metres: float
    node: int | None
    """The node that the route passes at the piece's end. None at a waypoint."""


class Roads:
    def __init__(self, file: Path) -> None:
        self.ways: dict[int, Tags] = {}
        self.nodes: dict[int, Tags] = {}
        self._edges: list[Edge] = []
        self._passages: dict[tuple[float, ...], list[Passage]] = {}
        entities = osmium.FileProcessor(file).with_locations()
        for each in entities.with_filter(osmium.filter.EmptyTagFilter()):
            if isinstance(each, osmium.osm.Node):
                self.nodes[each.id] = dict(each.tags)
            elif isinstance(each, osmium.osm.Way) and (
                "highway" in each.tags or each.tags.get("route") in ("ferry", "shuttle_train")
            ):
                self.ways[each.id] = dict(each.tags)
                nodes = [
                    Node(n.ref, (n.lon, n.lat)) if n.location.valid() else None for n in each.nodes
                ]
                self._edges += [Edge(each.id, a, b) for a, b in pairwise(nodes) if a and b]
        ends = np.array([(edge.start.point, edge.end.point) for edge in self._edges])
        self._lines = np.asarray(shapely.linestrings(ends))
        self._tree = shapely.STRtree(self._lines)

    def residential_points(self) -> list[Point]:
        """Return a point on each residential street, halfway between its two middle nodes."""
        streets: dict[int, list[Edge]] = {}
        for edge in self._edges:
            if self.ways[edge.way].get("highway") == "residential":
                streets.setdefault(edge.way, []).append(edge)
        middles = (edges[len(edges) // 2] for edges in streets.values())
        return [
            (round((a[0] + b[0]) / 2, 7), round((a[1] + b[1]) / 2, 7))
            for _, (_, a), (_, b) in middles
        ]

    def follow(self, line: Sequence[Point]) -> list[list[Passage]]:
        """Return what each piece of a line lies on: one way, or several that are drawn alike."""
        pieces = [
            (*a, *b)
            for a, b in pairwise(line)
            if max(abs(a[0] - b[0]), abs(a[1] - b[1])) > SAME_PLACE
        ]
        for piece in pieces:
            if piece not in self._passages:
                self._passages[piece] = list(self._under(*np.reshape(piece, (2, 2))))
        found = [self._passages[piece] for piece in pieces]
        return found[:-1] + [[each._replace(node=None) for each in last] for last in found[-1:]]

    def _under(self, start: NDArray[np.float64], end: NDArray[np.float64]) -> Iterator[Passage]:
        ends = shapely.points([start, end])
        near = self._tree.query(ends[0], "dwithin", 10 * SAME_PLACE)
        if not len(near):
            raise ValueError(f"the route is on no road at {start}")
        gaps = shapely.distance(self._lines[near, None], ends).sum(axis=1)
        metres = metres_between(tuple(start), tuple(end))
        alike = [self._edges[each] for each in near[gaps <= gaps.min() + 1e-9]]
        for way, a, b in [edge for edge in alike if not _is_beside(self.ways[edge.way])] or alike:
            forward = bool(np.dot(np.subtract(b.point, a.point), end - start) > 0)
            yield Passage(way, forward, metres, (b if forward else a).id)


def metres_between(a: Point, b: Point) -> float:
    east = (b[0] - a[0]) * math.cos(math.radians(a[1]))
    return math.hypot(east, b[1] - a[1]) * METRES_PER_DEGREE


def _is_beside(tags: Tags) -> bool:
    """Tell a square or a path, whose outline may share the nodes of a road, from the road."""
    return tags.get("area") == "yes" or tags.get("highway") in PATHS
