"""Routes from a real central and satellite, through HTTP, the client and the command."""

import json
from dataclasses import asdict
from datetime import timedelta

import pytest

from graphium.errors import InvalidInput, NotFound
from graphium.routing.vehicles import Vehicle
from tests.support.in_process import graphium
from tests.support.maps import Map

DRAWING = """
    A-----B
    |     |
    C-----D  E-F
"""
WAYS = {"AB": "highway=living_street", "ACDB": "", "EF": ""}
TOWN = Map(DRAWING, WAYS, origin=(-9, -0.001))
LATER = Map(DRAWING, WAYS | {"AB": "highway=footway"}, origin=(-9, -0.001))
DIRECT, AROUND = 667.92, 1110.21


def points(names):
    return [TOWN.locations[name] for name in names]


def typed(names):
    return [f"{lon},{lat}" for lon, lat in points(names)]


@pytest.fixture(scope="module")
def fleet(shared_site):
    """A central and a satellite with v1 current, and v2, which bans cars from AB, published."""
    central = shared_site.central()
    (satellite,) = shared_site.satellites("north", graph="town")
    for version, town in (("v1", TOWN), ("v2", LATER)):
        file = town.write(shared_site.folder / f"{version}.osm")
        central.client.import_version(file, "town", version)
    central.client.activate("town", "v1")
    central.client.publish("town", "v2", force=True)
    return {"central": central, "satellite": satellite}


@pytest.fixture(params=["central", "satellite"])
def server(fleet, request):
    return fleet[request.param]


def ask(server, query, path="route"):
    return server.http.get(f"routing/graphs/town/{path}?{query}")


def test_the_request_of_the_qgis_plugin(server):
    query = f"time=2020-06-10T12:00:00&coords={';'.join(typed('BA'))}&output=path"
    reply = ask(server, query + "&mode=CAR&criteria=LENGTH&algo=dijkstra", "versions/v1/route.do")
    route = reply.json()["route"]
    assert isinstance(route.pop("runtimeInMs"), int)
    assert route == {
        "weight": None,
        "length": DIRECT,
        "duration": round(DIRECT / TOWN.segment("AB")["calc_speed_bkw"] * 3.6),
        "graphName": "town",
        "graphVersion": "v1",
        "geometry": "LINESTRING (-8.994 -0.001, -9 -0.001)",
        "segments": [{"id": TOWN.segment("AB")["id"], "linkDirectionForward": False}],
        "waypoints": [{"lon": lon, "lat": lat, "distance": 0} for lon, lat in points("BA")],
        "lastResort": False,
        "vehicle": asdict(Vehicle().for_mode("car")),
    }


@pytest.mark.parametrize("time", ["", "1600000000000", "2020-06-10T12:00:00+02:00"])
def test_the_defaults(server, time):
    reply = ask(server, f"coords={';'.join(typed('AB'))}&time={time}")
    route = reply.json()["route"]
    assert reply.headers["Graphium-Version"] == "v1"
    assert (route["length"], route["graphVersion"], "segments" in route) == (DIRECT, None, False)


def test_no_route_is_no_error(server):
    route = ask(server, f"coords={';'.join(typed('AF'))}&output=path").json()["route"]
    assert (route["length"], route["geometry"], route["segments"]) == (0, None, [])


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "coords is missing"),
        ("coords=-9,0", "at least 2"),
        ("coords=-9,0;-9", "'-9' is not a point"),
        ("coords=-9,0;inf,0", "out of range"),
        ("coords=-9,0;0,-9", "more than 1000 m"),
        ("coords=" + "-9,0;" * 51, "at most 50"),
        ("coords=-9,0;-9,0&mode=boat", "mode must be one of car, truck, bus, bike, pedestrian"),
        ("coords=-9,0;-9,0&criteria=scenic", "criteria must be"),
        ("coords=-9,0;-9,0&algo=yen", "algo must be"),
        ("coords=-9,0;-9,0&time=noon", "'noon' is not a time"),
        ("coords=-9,0;-9,0&trailer=yes", "there is no parameter 'trailer'"),
        ("coords=-9,0;-9,0&mode=car&mode=bike", "mode has several values"),
    ],
)
def test_a_bad_request_is_explained_in_both_shapes(fleet, query, cause):
    reply = ask(fleet["central"], query)
    assert reply.status_code == 400
    assert cause in reply.json()["message"] == reply.json()["error"]["msg"]


def test_routes_need_an_account_with_the_graph(fleet):
    central, path = fleet["central"], "routing/graphs/town/route.do?coords=-9,0;-9,0"
    password = central.client.add_user("other", "reader", graphs=["elsewhere"])
    assert central.http.get(path, auth=None).status_code == 401
    assert central.http.get(path, auth=("other", password)).status_code == 403


def test_the_client(server):
    client = server.client
    assert client.route("town", points("AB")).graph_version == "v1"
    assert client.route("town", points("ABA")).length == pytest.approx(2 * DIRECT)
    assert client.route("town", points("AB"), criteria="min_duration").length == AROUND
    assert client.route("town", points("AB"), "v2").length == AROUND
    assert client.route("town", points("AB"), "v2", mode="pedestrian").length == DIRECT
    with pytest.raises(InvalidInput, match="more than 1000 m"):
        client.route("town", [(0, 0), (1, 1)])
    with pytest.raises(NotFound):
        client.route("town", points("AB"), "v9")


def test_routes_follow_an_activation(fleet):
    fleet["central"].client.activate("town", "v2")
    lengths = [each.client.route("town", points("AB")).length for each in fleet.values()]
    fleet["central"].client.rollback("town")
    lengths += [each.client.route("town", points("AB")).length for each in fleet.values()]
    assert lengths == [AROUND, AROUND, DIRECT, DIRECT]


def test_a_deleted_version_has_no_routes(fleet, tmp_path):
    client = fleet["central"].client
    client.import_version(TOWN.write(tmp_path / "town.osm"), "gone", "v1")
    assert client.route("gone", points("AB"), "v1").length == DIRECT
    client.delete("gone", "v1")
    with pytest.raises(NotFound, match="deleted"):
        client.route("gone", points("AB"), "v1")


def test_the_command_on_a_stored_version(fleet):
    done = fleet["satellite"].cli("route", "town@current", *typed("AB"), "--fastest")
    route = fleet["satellite"].client.route("town", points("AB"), criteria="current_duration")
    time = timedelta(seconds=route.duration)
    assert f"Fastest route for the mode car: 1.110 km in {time}, over 1 segment." in done.stdout
    done = fleet["satellite"].cli("route", "town@v1", *typed("AF"))
    assert (done.returncode, done.stdout) == (1, "")
    assert "no route" in done.stderr


def test_the_command_on_a_file(tmp_path):
    file = LATER.write(tmp_path / "town.osm.pbf")
    done = graphium("route", file, "--mode", "Pedestrian", *typed("ABD"), "--json")
    assert json.loads(done.stdout)["length"] == pytest.approx(DIRECT + 221.15, abs=0.02)
    done = graphium("route", file, "-9,0", "-9;0")
    assert (done.returncode, done.stderr[:28]) == (1, "Error: '-9;0' is not a point")


def test_a_route_keeps_off_the_segments_that_it_is_to_treat_as_closed(server):
    def closing(ids):
        query = f"coords={';'.join(typed('AB'))}&close={ids}"
        return ask(server, query, "versions/v1/route").json()

    assert closing(TOWN.segment("AB")["id"])["route"]["length"] == AROUND
    assert closing("")["route"]["length"] == DIRECT
    assert "cannot close 5" in closing("5")["message"]
