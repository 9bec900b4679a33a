"""The rows of the fault table about downloads, and deltas."""

import secrets
from contextlib import closing

import pytest

from graphium.conversion import write_graph
from graphium.errors import RolloutFailed
from tests.support.proxy import Lost, damage, flip_a_byte
from tests.support.random_graphs import random_graph, stream_of
from tests.support.rig import GRAPH, Rig
from tests.support.servers import eventually


@pytest.fixture(scope="module")
def shared_rig(shared_site, towns):
    with closing(Rig(shared_site, towns)) as rig:
        yield rig.add("north")


@pytest.fixture
def arriving(rig, north):
    """A version that north does not hold, with reads checked while it arrives."""
    version = secrets.token_hex(4)
    rig.client.import_version(rig.towns["v3"], GRAPH, version)
    with rig.recording() as reads:
        yield version
        assert north.client.segments(GRAPH, version) == rig.client.segments(GRAPH, version)
    assert not reads.failed
    rig.client.delete(GRAPH, version)
    eventually(lambda: len(list(north.data.glob("graphs/*/*"))) == 4)


def await_state(rig, version, state):
    eventually(lambda: rig.status().states[version] == state)


def test_a_delta_is_used_when_an_earlier_version_is_held_even_after_an_outage(rig, north, arriving):
    def lose_downloads(exchange, forward):
        if exchange.kind in ("deltas", "files"):
            raise Lost
        forward(exchange)

    north.proxy.fault = lose_downloads
    with pytest.raises(RolloutFailed, match="cannot reach"):
        rig.client.publish(GRAPH, arriving)
    north.proxy.heal()
    await_state(rig, arriving, "SYNCHRONIZED")
    (download,) = [
        each for each in north.proxy.exchanges if each.kind != "sync" and each.status == 200
    ]
    assert download.kind == "deltas"
    assert len(download.reply) < rig.towns["v3"].stat().st_size / 5


def test_a_damaged_delta_gives_way_to_the_full_file(rig, north, arriving):
    north.proxy.fault = damage("deltas", how=flip_a_byte)
    rig.client.publish(GRAPH, arriving)
    assert north.proxy.seen("deltas")[-1].status == 200
    assert [download.status for download in north.proxy.seen("files")] == [200]


def test_a_delta_that_is_larger_gives_way_to_the_full_file(rig, north, tmp_path):
    write_graph(stream_of(random_graph(10, seed=7)), tmp_path / "village.parquet")
    rig.client.import_version(tmp_path / "village.parquet", GRAPH, "village")
    rig.client.publish(GRAPH, "village", force=True)
    delta, (full,) = north.proxy.seen("deltas")[-1], north.proxy.seen("files")
    assert len(delta.reply) >= len(full.reply)
    assert len(north.client.segments(GRAPH, "village")) == 10
    rig.client.delete(GRAPH, "village")


@pytest.mark.parametrize("kind", ["deltas", "files"])
def test_download_interrupted(rig, north, arriving, kind):
    cut_short = damage(kind, how=lambda content: content[: len(content) // 2])

    def fault(exchange, forward):
        if exchange.kind == "deltas" != kind:
            raise Lost
        cut_short(exchange, forward)

    north.proxy.fault = fault
    with pytest.raises(RolloutFailed, match=r"north.*cannot reach"):
        rig.client.publish(GRAPH, arriving)
    assert rig.status().states[arriving] == "PUBLISH_FAILED"
    north.proxy.heal()
    await_state(rig, arriving, "SYNCHRONIZED")
    first, *resumed = [each for each in north.proxy.seen(kind) if each.status < 300]
    assert {each.status for each in resumed} == {206}
    whole = int(first.reply_headers["content-length"])
    assert sum(len(each.reply) for each in [first, *resumed]) == whole


def test_download_with_a_wrong_hash(rig, north, arriving):
    north.proxy.fault = damage("deltas", "files", how=flip_a_byte)
    with pytest.raises(RolloutFailed, match="does not have the hash in its manifest"):
        rig.client.publish(GRAPH, arriving)
    assert rig.status().states[arriving] == "PUBLISH_FAILED"
    assert north.read(GRAPH, arriving, ids=0).status_code == 503
    north.proxy.heal()
    await_state(rig, arriving, "SYNCHRONIZED")
