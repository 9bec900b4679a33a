"""The built-in algorithms. Each takes a sink for its `embeddings`."""

from typing import Unpack

import numpy as np

from graphium.analysis.mining.engine import Running, Sink, check_size, describing, mined, run
from graphium.analysis.mining.frequent import frequent_patterns
from graphium.analysis.mining.graph import Graph
from graphium.analysis.mining.growth import by_edge, by_vertex
from graphium.analysis.mining.report import Mined
from graphium.analysis.mining.walk import WalkSpec
from graphium.errors import InvalidInput


def motifs(
    graph: Graph, size: int = 4, *, embeddings: Sink | None = None, **running: Unpack[Running]
) -> Mined:
    """Count the connected subgraphs that exactly `size` vertices induce."""
    job = WalkSpec(graph, by_vertex(graph), size, size, lists_embeddings=embeddings is not None)
    return mined(job, run(job, embeddings, **running))


def cliques(
    graph: Graph, size: int = 4, *, embeddings: Sink | None = None, **running: Unpack[Running]
) -> Mined:
    """Count the cliques of exactly `size` vertices, also those within larger ones."""
    growth = by_vertex(graph, cliques=True)
    job = WalkSpec(graph, growth, size, size, lists_embeddings=embeddings is not None)
    return mined(job, run(job, embeddings, **running))


def triangles(graph: Graph, *, embeddings: Sink | None = None, **running: Unpack[Running]) -> Mined:
    """Count the triangles, and those at each vertex that has any."""
    growth = by_vertex(graph, cliques=True)
    job = WalkSpec(graph, growth, 3, 3, lists_embeddings=embeddings is not None, counts_items=True)
    totals = run(job, embeddings, **running)
    corners = np.flatnonzero(totals.item_counts)
    counts = zip(graph.ids[corners].tolist(), totals.item_counts[corners].tolist(), strict=True)
    return mined(job, totals).replace(per_vertex=dict(counts))


def fsm(
    graph: Graph,
    support: int,
    size: int | None = None,
    *,
    embeddings: Sink | None = None,
    **running: Unpack[Running],
) -> Mined:
    """Find the edge-induced patterns of up to `size` edges that have at least some support."""
    if support < 1:
        raise InvalidInput("the support must be at least 1")
    check_size(size, size or 0)
    found = frequent_patterns(graph, support, size, **running)
    ranked = sorted(found, key=lambda pattern: (len(pattern.edges), -found[pattern], pattern))
    if embeddings is not None and found:
        edges, wanted = len(ranked[-1].edges), frozenset(found)
        job = WalkSpec(graph, by_edge(graph), edges, patterns=wanted, lists_embeddings=True)
        run(job, embeddings, **running)
    describe = describing(graph)
    patterns = [describe(pattern, support=found[pattern]) for pattern in ranked]
    return Mined(total=len(found), size=size, support=support, patterns=patterns)
