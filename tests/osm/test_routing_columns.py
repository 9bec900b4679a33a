"""What an import keeps for routing: tags of nodes, and bans that the connections do not tell."""

import pytest

from graphium.osm.rules.modes import BIKE, BUS, CAR, FOOT, MOTOR, NOBODY, TRUCK, VEHICLES
from tests.support.maps import Map, read_graph, save_opl

CONDITION = "condition ignored: it is not understood or cannot be evaluated"


def street(node="", way=""):
    return Map("A-B-C", ways={"ABC": way}, nodes={"B": node})


def node_tags(town):
    """Return each segment's node tags, as texts such as "B barrier=gate"."""
    return {
        name: [f"{name[tag['point']]} {tag['key']}={tag['value']}" for tag in row["node_tags"]]
        for name, row in town.segments.items()
    }


@pytest.mark.parametrize(
    ("tags", "kept"),
    [
        ("highway=stop, name=Halt, direction=forward", ["direction=forward", "highway=stop"]),
        ("highway=crossing, bicycle=no, kerb=raised", ["highway=crossing", "kerb=raised"]),
        ("railway=level_crossing", ["railway=level_crossing"]),
        ("traffic_calming=bump", ["traffic_calming=bump"]),
        ("highway=elevator, opening_hours=Mo", ["highway=elevator", "opening_hours=Mo"]),
        ("highway=bus_stop, bus=yes, wheelchair=no, kerb=raised", ["kerb=raised"]),
        ("highway=street_lamp, direction=90", []),
        ("entrance=yes, access=private, opening_hours=Mo", []),
    ],
)
def test_a_node_keeps_the_tags_that_concern_the_road_and_cuts_nothing(tags, kept):
    town = street(tags)
    assert node_tags(town) == {"ABC": [f"B {tag}" for tag in kept]}
    assert town.segment("ABC")["id"] == street().segment("ABC")["id"]


@pytest.mark.parametrize(
    ("tags", "kept"),
    [
        ("maxweight:hgv:conditional=7 @ (Su)", ["maxweight:hgv:conditional=7 @ (Su)"]),
        ("amenity=parking_entrance, access=private, maxheight=2", ["maxheight=2"]),
        ("hgv=no, note=a sign", ["hgv=no"]),
        ("access:conditional=no @ (Su)", ["access:conditional=no @ (Su)"]),
    ],
)
def test_a_limit_or_ban_at_a_node_cuts_the_road_so_that_both_sides_can_be_reached(tags, kept):
    assert node_tags(street(tags)) == {name: [f"B {tag}" for tag in kept] for name in ("AB", "BC")}


@pytest.mark.parametrize("kind", ["barrier=gate", "highway=elevator"])
def test_a_barrier_or_closed_lift_is_on_both_its_segments(kind):
    town, tags = street(f"{kind}, level=1, access=private"), ["B access=private", f"B {kind}"]
    assert node_tags(town) == {"AB": tags, "BC": tags}
    assert not town.allows("ABC", FOOT)


@pytest.mark.parametrize("name", ["map.pbf", "map.osm"])
def test_changes_add_and_remove_the_tags_of_nodes(tmp_path, name):
    road = "n1 v1 x9 y47 Thighway=stop\nn2 v1 x9.1 y47\nw1 v1 Thighway=road Nn1,n2"
    changes = save_opl(tmp_path / "1.osc", "n1 v2 x9 y47\nn2 v2 x9.1 y47 Thighway=give_way")
    table, _ = read_graph(save_opl(tmp_path / name, road), changes)
    assert table["node_tags"].to_pylist() == [[{"point": 1, "key": "highway", "value": "give_way"}]]


@pytest.mark.parametrize(
    ("tags", "street_type", "modes"),
    [
        ("highway=, man_made=pier", "pier", FOOT | BIKE),
        ("highway=, man_made=pier, motor_vehicle=yes", "pier", FOOT | VEHICLES),
        ("highway=service, man_made=pier", "service", FOOT | VEHICLES),
        ("highway=, public_transport=platform", "platform", FOOT),
        ("route=shuttle_train, bicycle=yes, hgv=no", "shuttle_train", CAR | BUS | BIKE),
        ("highway=motorway, hov=designated", "motorway", BUS),
        ("highway=motorway, hov:lanes=designated|designated", "motorway", BUS),
        ("highway=motorway, hov=designated, hov:lanes=designated|yes", "motorway", MOTOR),
        ("highway=motorway, hov=designated, lanes:hov=1", "motorway", MOTOR),
        ("highway=motorway, hov=designated, motorcar=yes", "motorway", CAR | BUS),
        ("highway=service, service=emergency_access, bus=yes", "service", FOOT | BIKE | BUS),
        ("highway=track, smoothness=impassable, vehicle=yes", "track", FOOT),
        ("highway=bridleway, access=private", "bridleway", NOBODY),
    ],
)
def test_what_is_a_road_and_for_whom(tags, street_type, modes):
    row = street(way=tags).segment("ABC")
    assert (row["street_type"], row["access_tow"]) == (street_type, modes)


def cross(*restrictions, west="", node=""):
    """Each restriction is the tags for the turn from the south to the west, or ends in its way."""
    return Map(
        "  N\nW X E\n  S",
        ways={"SX": "", "XN": "", "XW": west, "XE": ""},
        nodes={"X": node},
        restrictions=[
            ("SX", "X", *(r if isinstance(r, tuple) else ("XW", r))) for r in restrictions
        ],
    )


def bans(town):
    """Return the bans from the south: where to, for whom, whether usually, and the clauses."""
    names = {row["id"]: name.strip("X") for name, row in town.segments.items()}
    return {
        (names[ban["to_ids"][-1]], ban["access"], ban["always"], ban["conditional"])
        for ban in town.segment("SX")["turn_restrictions"]
    }


@pytest.mark.parametrize(
    ("tags", "when"),
    [
        ("restriction:conditional=no_left_turn @ (Mo 07:00-09:00; Sa)", "(mo 07:00-09:00; sa)"),
        ("restriction:conditional=no_left_turn@weight>7.5", "weight>7.5"),
        ("restriction=no_left_turn, hour_on=7, hour_off=9.30", "(07:00-09:30)"),
        ("restriction=no_left_turn, hour_on=7;16, hour_off=9;18", "(07:00-09:00,16:00-18:00)"),
        ("restriction=no_left_turn, day_on=M, day_off=Friday, time=7-9", "(mo-fr 07:00-09:00)"),
        ("restriction=no_left_turn, hour_on=07:30-09:30", "(07:30-09:30)"),
        ("restriction=no_left_turn, date_on=2027-03-01, date_off=2027-04-30",
         "(2027 mar 01-2027 apr 30)"),
    ],
)  # fmt: skip
def test_a_timed_ban_leaves_the_connection_and_is_not_reported(tags, when):
    town = cross(tags)
    assert bans(town) == {("W", VEHICLES, False, f"yes @ {when}")}
    assert town.allows("SXW", CAR)
    assert town.findings() == {}


@pytest.mark.parametrize("hours", ["day_on=T", "hour_on=7", "hour_on=7;8, hour_off=9", "time=7-99"])
def test_unclear_hours_are_reported(hours):
    town = cross(f"restriction=no_left_turn, {hours}")
    assert bans(town) == set()
    assert town.findings() == {
        "turn restriction not applied: its days or hours are not understood": ["relation/1"]
    }


def test_a_timed_command_bans_all_other_turns_at_its_times():
    town = cross("restriction:hgv:conditional=only_left_turn @ (Su)")
    assert bans(town) == {(to, TRUCK, False, "yes @ (su)") for to in "NES"}


def test_a_ban_with_exceptions_takes_the_connection_away():
    town = cross("restriction=no_left_turn, restriction:bus:conditional=none @ (Su)")
    assert bans(town) == {("W", BUS, True, "no @ (su)")}
    assert not town.allows("SXW", BUS)


def test_a_mode_has_one_ban_for_a_turn():
    sunday, monday = (f"restriction:conditional=no_left_turn @ ({day})" for day in ("Su", "Mo"))
    assert bans(cross(sunday, monday, "restriction:hgv=no_left_turn")) == {
        ("W", VEHICLES & ~TRUCK, False, "yes @ (su); yes @ (mo)")
    }
    lifted = "restriction=no_left_turn, restriction:conditional=none @ (Sa-Mo)"
    assert bans(cross(lifted, monday)) == {("W", VEHICLES, True, "no @ (sa-mo); yes @ (mo)")}
    assert bans(cross(lifted, "restriction=no_left_turn")) == set()


def test_a_permanent_ban_is_listed_only_where_a_missing_connection_does_not_tell_it():
    sign = "restriction=no_left_turn"
    assert bans(cross(sign)) == set()
    assert bans(cross(sign, west="motor_vehicle=private")) == {("W", MOTOR, True, "")}
    assert bans(cross(sign, node="barrier=gate")) == {("W", VEHICLES, True, "")}
    assert bans(cross(("SX", "restriction=no_u_turn"))) == {("S", VEHICLES, True, "")}


@pytest.mark.parametrize(
    ("tag", "reason"),
    [
        ("maxheight=low", "tag ignored: size limit not understood"),
        ("maxweight:hgv=7 elephants", "tag ignored: weight limit not understood"),
        ("hazmat=sometimes", "tag ignored: access not understood"),
        ("access:conditional=no @ snow", CONDITION),
        ("maxweight:conditional=heavy @ (Su)", CONDITION),
        ("opening_hours=when it is fine", CONDITION),
        ("maxheight=12'6\"", None),
        ("access=customer", None),
        ("hgv:conditional=no @ (22:00-06:00)", None),
    ],
)
def test_limits_and_conditions_that_cannot_be_used_are_reported(tag, reason):
    found = street(node=f"barrier=gate, {tag}", way=tag).findings()
    assert found == ({reason: [f"way/1 {tag}", f"node/66 {tag}"]} if reason else {})
