"""Isochrones against routes: a place is inside an area if a route gets there in time."""

import random

import pytest
import shapely
from shapely.geometry import shape

from graphium.errors import InvalidInput
from graphium.routing.isochrones.polygons import isochrones
from graphium.routing.options import RouteOptions
from graphium.routing.parameters import parse_minutes
from graphium.routing.request import Criterion, Mode
from graphium.routing.router import Router
from graphium.routing.vehicles import Vehicle
from tests.support.maps import Map


def router_of(town):
    return Router.of(town.graph().to_batches())


def fastest(mode=Mode.CAR, **vehicle):
    return RouteOptions(mode, Criterion.MIN_DURATION, Vehicle(**vehicle))


def areas(town, start, minutes, options=None, router=None):
    """Return the areas, the smallest first, once they are seen to be right by RFC 7946."""
    found = isochrones(
        router or router_of(town), town.locations[start], minutes, options or fastest()
    )
    assert [each["properties"]["minutes"] for each in found["features"]] == sorted(minutes)[::-1]
    shapes = [shape(feature["geometry"]) for feature in reversed(found["features"])]
    for area, smaller in zip(shapes, [None, *shapes], strict=False):
        assert (area.geom_type, area.is_valid) == ("MultiPolygon", True)
        assert shapely.box(-180, -90, 180, 90).covers(area)
        assert smaller is None or area.covers(smaller)
        for polygon in area.geoms:
            assert polygon.exterior.is_ccw
            assert not any(ring.is_ccw for ring in polygon.interiors)
    return shapes


def inside(town, area):
    return "".join(
        sorted(name for name, at in town.locations.items() if shapely.intersects_xy(area, *at))
    )


@pytest.mark.parametrize("start", "AB")
def test_an_area_ends_where_the_time_runs_out_on_a_road(start):
    town = Map("A" + "-" * 29 + "B", {"AB": ""})
    router, walking = router_of(town), fastest(Mode.PEDESTRIAN)
    minutes = router.route(list(town.locations.values()), walking).duration / 60
    third, whole = areas(town, start, [minutes / 3, minutes + 1], walking, router)
    west, south, east, north = third.bounds
    assert (east if start == "A" else west) == pytest.approx(
        9.01 if start == "A" else 9.02, abs=3e-4
    )
    assert (south, north) == pytest.approx((-0.0009, 0.0009), abs=2e-4)
    assert inside(town, whole) == "AB"


def test_a_lake_is_a_hole_and_a_block_of_houses_is_none():
    drawing = """
        A-------B--E
        |       |  |
        |       |  |
        |   x   G--F
        |       |
        |       |
        D-------C
    """
    town = Map(drawing, {"ABGCDA": "", "BEFG": ""})
    (area,) = areas(town, "A", [30])
    ((lake,),) = [polygon.interiors for polygon in area.geoms]
    assert shapely.contains_xy(shapely.Polygon(lake), *town.locations["x"])
    assert inside(town, area) == "ABCDEFG"


def test_a_near_road_that_the_vehicle_cannot_reach_is_left_out():
    drawing = """
        A--B--C--D
           |
           E--F--G
    """
    town = Map(drawing, {"ABCD": "", "BE": "maxweight=7.5", "EFG": ""}, step=0.0003)
    router = router_of(town)
    (light,) = areas(town, "A", [10], fastest(Mode.TRUCK, weight=7), router)
    (heavy,) = areas(town, "A", [10], fastest(Mode.TRUCK), router)
    assert (inside(town, light), inside(town, heavy)) == ("ABCDEFG", "ABCD")


@pytest.mark.parametrize("crossing", ["route=ferry, motor_vehicle=yes", "tunnel=yes"])
def test_the_sea_is_not_bridged(crossing):
    town = Map("A--B-----x-----C--D", {"AB": "", "BxC": crossing, "CD": ""})
    (area,) = areas(town, "A", [120])
    assert (len(area.geoms), inside(town, area)) == (2, "ABCD")


def test_a_start_in_a_tunnel_has_an_area():
    town = Map("A--------B--------C", {"ABC": "tunnel=yes"})
    assert inside(town, *areas(town, "B", [0.1])) == "B"


@pytest.mark.parametrize("start", "AD")
@pytest.mark.parametrize("lat", [-16.8, 68])
def test_an_area_is_cut_at_the_antimeridian(start, lat):
    town = Map("A----B---C----D", {"ABCD": ""}, origin=(179.993, lat))
    (area,) = areas(town, start, [20])
    east, west = sorted(polygon.bounds for polygon in area.geoms)
    assert (east[0], west[2], inside(town, area)) == (-180, 180, "ABCD")
    assert east[2] < -179.99 < 179.99 < west[0]


def test_a_road_at_the_pole():
    town = Map("A\n|\n|\nB", {"AB": ""}, origin=(139, -89.9969))
    assert inside(town, *areas(town, "A", [20])) == "AB"


@pytest.mark.parametrize("seed", range(6))
def test_junctions_are_inside_if_a_route_reaches_them_in_time(seed):
    rng = random.Random(seed)
    rows = ["ABCDEF", "GHIJKL", "MNOPQR", "STUVWX", "abcdef"]
    pairs = [
        line[at : at + 2]
        for line in (*rows, *map("".join, zip(*rows, strict=True)))
        for at in range(len(line) - 1)
    ]
    kinds = ["", "", "oneway=yes", "oneway=-1", "highway=primary", "maxspeed=10"]
    ways = {pair: rng.choice(kinds) for pair in pairs if "O" in pair or rng.random() < 0.85}
    origin = rng.choice([(9, 0), (179.99, 50), (-70, -50)])
    town = Map("\n".join(rows), ways, origin=origin, step=0.005)
    router, options = router_of(town), fastest(rng.choice([Mode.CAR, Mode.BIKE]))
    names = sorted(set("".join(ways)))
    places = [town.locations[name] for name in names]
    (seconds,) = router.table([town.locations["O"]], places, options).seconds
    limits = sorted(rng.uniform(0.5, 8) for _ in range(3))

    for limit, area in zip(limits, areas(town, "O", limits, options, router), strict=True):
        for name, needed in zip(names, seconds, strict=True):
            if not abs(needed - 60 * limit) < 8:  # which is about three cells
                assert (name in inside(town, area)) == (needed < 60 * limit), name


def test_minutes_as_people_type_them():
    for text in ("7.5,15", "15, 7.5", " 7.5 15.0 15", "7.5;15;"):
        assert parse_minutes(text) == [7.5, 15]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "minutes is missing"),
        ("5,ten", "must be numbers"),
        ("7,5;15", "must be numbers"),
        ("0", "more than 0"),
        ("nan", "more than 0"),
        ("900", "at most 300 minutes"),
        ("inf", "at most 300 minutes"),
        ("1,2,3,4,5,6,7,8,9,10,11", "at most 10 limits"),
    ],
)
def test_bad_minutes(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_minutes(text)
