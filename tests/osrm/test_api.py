"""OSRM's API on a real central and satellite, by plain requests and through routingpy."""

from urllib.parse import quote

import numpy as np
import polyline
import pytest
import routingpy
from routingpy.exceptions import RouterApiError

from tests.support.maps import Map, save_opl
from tests.support.servers import ADMIN

DRAWING = """
             m
    A---B----1---C---D       X-Y
    |        p       |
    E----------------F
"""
WAYS = {
    "AB1CD": "highway=tertiary, name=High Street, ref=B 3, maxspeed=40, maxheight=3.5, toll=yes",
    "AE": "name=West Lane, maxspeed=30",
    "EF": "name=Low Road, maxspeed=40, highway=tertiary",
    "FD": "name=East Lane, maxspeed=30",
    "XY": "name=Island",
}
TOWN = Map(DRAWING, WAYS, origin=(9, 48), step=0.0005)
LATER = Map(DRAWING, WAYS | {"AB1CD": "highway=footway"}, origin=(9, 48), step=0.0005)
DIRECT, AROUND = pytest.approx(634.3, abs=0.1), pytest.approx(856.7, abs=0.1)


def points(names):
    return [list(TOWN.locations[name]) for name in names]


def typed(names):
    return ";".join(f"{lon},{lat}" for lon, lat in points(names))


@pytest.fixture(scope="module")
def fleet(shared_site):
    """A central and a satellite with v1 current, and v2, which has no High Street for cars."""
    central = shared_site.central()
    (satellite,) = shared_site.satellites("north", graph="town")
    for version, town in (("v1", TOWN), ("v2", LATER)):
        central.client.import_version(town.write(shared_site.folder / "t.osm"), "town", version)
    high_street = {"segmentId": TOWN.segment("AB1CD")["id"]}
    march = {"validFrom": "2020-03-01T08:00", "validTo": "2020-03-01T09:00"}
    april = {"validFrom": "2020-04-01", "validTo": "2020-04-30", "speed": 36}
    central.client.write_layer("town", "closures", [high_street | march], "v1")
    central.client.write_layer("town", "speeds", [high_street | april], "v1")
    central.client.activate("town", "v1")
    central.client.publish("town", "v2", force=True)
    return {"central": central, "satellite": satellite}


@pytest.fixture(params=["central", "satellite"])
def server(fleet, request):
    return fleet[request.param]


@pytest.fixture
def ask(fleet):
    def ask(service, names, query="", profile="driving"):
        path = f"osrm/graphs/town/{service}/v1/{profile}/{typed(names)}?{query}"
        reply = fleet["central"].http.get(path)
        assert reply.status_code == (200 if reply.json()["code"] == "Ok" else 400)
        return reply.json()

    return ask


@pytest.fixture
def route(ask):
    return lambda *arguments, **options: ask("route", *arguments, **options)["routes"][0]


def test_routingpy(server):
    client = routingpy.OSRM(f"{server.url}/osrm/graphs/town", auth=ADMIN)
    for geometries in (None, "polyline6", "geojson"):
        found = client.directions(points("AD"), overview="full", geometries=geometries)
        assert np.allclose(found.geometry, points("AB1CD"), rtol=0, atol=1e-7)
    assert found.distance == 634
    options = {"steps": True, "annotations": True, "continue_straight": False, "alternatives": True}
    routes = client.directions(points("AD"), radiuses=[5, 5], bearings=[[90, 180]] * 2, **options)
    assert routes[0].raw["legs"][0]["summary"] == "High Street"
    matrix = client.matrix(points("ADX"), "cycling", sources=[0], destinations=[1, 2])
    assert matrix.distances == [[DIRECT, None]]
    assert matrix.durations[0][0] > found.duration
    with pytest.raises(RouterApiError, match="NoRoute"):
        client.directions(points("AX"))

    later = routingpy.OSRM(f"{server.url}/osrm/graphs/town/versions/v2", auth=ADMIN)
    assert later.directions(points("AD")).distance == 856


def test_replies_name_their_version_and_follow_an_activation(fleet):
    def answers(names):
        path = f"osrm/graphs/town/route/v1/car/{typed(names)}"
        replies = [server.http.get(path) for server in fleet.values()]
        return {(reply.headers["Graphium-Version"], reply.json()["code"]) for reply in replies}

    fleet["central"].client.activate("town", "v2")
    later = answers("AD")
    fleet["central"].client.rollback("town")
    assert (later, answers("AX")) == ({("v2", "Ok")}, {("v1", "NoRoute")})


def test_accounts_views_and_metrics(fleet):
    central, tail = fleet["central"], f"route/v1/driving/{typed('EF')}"
    central.client.create_view("main", "town", where="frc = 4")
    account = "viewer", central.client.add_user("viewer", "reader", graphs=["main"])
    assert central.http.get(f"osrm/graphs/main/{tail}", auth=account).json()["code"] == "Ok"
    assert central.http.get(f"osrm/graphs/town/{tail}", auth=account).status_code == 403
    assert central.http.get("osrm/graphs/town/anything", auth=account).status_code == 403
    assert central.http.get(f"osrm/graphs/main/{tail}", auth=None).status_code == 401
    assert central.http.get(f"osrm/graphs/town/versions/v9/{tail}").status_code == 404
    metrics = central.http.get("metrics").text
    assert 'route="/osrm/graphs/{graph}/route/v1/{profile}/{coordinates}"' in metrics
    assert typed("E") not in metrics


@pytest.mark.parametrize(
    ("profile", "query", "metres"),
    [
        ("driving", "", DIRECT),
        ("Car", "height=3,6", AROUND),
        ("hgv", "", AROUND),
        ("truck", "height=3.5", DIRECT),
        ("driving", "exclude=toll,ferry", AROUND),
        ("driving", "time=2020-03-01T08:30", AROUND),
        ("driving", "time=2020-03-01T08:30Z", DIRECT),
        ("foot", "", DIRECT),
    ],
)
def test_who_travels_and_when(ask, route, profile, query, metres):
    found = route("AD", query, profile=profile)
    table = ask("table", "AD", f"{query}&annotations=distance,duration", profile)
    assert found["distance"] == table["distances"][0][1] == metres
    assert found["duration"] == pytest.approx(table["durations"][0][1], abs=0.11)


def test_every_form_of_coordinates(fleet):
    five, six = (polyline.encode(points("AD"), digits, geojson=True) for digits in (5, 6))
    assert "?" in five
    forms = [f"{typed('AD')}.json", f"polyline({five})", quote(f"polyline6({six}).json")]
    for form in [*forms, f"polyline({five}).json", quote(typed("AD").replace(",", ", "))]:
        reply = fleet["central"].http.get(f"osrm/graphs/town/route/v1/car/{form}?overview=false")
        (found,) = reply.json()["routes"]
        assert (found["distance"], "geometry" in found) == (DIRECT, False)


def test_overviews(route):
    def line(overview):
        return route("A1D", f"geometries=geojson&overview={overview}")["geometry"]["coordinates"]

    assert (line("full"), line("simplified")) == (points("AB1CD"), points("A1D"))
    by_legs = route("A1D", "geometries=geojson&overview=by_legs")
    assert [leg["geometry"]["coordinates"] for leg in by_legs["legs"]] == [
        points("AB1"),
        points("1CD"),
    ]


def test_annotations(fleet, route):
    (leg,) = route("CA", "annotations=true&time=2020-04-10T12:00")["legs"]
    annotation = leg["annotation"]
    assert annotation["nodes"] == [ord(node) for node in "C1BA"]
    assert annotation["speed"] == [10, 10, 10]
    assert annotation["datasources"] == [1, 1, 1]
    assert annotation["metadata"] == {"datasource_names": ["profile", "speeds"]}
    for name in ("distance", "duration", "weight"):
        assert sum(annotation[name]) == pytest.approx(leg[name], abs=0.1)
    assert route("CA", "annotations=datasources")["legs"][0]["annotation"]["datasources"] == [0] * 3

    path = "osrm/graphs/town/route/v1/car/9.001,47.9995;9.003,47.9995?annotations=nodes"
    (leg,) = fleet["central"].http.get(path).json()["routes"][0]["legs"]
    assert leg["annotation"] == {"nodes": [ord(node) for node in "AB1"]}


def test_via_points(route):
    def kinds(leg):
        return [(s["maneuver"]["type"], s["maneuver"].get("modifier")) for s in leg["steps"]]

    turning, straight = route("BCB", "continue_straight=false"), route("BCB")
    assert [leg["distance"] for leg in turning["legs"]] == [pytest.approx(335.8, abs=0.1)] * 2
    assert straight["distance"] > 1400
    assert route("BCB", profile="walking")["distance"] == turning["distance"]
    (leg,) = route("BCB", "continue_straight=false&waypoints=0;2&steps=true")["legs"]
    assert kinds(leg) == [("depart", None), ("continue", "uturn"), ("arrive", None)]
    (leg,) = route("AB11D", "waypoints=0;4&steps=true&annotations=nodes")["legs"]
    assert (len(leg["steps"]), leg["distance"]) == (2, DIRECT)
    assert leg["annotation"]["nodes"] == [ord(node) for node in "AB1CD"]


def test_a_route_that_goes_nowhere(route):
    found = route("BB", "steps=true&annotations=true&geometries=geojson")
    assert (found["distance"], found["geometry"]["coordinates"]) == (0, points("BB"))
    assert found["legs"][0]["annotation"]["speed"] == [0]
    assert [step["maneuver"]["type"] for step in found["legs"][0]["steps"]] == ["depart", "arrive"]


def test_bearings_and_approaches(route):
    def arrival(query):
        maneuver = route("Bm", f"steps=true&{query}")["legs"][0]["steps"][-1]["maneuver"]
        return maneuver["bearing_before"], maneuver["modifier"]

    assert (
        arrival("") == arrival("approaches=;opposite") == arrival("bearings=;90,10") == (90, "left")
    )
    assert arrival("approaches=;curb") == arrival("bearings=;270,10") == (270, "right")
    assert route("BC", "bearings=270,20;")["distance"] > 1000


def test_alternatives(ask):
    def lengths(names, query):
        return [each["distance"] for each in ask("route", names, query)["routes"]]

    best, other = ask("route", "AF", "alternatives=3&steps=true&height=2&time=2020-04-10T12:00")[
        "routes"
    ]
    assert best["duration"] <= other["duration"] <= 1.25 * best["duration"]
    streets = [{step["name"] for step in each["legs"][0]["steps"]} for each in (best, other)]
    assert not streets[0] & streets[1]
    assert len(lengths("AF", "")) == len(lengths("AB", "alternatives=true")) == 1


def test_nearest(ask):
    high, low = ask("nearest", "m", "number=2&bearings=270,10&generate_hints=false")["waypoints"]
    assert (high["name"], low["name"]) == ("High Street", "Low Road")
    assert high["location"] == pytest.approx(points("1")[0], abs=1e-7)
    assert [high["distance"], low["distance"]] == pytest.approx([55.6, 166.8], abs=0.1)
    assert (low["nodes"], low["segment_id"]) == ([ord("F"), ord("E")], TOWN.segment("EF")["id"])
    assert "hint" not in low
    assert len(ask("nearest", "m", "number=9&radiuses=100")["waypoints"]) == 1
    assert ask("nearest", "m", "skip_waypoints=true") == {"code": "Ok"}


def test_a_hint_holds_for_its_coordinate_and_profile_alone(ask):
    second = ask("nearest", "m", "number=2")["waypoints"][1]
    hints = f"hints={second['hint']};"
    start = ask("route", "mF", hints)["waypoints"][0]
    assert (start["name"], start["distance"]) == ("Low Road", pytest.approx(166.8, abs=0.1))
    assert ask("table", "mF", hints)["sources"][0] == start
    assert ask("nearest", "m", f"number=2&hints={second['hint']}")["waypoints"] == [second]
    curbs = [ask("route", "mF", f"{hints}&approaches={side};") for side in ("curb", "opposite")]
    assert curbs[0]["routes"][0]["distance"] > curbs[1]["routes"][0]["distance"]
    for other in (
        ask("route", "BF", hints),
        ask("route", "mF", hints, "bike"),
        ask("route", "mF", "hints=KSoKADRYroqUBAEAEAAAABkAAAAG;ä"),
    ):
        assert other["waypoints"][0]["name"] == "High Street"


def test_a_point_may_be_far_from_any_road(fleet):
    reply = fleet["central"].http.get("osrm/graphs/town/nearest/v1/car/9.004,48.1").json()
    assert reply["waypoints"][0]["distance"] == pytest.approx(11_175, abs=20)


def test_a_point_on_a_cut_off_road_moves_to_the_network(fleet, tmp_path):
    """The grid has 18 streets each way, which makes it too large to count as cut off itself."""
    nodes = [f"n{n + 1} x{9 + n % 18 / 1000:.3f} y{n // 18 / 1000:.3f}" for n in range(18 * 18)]
    nodes += ["n901 x8.999 y0", "n902 x8.998 y0"]
    streets = [range(18 * n + 1, 18 * n + 19) for n in range(18)]
    streets += [*(range(n + 1, 18 * 18 + 1, 18) for n in range(18)), [901, 902]]
    ways = [
        f"w{number} Thighway=residential N{','.join(f'n{node}' for node in street)}"
        for number, street in enumerate(streets, 1)
    ]
    central = fleet["central"]
    central.client.import_version(
        save_opl(tmp_path / "g.osm", "\n".join(nodes + ways)), "grid", "v1"
    )

    def ask(service, query=""):
        path = f"osrm/graphs/grid/versions/v1/{service}/v1/car/9.005,0;8.9985,0?{query}"
        return central.http.get(path).json()

    route, table = ask("route"), ask("table")
    assert route["waypoints"][1]["location"] == table["destinations"][1]["location"] == [9, 0]
    assert table["durations"][0][1] == pytest.approx(route["routes"][0]["duration"], abs=0.11)
    for query in ("snapping=any", "radiuses=;100"):
        assert ask("route", query)["code"] == "NoRoute"
        assert ask("table", query)["durations"][0][1] is None


def test_tables(ask):
    table = ask("table", "ADX")
    assert table.keys() == {"code", "durations", "sources", "destinations"}
    there = table["durations"][0][1]
    assert table["durations"] == [[0, there, None], [there, 0, None], [None, None, 0]]
    assert [each["location"] for each in table["sources"]] == points("ADX")

    query = "sources=0;0&destinations=2;1&annotations=duration,distance&skip_waypoints=true"
    table = ask("table", "ADX", f"{query}&fallback_speed=10&scale_factor=2")
    assert table.keys() == {"code", "durations", "distances", "fallback_speed_cells"}
    assert table["fallback_speed_cells"] == [[0, 0], [1, 0]]
    assert table["distances"][1] == [pytest.approx(930, abs=1), DIRECT]
    assert table["durations"][1] == pytest.approx([186, 2 * there], abs=0.2)

    query = "annotations=distance&fallback_speed=1&fallback_coordinate="
    snapped, asked = (ask("table", "mX", query + each) for each in ("snapped", "input"))
    assert asked["distances"][0][1] - snapped["distances"][0][1] == pytest.approx(2.6, abs=0.2)


def test_500_coordinates_with_an_option_each(ask):
    names = "BC" * 250
    found = ask("route", names, "continue_straight=false&radiuses=" + ";".join(["unlimited"] * 500))
    assert len(found["routes"][0]["legs"]) == 499
    hints = ";".join(each["hint"] for each in found["waypoints"])
    assert len(ask("table", names, f"sources=0&hints={hints}")["durations"][0]) == 500


TWO = typed("AD")


@pytest.mark.parametrize(
    ("path", "code", "cause"),
    [
        ("route/v1/driving", "InvalidUrl", "{coordinates}"),
        (f"route/v1/boat/{TWO}", "InvalidUrl", "no profile 'boat'"),
        (f"trip/v1/driving/{TWO}", "InvalidService", "no service 'trip'"),
        (f"versions/v1/route/v2/driving/{TWO}", "InvalidVersion", "'v2'"),
        (f"route/v1/driving/{TWO}.flatbuffers", "NotImplemented", "flatbuffers"),
        ("route/v1/driving/9;48", "InvalidQuery", "'9' is not a point"),
        ("route/v1/driving/polyline(abc)", "InvalidQuery", "polyline"),
        ("route/v1/driving/9,48;9,91", "InvalidValue", "out of range"),
        ("route/v1/driving/9,48;nan,48", "InvalidValue", "out of range"),
        ("route/v1/driving/9,48", "InvalidOptions", "at least 2"),
        ("route/v1/driving/" + ";".join(["9,48"] * 501), "TooBig", "at most 500"),
        ("route/v1/driving/9,48;48,9", "NoSegment", "segment for coordinate 1"),
        (f"route/v1/driving/{typed('Am')}?radiuses=;50", "NoSegment", "coordinate 1"),
        (f"route/v1/driving/{typed('AX')}", "NoRoute", "no route"),
        (f"route/v1/driving/{TWO}?mode=bike", "InvalidQuery", "no parameter 'mode'"),
        (f"route/v1/driving/{TWO}?steps=maybe", "InvalidQuery", "steps must be"),
        (f"route/v1/driving/{TWO}?annotations=congestion", "InvalidQuery", "'congestion'"),
        (f"route/v1/driving/{TWO}?height=tall", "InvalidQuery", "height"),
        (f"route/v1/driving/{TWO}?time=noon", "InvalidQuery", "noon"),
        (f"route/v1/driving/{TWO}?bearings=90;", "InvalidQuery", "such as 90,20"),
        (f"route/v1/driving/{TWO}?bearings=400,1;", "InvalidOptions", "0 to 360"),
        (f"route/v1/driving/{TWO}?radiuses=5", "InvalidOptions", "needs 2 elements"),
        (f"route/v1/driving/{TWO}?radiuses=-5;", "InvalidOptions", "0 or more"),
        (f"route/v1/driving/{TWO}?exclude=cobbles", "InvalidValue", "'cobbles'"),
        (f"route/v1/driving/{TWO}?waypoints=1", "InvalidValue", "from 0 to 1"),
        (f"route/v1/driving/{TWO}?alternatives=4", "TooBig", "at most 3"),
        (f"table/v1/driving/{TWO}?sources=2", "InvalidOptions", "from 0 to 1"),
        (f"table/v1/driving/{TWO}?sources=0,1", "InvalidQuery", "parted by ';'"),
        (f"table/v1/driving/{TWO}?fallback_speed=0", "InvalidOptions", "more than 0"),
        (f"table/v1/driving/{TWO}?scale_factor=inf", "InvalidQuery", "scale_factor"),
        (f"table/v1/driving/{TWO}?scale_factor=1e308", "InvalidOptions", "to 1000000"),
        (f"table/v1/driving/{TWO};0,0?sources=0&destinations=2", "NoSegment", "coordinate 2"),
        (
            f"table/v1/driving/{TWO}?sources={'0;' * 500}0&destinations={'1;' * 500}1",
            "TooBig",
            "cells",
        ),
        (f"nearest/v1/driving/{TWO}", "InvalidOptions", "one coordinate"),
        ("nearest/v1/driving/9,48?number=0", "InvalidOptions", "1 or more"),
        ("nearest/v1/driving/9,48?number=101", "TooBig", "at most 100"),
        ("nearest/v1/driving/0,0", "NoSegment", "coordinate 0"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_refusal_has_osrms_code_and_names_the_cause(fleet, path, code, cause):
    reply = fleet["central"].http.get(f"osrm/graphs/town/{path}")
    assert (reply.status_code, reply.json()["code"]) == (400, code)
    assert cause in reply.json()["message"]
