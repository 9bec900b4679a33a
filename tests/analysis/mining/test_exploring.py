"""The engine against brute force and igraph."""

import tracemalloc
from itertools import combinations

import igraph
import numba
import numpy as np
import pytest

from graphium.analysis import mining
from graphium.analysis.mining import Graph, engine, frequent, walk
from graphium.analysis.mining.patterns import Pattern
from graphium.errors import InvalidInput, TooLarge
from tests.analysis.mining import oracles
from tests.analysis.mining.oracles import by_name, random_graph


@pytest.fixture
def small_pieces(monkeypatch):
    """Small graphs then take several tasks and many batches."""
    monkeypatch.setattr(walk, "BATCH", 5)
    monkeypatch.setattr(engine, "EMBEDDINGS_PER_TASK", 40)


def rows(blocks):
    return sorted(tuple(sorted(row)) for block in blocks for row in block.tolist())


@pytest.mark.parametrize("induced", ["vertex", "edge"])
@pytest.mark.parametrize("seed", range(5))
def test_each_connected_subgraph_is_processed_once(small_pieces, induced, seed):
    graph, seen = random_graph(seed), []

    def process(embedding):
        seen.append((tuple(sorted(embedding.vertices)), tuple(sorted(embedding.edges))))
        return True

    found = mining.explore(graph, None, process, induced=induced, size=4)
    expected = list(oracles.subgraphs(graph, induced, range(1, 5)))
    assert sorted(seen) == sorted(expected)
    assert by_name(found.patterns) == oracles.counts(graph, expected)


def is_a_small_tree(embedding):
    return len(embedding.edges) < len(embedding.vertices) <= 4


def weight(embedding):
    total = 0
    for edge in embedding.edges:
        total += embedding.graph.edge_labels[edge]
    return total


COMPILED = numba.njit(is_a_small_tree), numba.njit(weight)


@pytest.mark.parametrize("induced", ["vertex", "edge"])
@pytest.mark.parametrize("functions", [(is_a_small_tree, weight), COMPILED], ids=["plain", "jit"])
def test_the_filter_ends_the_walk_and_process_is_summed(small_pieces, induced, functions):
    graph, blocks = random_graph(1), []
    found = mining.explore(graph, *functions, induced=induced, embeddings=blocks.append, threads=2)
    trees = [
        (vertices, edges)
        for vertices, edges in oracles.subgraphs(graph, induced, range(1, 5))
        if len(edges) < len(vertices) <= 4 and graph.edge_labels[list(edges)].any()
    ]
    counts = oracles.counts(graph, trees)
    assert by_name(found.patterns) == counts
    assert by_name(found.patterns, "sum") == {
        pattern: count * sum(label for *_, label in pattern[1]) for pattern, count in counts.items()
    }
    assert rows(blocks) == sorted(tree[induced == "edge"] for tree in trees)
    assert found == mining.explore(graph, *functions, induced=induced)


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs_give_what_igraph_does(seed):
    graph = random_graph(seed, 24, 30 + 22 * seed, 1, 1, multigraph=False)
    peer = igraph.Graph(24, graph.ends.tolist())
    for size in (3, 4, 5):
        ours = {
            igraph.Graph(each.edges).isoclass(): each.count
            for each in mining.motifs(graph, size).patterns
        }
        assert ours == {kind: n for kind, n in enumerate(peer.motifs_randesu(size)) if n > 0}
    for size in range(1, 7):
        blocks, cliques = [], peer.cliques(size, size)
        assert mining.cliques(graph, size).total == len(cliques)
        mining.cliques(graph, size, embeddings=blocks.append)
        assert rows(blocks) == sorted(tuple(sorted(clique)) for clique in cliques)
    corners, counts = np.unique(peer.list_triangles(), return_counts=True)
    assert mining.triangles(graph).per_vertex == dict(zip(corners, counts, strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_motifs_and_cliques_respect_labels_and_parallel_edges(small_pieces, seed):
    graph = random_graph(seed, edges=36, edge_labels=3)
    fours = list(oracles.subgraphs(graph, "vertex", [4]))
    assert by_name(mining.motifs(graph, 4).patterns) == oracles.counts(graph, fours)
    whole = [own for own in fours if len({frozenset(graph.ends[edge]) for edge in own[1]}) == 6]
    assert whole
    assert by_name(mining.cliques(graph, 4).patterns) == oracles.counts(graph, whole)


@pytest.mark.parametrize("seed", range(8))
def test_frequent_patterns_have_their_exact_support(seed):
    graph = random_graph(seed, 7, 12, 1 + seed % 2, 1 + seed // 2 % 2, multigraph=seed > 3)
    least, blocks = 1 + seed % 3, []
    expected = {name: own for name, own in oracles.supports(graph, 4).items() if own >= least}
    found = mining.fsm(graph, least, 4, embeddings=blocks.append)
    assert by_name(found.patterns, "support") == expected
    assert rows(blocks) == sorted(
        edges
        for vertices, edges in oracles.subgraphs(graph, "edge", range(1, 5))
        if oracles.name(*oracles.parts(graph, vertices, edges)) in expected
    )


def test_patterns_are_equal_just_where_igraph_finds_them_isomorphic():
    """Degrees say nothing about regular graphs, so these take the search."""
    chance = np.random.default_rng(0)
    peers = [igraph.Graph.Ring(8) for _ in range(40)] + [igraph.Graph.Full(12)] * 2
    for ring in peers[:40]:
        ring.add_edges(chance.permutation(8).reshape(4, 2).tolist())
    peers = [peer.permute_vertices(chance.permutation(peer.vcount()).tolist()) for peer in peers]
    names = [
        Pattern((0,) * peer.vcount(), tuple((*edge, 0) for edge in peer.get_edgelist())).canonical()
        for peer in peers
    ]
    for one, other in combinations(range(len(peers)), 2):
        assert (names[one] == names[other]) == peers[one].isomorphic(peers[other])


def test_counting_takes_no_memory_for_each_embedding():
    star = Graph.of([(0, leaf) for leaf in range(1, 501)])
    mining.motifs(star, 2)
    tracemalloc.start()
    try:
        total, peak = mining.motifs(star, 4).total, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert total == 500 * 499 * 498 // 6
    assert peak < total / 4


def test_progress_rises_to_the_end(small_pieces):
    shares = []
    mining.motifs(random_graph(0), progress=lambda step, share: shares.append(share))
    assert len(shares) > 2
    assert shares == pytest.approx(np.linspace(0, 1, len(shares)))


@pytest.mark.parametrize("vertices", [0, 3])
def test_a_graph_may_have_no_edges(vertices):
    graph = Graph.of([], [5] * vertices)
    assert mining.motifs(graph, 1).total == vertices
    assert mining.motifs(graph, 3).total == mining.triangles(graph).total == 0
    assert mining.fsm(graph, 1).total == mining.explore(graph, size=2, induced="edge").total == 0


def test_embeddings_can_have_the_largest_size_and_no_more():
    path = Graph.of([(vertex, vertex + 1) for vertex in range(69)], range(70))
    assert mining.motifs(path, 64).total == 7
    assert mining.explore(path.unlabelled(), size=16, induced="edge").patterns[-1].count == 54
    with pytest.raises(TooLarge, match="at most 64"):
        mining.motifs(path, 65)
    with pytest.raises(TooLarge, match="reach 16 edges"):
        mining.explore(path, lambda embedding: True, induced="edge")


def test_a_flood_of_frequent_patterns_is_refused(monkeypatch):
    monkeypatch.setattr(frequent, "MAX_CANDIDATES", 10)
    with pytest.raises(TooLarge, match="more support or a smaller size"):
        mining.fsm(random_graph(0), 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Graph.of([(0, 0)]), "to itself"),
        (lambda: Graph.of([(0, 2)], [1, 1]), "from 0 to 1"),
        (lambda: Graph.of([(0, -1)]), "from 0 to"),
        (lambda: Graph.of([(0, 1, 2), (0, 1, 2)]), "pair"),
        (lambda: Graph.of([(0, 1)], ["a", "b"]), "whole numbers"),
        (lambda: Graph.of([(0, 1)], None, [1, 2]), "must be 1 edge labels"),
        (lambda: mining.explore(random_graph(0)), "size or a filter"),
        (lambda: mining.explore(random_graph(0), size=2, induced="node"), "induced by"),
        (lambda: mining.motifs(random_graph(0), 0), "size must be at least 1"),
        (lambda: mining.fsm(random_graph(0), 2, 0), "size must be at least 1"),
        (lambda: mining.fsm(random_graph(0), 0), "support must be at least 1"),
        (lambda: mining.motifs(random_graph(0), threads=0), "one thread"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(InvalidInput, match=message):
        call()
