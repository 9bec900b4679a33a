"""Importing into a central, and what a bad import leaves behind: nothing."""

import base64
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphium import errors, read
from tests.support.maps import Map
from tests.support.servers import ADMIN, eventually
from tests.support.uploads import leftovers, upload

TOWN = Map(
    """
    A---B---C
        |
        D
    """,
    ways={"ABC": "highway=primary, name=High Street, maxspeed=fast", "BD": "highway=footway"},
)


def test_an_upload_becomes_an_initial_version_with_a_report(central, graph, tmp_path):
    content = TOWN.write(tmp_path / "town.osm.pbf").read_bytes()
    reply = upload(central, graph, "2026.1", "Town (1).OSM.PBF", content, description="first")

    assert reply.status_code == 200
    expected = {"graphName": graph, "version": "2026.1", "state": "INITIAL", "segmentsCount": 3}
    assert reply.json().items() >= (expected | {"description": "first"}).items()
    assert "validTo" not in reply.json()
    report = central.client.report(graph, "2026.1")
    assert {each.street_type: each.segments for each in report.classes} == {
        "primary": 2,
        "footway": 1,
    }
    assert any("way/1" in example for each in report.findings for example in each.examples)


def test_later_inputs_win_and_options_narrow_the_graph(central, graph, tmp_path):
    renamed = Map(TOWN.drawing, ways={"ABC": "highway=primary, name=New Name"})
    inputs = [TOWN.write(tmp_path / "town.osm"), renamed.write(tmp_path / "edits.osm")]
    central.client.import_version(inputs, graph, "both")
    central.client.import_version(inputs, graph, "paths", highway_types=["footway"])
    central.client.import_version(inputs, graph, "west", bounds="8.99,-0.001,9.001,0.001")

    def names(version):
        return [segment.get("name") for segment in central.client.segments(graph, version)]

    assert names("both") == ["New Name", "New Name", None]
    assert names("paths") == [None]
    assert names("west") == ["New Name"]


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("town.osm.pbf", lambda pbf: b"", "empty"),
        ("town.osm.pbf", lambda pbf: pbf[:-20], "town.osm.pbf"),
        ("town.osm", lambda pbf: b"<html><body>Not found</body></html>", "town.osm"),
        (
            "town.osm",
            lambda pbf: b'<osm version="0.6"><node id="1" lat="1" lon="1"/></osm>',
            "road",
        ),
        ("town.docx", lambda pbf: pbf, "format of town.docx"),
    ],
    ids=["empty", "cut", "not OSM", "no roads", "unknown suffix"],
)
def test_a_bad_file_is_refused_by_its_cause(central, graph, tmp_path, name, spoil, cause):
    before = leftovers(central)
    content = spoil(TOWN.write(tmp_path / "town.osm.pbf").read_bytes())
    reply = upload(central, graph, "v1", name, content)

    assert (reply.status_code, reply.json()["exception"]) == (400, "InvalidInput")
    assert cause in reply.json()["message"]
    assert str(central.data) not in reply.text
    assert graph not in central.client.graphs()
    assert leftovers(central) <= before


def test_an_upload_shorter_than_its_declared_length_imports_nothing(central, graph, tmp_path):
    before = leftovers(central)
    route = f"{central.url}/segments/graphs/{graph}/versions/v1"
    file = TOWN.write(tmp_path / "town.osm").read_bytes()
    request = central.http.build_request("POST", route, files={"file": ("town.osm", file)})
    body = request.read()
    head = (
        f"POST {request.url.path} HTTP/1.1\r\nHost: central\r\nContent-Length: {len(body) + 99}\r\n"
        f"Authorization: Basic {base64.b64encode(':'.join(ADMIN).encode()).decode()}\r\n"
        f"Content-Type: {request.headers['content-type']}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", central.port)) as connection:
        connection.sendall(head.encode() + body)
        eventually(lambda: central.client.status().running_imports == 1)
    eventually(lambda: central.client.status().running_imports == 0)
    assert graph not in central.client.graphs()
    assert leftovers(central) <= before

    headers = {"content-type": request.headers["content-type"]}
    reply = central.http.post(route, content=body[:-60], headers=headers)
    assert (reply.status_code, "cut short" in reply.text) == (400, True)


@pytest.mark.parametrize("name", ["../x", "a b", ".", "..", "x\n", "é", "x" * 101])
def test_an_unsafe_name_is_refused(central, towns, name):
    before = central.client.graphs()
    for names in [(name, "v1"), ("roads", name)]:
        with pytest.raises(errors.InvalidInput, match="not a valid name"):
            central.client.import_version(towns["v1"], *names)
        escaped = ["".join(f"%{byte:02x}" for byte in each.encode()) for each in names]
        assert upload(central, *escaped, "v1.parquet", b"x").status_code in (400, 404)
    assert central.client.graphs() == before


def test_a_version_cannot_be_named_current(central, graph, towns):
    with pytest.raises(errors.InvalidInput, match="cannot be named"):
        central.client.import_version(towns["v1"], graph, "Current")


def test_only_an_initial_version_can_be_overwritten(central, graph, towns):
    client = central.client
    client.import_version(towns["v1"], graph, "v")
    with pytest.raises(errors.Conflict, match="exists already"):
        client.import_version(towns["v2"], graph, "v")

    client.import_version(towns["v2"], graph, "v", overwrite=True)
    assert [each["id"] for each in client.segments(graph, "v")] == read(towns["v2"])[
        "id"
    ].to_pylist()

    client.publish(graph, "v")
    for step in ("published", "deleted"):
        with pytest.raises(errors.Conflict, match="cannot be used again"):
            client.import_version(towns["v3"], graph, "v", overwrite=True)
        client.delete(graph, "v")
        assert client.metadata(graph, "v").state == "DELETED", step


def test_of_two_simultaneous_imports_of_one_name_one_wins(central, graph, towns):
    def attempt(town):
        return upload(central, graph, "v", "town.parquet", towns[town].read_bytes()).status_code

    with ThreadPoolExecutor() as threads:
        statuses = dict(zip(["v1", "v2"], threads.map(attempt, ["v1", "v2"]), strict=True))

    assert sorted(statuses.values()) == [200, 409]
    winner = read(towns[min(statuses, key=statuses.get)])
    assert [each["id"] for each in central.client.segments(graph, "v")] == winner["id"].to_pylist()
