"""Arabesque's sample graph and configuration files, against answers found by other programs."""

import json

import pytest

from graphium.analysis import mining
from tests.analysis.mining.commands import mine
from tests.analysis.mining.oracles import by_name
from tests.support.needs import real_data


@pytest.fixture(scope="module")
def folder():
    return real_data("analysis/mining")


@pytest.fixture(scope="module")
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture(scope="module")
def graph(folder):
    return mining.read(folder / "citeseer.graph")


def test_it_is_read_whole(graph, expected):
    labels = graph.labels.tolist()
    assert (len(labels), len(graph.ends)) == (expected["vertices"], expected["edges"])
    assert {str(label): labels.count(label) for label in set(labels)} == expected["label_counts"]
    assert len(set(graph.neighbours)) == len(labels) - expected["isolated_vertices"]


@pytest.mark.parametrize("size", [3, 4, 5])
def test_motifs(graph, expected, size):
    found = mining.motifs(graph.unlabelled(), size, threads=2)
    assert found.total == expected["motifs"][f"total_{size}"]
    assert by_name(found.patterns) == by_name(expected["motifs"][str(size)])


def test_cliques(graph, expected):
    totals = {str(size): mining.cliques(graph, size).total for size in range(1, 8)}
    assert totals == expected["cliques"]["all_by_size"] | {"7": 0}


def test_maximal_cliques_as_a_filter_and_a_process(graph, expected):
    around = [set(graph.neighbours[slice(*graph.offsets[at : at + 2])]) for at in graph.ids]

    def is_clique(embedding):
        size = len(embedding.vertices)
        return len(embedding.edges) == size * (size - 1) // 2

    def is_maximal(embedding):
        return not set.intersection(*(around[vertex] for vertex in embedding.vertices))

    found = mining.explore(graph.unlabelled(), is_clique, is_maximal)
    totals = {str(len(each.labels)): each.count for each in found.patterns}
    assert totals == expected["cliques"]["maximal_by_size"]


def test_frequent_patterns_up_to_a_size(folder, expected):
    found = mine("fsm", folder / "citeseer.graph", "--support", 100, "--size", 3, "--json")
    wanted = expected["fsm"]["support_100_maxsize_3"]
    assert found["total"] == wanted["count"]
    assert by_name(found["patterns"], "support") == by_name(wanted["patterns"], "support")


def test_its_own_configuration_files(folder, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    motifs, cliques, triangles, fsm = (
        mine("run", folder / "cluster.yaml", folder / f"{name}.yaml", "--json")
        for name in ("motifs", "cliques", "triangles", "fsm")
    )
    assert [each["count"] for each in motifs["patterns"]] == [
        each["count"] for each in expected["motifs"]["3"]
    ]
    assert cliques["total"] == expected["cliques"]["all_by_size"]["4"]

    wanted, corners = expected["triangles"], triangles["perVertex"]
    assert (triangles["total"], len(corners)) == (wanted["total"], wanted["vertices_in_a_triangle"])
    assert all(corners[str(vertex)] == count for vertex, count in wanted["top5_vertex_count"])

    wanted = expected["fsm"]["support_300"]
    assert fsm["total"] == wanted["count"]
    assert by_name(fsm["patterns"], "support") == by_name(wanted["patterns"], "support")
    assert not list(tmp_path.iterdir()), "cluster.yaml turns the output off"
