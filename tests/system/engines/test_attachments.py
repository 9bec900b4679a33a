"""Attachments, from the client through the central into a satellite's folders."""

import hashlib
import random
import re
import secrets
import tarfile
import threading
from contextlib import closing
from pathlib import Path

import pytest
from pydantic import ValidationError

from central_server.versions.attachments import as_sources
from graphium import Client, errors
from graphium.models.versions import MAX_ATTACHMENTS, Manifest
from tests.support.backends import options_for
from tests.support.proxy import Proxy, damage, flip_a_byte
from tests.support.rig import GRAPH, PATIENT, Rig
from tests.support.servers import ADMIN, eventually

LARGEST = 64 << 20


@pytest.fixture(scope="module")
def shared_rig(shared_site, towns):
    central = shared_site.central(max_upload=LARGEST, **PATIENT)
    with closing(Rig(shared_site, towns, [central])) as rig:
        rig.add("north").client.import_version(towns["v3"], GRAPH, "draft")
        assert not (rig.satellites[0].data / "versions").exists()
        yield rig


@pytest.fixture
def rig(shared_rig):
    shared_rig.reset()
    for each in shared_rig.client.attachments(GRAPH, "draft"):
        shared_rig.client.detach(GRAPH, "draft", each.name)
    return shared_rig


@pytest.fixture
def north(rig):
    return rig.satellites[0]


def route(name, version="draft", graph=GRAPH):
    return f"attachments/graphs/{graph}/versions/{version}/{name}"


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def save(folder, files):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def new_version(rig, folder, files):
    version = secrets.token_hex(4)
    rig.client.import_version(rig.towns["v3"], GRAPH, version)
    rig.client.attach(GRAPH, version, save(folder, files))
    return version


def activate(rig, version):
    rig.client.activate(GRAPH, version)
    assert rig.client.await_consumers(GRAPH) == []


def peak_memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10


def test_files_travel_once_switch_together_and_go_with_their_version(rig, north, tmp_path):
    shared, root = random.Random(1).randbytes(50_000), north.data / "versions" / GRAPH
    old = {"map.osrm.names": shared, "map.osrm.hsgr": b"old", "empty": b""}
    new = {"renamed": shared, "map.osrm.hsgr": b"new"}
    first = new_version(rig, tmp_path / "old", old)
    activate(rig, first)
    assert contents(root / "current") == old

    rig.client.import_version(rig.towns["v4"], GRAPH, "second", keep_source=True)
    with Proxy(rig.central) as proxy, Client(proxy.url, *ADMIN) as client:
        client.attach(GRAPH, "second", save(tmp_path / "new", new))
        assert [each.body for each in proxy.exchanges if each.body] == [b"new"]
    new["source.parquet"] = rig.towns["v4"].read_bytes()
    rig.client.publish(GRAPH, "second")
    assert sum(each.reply == shared for each in north.proxy.seen("files")) == 1
    assert (contents(root / "current"), contents(root / "second")) == (old, new)
    listed = north.client.attachments(GRAPH, "second")
    assert {each.name: each.sha256 for each in listed} == {n: sha256(c) for n, c in new.items()}

    seen, done = set(), threading.Event()

    def read():
        while not done.wait(0.001):
            path = root / "current/map.osrm.hsgr"
            seen.add(path.exists() and path.read_bytes())

    reader = threading.Thread(target=read)
    reader.start()
    try:
        activate(rig, "second")
        assert contents(root / "current") == new
        rig.client.rollback(GRAPH)
        eventually(lambda: (root / "current").readlink().name == first and b"new" in seen)
        activate(rig, "second")
    finally:
        done.set()
        reader.join()
    assert seen == {b"old", b"new"}

    rig.client.backup(tmp_path / "backup.tar")
    with tarfile.open(tmp_path / "backup.tar") as backup:
        assert backup.extractfile(f"files/{sha256(shared)}").read() == shared

    rig.client.delete(GRAPH, first)
    for server in (rig.central, north):
        eventually(lambda server=server: not list(server.data.rglob(sha256(b"old"))))
        assert list(server.data.rglob(sha256(shared)))
    assert not (root / first).exists()
    activate(rig, "v1")
    assert contents(root / "current") == {}


def test_a_download_is_resumed_and_verified_and_damage_is_mended(rig, north, tmp_path):
    content, root = random.Random(2).randbytes(200_000), north.data / "versions" / GRAPH
    version = new_version(rig, tmp_path / "files", {"tiles.tar": content})

    def only_the_attachment(fault):
        return lambda exchange, forward: (
            fault(exchange, forward) if sha256(content) in exchange.path else forward(exchange)
        )

    north.proxy.fault = only_the_attachment(damage("files", how=flip_a_byte))
    with pytest.raises(errors.RolloutFailed, match=r"tiles\.tar does not have the hash"):
        rig.client.activate(GRAPH, version)
    assert not (root / version / "tiles.tar").exists()

    north.proxy.fault = only_the_attachment(damage("files", how=lambda reply: reply[:1000]))
    with pytest.raises(errors.RolloutFailed, match="cannot reach"):
        rig.client.activate(GRAPH, version)
    north.proxy.heal()
    activate(rig, version)
    assert north.proxy.seen("files")[-1].status == 206
    path = root / "current/tiles.tar"
    assert path.read_bytes() == content

    path.chmod(0o644)
    path.write_bytes(flip_a_byte(content))
    eventually(lambda: path.read_bytes() == content)
    path.unlink()
    eventually(lambda: path.exists() and path.read_bytes() == content)
    activate(rig, "v1")


def test_a_large_file_is_never_in_memory(rig, north, tmp_path):
    version = new_version(rig, tmp_path / "files", {"small": b"warms up"})
    with (tmp_path / "large").open("wb") as file:
        file.truncate(LARGEST)
    before = {server: peak_memory(server) for server in (rig.central, north)}
    rig.client.attach(GRAPH, version, tmp_path / "large")
    rig.client.publish(GRAPH, version)
    assert (north.data / "versions" / GRAPH / version / "large").stat().st_size == LARGEST
    assert all(peak_memory(server) - peak < LARGEST / 2 for server, peak in before.items())
    rig.client.delete(GRAPH, version)


@pytest.mark.parametrize(
    "name", ["..", "%2E%2E", ".hidden", "a%2Fb", "-p", "a%00", "a%0A", "x" * 101]
)
def test_a_name_cannot_leave_its_folder(rig, name):
    assert rig.central.http.put(route(name), content=b"x").status_code in (400, 404, 405)
    assert rig.client.attachments(GRAPH, "draft") == []


@pytest.mark.parametrize("name", ["../up", "/etc/passwd", "", ".."])
def test_a_satellite_takes_no_plan_with_such_a_name(name):
    part = {"size": 0, "sha256": sha256(b""), "digest": f"0-{sha256(b'')}"}
    with pytest.raises(ValidationError, match="not a valid name"):
        Manifest(parts={f"attachments/{name}": part})


def test_what_is_refused(rig, tmp_path):
    http = rig.central.http
    assert http.put(route("Map"), content=b"first").is_success
    refusals = [
        (http.put(route("map"), content=b"x"), 409, "only in case"),
        (http.put(route("x", "v1"), content=b"x"), 409, "has been published"),
        (http.put(route("x", "current"), content=b"x"), 409, "has been published"),
        (http.put(route("x", "none"), content=b"x"), 404, "no version"),
        (http.put(route("Map"), content=b"x", params={"sha256": sha256(b"y")}), 400, "SHA-256"),
        (http.put(route("x"), files={"file": b"x"}), 400, "curl -T"),
        (http.put(route("x"), content=iter([bytes(1 << 20)] * 65)), 413, "--max-upload"),
        (http.post(route("x"), params={"sha256": sha256(b"y")}), 404, "this hash"),
        (http.delete(route("x")), 404, "no attachment"),
        (rig.satellites[0].http.put(route("x"), content=b"x"), 409, "on its central"),
    ]
    for reply, status, words in refusals:
        assert (reply.status_code, words in reply.text) == (status, True), reply.text

    tree = save(tmp_path / "tree", {"a": b"a"})
    (tree / "deeper").mkdir()
    with pytest.raises(errors.InvalidInput, match="not a plain file"):
        rig.client.attach(GRAPH, "draft", tree)
    with pytest.raises(errors.InvalidInput, match="two of the files"):
        rig.client.attach(GRAPH, "draft", [tree / "a", save(tmp_path / "other", {"a": b"b"})])
    assert [each.sha256 for each in rig.client.attachments(GRAPH, "draft")] == [sha256(b"first")]


def test_commands(rig, tmp_path):
    (tmp_path / "my map").write_bytes(b"map")
    cli, target = rig.central.cli, tmp_path / "copy"
    added = cli("attachment", "add", GRAPH, "draft", tmp_path / "my map", "--name", "map")
    assert sha256(b"map") in added.stdout, added.stderr
    assert cli("attachment", "get", GRAPH, "draft", "map", target).returncode == 0
    assert target.read_bytes() == b"map"

    (rig.central.data / "files" / sha256(b"map")).write_bytes(b"mop")
    with pytest.raises(errors.Corrupt):
        rig.client.save_attachment(GRAPH, "draft", "map", target)
    assert target.read_bytes() == b"map"


def test_the_number_of_files_is_limited(rig):
    http, known = rig.central.http, {"sha256": sha256(b"x")}
    http.put(route("0"), content=b"x").raise_for_status()
    replies = [http.post(route(n), params=known) for n in range(1, MAX_ATTACHMENTS + 1)]
    assert [reply.status_code for reply in replies[-2:]] == [200, 413]
    assert http.put(route("0"), content=b"replaced").is_success
    rig.client.import_version(rig.towns["v3"], GRAPH, "draft", overwrite=True)
    assert rig.client.attachments(GRAPH, "draft") == []


@pytest.mark.parametrize(
    ("inputs", "names"),
    [
        (["andorra-2016.07.osm.pbf"], ["source.osm.pbf"]),
        (["Andorra.PBF"], ["source.osm.pbf"]),
        (["a.osm.bz2", "1.osc.gz", "x"], ["source-1.osm.bz2", "source-2.osc.gz", "source-3"]),
    ],
)
def test_sources_have_the_same_names_in_every_version(inputs, names):
    assert list(as_sources(list(map(Path, inputs)))) == names


def test_on_postgresql_and_s3_and_a_view_gets_none(site, towns, tmp_path):
    with options_for("postgresql") as options:
        central = site.central(**options)
        client, http = central.client, central.http
        client.import_version(towns["v1"], GRAPH, "draft")
        client.attach(GRAPH, "draft", save(tmp_path / "files", {"a": b"abc", "b": b""}))
        client.detach(GRAPH, "draft", "b")
        (central.data / "cache" / sha256(b"abc")).unlink()
        assert http.get(route("a"), headers={"Range": "bytes=1-"}).content == b"bc"
        assert [each.name for each in client.attachments(GRAPH, "draft")] == ["a"]

        client.create_view("main", GRAPH, where="frc = 0")
        assert client.attachments("main", "draft") == []
        assert http.get(route("a", graph="main")).status_code == 404
        assert http.put(route("c", graph="main"), content=b"").status_code == 409
        central.kill()
