"""What the released commit stored opens whole. `make.py` says what the archive holds."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from graphium import Client
from tests.support.backends import BACKENDS, options_for
from tests.support.maps import Map
from tests.support.servers import eventually
from tests.system.released.replies import ATTACHMENT, GRAPH, READER, VIEW, replies

# The map of the stored v2, with signals.
SIGNALLED = Map(
    """
    A---B---C---D
    |   |   |   |
    E---F---G---H
    """,
    ways={
        **{"ABCD": "highway=primary, name=Große Straße", "AE": "", "CG": "oneway=yes"},
        **{"EFGHD": "", "BF": "maxspeed=30"},
    },
    nodes={"H": "highway=traffic_signals"},
    restrictions=[("AE", "A", "ABCD", "restriction=no_right_turn")],
)


@pytest.fixture
def released(tmp_path):
    """Unpacks central/, satellite/ and backup.tar, and gives the released servers' replies."""
    with tarfile.open(Path(__file__).with_name("9697ac4.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(tmp_path)
    return json.loads((tmp_path / "replies.json").read_text())


def without_new_members(found, expected):
    """A later release may add members to a reply, but not change or drop one."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {n: without_new_members(found[n], expected[n]) for n in expected if n in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(without_new_members, found, expected))
    return found


def assert_same(server, expected):
    for route, found in replies(server, expected).items():
        assert without_new_members(found, expected[route]) == expected[route], route


def assert_whole(central, released, folder):
    assert_same(central, released["central"])
    with Client(central.url, *READER) as reader:
        reader.save_attachment(GRAPH, "v2", ATTACHMENT, folder / ATTACHMENT)
    assert (folder / ATTACHMENT).read_text() == "made from v2"


def point_to(central, satellite, old_url):
    """The central had another port when the folders were made. Change only that."""
    with closing(sqlite3.connect(satellite.data / "subscriptions.sqlite")) as database, database:
        change = "UPDATE subscriptions SET entry = replace(entry, ?1, ?2) WHERE instr(entry, ?1)"
        assert database.execute(change, [old_url, central.url]).rowcount == 2


def test_a_satellites_folder_serves_alone_and_then_follows_its_central(site, released, tmp_path):
    central = site.server("central", "central", data=tmp_path / "central")
    satellite = site.server("satellite", "north", data=tmp_path / "satellite", start_timeout=0.1)
    point_to(central, satellite, released["centralUrl"])
    held = {path: path.stat().st_ino for path in satellite.data.glob("graphs/*/*.parquet")}
    assert held
    satellite.start()
    eventually(lambda: satellite.current(GRAPH) == satellite.current(VIEW) == "v2")
    for name in (GRAPH, VIEW):  # a folder that was copied is verified, the current version first
        eventually(lambda name=name: satellite.read(name, "v1").is_success)
    assert_same(satellite, released["satellite"])

    central.start()
    assert_whole(central, released, tmp_path)
    eventually(lambda: all(m.up_to_date for m in central.client.fleet(GRAPH).groups[0].members))
    assert {path: path.stat().st_ino for path in held} == held
    central.client.activate(GRAPH, "v3")
    for name in (GRAPH, VIEW):
        eventually(lambda name=name: satellite.current(name) == "v3")
        assert satellite.client.segments(name) == central.client.segments(name)

    lane = central.client.segments(GRAPH)[0]["id"]
    central.client.write_layer(GRAPH, "tolls", [{"segmentId": lane, "toll": 2}])
    layers = [f"layers/graphs/{GRAPH}/versions/v3/{name}" for name in ("closures", "tolls")]
    expected = replies(central, layers)
    assert all(expected.values())
    eventually(lambda: replies(satellite, layers) == expected)
    assert not central.client.fleet(GRAPH).lost_records


def test_stored_versions_route_and_are_followed_by_an_import_under_todays_rules(
    site, released, tmp_path
):
    central = site.server("central", "central", data=tmp_path / "central").start()
    satellite = site.server("satellite", "north", data=tmp_path / "satellite")
    point_to(central, satellite, released["centralUrl"])
    satellite.start()
    points = [SIGNALLED.locations[node] for node in "AD"]
    before = central.client.route(GRAPH, points, "v2", time="2027-01-04T12:00")

    central.client.import_version(SIGNALLED.write(tmp_path / "v4.osm"), GRAPH, "v4")
    central.client.activate(GRAPH, "v4")
    for name in (GRAPH, VIEW):
        eventually(lambda name=name: satellite.current(name) == "v4")
        assert satellite.client.segments(name) == central.client.segments(name)
    assert any(segment["nodeTags"] for segment in satellite.client.segments(GRAPH))
    after = satellite.client.route(GRAPH, points, time="2027-01-04T12:00")
    assert after.length == before.length > 0
    assert after.duration > before.duration


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_backup_is_restored(site, released, tmp_path, backend):
    with options_for(backend) as options:
        central = site.server("central", "central", **options).start()
        central.client.restore(tmp_path / "backup.tar")
        assert_whole(central, released, tmp_path)
        central.stop()
