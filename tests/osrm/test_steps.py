"""The manoeuvres on drawn roads. One character is 22 m."""

import pytest

from graphium.osrm.guidance.steps import itinerary_steps
from graphium.routing.options import RouteOptions
from graphium.routing.request import Criterion, Mode
from graphium.routing.router import Router
from tests.support.maps import Map


def drawn(drawing, ways, **options):
    return Map(drawing, ways, **{"origin": (9, 0), "step": 0.0002} | options)


def steps(town, points, mode=Mode.CAR):
    router, options = (
        Router.of(town.graph().to_batches()),
        RouteOptions(mode, Criterion.MIN_DURATION),
    )
    points = [town.locations[name] for name in points]
    (leg,) = itinerary_steps(router, router.find(points, options).legs, points, options)
    return leg


def told(town, points, mode=Mode.CAR):
    """Return what is said between the departure and the arrival."""
    depart, *turns, arrive = steps(town, points, mode)
    assert (depart["maneuver"]["type"], arrive["maneuver"]["type"]) == ("depart", "arrive")
    return [
        f"{turn['type']} {turn.get('exit') or turn['modifier']}: {step['name']}"
        for step in turns
        for turn in [step["maneuver"]]
    ]


STREETS = drawn(
    """
           E       G       K
           |       |       |
           |       |       |
           |       |       |
    A------B-------C-------D
           |       |       |
           |       |       |
           |       |       |
           F       H       L-------M
    """,
    {
        "ABC": "name=Main",
        "CD": "name=East",
        "EBF": "name=Cross",
        "GC": "name=Inbound, oneway=yes",
        "CH": "name=Main",
        "KDLM": "name=Shore",
    },
)
MOTORWAY = drawn(
    """
                                                         H
                                              G
    A---------B------------------C-----D
                                              I
                       E    F                            J

                       P----Q
    """,
    {
        "ABCD": "highway=motorway, ref=A 5;E 35, name=Rhine",
        "BEP": "highway=motorway_link, oneway=yes, junction:ref=12, destination=Spa;Town, "
        "destination:ref=B 3",
        "QFC": "highway=motorway_link, oneway=yes",
        "DGH": "highway=motorway, name=North",
        "DIJ": "highway=motorway, name=South",
        "PQ": "highway=primary, name=Local",
    },
)
RING = """
              N
              |
              |
              b
            f   e
    W------c     a------E
            g   h
              d
              |
              |
              S
"""
SPOKES = {"Wc": "name=West", "Sd": "name=South", "Ea": "name=East", "Nb": "name=North"}
ROUNDABOUT = drawn(RING, SPOKES | {"aebfcgdha": "junction=roundabout"})
DUAL = drawn(
    """
                    N
                    |
                    |
    D---------------C-------G
    A---------------B-------H
    """,
    {"ABH": "name=Avenue, oneway=yes", "GCD": "name=Avenue, oneway=yes", "BCN": "name=Side"},
)


@pytest.mark.parametrize(
    ("town", "points", "expected"),
    [
        (STREETS, "AC", []),
        (STREETS, "EF", []),
        (STREETS, "KM", []),
        (STREETS, "AE", ["turn left: Cross"]),
        (STREETS, "AF", ["turn right: Cross"]),
        (STREETS, "AH", ["continue right: Main"]),
        (STREETS, "AD", ["new name straight: East"]),
        (STREETS, "HK", ["turn right: East", "turn left: Shore"]),
        (MOTORWAY, "AC", []),
        (MOTORWAY, "AP", ["off ramp slight right: "]),
        (MOTORWAY, "FD", ["merge slight left: Rhine"]),
        (MOTORWAY, "AH", ["fork slight left: North"]),
        (MOTORWAY, "AJ", ["fork slight right: South"]),
        (ROUNDABOUT, "WS", ["roundabout 1: South", "exit roundabout 1: South"]),
        (ROUNDABOUT, "WE", ["roundabout 2: East", "exit roundabout 2: East"]),
        (ROUNDABOUT, "WN", ["roundabout 3: North", "exit roundabout 3: North"]),
        (ROUNDABOUT, "Wh", ["roundabout right: "]),
        (ROUNDABOUT, "gE", ["exit roundabout 2: East"]),
        (DUAL, "AD", ["continue uturn: Avenue"]),
        (DUAL, "AN", ["turn left: Side"]),
    ],
)
def test_manoeuvres(town, points, expected):
    assert told(town, points) == expected


def test_the_end_of_a_road_is_named_once_other_junctions_are_passed():
    ways = {name: tags.replace("East", "Main") for name, tags in STREETS.ways.items()}
    assert told(drawn(STREETS.drawing, ways), "AK") == ["end of road left: Shore"]


def test_a_ramp_from_a_road_that_goes_on():
    town = drawn(MOTORWAY.drawing.replace("P----Q", "P----Q-----R"), {**MOTORWAY.ways, "QR": ""})
    assert told(town, "PD") == ["on ramp left: ", "merge slight left: Rhine"]


def test_a_motorway_that_keeps_its_name_at_a_fork_is_still_announced():
    town = drawn(MOTORWAY.drawing, MOTORWAY.ways | {"DGH": "highway=motorway, name=Rhine"})
    assert told(town, "AH") == ["fork slight left: Rhine"]


@pytest.mark.parametrize("tags", ["oneway=yes", "highway=service"])
def test_a_roundabouts_entries_and_driveways_are_no_exits(tags):
    town = drawn(RING, ROUNDABOUT.ways | {"Sd": tags})
    assert told(town, "WE")[0] == "roundabout 1: East"


@pytest.mark.parametrize("tags", ["hgv=no", "maxweight=3.5"])
def test_a_lorry_counts_the_exits_that_it_may_not_take(tags):
    town = drawn(RING, ROUNDABOUT.ways | {"Sd": tags})
    assert told(town, "WE", Mode.TRUCK)[0] == "roundabout 2: East"


def test_a_roundabout_with_a_name_is_a_rotary():
    town = drawn(RING, SPOKES | {"aebfcgdha": "junction=roundabout, name=Circus"})
    assert told(town, "WE") == ["rotary 2: East", "exit rotary 2: East"]
    assert steps(town, "WE")[1]["rotary_name"] == "Circus"


def test_a_driveway_does_not_make_a_bend_a_turn():
    town = drawn(
        "A-----B-----C\n      |\n      |\n      D", {"ABD": "name=Bend", "BC": "highway=service"}
    )
    assert told(town, "AD") == []
    assert told(town, "AC") == ["turn straight: "]


def test_signs():
    motorway, ramp, _ = steps(MOTORWAY, "AP")
    assert (motorway["name"], motorway["ref"]) == ("Rhine", "A 5; E 35")
    assert (ramp["destinations"], ramp["exits"]) == ("B 3: Spa, Town", "12")
    assert motorway["intersections"][0]["classes"] == ["motorway"]
    assert "ref" not in ramp


def test_intersections_show_the_roads_that_may_not_be_taken():
    depart, onward, arrive = steps(STREETS, "AD")
    assert [each["location"] for each in depart["intersections"]] == [
        list(STREETS.locations[name]) for name in "AB"
    ]
    assert onward["intersections"] == [
        {
            "location": list(STREETS.locations["C"]),
            "bearings": [0, 90, 180, 270],
            "entry": [False, True, True, False],
            "in": 3,
            "out": 1,
        }
    ]
    assert (arrive["maneuver"]["bearing_before"], arrive["distance"]) == (90, 0)


@pytest.mark.parametrize(("mode", "word"), [(Mode.CAR, "driving"), (Mode.BIKE, "cycling")])
def test_a_ferry_is_a_mode(mode, word):
    ferry = "route=ferry, motor_vehicle=yes, name=Crossing"
    town = drawn(
        "A---B---M-----C---D\n             X", {"AB": "", "BMC": ferry, "MX": ferry, "CD": ""}
    )
    assert told(town, "AD", mode) == ["notification straight: Crossing", "notification straight: "]
    assert [step["mode"] for step in steps(town, "AD", mode)] == [word, "ferry", word, word]
    approach, crossing, *_ = steps(town, "AD", mode)
    (alone, _) = steps(town, "AB", mode)
    assert approach["duration"] == pytest.approx(alone["duration"], abs=0.2)
    assert crossing["duration"] > steps(town, "BC", mode)[0]["duration"] + 60


@pytest.mark.parametrize(
    ("origin", "side"), [((14.4, 35.9), "left"), ((8.7, 49.4), "right"), ((179.999, -16.8), "left")]
)
def test_steps_anywhere_on_earth(origin, side):
    town = drawn(STREETS.drawing, STREETS.ways, origin=origin)
    assert told(town, "AF") == ["turn right: Cross"]
    assert {step["driving_side"] for step in steps(town, "AF")} == {side}
