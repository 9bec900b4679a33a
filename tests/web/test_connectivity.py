"""What closures cut off, from a real central and satellite."""

import json

import pytest

from graphium.errors import InvalidInput
from tests.support.in_process import graphium
from tests.support.ring_town import TOWN

ROUTE = "connectivity/graphs/town/versions/current/cutoff"


def id_of(name):
    return TOWN.segment(name)["id"]


def fates(collection):
    names = {row["id"]: name for name, row in TOWN.segments.items()}
    roads = [feature["properties"] for feature in collection["features"]]
    return {names[road["id"]]: road["status"] for road in roads}


@pytest.fixture(scope="module")
def fleet(shared_site):
    """A part of BE is closed since 2020. In 2019, it was the way into DK, and CG's only turn."""
    central = shared_site.central()
    (satellite,) = shared_site.satellites("north", graph="town")
    central.client.import_version(TOWN.write(shared_site.folder / "town.osm"), "town", "v1")
    since = "2020-01-01T00:00+01:00"
    in_2019 = {"validFrom": "2019-01-01", "validTo": "2019-12-31"}
    closures = [
        {"segmentId": id_of("BE"), "startShare": 0.4, "endShare": 0.5, "validFrom": since},
        {"segmentId": id_of("DK"), "directionTow": True} | in_2019,
        {"segmentId": id_of("CG"), "toSegmentId": id_of("GH")} | in_2019,
        {"segmentId": id_of("QR"), "modes": "truck", "hours": "2018 Mo-Fr 07:00-09:00"},
    ]
    central.client.write_layer("town", "closures", closures, "v1")
    central.client.activate("town", "v1")
    return {"central": central, "satellite": satellite}


@pytest.fixture(params=["central", "satellite"])
def server(fleet, request):
    return fleet[request.param]


def test_todays_closures(server):
    reply = server.http.get(ROUTE)
    assert reply.headers["Content-Type"] == "application/geo+json"
    assert reply.headers["Graphium-Version"] == "v1"
    found, length = reply.json(), TOWN.segment("EF")["length_cm"] / 100
    assert fates(found) == {"BE": "closed", "EF": "cut off"}
    assert found["summary"] == {"closed": 1, "closedTurns": 0, "cutOff": 1, "cutOffLength": length}
    line = [list(TOWN.locations[node]) for node in "EF"]
    assert found["features"][0]["geometry"] == {"type": "LineString", "coordinates": line}


def test_closed_turns_and_directions_at_another_time(server):
    assert fates(server.client.cut_off("town", time="2019-06-01T12:00")) == {
        "DK": "no way in",
        "CG": "no way out",
        "GH": "no way in",
        "HIC": "no way in",
    }
    assert server.client.cut_off("town", time=0)["features"] == []


def test_a_time_without_an_offset_is_local_at_the_road(server):
    """The town is an hour ahead of UTC, and BE closes as 2020 begins there."""
    times = ["2019-12-31T23:30", "2020-01-01", "2019-12-31T23:30Z", "2020-01-01T00:30+02:00"]
    found = [fates(server.http.get(f"{ROUTE}?time={time}").json()) for time in times]
    assert ["BE" in each for each in found] == [False, True, True, False]


def test_a_closure_counts_for_its_modes_in_its_hours(server):
    def closed(mode, time):
        return "QR" in fates(server.client.cut_off("town", mode=mode, time=f"2018-01-{time}"))

    times = ["05T06:59", "05T07:00", "05T06:00Z", "05T09:00", "06T08:00"]
    assert [closed("truck", time) for time in times] == [False, True, True, False, False]
    assert not closed("car", "05T08:00")


def test_what_if(server):
    island = {"QR": "closed", "PQ": "cut off"}
    assert fates(server.client.cut_off("town", close=[id_of("QR")], closures=False)) == island
    both = server.client.cut_off("town", close=[id_of("QR"), id_of("GH")], mode="PEDESTRIAN")
    assert fates(both) == island | {"GH": "closed", "BE": "closed", "EF": "cut off"}
    with pytest.raises(InvalidInput, match="cannot close 7: the graph has no segment"):
        server.client.cut_off("town", close=[7])


@pytest.mark.parametrize(
    "query", ["mode=boat", "close=x", f"close={2**63}", "time=soon", "closed=1"]
)
def test_bad_parameters(server, query):
    reply = server.http.get(f"{ROUTE}?{query}")
    assert reply.status_code == 400
    assert query.split("=")[0] in reply.json()["message"]


def test_the_commands(fleet, shared_site):
    shown = fleet["satellite"].cli("cutoff", "town@current").stdout
    assert "Closed: 1 segment and 0 turns. Cut off: 1 segment, 0.45 km." in shown
    file = shared_site.folder / "town.osm"
    found = json.loads(graphium("cutoff", file, "--close", id_of("BE"), "--json").stdout)
    assert found == fleet["central"].client.cut_off("town")
    shown = fleet["satellite"].cli("cutoff", "town@v1", "--no-closures", "--close=way/6").stdout
    assert "way/7   cut off" in shown
    assert "Joined: 0 segments" in fleet["central"].cli("cutoff", "town@v1", file).stdout
    shown = fleet["central"].cli("components", "town@v1", "--mode", "bike", "--strong").stdout
    assert "The mode bike has 14 segments in 2 weak components and 2 strong." in shown
