"""What a route obeys, on drawn maps. Characters are 111.3 m apart across and 110.6 m down."""

import pyarrow as pa
import pytest
import shapely

from graphium.errors import InvalidInput, TooLarge
from graphium.graph.schema import SCHEMA
from graphium.routing.options import RouteOptions
from graphium.routing.request import MAX_POINTS, Criterion, Mode
from graphium.routing.router import Router
from tests.support.maps import Map
from tests.support.random_graphs import random_graph

ACROSS, DOWN = 111.319, 110.574
FASTEST = Criterion.MIN_DURATION


def route(town, names, *options, **more):
    router = Router.of(town.graph().to_batches())
    return router.route([town.locations[name] for name in names], RouteOptions(*options, **more))


def drawn(town, names, *options, **more):
    """Return the letters that a route's line passes, with "." for a point that has none."""
    geometry = route(town, names, *options, **more).geometry
    letters = {location: name for name, location in town.locations.items()}
    return geometry and "".join(letters.get(xy, ".") for xy in shapely.from_wkt(geometry).coords)


def block(direct="", **more):
    return Map(
        """
        A-x-y-B
        |     |
        C-----D
        """,
        ways={"AB": direct, "ACDB": ""},
        **more,
    )


@pytest.mark.parametrize(
    ("tags", "take_it"),
    [
        ("", "car truck bus bike pedestrian pedestrian_barrierfree"),
        ("hgv=no", "car bus bike pedestrian pedestrian_barrierfree"),
        ("access=no, bus=yes", "bus"),
        ("oneway=-1", "pedestrian pedestrian_barrierfree"),
        ("oneway=-1, oneway:bicycle=no", "bike pedestrian pedestrian_barrierfree"),
        ("highway=motorway", "car truck bus"),
        ("highway=steps", "pedestrian"),
        ("highway=footway, wheelchair=no", "pedestrian"),
    ],
)
def test_each_mode_keeps_to_its_roads(tags, take_it):
    town = block(tags)
    assert {mode: drawn(town, "AB", mode) for mode in Mode} == {
        mode: "AB" if mode in take_it.split() else "ACDB" for mode in Mode
    }


def test_the_fastest_route_is_not_the_shortest():
    town = block("highway=living_street")
    assert drawn(town, "AB") == "AB"
    assert drawn(town, "AB", Mode.CAR, FASTEST) == "ACDB"
    assert drawn(town, "AB", Mode.CAR, Criterion.CURRENT_DURATION) == "ACDB"
    assert drawn(town, "AB", Mode.PEDESTRIAN, FASTEST) == "AB"


def test_both_ends_on_one_segment():
    town = block()
    there, back = route(town, "xy"), route(town, "yx")
    assert there.length == back.length == pytest.approx(2 * ACROSS, abs=0.02)
    assert [(s.id, s.link_direction_forward) for s in there.segments + back.segments] == [
        (town.segment("AB")["id"], True),
        (town.segment("AB")["id"], False),
    ]
    assert drawn(town, "yx") == "yx"


def test_a_point_behind_on_a_one_way_is_reached_round_the_block():
    assert drawn(block("oneway=yes"), "yx") == "yBDCAx"


def test_a_route_to_its_own_start_has_no_length_but_exists():
    assert drawn(block(), "xx") == "xx"
    assert route(block(), "xx").length == 0
    assert len(route(block(), "AA").segments) == 1


@pytest.mark.parametrize(
    ("tags", "trip", "line"),
    [
        ("", "xy", "xBy"),
        ("", "Ax", "ABx"),
        ("", "Ay", "ABy"),
        ("oneway=yes", "xy", "xCDEy"),
        ("oneway=yes", "yx", "yBx"),
        ("oneway=yes", "xA", "xCDEBA"),
    ],
)
def test_a_loop(tags, trip, line):
    town = Map(
        """
        A--Bx--C
           y   |
           E---D
        """,
        ways={"AB": "", "BCDEB": tags},
    )
    assert drawn(town, trip) == line


def crossing(*restrictions):
    return Map(
        """
            C----E
            |    |
        A-x-B----D
        """,
        ways={"AB": "", "BC": "", "BD": "", "DEC": ""},
        restrictions=list(restrictions),
    )


def test_a_banned_turn():
    town = crossing(("AB", "B", "BC", "restriction=no_left_turn, except=bus"))
    assert drawn(town, "xC") == "xBDEC"
    assert drawn(town, "xC", Mode.BUS) == "xBC"
    assert drawn(town, "BC") == "BC"


@pytest.mark.parametrize("trip", ["xBC", "xBBC", "xBBBC"])
def test_a_via_point_on_the_junction_does_not_lift_a_ban(trip):
    assert drawn(crossing(("AB", "B", "BC", "restriction=no_left_turn")), trip) == "xBDEC"


def ladder(*bans):
    return Map(
        """
        A-B-x-C-D-E
          |   | | |
          F---G-H-I
        """,
        ways=dict.fromkeys(["AB", "BC", "CD", "DE", "BF", "CG", "DH", "EI", "FGHI"], "oneway=yes")
        | {"EI": "oneway=-1"},
        restrictions=[(*ban, "restriction=no_straight_on") for ban in bans],
    )


def test_a_forbidden_path_binds_only_those_who_follow_all_of_it():
    town = ladder(("AB", "BC CD", "DE"))
    assert drawn(town, "AD") == "ABCD"
    assert drawn(town, "BE") == "BCDE"
    assert drawn(town, "AE").endswith("HIE")
    assert drawn(town, "AxE").endswith("HIE")


def test_a_forbidden_path_that_begins_inside_another():
    town = ladder(("AB", "BC CD", "DH"), ("BC", "CD", "DE"))
    assert drawn(town, "AxE") == "ABCGHIE"
    assert drawn(town, "CE") == "CDE"


def test_via_points_are_visited_in_order_and_allow_turning_back():
    assert drawn(block(), "ADx") == "ACDBx"
    assert drawn(block(), "AyA") == "AyA"
    assert drawn(block("oneway=yes"), "AyA") == "ABDCA"
    assert len(route(block(), "AxyB").segments) == 1


def test_a_via_point_on_a_bridge_does_not_lead_to_the_road_below():
    town = Map(
        """
          C
        A-x-B
          D
        """,
        ways={"AB": "bridge=yes", "CD": ""},
    )
    assert drawn(town, "AxD") is None
    assert (drawn(town, "xB"), drawn(town, "xD")) == ("xB", "xD")


def test_no_route():
    town = Map("A-B-C", ways={"ABC": ""}, nodes={"B": "barrier=bollard"})
    found = route(town, "AC")
    assert (found.length, found.duration, found.geometry, found.segments) == (0, 0, None, ())
    assert drawn(town, "AC", Mode.BIKE) == "ABC"


def test_a_point_goes_to_the_nearest_road_of_its_mode():
    town = Map(
        """
          p
        C-q-D
        |   |
        A-r-B
        """,
        ways={"AB": "", "ACDB": "highway=footway"},
    )
    assert drawn(town, "pB") == "rB"
    assert drawn(town, "pB", Mode.PEDESTRIAN) == "qDB"
    start = route(town, "pB").waypoints[0]
    assert (start.lon, start.lat) == town.locations["r"]
    assert start.distance == pytest.approx(3 * DOWN, abs=0.01)


def test_a_junction_typed_with_six_decimals_is_that_junction():
    town = block("oneway=yes")
    (lon, lat), router = town.locations["A"], Router.of(town.graph().to_batches())
    found = router.route([(lon + 5e-7, lat), town.locations["C"]])
    assert found.length == pytest.approx(2 * DOWN, abs=0.01)


def test_a_point_beside_a_cut_off_road_goes_to_a_connected_one():
    island = Map("A-B", ways={"AB": ""}, origin=(13.01, 47.799))
    table = pa.concat_tables([island.graph().select(SCHEMA.names), random_graph(3000)]).sort_by(
        "id"
    )
    router, far = Router.of(table.to_batches()), (13.02, 47.82)
    for points in ([(13.011, 47.7989), far], [far, (13.011, 47.7989)]):
        found = router.route(points)
        assert found.length > 2000
        assert min(waypoint.lat for waypoint in found.waypoints) > 47.7999
    assert router.route([far, (13.011, 47.799)]).geometry is None
    assert router.route([(13.0105, 47.7989), (13.0115, 47.7989)]).length == pytest.approx(75, 0.01)


def test_the_antimeridian():
    town = Map("A-x-y-B", ways={"AB": ""}, origin=(179.997, 0))
    assert route(town, "AB").length == pytest.approx(6 * ACROSS, abs=0.02)
    assert route(town, "yx").geometry == "LINESTRING (-179.999 0, 179.999 0)"
    assert drawn(Map("A-B-p", ways={"AB": ""}, origin=(179.997, 0)), "pA") == "BA"


@pytest.mark.parametrize(
    ("points", "error", "message"),
    [
        ([(9, 0)], InvalidInput, "at least 2 points"),
        ([(9, 0)] * (MAX_POINTS + 1), TooLarge, "at most 50 points"),
        ([(9, 0), (9, 91)], InvalidInput, "point 2 .* out of range"),
        ([(float("nan"), 0), (9, 0)], InvalidInput, "point 1 .* out of range"),
        ([(9, 0), (9, 0.0091)], InvalidInput, "9.0,0.0091 is more than 1000 m from any road"),
        ([(9, 0), (180, 90)], InvalidInput, "more than 1000 m"),
    ],
)
def test_points_that_cannot_be_used(points, error, message):
    with pytest.raises(error, match=message):
        Router.of(block().graph().to_batches()).route(points)


def test_points_at_the_limits():
    found = Router.of(block().graph().to_batches()).route([(9, 0.009), (9.001, 0)] * 25)
    assert found.length == pytest.approx(49 * ACROSS, abs=0.2)


@pytest.mark.parametrize("table", [random_graph(0), Map("AB", {"AB": "highway=path"}).graph()])
def test_a_graph_without_roads_for_the_mode(table):
    with pytest.raises(InvalidInput, match="any road for the mode car"):
        Router.of(table.to_batches()).route([(9, 0), (9.001, 0)])
