"""Predicates spread over real Dask workers."""

import json

import pytest

from graphium import errors
from graphium.analysis.cluster import connected
from graphium.analysis.query.dialect import ask
from graphium.analysis.query.postings import Postings
from graphium.analysis.query.shards import Sharded
from graphium.rdf import reader
from graphium.rdf.loading import load
from tests.support.needs import real_data
from tests.support.queries import DIRECTOR, FILMS, expected, predicates_held, saved
from tests.support.servers import graphium


@pytest.fixture
def client(scheduler):
    with connected(scheduler) as client:
        yield client


def count_calls(dask_worker):
    """Count the calls that reach a worker over the network."""
    handle, dask_worker.calls = dask_worker.actor_execute, 0

    async def counted(**message):
        dask_worker.calls += 1
        return await handle(**message)

    dask_worker.handlers["actor_execute"] = counted


def test_shards_answer_like_one_machine(client, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 200_000)
    path = real_data("analysis/rdf/spielberg.rdf")
    table, sharded = load([path]), Sharded.load(client, [path])
    first, second = client.run(predicates_held).values()
    assert first
    assert second
    assert first ^ second == set(table["predicate"].to_pylist())
    for source in (sharded, Sharded.of(client, table)):
        for case in (case for case in expected()["cases"] if case["file"] == path.name):
            assert ask(source, case["query"]) == ask(Postings(table), case["query"])


def test_network_calls_grow_with_predicates_and_not_with_results(client, tmp_path):
    lines = [
        f"<{star}> <p0> <{star}{n}.0> ."
        for star, size in [("few", 1), ("many", 1000)]
        for n in range(size)
    ]
    for tip in [line.split()[2][1:-3] for line in lines]:
        lines += [f"<{tip}.{level - 1}> <p{level}> <{tip}.{level}> ." for level in range(1, 4)]
    sharded = Sharded.load(client, [saved(tmp_path, "\n".join(lines))])
    for predicates in (1, 2, 4):
        path = "".join(f"p{level} {{" for level in range(predicates)) + "}" * predicates
        for star, size in (("few", 1), ("many", 1000)):
            client.run(count_calls)
            answer = ask(sharded, f"{{ me(_xid_: {star}) {{ {path} }} }}")
            assert json.dumps(answer).count("_uid_") == 1 + size * predicates
            calls = client.run(lambda dask_worker: dask_worker.calls)
            assert sum(calls.values()) == 1 + predicates  # one finds the root


def test_a_bad_line_is_named_from_a_worker(client, tmp_path):
    with pytest.raises(errors.InvalidInput, match=r"triples\.rdf, line 2"):
        Sharded.load(client, [saved(tmp_path, "<a> <p> <b> .\n<a>")])


def test_the_command_takes_a_scheduler(scheduler, tmp_path):
    path = saved(tmp_path, FILMS)
    done = graphium("query", path, DIRECTOR, "--scheduler", scheduler)
    assert json.loads(done.stdout) == ask(Postings(load([path])), DIRECTOR)
