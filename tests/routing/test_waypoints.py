"""Where a route begins and ends, and which roads serve only for that. Drawn as in `test_rules`."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import shapely

from graphium.errors import NoRoad
from graphium.graph.schema import SCHEMA
from graphium.routing.options import RouteOptions
from graphium.routing.request import Criterion, Location, Mode
from graphium.routing.router import Router
from graphium.routing.rules.kinds import RoadClass
from graphium.routing.vehicles import Vehicle
from graphium.util.times import parse_time, zone_at
from tests.support.maps import Map
from tests.support.random_graphs import random_graph

SALZBURG = (13.0, 47.8)


class Town:
    def __init__(self, drawing, ways, **more):
        self.map = Map(drawing, ways, **{"origin": SALZBURG} | more)
        self.router, self.at = Router.of(self.map.graph().to_batches()), self.map.locations

    def drawn(self, points, time="2027-01-04T12:00", **options):
        """Return the letters that a route's line passes, with "." for a point that has none."""
        options = RouteOptions(departure=parse_time(time, zone_at(*SALZBURG)), **options)
        points = [self.at[point] if isinstance(point, str) else point for point in points]
        line = shapely.from_wkt(self.router.route(points, options).geometry)
        letters = {location: name for name, location in self.at.items()}
        return line and "".join(letters.get(xy, ".") for xy in line.coords)


def bypassed(tags, **more):
    return Town(
        """
        A-B-x---y-C-D
          |       |
          |       |
          |       |
          E-------F
        """,
        {"AB": "", "BC": tags, "CD": "", "BEFC": ""},
        **more,
    )


@pytest.mark.parametrize("criterion", [Criterion.LENGTH, Criterion.MIN_DURATION])
@pytest.mark.parametrize("tags", ["access=destination", "access=private", "highway=track"])
def test_a_restricted_road_serves_only_to_reach_or_leave_a_waypoint(tags, criterion):
    town = bypassed(tags)
    trips = {"AD": "ABEFCD", "BC": "BEFC", "Ax": "ABx", "yD": "yCD", "xy": "xy", "AxyD": "ABCD"}
    assert {trip: town.drawn(trip, criterion=criterion) for trip in trips} == trips
    assert town.drawn("ABCD", criterion=criterion) == "ABEFCD"


def test_a_track_is_no_short_cut_from_a_point_on_it():
    assert bypassed("highway=track").drawn("xD") == "xBEFCD"


@pytest.mark.parametrize(("value", "line"), [("destination", "ABCD"), ("private", None)])
def test_only_a_local_road_is_a_last_resort_between_through_roads(value, line):
    ways = {"AB": "", "BC": f"access:conditional={value} @ (weight>3)", "CD": ""}
    town = Town("A-B-C-D", ways)
    assert town.drawn("AD", mode=Mode.TRUCK) == line
    assert town.drawn("AD", mode=Mode.TRUCK, vehicle=Vehicle(weight=2.8)) == "ABCD"


def test_a_rule_holds_when_the_traveller_gets_there():
    town = bypassed("access:conditional=no @ (12:00-13:00)", step=0.02)
    times = ["11:40", "11:59", "12:30", "12:59"]
    lines = [town.drawn("AD", f"2027-01-04T{time}") for time in times]
    assert lines == ["ABCD", "ABEFCD", "ABEFCD", "ABCD"]
    assert town.drawn("AD", "2027-01-04T12:30", timed=False) == "ABCD"


def test_a_rule_holds_on_the_third_day_of_a_walk():
    town = bypassed("foot:conditional=no @ (We)", step=1.75)  # B is 52 hours from A
    lines = [town.drawn("AD", f"2027-01-0{day}T08:00", mode=Mode.PEDESTRIAN) for day in (4, 6)]
    assert lines == ["ABEFCD", "ABCD"]


@pytest.mark.parametrize(
    ("time", "line"), [("11:40", "ABx"), ("11:59", "AB"), ("12:30", "AB"), ("12:59", "ABx")]
)
def test_a_destination_is_on_a_road_that_is_open_on_arrival(time, line):
    ways = {"AB": "", "BC": "access:conditional=no @ (12:00-13:00)"}
    town = Town("A" + "-" * 40 + "BxC", ways)
    assert town.drawn("Ax", f"2027-01-04T{time}") == line
    options = RouteOptions(departure=parse_time(f"2027-01-04T{time}", zone_at(*SALZBURG)))
    trip = [town.at["A"], town.at["x"]]
    metres = town.router.table(trip[:1], trip[1:], options, distances=True).metres
    assert metres[0, 0] == pytest.approx(town.router.route(trip, options).length, abs=0.01)


def test_a_point_goes_to_a_road_that_takes_the_vehicle():
    town = bypassed("maxweight=7.5")
    assert (town.drawn("Ax"), town.drawn("Ax", mode=Mode.TRUCK)) == ("ABx", "AB")


@pytest.mark.parametrize(
    "tags", ["highway=motorway", "tunnel=yes", "route=ferry, motor_vehicle=yes"]
)
def test_an_ordinary_road_wins_if_it_is_about_as_near(tags):
    drawing = "A---B\n\n  p\n\n\nC---D" + "\n" * 30 + "E-q-F"
    town = Town(drawing, {"AB": tags, "CD": "", "EF": tags}, step=0.0001)

    def latitude(point, **more):
        location = Location(*town.at[point], **more)
        return town.router.find([location, location]).stops[0].lat

    assert latitude("p") == town.at["C"][1]
    assert latitude("p", any_road=True) == town.at["A"][1]
    assert latitude("q") == town.at["E"][1]


def test_bearings_sides_and_going_straight_on():
    town = Town("  p\nA-x---B\n|     |\nC-----D", {"AB": "", "BDCA": ""})
    beside = Location(*town.at["p"])
    assert town.drawn([replace(beside, bearing=(270, 10)), "A"]) == "xA"
    assert town.drawn([replace(beside, bearing=(85, 10)), "A"]) == "xBDCA"
    assert town.drawn(["A", replace(beside, curb=True)]) == "ACDBx"
    assert town.drawn(["A", replace(beside, opposite=True)]) == "Ax"
    assert town.drawn("AxA", continue_straight=True) == "ABDCA"


def test_a_radius_lowers_or_lifts_the_limit():
    town = Town("p" + "\n" * 20 + "A-B", {"AB": ""})
    assert town.drawn([Location(*town.at["p"], radius=2300), "B"]) == "AB"
    with pytest.raises(NoRoad, match="more than 2200 m") as caught:
        town.drawn(["B", Location(*town.at["p"], radius=2200)])
    assert caught.value.index == 1


def test_classes_of_road_that_are_excluded_and_arcs_that_are_avoided():
    town = bypassed("toll=yes")
    assert town.drawn("AD", exclude=RoadClass.TOLL) == "ABEFCD"
    town = Town("A-----B\nC-----D", {"AB": "", "ACDB": ""})
    trip = [town.at["A"], town.at["B"]]
    (best,) = town.router.find(trip).legs
    (other,) = town.router.find(trip, avoided=best.arcs).legs
    assert best.metres.sum() < other.metres.sum() == pytest.approx(other.weights.sum())


def test_the_nearest_roads_and_the_exits_of_one():
    town = bypassed("maxweight=7.5")
    rows = {name: row for row, name in enumerate(town.map.segments)}
    stops = town.router.nearest(town.at["x"], 3)
    assert [stop.row for stop in stops] == [rows["BC"], rows["AB"], rows["BEFC"]]
    assert [stop.share for stop in stops] == pytest.approx([0.25, 1, 0], abs=1e-6)
    arcs = np.array([2 * rows["AB"] + 1])
    for mode, onward in (Mode.CAR, ["BC", "BEFC"]), (Mode.TRUCK, ["BEFC"]):
        (exits,) = town.router.exits(arcs, RouteOptions(mode))
        assert sorted(exits) == sorted(2 * rows[name] + 1 for name in onward)


def test_a_point_on_a_cut_off_road_is_moved_only_on_request():
    island = Map("A-B", ways={"AB": ""}, origin=(13.01, 47.799)).graph().select(SCHEMA.names)
    router = Router.of(pa.concat_tables([island, random_graph(3000)]).sort_by("id").to_batches())
    far, on_it = (13.02, 47.82), Location(13.011, 47.799)
    assert router.find([far, on_it]).legs is None
    assert router.find([far, replace(on_it, connected=True)]).stops[1].lat > 47.7999
    table = router.table([far], [on_it, replace(on_it, connected=True)])
    assert np.isnan(table.seconds).tolist() == [[True, False]]
