"""Large replies: they are whole or plainly cut off, and their readers hold up nobody else."""

import asyncio
import http.client
import socket
from contextlib import ExitStack

import pytest
from starlette.responses import Response

from graphium.conversion import write_graph
from graphium.errors import Unavailable
from graphium.server.exports import MAX_EXPORTS, MAX_UNSENT_BYTES, limited
from tests.support.random_graphs import random_graph, stream_of
from tests.support.servers import eventually, stalled_reader

GRAPH = "roads"
EXPORT = f"segments/graphs/{GRAPH}/versions/v1"
TABLE = random_graph(3000)
IDS = TABLE["id"].to_pylist()
NOTES = dict.fromkeys(IDS[::2], 1) | {IDS[1]: 3000}
"""How many records some segments have."""


@pytest.fixture(scope="module")
def roads(tmp_path_factory):
    path = tmp_path_factory.mktemp("roads") / "roads.parquet"
    write_graph(stream_of(TABLE), path)
    return path


@pytest.fixture(scope="module")
def central(shared_site, roads):
    central = shared_site.central()
    for version in ("v1", "v2"):
        central.client.import_version(roads, GRAPH, version)
    central.client.activate(GRAPH, "v1", force=True)
    notes = [{"segmentId": id, "n": n} for id, count in NOTES.items() for n in range(count)]
    central.client.write_layer(GRAPH, "notes", notes)
    return central


def notes_on(segments):
    return {each["id"]: len(each.get("xInfo", {}).get("notes", [])) for each in segments}


def status_of(client):
    return int(client.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL)[9:])


@pytest.mark.parametrize("ids", [None, IDS[1:3], IDS[3:2900:2], IDS[5:1500]])
def test_an_export_in_chunks_has_each_segment_and_record_once(central, ids):
    segments = central.client.segments(GRAPH, ids=ids)
    assert [each["id"] for each in segments] == (ids or IDS)
    assert notes_on(segments) == {id: NOTES.get(id, 0) for id in ids or IDS}


def test_a_layer_in_chunks_has_each_record_once(central):
    records = [(each["segmentId"], each["n"]) for each in central.client.records(GRAPH, "notes")]
    assert sorted(records) == sorted((id, n) for id, count in NOTES.items() for n in range(count))
    assert [each.records for each in central.client.layers(GRAPH)] == [len(records)]


def test_stalled_readers_are_limited_and_hold_up_no_small_read_or_activation(central):
    with ExitStack() as stack:
        route = EXPORT + "?layers=false"
        clients = [
            stack.enter_context(stalled_reader(central, route)) for _ in range(MAX_EXPORTS + 2)
        ]
        assert sorted(map(status_of, clients)) == [200] * MAX_EXPORTS + [503] * 2
        assert len(central.client.segments(GRAPH, ids=IDS[2:70])) == 68
        central.client.activate(GRAPH, "v2", force=True)
    eventually(lambda: central.http.get(route).is_success)


def test_a_stalled_reader_is_dropped_and_sees_the_cut(site, roads):
    central = site.central(send_timeout=0.5)
    central.client.import_version(roads, GRAPH, "v1")
    with stalled_reader(central, EXPORT) as client:
        eventually(lambda: "Dropped a client" in central.log.read_text())
        with http.client.HTTPResponse(client) as reply:
            reply.begin()
            assert reply.status == 200
            with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
                reply.read()


def test_replies_that_were_made_whole_share_one_limit():
    body, scope = bytes(MAX_UNSENT_BYTES // 2 + 1), {"type": "http"}

    async def main():
        stalled, reading, taken = asyncio.Event(), asyncio.Event(), []

        async def send(message):
            stalled.set()
            await reading.wait()
            taken.append(len(message.get("body", b"")))

        first = asyncio.create_task(limited(Response(body))(scope, asyncio.Event().wait, send))
        await stalled.wait()
        with pytest.raises(Unavailable, match="too many large replies"):
            await limited(Response(body))(scope, asyncio.Event().wait, send)
        reading.set()
        await first
        await limited(Response(body))(scope, asyncio.Event().wait, send)
        assert sum(taken) == 2 * len(body)

    asyncio.run(main())
