"""Vehicles, steps, tables, nearest roads and isochrones, through the client and the commands."""

import csv
import json

import numpy as np
import pytest
import shapely
from shapely.geometry import shape

from graphium import Client
from graphium.errors import Conflict, InvalidInput
from tests.support.maps import Map
from tests.support.proxy import Proxy
from tests.support.servers import ADMIN

TOWN = Map(
    """
    W--A-----B--Z
       |     |
       |     |
       C-----D   E-F
    """,
    {
        "WA": "name=West Street",
        "AB": "name=Bridge, maxheight=3.5, hazmat=no, toll=yes, access:conditional=no @ (2099 Jul)",
        "BZ": "name=East Street, ref=B7",
        "AC": "name=[bold]Mill Lane",
        "CDB": "",
        "EF": "",
    },
    origin=(-9.02, 38.75),
    step=0.002,
)
DIRECT, AROUND = [["WA", "AB", "BZ"], ["WA", "AC", "CDB", "BZ"]]


def points(names):
    return [TOWN.locations[name] for name in names]


def typed(names):
    return [f"{lon},{lat}" for lon, lat in points(names)]


def ids(names):
    return [TOWN.segment(name)["id"] for name in names]


@pytest.fixture(scope="module")
def file(shared_site):
    return TOWN.write(shared_site.folder / "town.osm")


@pytest.fixture(scope="module")
def central(shared_site, file):
    """The graph `town` is as drawn. In `jam`, the bridge is slow and Mill Lane closes in 2098."""
    central = shared_site.central()
    for graph in ("town", "jam"):
        central.client.import_version(file, graph, "v1")
        central.client.activate(graph, "v1")
    bridge, lane = ids(["AB", "AC"])
    central.client.write_layer("jam", "speeds", [{"segmentId": bridge, "speed": 1}])
    central.client.write_layer("jam", "closures", [{"segmentId": lane, "validFrom": "2098-01-01"}])
    return central


@pytest.fixture(params=["server", "file"])
def run(request, central, file):
    source = file if request.param == "file" else "town@current"
    return lambda command, *arguments: central.cli(command, source, *arguments)


def taken(done):
    return [segment["id"] for segment in json.loads(done.stdout)["segments"]]


@pytest.mark.parametrize(
    ("options", "way"),
    [
        ([], DIRECT),
        (["--height", "3,6"], AROUND),
        (["--mode", "truck"], AROUND),
        (["--mode", "truck", "--height", "3.4 m", "--weight", "12T"], DIRECT),
        (["--mode", "Lorry", "--height", "340cm", "--weight", "7.500 kg"], DIRECT),
        (["--mode", "wheelchair"], DIRECT),
        (["--hazmat"], AROUND),
        (["--exclude", "Ferry, toll"], AROUND),
        (["--time", "1.7.2099 0:30"], AROUND),
        (["--time", "30.6.2099 23:30"], DIRECT),
    ],
)
def test_the_command_takes_a_vehicle_and_a_time(run, options, way):
    assert taken(run("route", *typed("WZ"), *options, "--json")) == ids(way)


def test_the_command_says_which_size_had_no_route(run):
    done = run("route", *typed("WF"), "--mode", "truck", "--weight", "7.5")
    assert done.returncode == 1
    assert "height 4 m, width 2.55 m, length 16.5 m, weight 7.5 t, axleload 4.79 t." in done.stderr


def test_the_command_says_how_it_read_the_vehicle_and_the_time(run):
    done = run("route", *typed("WZ"), "--weight", "3,500kg", "--time", "15.1.2027")
    assert "weight 3.5 t" in done.stdout
    assert "Leaving at 2027-01-15 00:00:00, local time in Europe/Lisbon." in done.stderr
    assert "The vehicle" not in run("route", *typed("WZ")).stdout


def test_a_heavy_vehicle_is_not_taken_for_a_car(run, central):
    assert "needs a mode" in run("route", *typed("WZ"), "--weight", "12").stderr
    with pytest.raises(InvalidInput, match="needs a mode"):
        central.client.table("town", points("WZ"), axleload=8)
    assert central.client.route("town", points("WZ"), mode="car", weight=5).geometry


def test_swapped_coordinates_get_a_hint_in_osrms_api_too(central):
    reply = central.http.get("osrm/graphs/town/nearest/v1/driving/38.75,-9.02")
    assert "the longitude comes first" in reply.json()["message"]


def test_a_load_that_closes_nothing_says_so(central, tmp_path):
    (rows := tmp_path / "rows.csv").write_text(f"segment_id,validTo\n{ids(['EF'])[0]},14.01.2020\n")
    assert "call it closures" in central.cli("layer", "load", "jam", "closure", rows).stderr
    done = central.cli("layer", "load", "jam", "closures", rows)
    assert "The period of 1 record is already over" in done.stdout
    records = [{"segmentId": ids(["EF"])[0], "validTo": end} for end in ("2099-01-01", None)]
    assert central.client.write_layer("jam", "closures", records, mode="erase").ended is None
    assert central.client.write_layer("town", "speeds", [records[0] | {"speed": 5}]).ended is None


def test_a_graph_without_a_version_gets_a_hint(central):
    assert "write town@current" in central.cli("route", "town", *typed("WZ")).stderr


def test_the_client_takes_points_as_text(central):
    client = central.client
    assert client.route("town", typed("WZ")).length == client.route("town", points("WZ")).length
    assert client.table("town", ";".join(typed("WZ"))) == client.table("town", points("WZ"))
    for wrong in points("W")[0], [(1, 2, 3)], ["here"], [None]:
        with pytest.raises(InvalidInput, match="is not a point"):
            client.route("town", wrong)
    assert len(client.isochrone("town", *typed("W"), [2, 5])["features"]) == 2


def test_a_place_far_from_any_road_is_named(run, tmp_path):
    (stops := tmp_path / "stops.csv").write_text(f"name,lon,lat\nA,{typed('W')[0]}\n\nB,0,0\n")
    for places in [stops], ["--from", *typed("Z"), "--to", stops]:
        assert "line 4 of stops.csv (B): the point 0.0,0.0" in run("table", *places).stderr


def test_the_fastest_route_goes_by_live_speeds(central):
    command = "route", "jam@current", *typed("WZ"), "--fastest", "--json"
    assert taken(central.cli(*command)) == ids(AROUND)
    assert taken(central.cli(*command, "--no-speeds")) == ids(DIRECT)


def test_a_server_that_ignores_the_vehicle_gives_it_no_route(central):
    def as_released(exchange, forward):
        forward(exchange)
        reply = json.loads(exchange.reply)
        del reply["route"]["vehicle"]
        exchange.answer(200, json.dumps(reply).encode())

    with Proxy(central) as proxy, Client(proxy.url, *ADMIN) as client:
        proxy.fault = as_released
        assert client.route("town", points("WZ")).geometry
        with pytest.raises(Conflict, match="upgrade it"):
            client.route("town", points("WZ"), height=3.8)


def test_steps(central):
    route = central.client.route("town", points("WZW"), height=np.float32(3.75), steps=True)
    assert (route.vehicle.height, route.vehicle.weight) == (3.75, 2)
    assert sum(step.length for step in route.steps) == pytest.approx(route.length, abs=0.2)
    assert sum(step.duration for step in route.steps) == pytest.approx(route.duration, abs=1)
    depart, turn, *_, last_turn, arrive = [step for step in route.steps if step.leg == 0]
    assert depart.instruction == "Head east on West Street"
    assert (turn.modifier, (turn.lon, turn.lat)) == ("right", TOWN.locations["A"])
    assert last_turn.instruction.endswith("urn right onto East Street (B7)")
    assert arrive.instruction == "Arrive at point 2"
    assert route.steps[-1].instruction == "Arrive at the destination"
    assert central.client.route("town", points("WF"), steps=True).steps == ()


def test_the_command_prints_steps_with_names_as_they_are(run):
    printed = run("route", *typed("WZ"), "--mode", "truck", "--steps").stdout
    assert "Turn right onto [bold]Mill Lane" in printed


@pytest.mark.parametrize("criteria", ["current_duration", "min_duration", "length"])
def test_a_table_holds_the_routes(central, criteria):
    table = central.client.table("jam", np.array(points("WC")), points("ZWF"), criteria=criteria)
    routes = [
        [central.client.route("jam", points(start + end), criteria=criteria) for end in "ZW"]
        for start in "WC"
    ]
    assert table.durations == [[*(route.duration for route in row), None] for row in routes]
    for lengths, row in zip(table.lengths, routes, strict=True):
        assert lengths == pytest.approx([*(route.length for route in row), None], abs=0.05)
    assert [(each.lon, each.lat) for each in table.destinations] == points("ZWF")


def test_a_table_may_have_more_points_than_a_url_holds(central):
    (row,) = central.client.table("town", points("W"), points("ZC") * 400).durations
    assert row == row[:2] * 400


def test_a_table_from_a_spreadsheet_goes_back_into_one(run, central, tmp_path):
    names = ["=HYPERLINK(1)", "007", "12", "Café; Süd"]
    with (stops := tmp_path / "stops.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [[name, *(str(x).replace(".", ",") for x in TOWN.locations["W"])] for name in names]
        csv.writer(file, delimiter=";").writerows([["Name", "Longitude", "Latitude"], *rows])
    ends = [word for point in typed("ZF") for word in ("--to", point)]
    done = run("table", "--from", stops, *ends, "--mode", "truck", "-o", tmp_path / "times.csv")
    assert "8 pairs" in done.stdout
    assert "4 of them without a route" in done.stdout

    route = central.client.route("town", points("WZ"), mode="truck", criteria="min_duration")
    cells = [["1", str(route.duration), str(round(route.length))], ["2", "", ""]]
    assert list(csv.reader((tmp_path / "times.csv").read_text("utf-8-sig").splitlines())) == [
        ["from", "to", "seconds", "metres"],
        *([name, *rest] for name in ["'=HYPERLINK(1)", "'007", "12", names[3]] for rest in cells),
    ]


def test_a_table_is_printed(run):
    lines = run("table", *typed("WF")).stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[:3]] == [
        "From To Time Length",
        "1 1 0:00:00 0.000 km",
        "1 2 no route",
    ]
    durations = json.loads(run("table", *typed("WF"), "--json").stdout)["durations"]
    assert durations == [[0, None], [None, 0]]


def test_the_nearest_roads_are_those_of_the_vehicle(run, central):
    lon, lat = TOWN.locations["A"]
    point = lon + 0.003, lat - 0.0001
    bridge, lane = central.client.nearest("town", point, number=2)
    assert (bridge.segment_id, bridge.name, bridge.share) == (*ids(["AB"]), "Bridge", 0.25)
    assert 11 < bridge.distance < 11.2 < lane.distance
    done = run("nearest", "{},{}".format(*point), "--mode", "truck", "--json")
    assert [road["segmentId"] for road in json.loads(done.stdout)] == ids(["AC"])
    assert f"{bridge.segment_id}  Bridge" in run("nearest", "{},{}".format(*point)).stdout


def reached(areas):
    shapes = [shape(feature["geometry"]) for feature in areas["features"]]
    return [
        "".join(name for name in "WABZCDEF" if shapely.intersects_xy(area, *TOWN.locations[name]))
        for area in shapes
    ]


def test_isochrones_follow_closures_and_speeds(central):
    def within(**options):
        return reached(central.client.isochrone("jam", *points("W"), 20, **options))

    assert within() == ["WABZCD"]
    assert within(time="2098-06-01") == ["WA"]
    assert within(time="2098-06-01", criteria="min_duration") == ["WABZCD"]


def test_isochrones_over_http(central):
    reply = central.http.get(f"routing/graphs/town/isochrone?coords={typed('W')[0]}&minutes=.5,20")
    assert reply.headers["Content-Type"] == "application/geo+json"
    assert reply.headers["Graphium-Version"] == "v1"
    assert [each["properties"] for each in reply.json()["features"]] == [
        {"minutes": 20},
        {"minutes": 0.5},
    ]
    assert reached(reply.json()) == ["WABZCD", "W"]


def test_the_command_for_isochrones(run, tmp_path):
    arguments = "isochrone", *typed("W"), "--minutes", "20", "--minutes", "0.5"
    run(*arguments, "--output", tmp_path / "reach.geojson")
    assert (printed := run(*arguments).stdout) == (tmp_path / "reach.geojson").read_text()
    assert reached(json.loads(printed)) == ["WABZCD", "W"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("isochrone?minutes=5", "coords is missing"),
        ("isochrone?coords=-9,38", "minutes is missing"),
        ("isochrone?coords=-9,38;-9,38&minutes=5", "one point"),
        ("isochrone?coords=38.75,-9.02&minutes=5", "more than 1000 m"),
        ("isochrone?coords=-9,98&minutes=5&time=2027-01-01", "out of range"),
        ("isochrone?coords=-9,38&minutes=5&criteria=length", "criteria must be"),
        ("nearest?coords=38.75,-9.02", "more than 1000 m"),
        ("nearest?coords=-9,38&number=0", "from 1 to 100"),
        ("nearest?coords=-9,38&number=few", "whole number"),
        ("nearest?coords=-9,38&minutes=5", "no parameter 'minutes'"),
        ("nearest?coords=-9,38&height=380", "height is in metres"),
        ("nearest?coords=-9,38&height=12ft", "height must be metres"),
        ("nearest?coords=-9,38&weight=nan", "weight is in tonnes"),
        ("nearest?coords=-9,38&mode=tank", "mode must be one of car, truck"),
        ("nearest?coords=-9,38&time=2030", "write it like 20:30"),
        ("nearest?coords=-9,38&hazmat=maybe", "true or false"),
        ("nearest?coords=-9,38&exclude=hills", "exclude takes toll, motorway"),
    ],
)
def test_a_bad_request(central, query, cause):
    reply = central.http.get(f"routing/graphs/town/{query}")
    assert reply.status_code == 400
    assert cause in reply.json()["message"]


@pytest.mark.parametrize(
    ("sources", "destinations", "cause"),
    [
        ([], None, "one or more sources"),
        (points("W"), [], "one or more destinations"),
        (points("W"), [(0, 91)], "destinations: point 1 .* out of range"),
        (points("W"), [(1, 2)], "destination 1: the point 1.0,2.0 is more than 1000 m"),
        (points("W"), [(1, 2, 3)], "is not a point"),
        (points("W") * 501, None, "at most 250,000 cells"),
        (points("W"), points("W") * 10_001, "at most 10,000 destinations"),
    ],
)
def test_a_bad_table(central, sources, destinations, cause):
    with pytest.raises(InvalidInput, match=cause):
        central.client.table("town", sources, destinations)


def test_a_second_destination_is_not_taken_for_a_start(central):
    done = central.cli("table", "town@v1", "--from", *typed("W"), "--to", *typed("ZC"))
    assert "--from and --to before each place" in done.stderr


def test_the_command_names_a_missing_file_and_keeps_the_places(central, tmp_path):
    stops = tmp_path / "stops.csv"
    assert "is neither a file nor a point" in central.cli("table", "town@v1", stops).stderr
    stops.write_text(f"lon,lat\n{typed('W')[0]}\n")
    assert "holds the places" in central.cli("table", "town@v1", stops, "-o", stops).stderr
    done = central.cli("table", "town@v1", stops, "-o", tmp_path / "times.xlsx")
    assert "--output writes CSV" in done.stderr
