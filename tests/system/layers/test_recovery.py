"""Layers on satellites that know more than their central, or speak an older protocol."""

import json
import secrets
import shutil

import pyarrow as pa
import pytest

from graphium import errors
from graphium.layers.compatibility import readable
from graphium.layers.lsm import RowChange
from graphium.layers.records import PLACED
from graphium.layers.updates import LayerUpdate
from tests.support.servers import SUBSCRIBER, eventually, graphium
from tests.system.layers.towns import NEW, OLD, on, records, unordered

KEPT, LIFTED, LOST, LATER = (on(OLD, road) for road in ("ABC", "CD", "CF", "DG"))
GRAPHS = ["recovered", "dropped", "unplaced"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    return {"old": OLD.write(folder / "old.osm"), "new": NEW.write(folder / "new.osm")}


@pytest.fixture(scope="module")
def servers(shared_site, files):
    """A restored central, which has taken new writes before its satellite could reach it."""
    central, (satellite,) = shared_site.central(), shared_site.satellites("north")
    client, backup = central.client, shared_site.folder / "backup.tar"
    for graph in GRAPHS:
        client.import_version(files["old"], graph, "old")
        client.activate(graph, "old")
        client.write_layer(graph, "closures", [KEPT, LIFTED])
        satellite.subscribe(graph, central)
    client.backup(backup)

    for graph in GRAPHS:
        client.write_layer(graph, "closures", [LIFTED], mode="erase")
        client.write_layer(graph, "closures", [LOST])
    client.write_layer("recovered", "tolls", [LOST | {"toll": 1}])
    client.write_layer("recovered", "speeds", [LOST | {"speed": 10}])
    client.import_version(files["new"], "unplaced", "new")
    client.write_layer("unplaced", "closures", [on(NEW, "EB")], "new")
    client.activate("unplaced", "new", force=True)
    eventually(lambda: records(satellite, "recovered", "speeds"))
    eventually(lambda: LOST in records(satellite, "dropped", "closures"))

    satellite.kill()
    central.kill()
    shutil.rmtree(central.data)
    assert graphium("restore", backup, "--data", central.data).returncode == 0
    central.start()
    client.write_layer("recovered", "closures", [LATER])
    client.write_layer("recovered", "tolls", [LATER | {"toll": 2}])
    for speed in (20, 30, 40):  # this passes the numbers of the lost writes, and forgets some
        client.write_layer("recovered", "speeds", [LATER | {"speed": speed}], mode="replace")
    satellite.options["start_timeout"] = 0.1
    satellite.start()
    eventually(lambda: all(client.fleet(graph).lost_records for graph in GRAPHS))
    return central, satellite


def actions(central, graph):
    return [entry.action for entry in central.client.audit(graph)]


def test_lost_records_are_served_shown_and_recovered(servers, tmp_path):
    (central, satellite), graph = servers, "recovered"
    assert records(satellite, graph, "closures") == unordered([KEPT, LOST])
    fleet = central.client.fleet(graph)
    assert fleet.diverged
    assert "records that the central has lost" in fleet.groups[0].members[0].fault
    assert "--drop-lost-records" in central.cli("status", graph).stdout
    assert actions(central, graph).count("diverge") == 1
    assert "Graph recovered has diverged" in central.log.read_text()
    (file := tmp_path / "lifted.csv").write_text(f"id\n{LIFTED['segmentId']}\n")
    load = "layer", "load", graph, "tolls", file, "--mode", "erase"
    assert "until the graph is repaired" in central.cli(*load).stdout

    central.client.activate(graph, "old")

    expected = {
        "closures": unordered([KEPT, LOST, LATER]),
        "tolls": unordered([LOST | {"toll": 1}, LATER | {"toll": 2}]),
        "speeds": [LATER | {"speed": 40}],
    }
    assert {layer: records(central, graph, layer) for layer in expected} == expected
    eventually(lambda: {layer: records(satellite, graph, layer) for layer in expected} == expected)
    assert "recover records" in actions(central, graph)
    assert not central.client.write_layer(graph, "tolls", [KEPT]).waits_for_repair
    assert not central.client.fleet(graph).diverged


def test_lost_records_are_dropped_on_purpose(servers):
    (central, satellite), graph = servers, "dropped"
    assert central.cli("activate", graph, "old", "--drop-lost-records").returncode == 0
    eventually(lambda: records(satellite, graph, "closures") == unordered([KEPT, LIFTED]))
    assert "drop lost records" in actions(central, graph)
    assert not central.client.fleet(graph).diverged


def test_records_on_a_lost_version_wait_until_it_is_imported_again(servers, files):
    (central, satellite), graph = servers, "unplaced"
    held = records(satellite, graph, "closures")
    assert on(NEW, "EB") in held
    with pytest.raises(errors.Conflict, match="only on version new: import that again"):
        central.client.activate(graph, "old")
    assert records(satellite, graph, "closures") == held

    central.client.import_version(files["new"], graph, "again")
    central.client.activate(graph, "again")
    assert records(central, graph, "closures") == held


class FirstProtocol:
    """Sends what a satellite of protocol 1 does: messages without a protocol version."""

    def __init__(self, central, graph):
        self.central, self.graph, self.id = central, graph, secrets.token_hex(16)
        self.send("PUT", f"members/{self.id}", json={"name": "elder", "group": "all"})

    def send(self, method, route, **options):
        route = f"graphs/{self.graph}/{route}"
        return self.central.http.request(method, route, auth=SUBSCRIBER, **options)

    def update(self, **query):
        def fetch():
            reply = self.send("GET", "layer-updates/old", params=query)
            return reply.is_success and LayerUpdate.from_bytes(reply.content)

        return eventually(fetch)


@pytest.fixture
def elder(servers, files, graph):
    central, _ = servers
    central.client.import_version(files["old"], graph, "old")
    central.client.activate(graph, "old")
    return FirstProtocol(central, graph)


def test_an_older_satellite_is_named_and_gets_no_speed_with_a_period(servers, elder, graph):
    central, satellite = servers
    client, period = central.client, {"speed": 5, "validTo": 1_600_000_000_000}
    lasting = [KEPT | {"speed": 50}] * 20  # so many that later changes travel alone
    client.write_layer(graph, "speeds", [*lasting, LOST | {"speed": 60}, LATER | period])
    client.write_layer(graph, "closures", [KEPT | {"validTo": period["validTo"]}])
    first = elder.update()
    assert set(first.changes["speeds"].rows["data"].to_pylist()) == {'{"speed":50}', '{"speed":60}'}
    assert len(first.changes["closures"].rows) == 1
    assert len(elder.update(protocol=2).changes["speeds"].rows) == 22

    client.write_layer(graph, "speeds", [LOST], mode="erase")
    client.write_layer(graph, "speeds", [LOST | period])
    rows = elder.update(**first.head.model_dump()).changes["speeds"].rows
    assert rows.select(["segment_id", "data"]).to_pylist() == [
        {"segment_id": LOST["segmentId"], "data": None}
    ]

    satellite.subscribe(graph, central)
    members = client.fleet(graph).groups[0].members
    assert {each.name: each.needs_upgrade for each in members} == {"elder": True, "north": False}
    assert "Needs an upgrade: elder." in central.cli("status", graph).stdout
    newer = elder.send("PUT", "members/1", json={"name": "a", "group": "all", "protocol": 3})
    assert (newer.status_code, "upgrade it first" in newer.text) == (400, True)


@pytest.mark.parametrize(("layer", "own"), [("closures", {}), ("speeds", {"speed": 5})])
def test_an_older_satellite_gets_no_records_with_modes_or_hours(servers, elder, graph, layer, own):
    def sent(**query):
        update = elder.update(**query)
        return update.head.model_dump(), update.changes[layer].rows["data"].to_pylist()

    client, road = servers[0].client, {"segmentId": KEPT["segmentId"]} | own
    records = [road | {"modes": "truck"}, road, road | {"hours": "Sa-Su"}]
    client.write_layer(graph, layer, records, mode="replace")
    head, data = sent()
    assert list(map(json.loads, data)) == [own]
    assert len(sent(protocol=2)[1]) == 3
    client.write_layer(graph, layer, [road | {"modes": "truck"}], mode="update")
    assert sent(**head)[1] == data
    assert client.write_layer(graph, layer, [road | {"hours": "sa-su"}], mode="erase").erased == 1
    assert client.write_layer(graph, layer, [road], mode="erase").erased == 2


def test_a_segment_that_has_only_such_records_left_is_sent_as_empty():
    scoped, own = '{"@only":"truck@"}', '{"modes":"truck","hours":"Mo"}'
    rows = [{"segment_id": 1, "data": scoped}, {"segment_id": 2, "data": own}]
    change = readable("closures", RowChange(pa.Table.from_pylist(rows, PLACED)), 1)
    assert change.rows["data"].to_pylist() == [None, own]


def test_a_stored_period_is_held_back_however_it_is_spelled():
    timed, lasting = '{"speed":5,"Valid to":"31.12.2020"}', '{"speed":5,"validTo":"soon"}'
    rows = pa.Table.from_pylist([{"segment_id": 1, "data": d} for d in (timed, lasting)], PLACED)
    assert readable("speeds", RowChange(rows, is_snapshot=True), 1).rows["data"].to_pylist() == [
        lasting
    ]


def test_a_request_for_updates_that_shows_lost_records_is_refused(servers, elder, graph):
    client, lost = servers[0].client, {"seq": 1, "token": "0123456789abcdef"}
    client.write_layer(graph, "closures", [KEPT])
    assert elder.send("GET", "layer-updates/old", params=lost).status_code == 409
    assert client.fleet(graph).lost_records
    assert elder.send("PUT", f"members/{elder.id}/records", content=b"").status_code == 409
    with pytest.raises(errors.Conflict, match="upgrade the satellites"):
        client.activate(graph, "old")


def test_a_satellite_that_cannot_follow_the_layers_says_so(servers, files, graph):
    central, satellite = servers
    central.client.import_version(files["old"], graph, "old")
    central.client.activate(graph, "old")
    before = set(satellite.data.glob("graphs/*"))
    satellite.subscribe(graph, central)
    (folder,) = set(satellite.data.glob("graphs/*")) - before
    obstacle = satellite.data / "layers" / folder.name
    obstacle.touch()

    def error():
        return central.client.fleet(graph).groups[0].members[0].layer_error

    central.client.write_layer(graph, "closures", [KEPT])
    assert "storage failed" in eventually(error)
    obstacle.unlink()
    eventually(lambda: not error())
    assert records(satellite, graph, "closures") == [KEPT]
