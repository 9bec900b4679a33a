"""Arabesque's graphs and configurations going in, and embeddings and pictures coming out."""

import json

import matplotlib.image
import numpy as np
import pytest
from matplotlib import color_sequences

from graphium.analysis import mining
from graphium.errors import InvalidInput, TooLarge
from tests.analysis.mining.commands import mine

KITE = "# 4 4\n0 1 1 2\n1 1 0 2\n2 1 0 1 3\n3 5 2\n"
TWO_WAYS = "0 1 1 7 1 8 1 8\n1 1 0 8 0 7 0 8 2 7\n2 1 1 7\n"
BOTH = {"edge_labelled": True, "multigraph": True}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="some.graph"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def edges_of(graph):
    return np.column_stack([graph.ends, graph.edge_labels]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        KITE,
        "\ufeff" + KITE.replace("\n", " \r\n\r\n").replace(" ", "\t"),
        KITE.replace("# 4 4", "# a kite\n# 4 8").strip(),
        "3 5 2\n2 1 0 1\n1 1 0\n0 1",
        "0 1 1 2 2 0\n1 1 2\n2 1 3  # the tail\n3 5",
    ],
    ids=["plain", "windows", "edges counted twice", "listed at the higher end", "repeat and loop"],
)
def test_a_graph_reads_the_same_however_it_is_written(write, text):
    graph = mining.read(write(text))
    assert graph.labels.tolist() == [1, 1, 1, 5]
    assert edges_of(graph) == [[0, 1, 0], [0, 2, 0], [1, 2, 0], [2, 3, 0]]


def test_an_edge_list_is_read_as_one(write, tmp_path):
    assert mine("triangles", write("0 1\n1 2\n2 0\n3 0\n"), "--json")["total"] == 1
    with_gaps = write("# Nodes: 3\n70\t5\n5\t70\n5\t900\n900\t70\n")
    mine("triangles", with_gaps, "--embeddings", tmp_path / "lines")
    assert (tmp_path / "lines").read_text() == "5 70 900\n"
    assert len(mining.read(with_gaps, multigraph=True).ends) == 4
    labelled = mining.read(write("0 1 7\n2 1 8\n"), edge_labelled=True)
    assert edges_of(labelled) == [[0, 1, 7], [1, 2, 8]]
    assert mining.read(write("# 2 0\n0 1\n1 4\n")).labels.tolist() == [1, 4]


def test_parallel_edges_keep_their_number_and_labels(write):
    graph = mining.read(write(TWO_WAYS), **BOTH)
    assert edges_of(graph) == [[0, 1, 7], [0, 1, 8], [0, 1, 8], [1, 2, 7]]
    assert len(mining.read(write("0 1 1 1\n1 1 0 0"), multigraph=True).ends) == 2
    assert edges_of(mining.read(write("0 1\n1 1"), **BOTH)) == []


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no vertices"),
        ("0 1 1\n1 x", {}, "line 2 has 'x'"),
        ("0 1\n1 1 1.5", {}, "line 2 has '1.5'"),
        ("0 1\n1 1 " + "9" * 19, {}, "line 2 has '9+', where"),
        ("1 1 2 3\n2 1 1 3\n3 1 1 2", {}, "the ids must be 0 to 2"),
        ("a,b,1\nb,c,x", {"edge_labelled": True}, "line 2: the label is 'x'"),
        ("0 1\n\n1", {}, "line 3 lacks the label of vertex 1"),
        ("1 1 2\n2 1", {}, "line 1 has vertex 1, but the ids must be 0 to 1"),
        ("0 1 1\n0 1", {}, "line 2 has vertex 0"),
        ("0 1\n1 1 2", {}, "line 2 has the neighbour 2"),
        ("0 1 -1", {}, "line 1 has the neighbour -1"),
        ("# 3 0\n0 1\n1 1", {}, "promises 3 vertices, but it has 2"),
        ("# 3 1\n0 1 1 2\n1 1 0 2\n2 1", {}, "promises 1 edges, but it has 3: say so"),
        ("0 1 2\n1 2 2\n2 0 1\n3 0 1", {}, 'may be an edge list with labels.* "# 4 3" first'),
        ("0 1 2\n1 0 2\n2 0 1", {}, "lacks the vertices' labels"),
        ("0 1 1 2\n1 1 0 2 2 1\n2 1 1 1", {}, "may be a graph with edge labels"),
        (KITE, {"edge_labelled": True}, "line 4 lacks an edge label"),
        (TWO_WAYS, {"edge_labelled": True}, "0-1 has two labels"),
    ],
)
def test_a_bad_graph_is_refused(write, text, options, message):
    with pytest.raises(InvalidInput, match=f"some.graph.*{message}"):
        mining.read(write(text), **options)


@pytest.mark.parametrize(
    "text", ["5,7\n7, 9", 'Source;Target\r\n"5";"7"\r\n7;9;', "from\tto\n5\t7\n7\t9"]
)
def test_an_edge_list_may_be_a_csv(write, text):
    graph = mining.read(write(text))
    assert graph.ids[graph.ends].tolist() == [[5, 7], [7, 9]]


def test_the_report_and_the_embeddings(write, tmp_path):
    kite, lines = write(KITE), tmp_path / "lines"
    assert mine("motifs", kite, "--size", 3, "--embeddings", lines, "--json") == {
        "total": 3,
        "size": 3,
        "patterns": [
            {"edges": [[0, 1], [0, 2]], "labels": [1, 1, 5], "count": 2},
            {"edges": [[0, 1], [0, 2], [1, 2]], "labels": [1, 1, 1], "count": 1},
        ],
    }
    assert sorted(lines.read_text().splitlines()) == ["0 1 2", "0 2 3", "1 2 3"]
    assert mine("fsm", kite, "--support", 3, "--embeddings", lines, "--json")["total"] == 3
    assert sorted(lines.read_text().splitlines()) == [
        *("0-1", "0-1 0-2", "0-1 0-2 1-2", "0-1 1-2", "0-2", "0-2 1-2", "1-2")
    ]
    assert mine("cliques", kite, "--size", 2, "--no-labels", "--json")["patterns"] == [
        {"edges": [[0, 1]], "labels": [0, 0], "count": 4}
    ]
    assert "Triangles: 1. Patterns: 1." in mine("triangles", kite)


def test_the_drawing_shows_each_edge_label_in_its_colour(write):
    mine(
        "motifs", write(TWO_WAYS), "--size", 2, "--edge-labelled", "--multigraph", "--draw", "a.png"
    )
    pixels = matplotlib.image.imread("a.png")[:-60, :, :3]  # without the legend
    shown = [
        np.isclose(pixels, hue, atol=0.01).all(axis=2).any() for hue in color_sequences["tab10"]
    ]
    assert shown[:3] == [True, True, False]
    mine("cliques", write(KITE), "--draw", "none.svg")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (("--draw", "a.doc"), "must end in .png"),
        (("--embeddings", "nowhere/a"), "folder that exists"),
        (("--embeddings", "some.graph"), "also the input"),
    ],
)
def test_a_bad_output_is_refused(write, option, message):
    with pytest.raises(InvalidInput, match=message):
        mine("motifs", write(KITE), *option)


def test_a_failed_run_leaves_earlier_embeddings(write, tmp_path):
    earlier = write("0 1\n", "lines")
    with pytest.raises(TooLarge):
        mine("motifs", write(KITE), "--size", 100, "--embeddings", earlier)
    assert earlier.read_text() == "0 1\n"
    assert len(list(tmp_path.iterdir())) == 2


def test_later_configurations_win(write, tmp_path):
    write(TWO_WAYS)
    first = """
        output_active: no
        arabesque.graph.multigraph: no
        arabesque.graph.edge_labelled: true
        arabesque.fsm.support: 9
        giraph.anything: 1
    """
    second = """
        computation: io.arabesque.examples.fsm.FSMComputation
        input_graph_path: some.graph
        input_graph_multigraph: true
        output_active: yes
        output_path: out/fsm
        arabesque.fsm.support: "3"
        colour: 1
    """
    printed = mine("run", write(first, "1.yaml"), write(second, "2.yaml"))
    assert printed.count("Warning") == 1
    assert "colour is unknown" in printed
    assert json.loads((tmp_path / "out/fsm/patterns.json").read_text())["patterns"] == [
        {"edges": [[0, 1]], "labels": [1, 1], "edgeLabels": [7], "support": 3}
    ]
    assert (tmp_path / "out/fsm/embeddings.txt").read_text() == "0-1:7\n1-2:7\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "computation: Field required"),
        ("- a", "key: value"),
        ("arabesque.fsm.suport: 1", "did you mean arabesque.fsm.support"),
        ("a: 1\nb: c: d", "not valid YAML in line 2"),
        ("a: !!python/name:os.getcwd", "not valid YAML"),
        ("computation: my.Own", "must be one of MotifComputation"),
        ("arabesque.motif.maxsize: yes", "arabesque.motif.maxsize: Input should be"),
        ("computation: FSMComputation\ninput_graph_path: gone", "cannot read gone"),
    ],
)
def test_a_bad_configuration_is_refused(write, text, message):
    with pytest.raises(InvalidInput, match=message):
        mine("run", write(text, "job.yaml"))
