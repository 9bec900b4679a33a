"""Predicates spread over real Dask workers."""

import asyncio
import json

import pytest

from graphium import errors
from graphium.analysis.cluster import connected
from graphium.analysis.query.batching import Batcher
from graphium.analysis.query.dialect import ask
from graphium.analysis.query.limits import DEFAULT
from graphium.analysis.query.postings import Postings
from graphium.analysis.query.shards import Sharded
from graphium.rdf import reader
from graphium.rdf.loading import load
from tests.support.needs import real_data
from tests.support.queries import DIRECTOR, FILMS, expected, predicates_held, saved
from tests.support.servers import eventually, graphium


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


def test_concurrent_queries_share_their_calls_and_keep_their_own_answers(client, tmp_path):
    lines = [f'<a{n}> <p> <b{n % 7}> .\n<b{n % 7}> <q> "{n}" .' for n in range(100)]
    lines += [f"<hub> <p> <spoke{n}> ." for n in range(5000)]
    path = saved(tmp_path, "\n".join(lines))
    batcher, alone = Batcher(Sharded.load(client, [path]), DEFAULT), Postings(load([path]))
    short = [f"{{ me(_xid_: a{n}) {{ p {{ q(first: {n % 3}) }} }} }}" for n in range(110)]

    async def together():
        queries = [*short, "{ me(_xid_: hub) { p } }", "{ me(_uid_: x) }"]
        given_up = asyncio.create_task(batcher.ask(short[0]))
        asyncio.get_running_loop().call_soon(given_up.cancel)
        return await asyncio.gather(*map(batcher.ask, queries), return_exceptions=True)

    client.run(count_calls)
    *answers, long, bad = asyncio.run(together())
    assert answers == [ask(alone, query) for query in short]
    assert long is None
    assert isinstance(bad, errors.InvalidInput)
    assert sum(client.run(lambda dask_worker: dask_worker.calls).values()) == 3


@pytest.mark.parametrize("loaded", [False, True])
def test_workers_keep_nothing_but_their_shards(client, tmp_path, loaded):
    path = saved(tmp_path, FILMS)
    sharded = Sharded.of(client, load([path])) if loaded else Sharded.load(client, [path])

    def held(dask_worker):
        return len(dask_worker.data), len(dask_worker.state.actors)

    eventually(lambda: list(client.run(held).values()) == [(0, 1), (0, 1)])
    assert ask(sharded, DIRECTOR)["me"]


def test_a_bad_line_is_named_from_a_worker(client, tmp_path):
    with pytest.raises(errors.InvalidInput, match=r"triples\.rdf, line 2"):
        Sharded.load(client, [saved(tmp_path, "<a> <p> <b> .\n<a>")])


def test_the_command_takes_a_scheduler(scheduler, tmp_path):
    path = saved(tmp_path, FILMS)
    done = graphium("query", path, DIRECTOR, "--scheduler", scheduler)
    assert json.loads(done.stdout) == ask(Postings(load([path])), DIRECTOR)
