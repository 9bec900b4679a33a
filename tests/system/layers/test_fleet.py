"""Layers on a real central and satellite, as the roads change under them."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from central_server.layers.compaction import MAX_DELETED_ORIGINS
from graphium import errors
from graphium.catalog import tables
from graphium.catalog.database import Catalog
from tests.support.servers import eventually
from tests.system.layers.towns import NEW, OLD, on, records, unordered


@pytest.fixture(scope="module")
def satellite(shared_site):
    return shared_site.satellites("north", workers=2)[0]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    return {"old": OLD.write(folder / "old.osm"), "new": NEW.write(folder / "new.osm")}


@pytest.fixture
def client(central, satellite, graph, files):
    """The old map is current, and the new one imported."""
    for version, file in files.items():
        central.client.import_version(file, graph, version)
    central.client.activate(graph, "old")
    satellite.subscribe(graph, central)
    yield central.client
    for subscription in satellite.client.subscriptions():
        satellite.client.unsubscribe(subscription.view_name)


def test_records_follow_splits_merges_and_reversals_and_nothing_is_lost(
    central, satellite, client, graph
):
    turn = {"toSegmentId": OLD.segment("CF")["id"], "directionTow": True, "toTow": True}
    early = [
        on(OLD, "ABC", startShare=0.25, endShare=1, toll=1),
        on(OLD, "CD", directionTow=True, startShare=0, endShare=0.25, toll=2),
        on(OLD, "DG", toll=3),
        on(OLD, "ABC", toll=4) | turn,
    ]
    assert client.write_layer(graph, "tolls", early).added == 4  # between import and activation
    eventually(lambda: records(satellite, graph, "tolls") == unordered(early))

    client.activate(graph, "new", force=True)
    carried = [
        on(NEW, "AB", startShare=0.5, endShare=1, toll=1),
        on(NEW, "BC", toll=1),
        on(NEW, "DC", directionTow=False, startShare=0.75, endShare=1, toll=2),
        on(NEW, "BC", toll=4) | turn,
    ]
    assert (
        records(satellite, graph, "tolls") == records(central, graph, "tolls") == unordered(carried)
    )
    (orphan,) = client.orphans(graph, "tolls")
    assert (orphan["version"], orphan["record"], orphan["lon"]) == ("old", early[2], 9.012)

    late = [on(NEW, "AB", toll=5), on(NEW, "EB", toll=6)]
    client.write_layer(graph, "tolls", late)  # just before a rollback
    client.rollback(graph)
    merged = on(OLD, "ABC", startShare=0, endShare=0.5, toll=5)
    assert records(satellite, graph, "tolls") == unordered([*early, merged])
    assert [each["record"] for each in client.orphans(graph, "tolls")] == [late[1]]


def test_fields_for_one_direction_change_sides_on_a_reversed_road(client, graph):
    sides = {"speed_tow": 30, "speed_bkw": 50, "maxWeightForward": 7, "TOLL (BKW)": 2, "tow": 1}
    client.write_layer(graph, "limits", [on(OLD, "CD", **sides), on(OLD, "CF", **sides)])
    turned = {"speed_bkw": 30, "speed_tow": 50, "maxWeightBackward": 7, "TOLL (TOW)": 2, "tow": 1}
    assert unordered(client.records(graph, "limits", "new")) == unordered(
        [on(NEW, "DC", **turned), on(NEW, "CF", **sides)]
    )


def test_exported_closures_have_times_that_a_spreadsheet_keeps(central, client, graph, tmp_path):
    closure, path = on(OLD, "CD", validTo=1_798_736_400_123), tmp_path / "closures.csv"
    client.write_layer(graph, "closures", [closure])
    central.cli("layer", "export", graph, "closures", path)
    assert path.read_text().count(",2026-12-31T17:00:00.123Z,") == 1
    client.load_layer(graph, "closures", path, mode="replace")
    assert client.records(graph, "closures") == [closure]


def test_a_guessed_encoding_is_told(central, client, graph, tmp_path):
    path = tmp_path / "towns.csv"
    path.write_text(f"id;name\n{OLD.segment('CD')['id']};Łódź\n", "cp1250")
    assert "read as windows-1250" in central.cli("layer", "load", graph, "towns", path).stdout
    assert client.records(graph, "towns") == [on(OLD, "CD", name="Łódź")]


def test_records_outlive_the_version_that_they_were_written_against(central, client, graph, files):
    client.write_layer(graph, "sensors", [on(NEW, "EB", name="first")], "new")
    client.import_version(files["old"], graph, "new", overwrite=True)
    client.delete(graph, "new")
    assert client.count_orphans(graph) == {"sensors": 1}

    client.import_version(files["new"], graph, "again")
    assert records(central, graph, "sensors", "again") == [on(NEW, "EB", name="first")]
    client.delete_layer(graph, "sensors")
    assert client.layers(graph, "again") == []


def test_an_update_cuts_earlier_records_and_leaves_what_it_cannot_see(
    central, satellite, client, graph
):
    client.write_layer(graph, "speeds", [on(OLD, "ABC", speed=50), on(OLD, "DG", speed=30)])
    update = [on(NEW, "AB", directionTow=True, speed=10)]
    assert client.write_layer(graph, "speeds", update, "new", mode="update").erased == 1
    client.write_layer(graph, "speeds", [on(NEW, "BC")], "new", mode="erase")

    first_half = {"startShare": 0, "endShare": 0.5}
    expected = [
        on(OLD, "ABC", directionTow=True, speed=10) | first_half,
        on(OLD, "ABC", directionTow=False, speed=50) | first_half,
        on(OLD, "DG", speed=30),
    ]
    eventually(lambda: records(satellite, graph, "speeds") == unordered(expected))

    with pytest.raises(errors.Unprocessable, match="lacks 1 of the segments"):
        client.write_layer(graph, "speeds", [on(OLD, "CF", speed=5), on(NEW, "EB", speed=5)])
    assert records(central, graph, "speeds") == unordered(expected)
    client.write_layer(graph, "speeds", [on(OLD, "CF", speed=5)], mode="replace")
    eventually(lambda: records(satellite, graph, "speeds") == [on(OLD, "CF", speed=5)])


def test_xinfo_routes_segments_and_views(central, satellite, client, graph):
    main, side = OLD.segment("ABC")["id"], OLD.segment("CF")["id"]
    lane = {
        "id": main,
        "xInfo": {"default": [{"buslane": "tow", "directionTow": True}]},
        "connection": [],
    }
    turn = {"nodeId": ord("C"), "toSegmentId": side, "xInfo": {"default": [{"k": "v"}]}}
    documents = {
        "segments": {"basesegment": [lane]},
        "connections": {"basesegment": [{"id": main, "connection": [turn]}]},
    }
    routes = {owner: f"{owner}/graphs/{graph}/versions/current/xinfos" for owner in documents}
    assert satellite.http.get(routes["segments"] + "/default").content == b""
    for owner, status in [("segments", 201), ("connections", 200)]:
        reply = central.http.post(
            routes[owner], files={"file": ("x.json", json.dumps(documents[owner]))}
        )
        assert (reply.status_code, reply.content) == (status, b"")
        eventually(lambda owner=owner: satellite.http.get(routes[owner] + "/default").content)
        assert satellite.http.get(routes[owner] + "/default").json() == documents[owner]

    (one,) = satellite.client.segments(graph, ids=[main])
    assert one["xInfo"] == lane["xInfo"]
    assert [each["toSegmentId"] for each in one["connection"] if "xInfo" in each] == [side]
    assert one in satellite.client.segments(graph)
    assert one in client.segments(graph)
    assert "xInfo" not in satellite.read(graph, ids=main, layers="false").text
    assert satellite.http.post(routes["segments"]).status_code == 409

    view = f"{graph}_main"
    client.write_layer(graph, "default", [on(OLD, "CF", secret=1)])
    client.create_view(view, graph, where="streetType = 'primary'")
    satellite.subscribe(view, central)
    assert records(satellite, view, "default") == [on(OLD, "ABC", buslane="tow", directionTow=True)]

    assert central.http.delete(routes["segments"] + "/default").text == "Deleted"
    eventually(lambda: satellite.http.get(routes["segments"] + "/default").content == b"")
    assert satellite.http.get(routes["connections"] + "/default").json() == documents["connections"]


def test_a_satellite_refuses_segments_whose_records_it_lacks(satellite, client, graph, files):
    closed = OLD.segment("CF")["id"]
    client.write_layer(graph, "closures", [{"segmentId": closed}])
    eventually(lambda: "xInfo" in satellite.client.segments(graph, ids=[closed])[0])
    client.import_version(files["new"], graph, "newer")
    for version in "new", "newer":
        client.activate(graph, version, force=True)

    eventually(lambda: satellite.read(graph, "old", ids=closed).status_code == 409)
    with pytest.raises(errors.Conflict, match="ask the central, or add layers=false"):
        satellite.client.segments(graph, "old")
    (bare,) = satellite.client.segments(graph, "old", ids=[closed], layers=False)
    assert client.segments(graph, "old", ids=[closed]) == [bare | {"xInfo": {"closures": [{}]}}]


def test_blocked_roads_are_posted_back_as_the_same_closures(central, client, graph):
    closures = [on(OLD, "CD", startShare=0.25, endShare=0.5, validTo=4102444800000, reason="fair")]
    client.write_layer(graph, "closures", closures)
    route = f"blockedroads/graphs/{graph}"
    assert central.http.post(route, json=central.http.get(route).json()).text == "1"
    assert records(central, graph, "closures") == closures


def test_a_busy_feed_loses_no_write_while_the_log_is_summarised(central, satellite, client, graph):
    roads = ["ABC", "CD", "CF", "DG"]

    def feed(road):
        for speed in range(1, 56):
            client.write_layer(graph, "speeds", [on(OLD, road, speed=speed)], "old", mode="update")

    with ThreadPoolExecutor(len(roads)) as threads:
        feeding = threads.map(feed, roads)
        client.activate(graph, "new", force=True)
        client.rollback(graph)
        list(feeding)

    expected = unordered(on(OLD, road, speed=55) for road in roads)
    eventually(
        lambda: "summary" in {entry.kind for entry in rows_of(central, tables.layer_log, graph)}
    )
    eventually(lambda: records(satellite, graph, "speeds") == expected)
    satellite.client.unsubscribe(graph)
    satellite.subscribe(graph, central)
    assert records(satellite, graph, "speeds") == expected


def test_few_deleted_versions_are_kept_and_no_stored_one_loses_a_record(
    central, client, graph, files
):
    def pinned():
        origins = [json.loads(row.origin) for row in rows_of(central, tables.origins, graph)]
        return {origin["version"] for origin in origins if "part" in origin}

    def write(version, file, notes):
        client.import_version(files[file], graph, version)
        client.write_layer(graph, "notes", notes, version)

    client.write_layer(graph, "closures", [on(OLD, "DG")], "old")
    write("blocked", "old", [on(OLD, "DG", n=0)])  # of the stored versions, only "old" has its road
    write("movable", "old", [on(OLD, "CD", n=0)])
    later = [f"v{number}" for number in range(MAX_DELETED_ORIGINS + 2)]
    for version in later:
        write(version, "new", [on(NEW, "EB", n=version)])
        client.activate(graph, version, force=True)
    for version in ["blocked", "movable", *later[:-2]]:
        client.delete(graph, version)

    eventually(lambda: pinned() == {"old", "blocked", *later})
    notes = [on(NEW, "DC", n=0)] + [on(NEW, "EB", n=version) for version in later]
    assert records(central, graph, "notes") == unordered(notes)
    client.activate(graph, "old")
    assert records(central, graph, "closures") == [on(OLD, "DG")]
    assert records(central, graph, "notes") == unordered([on(OLD, "CD", n=0), on(OLD, "DG", n=0)])


def test_a_large_layer_by_command_survives_damage_and_a_backup(
    central, satellite, client, graph, site
):
    road, path = OLD.segment("ABC")["id"], site.folder / "counts.csv"
    notes = [random.Random(number).randbytes(500).hex() for number in range(3000)]
    path.write_text("segment_id;note\n" + "".join(f"{road};x{note}\n" for note in notes))
    result = central.cli("layer", "load", graph, "counts", path)
    assert "Added 3,000 records" in result.stdout, result.stderr
    assert [entry.sha256 is not None for entry in rows_of(central, tables.layer_log, graph)] == [
        True
    ]
    expected = [on(OLD, "ABC", note=f"x{note}") for note in notes]
    eventually(lambda: satellite.client.layers(graph))

    for run in satellite.data.glob("layers/*/*/*.arrow"):
        with run.open("r+b") as file:
            file.seek(run.stat().st_size // 2)
            file.write(b"damage")
    assert satellite.client.records(graph, "counts") == expected

    client.backup(site.folder / "backup.tar")
    restored = site.central("restored")
    restored.client.restore(site.folder / "backup.tar")
    assert restored.client.records(graph, "counts") == expected
    assert ["counts", "3,000", "0"] in [
        line.split() for line in restored.cli("layer", "list", graph).stdout.splitlines()
    ]


def rows_of(central, table, graph):
    catalog = Catalog.of(central.data, central.options.get("database_url"))
    with closing(catalog), catalog.read() as connection:
        return connection.execute(table.select().where(table.c.graph == graph)).all()
