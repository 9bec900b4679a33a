"""Map quality: the junctions that look like mistakes, and how patterns change between versions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations, product
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import shapely

from graphium.analysis.mining.algorithms import cliques
from graphium.analysis.mining.engine import Running, describing, run
from graphium.analysis.mining.graph import Graph, Numbers, Road
from graphium.analysis.mining.growth import by_vertex
from graphium.analysis.mining.report import Comparison, Counts
from graphium.analysis.mining.roads import from_roads
from graphium.analysis.mining.walk import WalkSpec
from graphium.graph.columnar.batches import array
from graphium.graph.columnar.lists import rows_of
from graphium.graph.geometry.distance import eastward, metres_per_unit
from graphium.graph.schema import UNITS_PER_DEGREE

PERIMETER = 10.0
GAP = 1.0

_COLUMNS = ["id", "way_id", "name", "street_type", "node_ids", "lons", "lats", "length_cm"]
_STOREY_TAGS = ("layer", "level")

Row = dict[str, Any]


class Kind(StrEnum):
    TINY_TRIANGLE = "tiny-triangle"
    DOUBLED_ROAD = "doubled-road"
    MOTORWAY_MEETS_PATH = "motorway-meets-path"


@dataclass(frozen=True)
class Suspect:
    kind: Kind
    nodes: list[int]
    segments: list[Row]
    metres: float | None = None
    """A triangle's perimeter, or the length of a doubled road."""

    @property
    def location(self) -> tuple[float, float]:
        """The longitude and latitude of the first node."""
        row = next(row for row in self.segments if self.nodes[0] in _ends(row))
        end = 0 if row["node_ids"][0] == self.nodes[0] else -1
        return row["lons"][end] / UNITS_PER_DEGREE, row["lats"][end] / UNITS_PER_DEGREE

    def values(self, column: str) -> list[Any]:
        """Return the distinct values that the segments have in a column."""
        return sorted({row[column] for row in self.segments} - {None})

    def feature(self) -> dict[str, Any]:
        properties = {
            "kind": self.kind,
            "metres": self.metres,
            "nodeIds": self.nodes,
            "segmentIds": self.values("id"),
            "wayIds": self.values("way_id"),
            "names": self.values("name"),
            "streetTypes": self.values("street_type"),
        }
        geometry = {"type": "Point", "coordinates": self.location}
        return {"type": "Feature", "geometry": geometry, "properties": properties}


def suspects(roads: pa.Table, perimeter: float = PERIMETER, gap: float = GAP) -> list[Suspect]:
    """Find triangles of up to `perimeter` metres, and roads that stay within `gap` of another."""
    graph, rows = from_roads(roads)
    finder = _Finder(graph, roads.select([*_COLUMNS, "tags", "bridge", "tunnel"]), rows)
    return [*finder.paths_on_motorways(), *finder.doubled(gap), *finder.triangles(perimeter)]


def geojson(found: list[Suspect]) -> dict[str, Any]:
    features = [suspect.feature() for suspect in found]
    return {"type": "FeatureCollection", "name": "suspects", "features": features}


def compare(old: pa.Table, new: pa.Table, size: int = 3, **running: Unpack[Running]) -> Comparison:
    """Count the motifs and the suspects of two road graphs."""
    graphs = [from_roads(roads)[0] for roads in (old, new)]
    before, after = (
        run(WalkSpec(graph, by_vertex(graph), size, size), **running).counts for graph in graphs
    )
    ranked = sorted(
        before | after, key=lambda one: (-abs(after[one] - before[one]), -after[one], one)
    )
    earlier, later = (Counter(each.kind for each in suspects(roads)) for roads in (old, new))
    describe = describing(graphs[1])
    return Comparison(
        size=size,
        total=Counts(old=before.total(), new=after.total()),
        suspects={kind: Counts(old=earlier[kind], new=later[kind]) for kind in Kind},
        patterns=[describe(pattern, old=before[pattern], new=after[pattern]) for pattern in ranked],
    )


class _Finder:
    def __init__(self, graph: Graph, roads: pa.Table, rows: Numbers) -> None:
        self._graph, self._roads, self._rows = graph, roads, rows
        self._metres = array(roads, "length_cm")[rows] / 100

    def paths_on_motorways(self) -> Iterator[Suspect]:
        graph, kinds = self._graph, (Road.MOTORWAY, Road.PATH)
        on_motorways, on_paths = (graph.ends[graph.edge_labels == kind] for kind in kinds)
        for vertex in np.intersect1d(on_motorways, on_paths).tolist():
            edges = graph.incident[graph.offsets[vertex] : graph.offsets[vertex + 1]]
            segments = self._segments(edges[np.isin(graph.edge_labels[edges], kinds)])
            yield Suspect(Kind.MOTORWAY_MEETS_PATH, [int(graph.ids[vertex])], segments)

    def doubled(self, gap: float) -> Iterator[Suspect]:
        """Two segments with the same ends, on the same storey, that never part.

        The outline of a square may well follow a street, so areas do not count.
        """
        graph = self._graph
        owners = rows_of(graph.offsets)
        repeats = (np.diff(owners) == 0) & (np.diff(graph.neighbours) == 0)
        pairs = np.stack([owners[1:], graph.neighbours[1:]], axis=1)[repeats]
        for ends in np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0):
            parallel = self._segments(self._between(*ends))
            for one, other in combinations([row for row in parallel if not _is_area(row)], 2):
                if _storey(one) == _storey(other) and _widest_gap(one, other) <= gap:
                    nodes, metres = graph.ids[ends].tolist(), one["length_cm"] / 100
                    yield Suspect(Kind.DOUBLED_ROAD, nodes, [one, other], metres)

    def triangles(self, perimeter: float) -> Iterator[Suspect]:
        """Footpaths do fork that closely, so a triangle needs a side that is none."""
        graph, blocks = self._graph, list[Numbers]()
        short = np.flatnonzero(self._metres <= perimeter)
        cliques(Graph.of(graph.ends[short]), 3, embeddings=blocks.append)
        for corners in sorted(sorted(row) for block in blocks for row in block.tolist()):
            choices = map(list, product(*(self._between(*two) for two in combinations(corners, 2))))
            metres, sides = min((round(self._metres[own].sum(), 2), own) for own in choices)
            if metres <= perimeter and (graph.edge_labels[sides] != Road.PATH).any():
                nodes, segments = graph.ids[corners].tolist(), self._segments(np.array(sides))
                yield Suspect(Kind.TINY_TRIANGLE, nodes, segments, float(metres))

    def _between(self, one: int, other: int) -> Numbers:
        slots = slice(*self._graph.offsets[one : one + 2])
        return np.asarray(self._graph.incident[slots][self._graph.neighbours[slots] == other])

    def _segments(self, edges: Numbers) -> list[Row]:
        return [self._roads.slice(row, 1).to_pylist()[0] for row in self._rows[edges].tolist()]


def _ends(row: Row) -> tuple[int, int]:
    return row["node_ids"][0], row["node_ids"][-1]


def _is_area(row: Row) -> bool:
    return {"key": "area", "value": "yes"} in row["tags"]


def _storey(row: Row) -> tuple[object, ...]:
    tags = {tag["key"]: tag["value"] for tag in row["tags"]}
    return row["bridge"], row["tunnel"], *(tags.get(key, "0") for key in _STOREY_TAGS)


def _widest_gap(*rows: Row) -> float:
    lon, lat = rows[0]["lons"][0], rows[0]["lats"][0]
    east, north = metres_per_unit(np.array(lat))
    lines = (
        shapely.linestrings(
            eastward(lon, row["lons"]) * east, (np.array(row["lats"]) - lat) * north
        )
        for row in rows
    )
    return float(shapely.hausdorff_distance(*lines))
