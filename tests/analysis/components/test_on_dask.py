"""Streams and roads on two worker processes."""

import os
import signal

import numpy as np
import pytest

from graphium.analysis.cluster import connected
from graphium.analysis.components import streams
from graphium.analysis.components.replay import cheapest, replay
from graphium.analysis.components.report import Method, SketchOptions
from graphium.analysis.components.roads import road_components
from graphium.analysis.components.spread import Spread
from graphium.errors import InvalidInput, Unreachable
from tests.support.edge_streams import binary, random_updates, typed
from tests.support.random_graphs import random_graph


@pytest.mark.parametrize(
    ("vertices", "method"), [(3000, Method.SKETCH), (3000, Method.EXACT), (9000, Method.EXACT)]
)
def test_a_stream_gives_what_it_does_in_one_process(
    scheduler, tmp_path, monkeypatch, vertices, method
):
    """The sketches come back in several parts. The exact ones are a matrix and a list."""
    monkeypatch.setattr(streams, "BLOCK_UPDATES", 1500)
    path, updates = tmp_path / "stream", typed(random_updates(np.random.default_rng(1), vertices))
    path.write_bytes(binary(vertices, updates))
    how = {"after": [2000], "top": vertices, "method": method, "options": SketchOptions(seed=1)}
    assert list(replay(path, scheduler=scheduler, **how)) == list(replay(path, **how))


def test_roads_do_too(scheduler):
    graph = random_graph(500)
    assert road_components(graph, scheduler=scheduler) == road_components(graph)


def test_a_bad_update_is_refused_with_its_offset(scheduler, tmp_path):
    (path := tmp_path / "stream").write_bytes(binary(3, [(0, 0, 1), (0, 0, 3)]))
    with pytest.raises(InvalidInput, match="offset 21"):
        list(replay(path, scheduler=scheduler))


def test_a_lost_worker_is_an_error_and_not_a_wrong_answer(own_scheduler):
    blocks = np.array([[(0, 1)], [(1, 2)]], np.uint32)
    with connected(own_scheduler) as client:
        spread = Spread(client, cheapest(3, 2))
        assert spread.after(blocks).labels().tolist() == [0, 0, 0]
        os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        with pytest.raises(Unreachable, match="worker was lost with its part of the data"):
            spread.after([])
