"""Subscribing, publishing and activating with healthy satellites, on each catalog."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from graphium import errors
from tests.support.servers import SUBSCRIBER, eventually, reserve_port


@pytest.fixture(scope="module")
def satellites(shared_site):
    return shared_site.satellites("north", "south", log_level="debug")


@pytest.fixture
def client(central, graph, towns, satellites):
    for version in ("v1", "v2"):
        central.client.import_version(towns[version], graph, version)
    yield central.client
    for satellite in satellites:
        for subscription in satellite.client.subscriptions():
            satellite.client.unsubscribe(subscription.view_name)


def members(client, graph):
    return {member.name: member for group in client.fleet(graph).groups for member in group.members}


def test_the_original_four_urls_work(central, satellites, towns):
    satellite = satellites[0]
    central.client.add_user("satellite", "subscriber", password="satellite", replace=True)
    subscriptions = f"{satellite.url}/graphs/osm_at/subscriptions?servername=central_server"
    state = f"{central.url}/metadata/graphs/osm_at/versions/200603/state"

    reply = satellite.http.post(
        f"{subscriptions}&url={central.url}&groupname=group_osm_at&user=satellite&password=satellite"
    )
    assert reply.text == "Subscription for osm_at and server central_server successful"
    central.client.import_version(towns["v1"], "osm_at", "200603")
    assert central.http.put(f"{state}/PUBLISH").json() == {"state": "PUBLISH"}
    eventually(lambda: central.http.get(state).json() == {"state": "SYNCHRONIZED"})
    assert satellite.current("osm_at") == 404
    assert central.http.put(f"{state}/ACTIVE").json() == {"state": "ACTIVE"}
    assert satellite.current("osm_at") == "200603"

    assert satellite.http.delete(subscriptions).text == "unsubscription successful"
    assert satellite.current("osm_at") == 404
    assert members(central.client, "osm_at") == {}
    eventually(lambda: not list(satellite.data.glob("graphs/*")))
    assert "password" not in satellite.log.read_text().replace("admin-password", "")
    central.client.add_user(SUBSCRIBER[0], "subscriber", password=SUBSCRIBER[1], replace=True)


def test_a_canary_goes_first_and_the_central_follows_the_last_group(
    central, client, graph, satellites
):
    north, south = satellites
    north.subscribe(graph, central, "canary")
    south.subscribe(graph, central, "rest")

    def currents():
        return [server.current(graph) for server in (north, south, central)]

    client.activate(graph, "v1")
    client.activate(graph, "v2", "canary")
    assert currents() == ["v2", "v1", "v1"]
    assert south.read(graph, "v2").status_code == 404
    assert client.metadata(graph, "v2").state == "SYNCHRONIZED"
    assert [(v.state, v.valid_to is None) for v in north.client.versions(graph)] == [
        ("ACTIVE", False),
        ("ACTIVE", True),
    ]
    with pytest.raises(errors.Conflict, match="group canary is on version v2"):
        client.rollback(graph)
    assert client.rollback(graph, "canary") == "v1"
    assert currents() == ["v1", "v1", "v1"]

    client.activate(graph, "v2", "canary")
    client.activate(graph, "v2", "rest")
    assert currents() == ["v2", "v2", "v2"]
    assert "to v1, not to v0" in central.cli("rollback", graph, "--to", "v0").stderr
    assert client.rollback(graph, to="v1") == "v1"
    assert currents() == ["v1", "v1", "v1"]

    client.delete(graph, "v2")
    eventually(lambda: north.read(graph, "v2").status_code == 404)
    eventually(lambda: len(list(north.data.glob("graphs/*/*.arrow"))) == 1)


def test_a_late_joiner_catches_up_and_an_evicted_one_returns(central, client, graph, satellites):
    north, _ = satellites
    client.activate(graph, "v1")
    client.activate(graph, "v2")
    assert north.http.get("ready").status_code == 503

    north.subscribe(graph, central)
    assert north.current(graph) == "v2"
    assert north.http.get("ready").status_code == 200
    eventually(lambda: members(client, graph)["north"].ready == ["v1", "v2"])

    evicted = client.evict(graph, "north")
    eventually(lambda: members(client, graph).get("north", evicted).id != evicted.id)
    assert north.current(graph) == "v2"
    with pytest.raises(errors.Conflict, match="still has members"):
        client.delete_group(graph, "all")
    north.client.unsubscribe(graph)
    client.delete_group(graph, "all")
    assert client.fleet(graph).groups == []


def test_an_activation_can_be_cancelled(central, client, graph, satellites):
    north, south = satellites
    for satellite in satellites:
        satellite.subscribe(graph, central)
    client.activate(graph, "v1")
    south.pause()
    try:
        with ThreadPoolExecutor() as threads:
            activation = threads.submit(client.activate, graph, "v2")
            eventually(lambda: client.metadata(graph, "v2").state == "ACTIVATING")
            eventually(lambda: members(client, graph)["north"].voted)
            client.cancel(graph)
            with pytest.raises(errors.RolloutFailed, match="admin cancelled it"):
                activation.result()
    finally:
        south.resume()
    assert [server.current(graph) for server in (north, south, central)] == ["v1"] * 3
    with pytest.raises(errors.Conflict, match="no activation"):
        client.cancel(graph)


def test_a_view_goes_to_its_own_satellites_and_switches_with_its_graph(
    central, client, graph, satellites, towns
):
    north, south = satellites
    view = f"{graph}_main"
    south.subscribe(view, central)  # before the view exists
    client.create_view(view, graph, where="frc <= 2", area="13,47.8,13.02,47.9")
    north.subscribe(graph, central)
    eventually(lambda: len(members(client, graph)) == 2)
    client.import_version(towns["v3"], graph, "v3")

    for version in ("v1", "v3"):
        client.activate(graph, version)
        assert (north.current(graph), south.current(view), central.current(view)) == (version,) * 3
        selected, whole = south.client.segments(view), north.client.segments(graph)
        ids = {segment["id"] for segment in selected}
        assert selected == client.segments(view)
        assert (
            len(ids) == south.client.metadata(view).segments_count == client.report(view).segments
        )
        assert set() < ids < {segment["id"] for segment in whole if segment["frc"] <= 2}
        assert {
            turn["toSegmentId"] for segment in selected for turn in segment["connection"]
        } <= ids

    def held_bytes(satellite):
        return sum(path.stat().st_size for path in satellite.data.glob("graphs/*/*.arrow"))

    assert held_bytes(south) < held_bytes(north) / 2
    with pytest.raises(errors.Conflict, match="is a view"):
        client.activate(view, "v1")
    with pytest.raises(errors.Conflict, match="is a view"):
        client.import_version(towns["v4"], view, "v4")
    with pytest.raises(errors.Conflict, match="exists already"):
        client.create_view(view, graph, where="frc = 0")
    with pytest.raises(errors.InvalidInput, match="colour"):
        client.create_view(f"{view}2", graph, where="colour = 'red'")
    with pytest.raises(errors.InvalidInput, match="selects no segment"):
        client.create_view(f"{view}2", graph, where="frc = 99")
    with pytest.raises(errors.Conflict, match="subscribers"):
        client.delete_view(view)
    south.client.unsubscribe(view)
    client.delete_view(view)
    assert view not in client.graphs()


def test_a_refused_subscription_names_the_cause_and_stores_nothing(central, graph, satellites):
    north, _ = satellites

    def subscribe(url, password=SUBSCRIBER[1]):
        query = {"servername": "c", "url": url, "groupname": "all", "user": SUBSCRIBER[0]}
        reply = north.http.post(
            f"graphs/{graph}/subscriptions", params=query | {"password": password}
        )
        assert password not in reply.text
        return reply.status_code, reply.json()["message"]

    with reserve_port() as closed:
        status, message = subscribe(f"http://127.0.0.1:{closed.getsockname()[1]}/graphium/api")
    assert (status, "cannot reach" in message) == (502, True)
    status, message = subscribe(central.url, "not-the-one")
    assert (status, "password is wrong" in message) == (502, True)
    status, message = subscribe(central.url.replace("//", f"//satellite:{SUBSCRIBER[1]}@"))
    assert (status, "no account" in message) == (400, True)
    assert subscribe("ftp://central")[0] == 400
    assert north.client.subscriptions() == []
