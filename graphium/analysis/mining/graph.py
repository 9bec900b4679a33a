"""The undirected, labelled graph that is mined, and the embeddings in it."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from graphium.errors import InvalidInput
from graphium.graph.columnar.lists import offsets_of

Numbers = NDArray[np.int64]


class Road(IntEnum):
    """The label of a segment."""

    MOTORWAY = 0
    RAMP = 1
    MAIN = 2
    STREET = 3
    SERVICE = 4
    TRACK = 5
    PATH = 6
    OTHER = 7


class Graph(NamedTuple):
    """Vertices and edges are numbered from 0. There may be parallel edges, but no loops.

    It is a tuple of arrays, so that compiled functions can read it.
    """

    ids: Numbers
    """What the source calls each vertex. An edge list may call them by text."""
    labels: Numbers
    ends: Numbers
    """A row of two vertices for each edge."""
    edge_labels: Numbers
    offsets: Numbers
    """Vertex v has the `neighbours` and `incident` edges from `offsets[v]` to `offsets[v + 1]`."""
    neighbours: Numbers
    """For each vertex in rising order, and once for each edge."""
    incident: Numbers
    has_classes: bool = False
    """Whether each edge label is a `Road`."""

    @classmethod
    def of(
        cls, edges: ArrayLike, labels: ArrayLike | None = None, edge_labels: ArrayLike | None = None
    ) -> "Graph":
        """Take pairs of vertices, each edge once. Labels are whole numbers, by default 0."""
        ends = _numbers(edges, "edges")
        if ends.size and ends.shape[1:] != (2,):
            raise InvalidInput("each edge must be a pair of vertices")
        ends = ends.reshape(-1, 2)
        count = int(ends.max(initial=-1)) + 1 if labels is None else np.size(labels)
        if ends.size and not 0 <= ends.min() <= ends.max() < count:
            raise InvalidInput(f"the edges must join vertices from 0 to {count - 1}")
        if len(loops := ends[ends[:, 0] == ends[:, 1]]):
            raise InvalidInput(f"an edge joins vertex {loops[0, 0]} to itself: leave out loops")
        owners, others = ends.ravel(), ends[:, ::-1].ravel()
        order = np.argsort(owners * count + others, kind="stable")
        return cls(
            ids=np.arange(count),
            labels=_column(labels, count, "labels"),
            ends=ends,
            edge_labels=_column(edge_labels, len(ends), "edge labels"),
            offsets=offsets_of(np.bincount(owners, minlength=count)).astype(np.int64),
            neighbours=others[order],
            incident=order // 2,
        )

    def unlabelled(self) -> "Graph":
        """Return the graph with 0 for every label."""
        return self._replace(
            labels=np.zeros_like(self.labels),
            edge_labels=np.zeros_like(self.edge_labels),
            has_classes=False,
        )

    def has_edge_labels(self) -> bool:
        return self.has_classes or bool(self.edge_labels.any())

    def edge_label_name(self, label: int) -> int | str:
        return Road(label).name.lower() if self.has_classes else label


class Embedding(NamedTuple):
    """A connected subgraph, as filter and process see it. They must not change its arrays."""

    vertices: Numbers
    """In the order in which they were added, as are the edges."""
    edges: Numbers
    graph: Graph


def _numbers(values: ArrayLike, what: str) -> Numbers:
    array = np.asarray(values)
    if array.size and array.dtype.kind not in "iub":
        raise InvalidInput(f"the {what} must be whole numbers")
    return np.array(array, np.int64, order="C")


def _column(values: ArrayLike | None, count: int, what: str) -> Numbers:
    column = np.zeros(count, np.int64) if values is None else _numbers(values, what)
    if column.shape != (count,):
        raise InvalidInput(f"there must be {count} {what} in one list, not {column.size}")
    return column
