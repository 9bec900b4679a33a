"""The rows of the fault table about a satellite's files and its disk."""

import json
import socket
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

from graphium.conversion import write_graph
from graphium.errors import RolloutFailed
from tests.support.needs import lacking, program
from tests.support.random_graphs import random_graph, stream_of
from tests.support.rig import GRAPH, Rig, files_of, member_id
from tests.support.servers import ADMIN, eventually


@pytest.fixture(scope="module")
def shared_rig(shared_site, towns):
    with closing(Rig(shared_site, towns)) as rig:
        yield rig.add("north")


@pytest.fixture(scope="module")
def small(shared_rig, tmp_path_factory):
    """A satellite on a disk of 16 MB, which only its own process has mounted."""
    data = tmp_path_factory.mktemp("small")
    mount = 'mount -t tmpfs -o size=16m none "$0" && exec "$@"'
    mounting = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, data]
    if subprocess.run([*mounting, "true"], check=False).returncode:
        lacking("the right to mount a tmpfs in a namespace of its own")
    command = [*mounting, sys.executable, "-m", "satellite_server"]
    satellite = shared_rig.launch("small", data=data, command=command)
    satellite.ballast = Path(f"/proc/{satellite.process.pid}/root{data}/ballast")
    shared_rig.satellites.append(satellite)
    return satellite


def fill(path, leave=0):
    with path.open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(1 << 20))
        file.truncate(file.tell() - leave)


def flip_a_byte(path):
    with path.open("r+b") as file:
        middle = file.seek(path.stat().st_size // 2)
        (byte,) = file.read(1)
        file.seek(middle)
        file.write(bytes([byte ^ 1]))


def downloads(satellite):
    return [each for each in satellite.proxy.exchanges if each.kind in ("files", "deltas")]


@pytest.mark.parametrize("harm", [flip_a_byte, Path.unlink], ids=["corrupt", "missing"])
def test_next_version_corrupt_or_missing(rig, north, harm):
    """The satellite cannot get it again until its vote is in."""

    def no_downloads(exchange, forward):
        if exchange.kind in ("files", "deltas"):
            exchange.answer(404, b"")
        else:
            forward(exchange)

    north.proxy.fault = no_downloads
    with rig.recording() as reads:
        for path in reversed(files_of(north, rig, rig.new)):
            harm(path)
        with pytest.raises(RolloutFailed, match=rf"north [^;]*version {rig.new}"):
            rig.activate(reads)
        assert rig.status().outcome.activation.phase == "check"
        assert not any(sync.readiness.get("vote") for sync in north.proxy.exchanges)
        reads.await_reads(north, of=rig.old)
        assert not reads.failed
        north.proxy.heal()
        eventually(lambda: rig.new in rig.member(north).ready)
        rig.activate(reads)
    assert north.client.segments(GRAPH) == rig.client.segments(GRAPH)


def test_view_missing(rig, north):
    rig.client.create_view("main_roads", GRAPH, where="frc < 4")
    (viewer,) = rig.site.satellites("viewer", gate_timeout=0.3)
    viewer.subscribe("main_roads", north.proxy)
    rig.client.publish(GRAPH, rig.new)
    preview = rig.central.http.get("graphs/main_roads/preview?groupname=all&protocol=2")
    part = preview.json()["keep"][rig.new]["manifest"]["parts"]["segments"]
    stored = rig.central.data / "files" / part["sha256"]
    aside = stored.rename(stored.with_name("aside"))
    for path in [
        *rig.central.data.glob(f"cache/*{part['digest']}*"),
        *viewer.data.glob(f"graphs/*/{part['digest']}.*"),
    ]:
        path.unlink()
    with rig.recording() as reads:
        reads.watch(viewer, "main_roads")
        with pytest.raises(RolloutFailed, match=r"viewer [^;]*missing from the store"):
            rig.activate(reads)
        assert rig.status().outcome.activation.phase == "check"
        aside.rename(stored)
        eventually(lambda: viewer.read("main_roads", rig.new, ids=0).is_success)
        rig.activate(reads)
        reads.await_reads(north, viewer, of=rig.new)
    assert viewer.client.segments("main_roads") == rig.client.segments("main_roads")
    viewer.kill()
    rig.client.evict(GRAPH, "viewer")
    rig.client.delete_view("main_roads")


def test_current_version_corrupt(rig, north):
    with rig.recording() as reads:
        files = files_of(north, rig, rig.old)
        north.proxy.cut()
        for path in reversed(files):
            flip_a_byte(path)
        assert north.current(GRAPH) == 503
        north.proxy.heal()
        reads.await_reads(north, of=rig.old)
    assert 200 in {download.status for download in downloads(north)}
    assert north.client.segments(GRAPH) == rig.client.segments(GRAPH)


def test_long_read_spans_commit_and_deletion(rig, north, tmp_path):
    """The reply is far larger than the buffers between the satellite and its reader."""
    write_graph(stream_of(random_graph(40_000)), tmp_path / "city.parquet")
    rig.client.import_version(tmp_path / "city.parquet", GRAPH, "city")
    rig.client.publish(GRAPH, "city", force=True)
    narrow = httpx.HTTPTransport(socket_options=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)])
    route = f"{north.url}/segments/graphs/{GRAPH}/versions/current"
    with rig.recording() as reads, httpx.Client(auth=ADMIN, transport=narrow, timeout=60) as http:
        rig.activate(reads, "city")
        reads.await_reads(north, of="city")
        copy, _ = files_of(north, rig, "city")
        with http.stream("GET", route, headers={"Accept-Encoding": "identity"}) as reply:
            rig.activate(reads)
            rig.client.delete(GRAPH, "city")
            eventually(lambda: not copy.exists())
            content = reply.read()
    document = json.loads(content)
    assert len(content) > 15_000_000
    assert (
        reply.headers["Graphium-Version"] == document["graphVersionMetadata"]["version"] == "city"
    )
    assert len(document["waysegment"]) == 40_000


def test_disk_full(small, rig):
    rig.client.import_version(rig.towns["v3"], GRAPH, "v3")
    fill(small.ballast, leave=200_000)
    with rig.recording() as reads:
        with pytest.raises(RolloutFailed, match=r"small.*(No space left|disk is full)"):
            rig.client.publish(GRAPH, "v3")
        assert rig.status().states["v3"] == "PUBLISH_FAILED"
        reads.await_reads(small, of=rig.old)
        small.ballast.unlink()
        eventually(lambda: rig.status().states["v3"] == "SYNCHRONIZED")
    assert not reads.failed


def test_a_member_that_is_evicted_for_its_full_disk_stops_serving(small, rig, north):
    fill(small.ballast)
    with rig.recording(rig.central, north) as reads:
        switch = reads.expect(rig.new)
        rig.request().raise_for_status()
        assert "cannot store its plan" in eventually(lambda: rig.member(small).fault)
        rig.client.evict(GRAPH, member_id(small))
        assert rig.outcome() is None
        switch.committed()
        eventually(lambda: small.current(GRAPH) != rig.old)
        reads.watch(small)
        small.ballast.unlink()
        reads.await_reads(north, small, of=rig.new)
