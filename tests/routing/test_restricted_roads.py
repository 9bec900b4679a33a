"""Local and private roads serve those who need them, and nobody else. The maps are the oracle."""

import random
from itertools import pairwise

import pytest

from graphium.errors import NoRoad
from graphium.routing.options import RouteOptions
from graphium.routing.request import Criterion, Location, Mode
from graphium.routing.router import Router
from graphium.routing.vehicles import Vehicle
from graphium.util.times import parse_time, zone_at
from tests.support import layered_town
from tests.support.layered_town import Roads, on
from tests.support.maps import Map

MAIN = "highway=secondary"
DRIVEWAY = "highway=service, service=driveway"
RESTRICTED = ["access=private", "highway=track", "motor_vehicle=destination"]
GATES = [
    "access=private",
    "access:conditional=private @ (10:00-14:00)",
    "access=private, access:conditional=yes @ (06:00-08:00)",
    "access:conditional=destination @ (10:00-14:00)",
    "maxweight=7.5, maxweight:conditional=none @ destination",
]


class Town:
    def __init__(self, drawing, ways, **more):
        self.map = Map(drawing, ways, **more)
        self.router, self.at = Router.of(self.map.graph().to_batches()), self.map.locations

    def route(self, names, *how, **more):
        return self.router.route([self.at[name] for name in names], options(*how, **more))

    def ways(self, arcs):
        numbers = self.router.graph.table["way_id"].to_pylist()
        return {list(self.map.ways)[numbers[arc // 2] - 1] for arc in arcs}

    def travelled(self, names, *how, **more):
        legs = self.router.find([self.at[name] for name in names], options(*how, **more)).legs
        return legs and self.ways(legs[0].arcs)


def options(mode=Mode.TRUCK, criterion=Criterion.MIN_DURATION, time="12:00", **vehicle):
    departure = parse_time(f"2027-01-05T{time}", zone_at(9, 0))
    return RouteOptions(mode, criterion, Vehicle(**vehicle), departure)


@pytest.fixture
def roads(tmp_path, monkeypatch):
    def roads(drawing=layered_town.TOWN.drawing, **ways):
        monkeypatch.setattr(layered_town, "TOWN", Map(drawing, ways))
        return Roads(tmp_path)

    return roads


@pytest.mark.parametrize("seed", range(4))
def test_no_restricted_road_is_a_short_cut_from_or_to_a_driveway(seed):
    """A main road winds up and down, and restricted roads join its bends."""
    chance = random.Random(seed)
    drawing = "a b c d\nA B C D" + "\n|" * 25 + "\nE F G H"
    houses = {house + house.upper(): chance.choice([DRIVEWAY, *RESTRICTED]) for house in "abcd"}
    short_cuts = {a + b: chance.choice(RESTRICTED) for a, b in pairwise("ABCD")}
    town = Town(
        drawing, dict.fromkeys(["AE", "BF", "CG", "DH", "EFGH"], MAIN) | houses | short_cuts
    )
    for criterion in (Criterion.LENGTH, Criterion.MIN_DURATION):
        for _ in range(10):
            trip = chance.sample("abcdABCD", 2)
            assert town.travelled(trip, Mode.CAR, criterion).isdisjoint(short_cuts), trip


def estate(entry="", gate="", inside="", back=None):
    """Its streets are behind the road BgC, and perhaps behind DF."""
    ways = {"ZAB": MAIN, "BD": MAIN, "BgC": entry, "CxE": "", "CF": inside}
    return Town(
        """
        Z-------------------------------A-B-g-C--x-E
                                          |   |
                                          D   F
        """,
        ways | ({} if back is None else {"DF": back}),
        nodes={"g": f"barrier=gate, {gate}"} if gate else {},
    )


@pytest.mark.parametrize("place", ["entry", "gate"])
@pytest.mark.parametrize("tags", GATES)
def test_the_streets_behind_a_gate_are_reached_and_left_at_any_time(tags, place):
    town = estate(**{place: tags})
    for time in ("07:00", "07:59:50", "09:59:50", "12:00", "13:59:00"):
        for trip in ("Ax", "xA"):
            route = town.route(trip, time=time)
            assert (route.length, route.last_resort) == (pytest.approx(1001, abs=2), False)
        assert "CxE" in town.ways(town.router.reach(town.at["A"], 300, options(time=time)).arcs)


@pytest.mark.parametrize("tags", GATES[:3])
def test_an_estate_may_have_a_major_road(tags):
    town = estate(gate=tags, inside=MAIN)
    assert town.travelled("Ax") == town.travelled("xA") == {"ZAB", "BgC", "CxE"}


def test_a_private_entry_serves_a_lorry_that_the_public_one_bars():
    town = estate(entry="maxheight=3", back="access=private")
    assert town.travelled("Ax") == {"ZAB", "BD", "DF", "CF", "CxE"}
    assert town.travelled("Ax", height=2.9) == {"ZAB", "BgC", "CxE"}


def test_streets_between_two_gates_are_through_roads_while_those_are_open():
    town = Town(
        "A-B-C-D-E-F" + "\n|" * 20 + "\nG---------H",
        {"AGHF": MAIN, "AB": GATES[1], "BC": "", "CD": "", "DE": "", "EF": GATES[1]},
    )
    assert "CD" in town.travelled("AF", time="08:00")
    assert town.travelled("AF", time="12:00") == {"AGHF"}


@pytest.mark.parametrize(
    ("bypass", "lorry"),
    [
        ("motor_vehicle=destination", True),
        ("highway=track, tracktype=grade1", True),
        ("highway=track, tracktype=grade5", None),
        ("highway=track", None),
        ("smoothness=horrible", None),
    ],
)
def test_a_last_resort_is_reported_and_fit_for_the_vehicle(roads, bypass, lorry):
    town = roads(AB=MAIN, BC=MAIN, CF=MAIN, BDEC=bypass)
    assert not town.route("AF", mode=Mode.TRUCK).last_resort
    town.write("closures", on("BC"))
    assert town.route("AF").last_resort
    route = town.route("AF", mode=Mode.TRUCK)
    assert (route.geometry and route.last_resort) == lorry
    to_the_bypass = town.route("AD", mode=Mode.TRUCK)
    assert (bool(to_the_bypass.geometry), to_the_bypass.last_resort) == (True, False)


def test_a_private_road_out_of_a_public_street_is_reported():
    town = estate(entry="oneway=yes, hgv=destination", back="access=private")
    assert [town.route(trip).last_resort for trip in ("Ax", "xA")] == [False, True]


def test_a_point_moves_off_a_cut_off_road_to_one_that_is_open_by_then(monkeypatch):
    monkeypatch.setattr("graphium.routing.searching.search.SMALL_COMPONENT_STATES", 4)
    town = Town(
        "A-B-C-D-E\n\n  G-H\n  I-J\n   x",
        dict.fromkeys(["AB", "BC", "CD", "DE", "GH"], "")
        | {"IJ": "access=no, access:conditional=yes @ (06:00-11:00)", "JD": "access=no"},
    )
    assert town.travelled("Ax", time="05:00") == {"AB", "BC"}


def test_one_who_would_go_straight_on_turns_back_before_a_closure(roads):
    town = roads("A-B-x---y-C-F", AB="", BC="", CF="")
    town.write("closures", on("CF"))
    points = [layered_town.TOWN.locations[name] for name in "AxA"]
    route = town.router.route(points, RouteOptions(continue_straight=True), town.layer_store)
    assert route.length == pytest.approx(8 * layered_town.STEP, abs=2)


def test_a_closed_road_is_not_the_nearest_but_keeps_its_waypoint(roads):
    town = roads(AB="", BC="", CF="", BDEC="")
    start, (lon, lat) = (layered_town.TOWN.locations[name] for name in "Ax")
    beside = Location(lon, lat + 1e-4, connected=True)
    town.write("closures", on("BC", startShare=0, endShare=0.5))
    assert town.router.nearest(beside, layers=town.layer_store)[0].distance < 12
    town.write("closures", on("BC", startShare=0.5, endShare=1))
    assert town.router.nearest(beside, layers=town.layer_store)[0].distance > 200
    stops, legs = town.router.find([start, beside], layers=town.layer_store)
    assert (legs, round(stops[1].distance)) == (None, 11)


@pytest.mark.parametrize(("mode", "kmh"), [(Mode.TRUCK, 30), (Mode.CAR, 90)])
def test_a_live_speed_lifts_no_lorry_over_its_own_limit(roads, mode, kmh):
    town = roads(AB="", BC="highway=primary, maxspeed=100, maxspeed:hgv=30")
    town.write("speeds", on("BC", speed=90))
    route = town.route("xy", Criterion.CURRENT_DURATION, mode)
    assert route.length / route.duration * 3.6 == pytest.approx(kmh, rel=0.03)


def test_a_point_beside_roads_that_bar_the_vehicle_is_told_so():
    with pytest.raises(NoRoad, match="open to this vehicle"):
        Town("A-B", {"AB": "maxheight=3"}).route("AB")
