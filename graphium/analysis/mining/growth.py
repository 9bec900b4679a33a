"""What embeddings grow by: vertices or edges, here both called items.

An item owns a list of the items that it touches: a vertex has one, and an edge has one for each
end. Each entry has a small number, its link, that says how they touch. The links to an item from
all lists of an embedding, side by side in one word, are the item's step. The labels and steps of an
embedding's items make its shape, which is its pattern in the order that it was found in.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphium.analysis.mining.graph import Graph, Numbers
from graphium.analysis.mining.patterns import Pattern
from graphium.graph.columnar.lists import offsets_of, rows_of

_STEP_BITS = 63

Shape = Sequence[Sequence[int]]
"""The label and the step of each item."""


class Lists(NamedTuple):
    owned: Numbers
    """A row of list numbers for each item."""
    offsets: Numbers
    members: Numbers
    """Each list's items, in rising order."""
    links: Numbers
    """Never 0."""
    link_bits: int
    labels: Numbers
    """Each item's place in `Growth.labels`."""
    cliques: bool
    """Whether a new item must be in all lists, which then hold each pair in one direction."""


@dataclass(frozen=True)
class Growth:
    lists: Lists
    labels: list[tuple[int, ...]]
    """A vertex's label, or those of an edge's two ends and its own."""
    bundles: list[tuple[int, ...]]
    """Where items are vertices: for each link, the sorted labels of its edges."""

    @property
    def by_edge(self) -> bool:
        return bool(self.lists.owned.shape[1] == 2)

    @property
    def largest(self) -> int:
        """The most items that an embedding can have."""
        return int(_STEP_BITS // (self.lists.link_bits * self.lists.owned.shape[1])) + 1

    def pattern(self, shape: Shape) -> Pattern:
        return self._of_edges(shape) if self.by_edge else self._of_vertices(shape)

    def _of_vertices(self, shape: Shape) -> Pattern:
        bits = self.lists.link_bits
        edges = [
            (old, new, label)
            for new, (_, step) in enumerate(shape)
            for old in range(new)
            for label in self.bundles[step >> old * bits & (1 << bits) - 1]
        ]
        return Pattern(tuple([self.labels[label][0] for label, _ in shape]), tuple(edges))

    def _of_edges(self, shape: Shape) -> Pattern:
        labels: list[int] = []
        owners: list[int] = []
        edges = []
        for label, step in shape:
            ends = {step >> 2 * at & 3: owner for at, owner in enumerate(owners)}
            for link in (1, 2):
                if link not in ends:
                    ends[link] = len(labels)
                    labels.append(self.labels[label][link - 1])
                owners.append(ends[link])
            edges.append((min(owners[-2:]), max(owners[-2:]), self.labels[label][2]))
        return Pattern(tuple(labels), tuple(edges))


def by_vertex(graph: Graph, cliques: bool = False) -> Growth:
    """A link names the bundle of parallel edges between two vertices."""
    count, owners, members = len(graph.labels), rows_of(graph.offsets), graph.neighbours
    labels = graph.edge_labels[graph.incident]
    if cliques:  # Each pair is listed at the end with fewer neighbours, which keeps lists short.
        rank = np.diff(graph.offsets) * count + np.arange(count)
        kept = np.flatnonzero(rank[owners] < rank[members])
        owners, members, labels = owners[kept], members[kept], labels[kept]
    starts = np.flatnonzero(np.diff(owners * count + members, prepend=-1))
    links, bundles = _bundles(labels, starts)
    numbers, vertex_labels = _numbered(graph.labels)
    lists = Lists(
        owned=np.arange(count).reshape(-1, 1),
        offsets=offsets_of(np.bincount(owners[starts], minlength=count)).astype(np.int64),
        members=members[starts],
        links=links,
        link_bits=max(len(bundles) - 1, 1).bit_length(),
        labels=numbers,
        cliques=cliques,
    )
    return Growth(lists, vertex_labels, bundles)


def by_edge(graph: Graph) -> Growth:
    """A list has the edges at a vertex. A link says if that is an edge's first or second end."""
    order = np.argsort(graph.ends.ravel(), kind="stable")
    numbers, labels = _numbered(*graph.labels[graph.ends].T, graph.edge_labels)
    lists = Lists(graph.ends, graph.offsets, order // 2, order % 2 + 1, 2, numbers, False)
    return Growth(lists, labels, [])


def _numbered(*columns: Numbers) -> tuple[Numbers, list[tuple[int, ...]]]:
    """Return each row's place among the distinct rows, and those."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        ranks = np.unique(column, return_inverse=True)[1]
        keys = numbers * len(column) + ranks
        _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return numbers, list(zip(*(column[firsts].tolist() for column in columns), strict=True))


def _bundles(labels: Numbers, starts: Numbers) -> tuple[Numbers, list[tuple[int, ...]]]:
    """Number the runs of labels that begin at `starts`. The empty bundle is number 0."""
    sizes = np.diff(starts, append=len(labels))
    singles, links = np.unique(labels[starts], return_inverse=True)
    numbers = {bundle: number for number, bundle in enumerate([(), *zip(singles.tolist())])}
    links += 1
    for run in np.flatnonzero(sizes > 1).tolist():
        bundle = tuple(sorted(labels[starts[run] : starts[run] + sizes[run]].tolist()))
        links[run] = numbers.setdefault(bundle, len(numbers))
    return links, list(numbers)
