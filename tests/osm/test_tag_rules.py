"""One case a row. Modes are letters: c(ar), t(ruck), u for bus, b(ike) and p(edestrian)."""

import pytest

from graphium.graph.schema import CLOSED, Access, FormOfWay
from tests.support.maps import Map

LETTERS = {
    "c": Access.PRIVATE_CAR,
    "t": Access.TRUCK,
    "u": Access.PUBLIC_BUS,
    "b": Access.BIKE,
    "p": Access.PEDESTRIAN,
}


def letters(modes):
    return "".join(letter for letter, mode in LETTERS.items() if modes & mode)


def road(tags):
    return Map("A-B", {"AB": tags}).segment("AB")


@pytest.mark.parametrize(
    ("tags", "modes"),
    [
        ("highway=trunk", "ctubp"),
        ("highway=track", "ctubp"),
        ("highway=path", "bp"),
        ("highway=footway", "p"),
        ("highway=cycleway", "b"),
        ("highway=bridleway", ""),
        ("highway=busway", "u"),
        ("highway=cycleway, segregated=no", "bp"),
        ("highway=motorway_link, access=yes", "ctu"),
        ("highway=motorway_link, vehicle=yes", "ctu"),
        ("highway=motorway_link, bicycle=yes", "ctub"),
        ("highway=footway, access=permissive", "p"),
        ("highway=footway, bicycle=dismount", "bp"),
        ("highway=pedestrian, vehicle=destination", "ctubp"),
        ("highway=pedestrian, motor_vehicle=delivery", "p"),
        ("highway=steps, motor_vehicle=yes", "p"),
        ("highway=service, area=yes", "bp"),
        ("motorroad=yes, sidewalk=right", "ctup"),
        ("motorcar=no", "bp"),
        ("motorcar=no, psv=yes", "ubp"),
        ("motor_vehicle=no, motorcar=yes", "cbp"),
        ("psv=no, bus=yes", "ctubp"),
        ("access=psv", "u"),
        ("access=unknown", "ctubp"),
        ("access= Private ", ""),
        ("motor_vehicle=agricultural;forestry", "bp"),
        ("motor_vehicle=agricultural;destination", "ctubp"),
        ("access=no, motor_vehicle=perhaps", ""),
        ("bicycle=use_sidepath", "ctup"),
        ("impassable=yes", ""),
        ("access:conditional=no @ (22:00-06:00)", "ctubp"),
        ("route=ferry", "bp"),
        ("route=ferry, ferry=primary", "ctubp"),
        ("route=ferry, motorcar=yes", "cbp"),
    ],
)
def test_access(tags, modes):
    row = road(tags)
    assert (letters(row["access_tow"]), letters(row["access_bkw"])) == (modes, modes)


@pytest.mark.parametrize(
    ("tags", "tow", "bkw"),
    [
        ("oneway=true", "ctubp", "p"),
        ("oneway=1", "ctubp", "p"),
        ("oneway=reverse", "p", "ctubp"),
        ("highway=motorway, oneway=-1", "", "ctu"),
        ("junction=circular", "ctubp", "p"),
        ("junction=roundabout, oneway=no", "ctubp", "ctubp"),
        ("oneway=yes, bicycle=yes, motor_vehicle=yes", "ctubp", "p"),
        ("oneway=yes, oneway:psv=no", "ctubp", "up"),
        ("oneway=yes, oneway:psv=no, oneway:bus=yes", "ctubp", "p"),
        ("oneway=yes, busway:left=opposite_lane", "ctubp", "up"),
        ("oneway=yes, psv=opposite_lane", "ctubp", "up"),
        ("oneway=yes, lanes:bus:backward=1", "ctubp", "up"),
        ("oneway=yes, bus:backward=yes", "ctubp", "up"),
        ("oneway=-1, cycleway=opposite", "bp", "ctubp"),
        ("oneway=yes, cycleway:left=lane, cycleway:left:oneway=-1", "ctubp", "bp"),
        ("oneway=yes, cycleway=opposite, bicycle=no", "ctup", "p"),
        ("oneway:hgv=yes", "ctubp", "cubp"),
        ("motor_vehicle:forward=no", "bp", "ctubp"),
        ("vehicle:backward=no, bicycle=yes", "ctubp", "bp"),
        ("highway=cycleway, oneway=yes, foot=yes", "bp", "p"),
        ("highway=steps, oneway=yes", "p", ""),
        ("highway=steps, conveying=backward", "", "p"),
    ],
)
def test_directions(tags, tow, bkw):
    row = road(tags)
    assert (letters(row["access_tow"]), letters(row["access_bkw"])) == (tow, bkw)


@pytest.mark.parametrize(
    ("tags", "modes"),
    [
        ("barrier=gate", "ctubp"),
        ("barrier=toll_booth", "ctubp"),
        ("barrier=gate, access=private", ""),
        ("barrier=gate, locked=yes", ""),
        ("barrier=gate, locked=yes, foot=yes", "p"),
        ("barrier=lift_gate, motor_vehicle=private", "bp"),
        ("barrier=bollard, bus=yes", "ubp"),
        ("barrier=bus_trap", "ubp"),
        ("barrier=stile, access=yes", "p"),
        ("barrier=fence", ""),
        ("barrier=gate;bollard", "bp"),
        ("barrier=moat", "bp"),
        ("barrier=yes, access=yes", "ctubp"),
        ("access=no", ""),
        ("foot=yes, access=private, source=survey", "p"),
        ("motor_vehicle=no", "bp"),
        ("amenity=parking, access=private", "ctubp"),
    ],
)
def test_barriers(tags, modes):
    lane = Map("A-B-C", {"ABC": ""}, nodes={"B": tags})
    for nodes in ("ABC", "CBA"):
        assert "".join(key for key, mode in LETTERS.items() if lane.allows(nodes, mode)) == modes


@pytest.mark.parametrize(
    ("tags", "limit", "expected"),
    [
        ("highway=primary", 0, 65),
        ("highway=primary, maxspeed=50", 50, 45),
        ("highway=primary, maxspeed=50 km/h", 50, 45),
        ("highway=primary, maxspeed=30MPH", 48, 43),
        ("highway=primary, maxspeed=50;30", 30, 27),
        ("highway=primary, maxspeed=none;80", 80, 72),
        ("highway=primary, maxspeed=signals", 0, 65),
        ("highway=primary, maxspeed=99999", 0, 65),
        ("highway=primary, maxspeed=GB:nsl_single", 97, 87),
        ("highway=primary, maxspeed=RU:urban", 60, 54),
        ("highway=primary, source:maxspeed=FR:rural", 80, 72),
        ("highway=primary, maxspeed=none, source:maxspeed=DE:rural", 0, 65),
        ("highway=primary, maxspeed=80, surface=gravel", 80, 30),
        ("highway=motorway, maxspeed=DE:motorway", 0, 110),
        ("highway=track, maxspeed=100", 100, 21),
        ("maxspeed=DE:living_street", 7, 6),
        ("maxspeed=walk", 7, 6),
        ("zone:maxspeed=DE:30", 30, 27),
        ("maxspeed:type=GB:zone20", 32, 29),
        ("highway=footway", 0, 5),
    ],
)
def test_speeds(tags, limit, expected):
    row = road(tags)
    assert (row["max_speed_tow"], row["calc_speed_tow"]) == (limit, expected)


@pytest.mark.parametrize("duration", ["20", "00:20", "0:20:00", "PT20M"])
def test_a_ferry_takes_as_long_as_its_duration_says(duration):
    crossing = Map(
        "A-B-C\n  D", {"ABC": f"route=ferry, duration={duration}", "BD": ""}, step=0.0225
    )
    assert [crossing.segment(name)["calc_speed_bkw"] for name in ("AB", "BC")] == [30, 30]


@pytest.mark.parametrize(
    ("tags", "tow", "bkw"),
    [
        ("", 1, 1),
        ("lanes=1", 1, 1),
        ("lanes=1.5", 1, 1),
        ("lanes=5, lanes:both_ways=1", 2, 2),
        ("lanes=2, oneway=-1", 0, 2),
        ("lanes=3, oneway=yes, lanes:backward=1", 2, 1),
        ("lanes=2, junction=roundabout", 2, 0),
        ("highway=motorway, lanes=3", 3, CLOSED),
    ],
)
def test_lanes(tags, tow, bkw):
    row = road(tags)
    assert (row["lanes_tow"], row["lanes_bkw"]) == (tow, bkw)


@pytest.mark.parametrize(
    ("tags", "column", "value"),
    [
        ("ref=A 1, name=Ring", "name", "A 1 - Ring"),
        ("ref=A 1, name=", "name", "A 1"),
        ("", "name", None),
        ("bridge=no", "bridge", False),
        ("bridge=viaduct", "bridge", True),
        ("tunnel=building_passage", "tunnel", True),
        ("maxspeed=30, source:maxspeed=AT:urban", "urban", True),
        ("maxspeed=AT:rural", "urban", False),
        ("highway=trunk_link", "form_of_way", FormOfWay.PART_OF_A_SLIP_ROAD),
        ("junction=roundabout", "form_of_way", FormOfWay.PART_OF_ROUNDABOUT),
        ("highway=secondary_link", "frc", 3),
        ("route=ferry", "street_type", "ferry"),
        ("highway=motorway, maxspeed=100", "max_speed_bkw", CLOSED),
    ],
)
def test_other_columns(tags, column, value):
    assert road(tags)[column] == value


def test_findings_name_the_object_and_the_tag():
    ways = {
        "AB": "maxspeed=fast, lanes=many",
        "BC": "oneway=sometimes, hgv=maybe",
        "CD": "highway=construction, maxspeed=slow",
        "DE": "highway=residental",
        "EE": "",
    }
    assert Map("A-B-C-D-E", ways, nodes={"B": "barrier=moat"}).findings() == {
        "barrier not understood: taken to stop motor vehicles": ["node/66 barrier=moat"],
        "tag ignored: access not understood": ["way/2 hgv=maybe"],
        "tag ignored: lane count not understood": ["way/1 lanes=many"],
        "tag ignored: one-way not understood": ["way/2 oneway=sometimes"],
        "tag ignored: speed limit not understood": ["way/1 maxspeed=fast"],
        "way skipped: highway type not understood": ["way/4 highway=residental"],
        "way skipped: it has no two neighbouring nodes in the input": ["way/5"],
        "way skipped: not a road in use": ["way/3 highway=construction"],
    }
