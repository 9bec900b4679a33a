"""The Python names that the released manual shows. Programs use them, so none may go."""

import inspect
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from pkgutil import resolve_name

import pytest

import graphium
from graphium.analysis import history, mining
from graphium.analysis.mining.graph import Embedding
from tests.support import in_process
from tests.support.maps import Map

NAMES = {
    "graphium": "Client GraphiumError convert diff errors lineage parse_area read remap",
    "graphium.errors": "GraphiumError InvalidInput InvalidName TooLarge Unprocessable Unauthorized "
    "Forbidden TooManyRequests NotFound Conflict Gone RolloutFailed Unreachable Unavailable "
    "Corrupt",
    "graphium.events": "CurrentEvent LayerEvent",
    "graphium.analysis.history": "Event analyse read read_onto time_range",
    "graphium.analysis.mining": "read explore Road Graph.of from_roads "
    "motifs cliques triangles fsm",
    "graphium.analysis.components.replay": "replay",
    "graphium.analysis.components.report": "SketchOptions",
    "graphium.analysis.components.roads": "road_components",
    "graphium.analysis.components.sketches": "Sketches",
    "graphium.analysis.query.dialect": "ask",
    "graphium.analysis.query.files": "opened",
    "graphium.migrations": "__path__",
}

# A line has a method and its parameters. One with a default ends in "=".
METHODS = Path(__file__).with_name("released_client.txt").read_text().splitlines()


def missing(thing, names):
    return [name for name in names.split() if not hasattr(thing, name)]


@pytest.mark.parametrize("module", NAMES)
def test_a_module_has_its_names(module):
    for name in NAMES[module].split():
        assert resolve_name(f"{module}:{name}")


def test_no_subpackage_hides_a_function():
    for name in ("convert", "diff", "lineage", "parse_area", "read", "remap"):
        assert inspect.isfunction(getattr(graphium, name)), name


def test_every_public_name_exists():
    assert {"Client", "read", "convert"} <= set(graphium.__all__)
    assert all(getattr(graphium, name) for name in graphium.__all__)


@pytest.mark.parametrize("line", METHODS, ids=lambda line: line.split()[0])
def test_the_client_takes_every_call_that_it_took(line):
    method, *words = line.split()
    signature = inspect.signature(getattr(graphium.Client, method))
    names = [word.strip("*=") for word in words if word != "*"]
    in_order = [word.rstrip("=") for word in takewhile(lambda word: word[0] != "*", words)]
    required = [word for word in words if word.isidentifier()]

    assert set(names) <= set(signature.parameters)
    assert list(signature.bind_partial("self", *in_order).arguments)[1:] == in_order
    signature.bind("self", **dict.fromkeys(required))


def test_a_diff_has_a_summary(tmp_path):
    path = Map("A---B", {"AB": ""}).write(tmp_path / "town.osm")
    assert graphium.diff(path, path).summary


def test_the_members_of_a_temporal_graph_and_its_views(tmp_path):
    (tmp_path / "edges.csv").write_text("time,src,dst\n1,a,b\n")
    graph = history.read(tmp_path / "edges.csv").plus([history.Event("add_edge", 2, "b", "c")])
    members = "time window vertex_count edge_count names keys src dst"
    members += " vertex_property edge_property arcs"
    answers = history.analyse(
        graph, graph.times[-1:], analyser=lambda view: {"missing": missing(view, members)}
    )
    assert [answer["missing"] for answer in answers] == [[]]


def test_the_members_of_an_embedding():
    assert not missing(Embedding, "vertices edges graph")
    graph = mining.Graph.of([(0, 1)])
    assert not missing(graph, "ids labels ends edge_labels neighbours offsets")


def test_the_command_shows_its_release():
    assert in_process.graphium("--version").stdout == f"Graphium {version('graphium-server')}\n"
