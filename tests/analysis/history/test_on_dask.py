"""The same answers from real worker processes."""

import os

import numpy as np
import pytest

from graphium.analysis.cluster import connected
from graphium.analysis.history import Event, TemporalGraph, analyse, time_range
from graphium.analysis.history.own_code import own_function
from graphium.errors import InvalidInput
from tests.analysis.history.answers import printed, untimed
from tests.support.servers import graphium


@pytest.fixture(scope="module")
def graph():
    rows = np.random.default_rng(0).integers([5, 1000, 60, 60, 9000], size=(900, 5)).tolist()
    return TemporalGraph(
        Event("add_edge" if op else "delete_edge", time, f"v{src}", f"v{dst}", {"length_cm": cm})
        for op, time, src, dst, cm in rows
    )


@pytest.mark.parametrize("analyser", ["components", "degree", "pagerank", "length"])
def test_a_cluster_gives_the_answers_of_one_process(graph, scheduler, analyser):
    query = graph, time_range(-50, 1000, 100), [None, 40], analyser
    assert untimed(analyse(*query, scheduler)) == untimed(analyse(*query))


def test_an_analyser_in_a_file_travels_to_the_workers(tmp_path, scheduler):
    (tmp_path / "mine.py").write_text(
        "import os\ndef where(view):\n    return {'pid': os.getpid(), 'edges': view.edge_count}\n"
    )
    (tmp_path / "a.csv").write_text("src,dst,time\n" + "".join(f"{n},0,{n}\n" for n in range(40)))
    options = ["--analyser", f"{tmp_path}/mine.py:where", "--scheduler", scheduler]
    answers = printed(graphium("history", tmp_path / "a.csv", "--step", 1, "--json", *options))
    assert [answer["edges"] for answer in answers] == list(range(1, 41))
    with connected(scheduler) as client:
        assert {each["pid"] for each in answers} <= set(client.run(os.getpid).values())


def test_a_failure_on_a_worker_is_told_as_it_would_be_here(graph, tmp_path, scheduler):
    (tmp_path / "mine.py").write_text("def broken(view):\n    return {}['x']\n")
    with pytest.raises(InvalidInput, match=r"your analyser failed at .*KeyError"):
        list(analyse(graph, [500], [None], own_function(f"{tmp_path}/mine.py:broken"), scheduler))
