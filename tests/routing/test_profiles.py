"""What the rules make of a road, a node and a turn. Each table has one case in a row."""

import random
import re
from functools import cache
from math import inf
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from graphium.errors import InvalidInput
from graphium.routing.profiles import PROFILES
from graphium.routing.rules.driving_side import drives_on_left, keep_left
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.rules.table import RuleTable
from graphium.routing.vehicles import DEFAULTS, Vehicle
from graphium.util.times import parse_time, zone_at
from tests.support.maps import Map

CLOSED, PRIVATE, LOCAL, THROUGH = Use
HEIDELBERG = (8.7, 49.4)
ROLLING = "pedestrian_barrierfree"
MONDAY, SUNDAY, HOLIDAY = "2027-01-04T", "2027-01-10T", "2028-10-03T"


def tags(text):
    return dict(tag.split("=", 1) for tag in text.split(" & ") if tag)


def imported(streets):
    """Return the segments of each way, given its tags and those of the node in its middle."""
    names = ["".join(chr(0x4E00 + 3 * row + i) for i in range(3)) for row in range(len(streets))]
    ways = {name: tags(way) for name, (way, _) in zip(names, streets, strict=True)}
    nodes = {name[1]: tags(node) for name, (_, node) in zip(names, streets, strict=True)}
    graph = Map("\n".join(names), ways, nodes, origin=HEIDELBERG).graph().to_batches()[0]
    return {
        street: graph.filter(graph["way_id"].to_numpy() == way_id)
        for way_id, street in enumerate(streets, 1)
    }


@cache
def tabled_streets():
    ways = [row[0] for row in ROADS + AS_FAST] + [row[2] for row in AS_FAST]
    return imported([(way, "") for way in ways] + [("", row[0]) for row in NODES])


def street(way="", node=""):
    return tabled_streets().get((way, node)) or imported([(way, node)])[way, node]


def changed(batch, **columns):
    return pa.RecordBatch.from_pylist([row | columns for row in batch.to_pylist()], batch.schema)


def travel(batch, mode="car", at=MONDAY + "12:00", back=False, **vehicle):
    """Return the use, the km/h and the delay of travelling all segments."""
    built = RuleTable()
    arcs, own = PROFILES[mode].arcs(batch, built), slice(0 if back else 1, None, 2)
    rules, time = RuleTable.from_json(built.to_json()), parse_time(at, zone_at(*HEIDELBERG))
    outcomes = [
        rules.during(number, Vehicle(**vehicle).for_mode(mode), time, time + 1)[0]
        for number in [*arcs.rule[own], *arcs.end_rule[own]]
    ]
    use = min(*arcs.use[own], *arcs.end_use[own], *(use for _, use, _ in outcomes))
    kmh = batch["length_cm"].to_numpy().sum() * 0.036 / arcs.seconds[own].sum()
    delay = arcs.delay[own].sum() + arcs.end_delay[own].sum()
    return Use(use), min(kmh, *(top for _, _, top in outcomes)), delay


NO_BY_DAY = "access:conditional=no @ (7:30-19:00 AND weight>7.5)"
SHOPPING = "highway=pedestrian & motor_vehicle:conditional=destination @ (Mo-Sa 06:00-11:00)"
TIDAL = "oneway=reversible & oneway:conditional=yes @ (05:00-11:00); -1 @ (14:00-20:00)"
EXCEPT_ACCESS = "maxweight=7.5 & maxweight:conditional=none @ destination"

# fmt: off
ROADS = [
    ("", {}, THROUGH),
    ("access=destination", {}, LOCAL),
    ("access=customers", {}, LOCAL),
    ("access=private", {}, PRIVATE),
    ("access=private & foot=yes", {"mode": "pedestrian"}, THROUGH),
    ("access=private & oneway=yes", {"back": True}, CLOSED),
    ("access=no", {}, CLOSED),
    ("motor_vehicle=agricultural", {}, CLOSED),
    ("motor_vehicle=agricultural; Destination", {}, LOCAL),
    ("motor_vehicle=private;delivery", {}, LOCAL),
    ("motor_vehicle=destination", {"mode": "bike"}, THROUGH),
    ("motor_vehicle=destination & psv=yes", {"mode": "bus"}, THROUGH),
    ("motor_vehicle:backward=destination", {}, THROUGH),
    ("motor_vehicle:backward=destination", {"back": True}, LOCAL),
    ("motorcar=destination", {"mode": "truck"}, LOCAL),
    ("hgv=delivery", {"mode": "truck"}, LOCAL),
    ("hgv=delivery", {}, THROUGH),
    ("hgv=unsuitable", {"mode": "truck"}, LOCAL),
    ("highway=footway & access=private", {}, CLOSED),
    ("highway=track", {}, LOCAL),
    ("highway=track", {"mode": "bike"}, THROUGH),
    ("highway=service", {}, THROUGH),
    ("highway=service & service=driveway", {}, LOCAL),
    ("highway=service & service=parking_aisle & access=private", {}, PRIVATE),
    ("highway=path & sac_scale=alpine_hiking", {"mode": "bike"}, CLOSED),
    ("highway=path & sac_scale=alpine_hiking", {"mode": "pedestrian"}, LOCAL),
    ("highway=steps", {"mode": ROLLING}, CLOSED),
    ("highway=footway & wheelchair=no", {"mode": ROLLING}, CLOSED),
    ("highway=steps & ramp:wheelchair=yes", {"mode": ROLLING}, THROUGH),
    ("highway=footway & incline=-27%", {"mode": ROLLING}, LOCAL),
    ("highway=footway & incline=8°", {"mode": ROLLING}, LOCAL),
    ("highway=footway & incline=6%", {"mode": ROLLING}, THROUGH),
    ("highway=footway & incline=-27%", {"mode": "pedestrian"}, THROUGH),
    ("highway=footway & width=0.5", {"mode": ROLLING}, LOCAL),
    ("highway=footway & width=0.5", {"mode": "pedestrian"}, THROUGH),
    ("highway=footway & ford=yes", {"mode": ROLLING}, CLOSED),
    ("bicycle_road=yes", {}, LOCAL),
    ("bicycle_road=yes", {"mode": "bike"}, THROUGH),
    ("bicycle_road=yes & motor_vehicle=yes", {}, THROUGH),
    # Size, weight and load
    ("maxheight=3.8", {"mode": "truck"}, CLOSED),
    ("maxheight=3.8", {"mode": "truck", "height": 3.8}, THROUGH),
    ("maxheight=12'2\"", {"height": 3.71}, CLOSED),
    ("maxheight=default", {"mode": "truck"}, THROUGH),
    ("maxheight=below_default", {"mode": "truck"}, CLOSED),
    ("maxheight=none & maxheight:physical=3.5", {"mode": "truck"}, CLOSED),
    ("maxheight:forward=3", {"mode": "truck"}, CLOSED),
    ("maxheight:forward=3", {"mode": "truck", "back": True}, THROUGH),
    ("maxheight=3 & maxheight:backward=4.2", {"mode": "truck", "back": True}, THROUGH),
    ("maxwidth=1.8", {}, CLOSED),
    ("maxwidth=0.5", {"mode": ROLLING}, THROUGH),
    ("maxwidth:physical=0.5", {"mode": ROLLING}, CLOSED),
    ("width=2.2", {"mode": "truck"}, LOCAL),
    ("width=2.2", {}, THROUGH),
    ("width=2.2 & highway=primary", {"mode": "truck"}, THROUGH),
    ("maxlength=10", {"mode": "bus"}, CLOSED),
    ("maxaxleload=8", {"mode": "truck"}, CLOSED),
    ("maxaxleload=8", {"mode": "truck", "weight": 7.5}, THROUGH),
    ("maxweight=8000 lbs", {"weight": 3.7}, CLOSED),
    ("maxweightrating=7.5", {"mode": "truck", "weight": 12}, CLOSED),
    ("maxweight=7.5 & maxweight:bus=none", {"mode": "bus"}, THROUGH),
    ("maxweight=7.5 & maxweight:bus=none", {"mode": "truck"}, CLOSED),
    ("maxweight=7.5 & maxweight:bus=high", {"mode": "bus"}, CLOSED),
    ("maxweightrating:hgv=7.5", {"mode": "bus"}, THROUGH),
    ("maxweight=7.5 & hgv=destination", {"mode": "truck"}, CLOSED),
    (EXCEPT_ACCESS, {"mode": "truck"}, LOCAL),
    (EXCEPT_ACCESS, {"mode": "truck", "weight": 7.5}, THROUGH),
    (EXCEPT_ACCESS + " & maxheight=3", {"mode": "truck"}, CLOSED),
    ("maxweight=3.5 & maxweight:conditional=12 @ delivery", {"mode": "truck"}, CLOSED),
    ("maxweight=3.5 & maxweight:conditional=12 @ delivery", {"weight": 12}, LOCAL),
    ("maxweight=3.5 & maxweight:conditional=none @ agricultural", {"mode": "truck"}, CLOSED),
    ("maxweight=3.5 & maxweight:destination=none", {"mode": "truck"}, LOCAL),
    ("maxweight:conditional=7.5 @ (22:00-06:00)", {"mode": "truck"}, THROUGH),
    ("maxweight:conditional=7.5 @ (22:00-06:00)", {"mode": "bus", "at": MONDAY + "23:00"}, CLOSED),
    ("hazmat=no", {"mode": "truck"}, THROUGH),
    ("hazmat=no", {"mode": "truck", "hazmat": True}, CLOSED),
    ("hazmat=destination", {"hazmat": True}, LOCAL),
    ("hazmat:E=no", {"hazmat": True}, CLOSED),
    ("hazmat:water=permissive", {"hazmat": True}, THROUGH),
    ("hazmat:adr_tunnel_cat=C", {"hazmat": True}, CLOSED),
    ("hazmat:conditional=no @ (06:00-20:00)", {"hazmat": True}, CLOSED),
    ("maxweight=7500", {"mode": "truck", "weight": 8}, CLOSED),
    ("maxaxleload=8", {"mode": "truck", "weight": 12}, THROUGH),
    ("maxheight:lanes=3.5|3.5", {"mode": "truck"}, CLOSED),
    ("maxheight:lanes=3.5|4.2", {"mode": "truck"}, THROUGH),
    ("maxwidth:lanes:forward=2.1|", {"mode": "truck"}, THROUGH),
    ("maxbogieweight=10", {"mode": "truck"}, CLOSED),
    ("maxbogieweight=10", {"mode": "bus"}, THROUGH),
    ("maxaxles=2", {"mode": "truck"}, CLOSED),
    ("maxaxles=2", {"mode": "truck", "weight": 18}, THROUGH),
    ("hgv_articulated=no", {"mode": "truck"}, CLOSED),
    ("hgv_articulated=no", {"mode": "truck", "length": 12}, THROUGH),
    ("trailer=destination", {"mode": "truck"}, LOCAL),
    ("trailer=no", {}, THROUGH),
    ("goods=no", {"mode": "truck"}, CLOSED),
    ("goods=no & hgv=yes", {"mode": "truck"}, THROUGH),
    ("maxweight:goods=3.5", {"mode": "truck"}, CLOSED),
    ("maxweight=7.5 & maxweight:goods=none", {"mode": "truck"}, CLOSED),
    ("maxweight=20 & maxweight:hgv_articulated=40", {"mode": "truck"}, THROUGH),
    ("maxweight=20 & maxweight:hgv_articulated=40", {"mode": "truck", "length": 9}, CLOSED),
    ("tunnel=building_passage & height=2.5", {"mode": "truck"}, CLOSED),
    # Conditions
    ("hgv:conditional=no @ (11:00-13:00;16:00-18:00)", {"mode": "truck"}, CLOSED),
    ("access:conditional=no @ (Mo-Fr 10:00-14:00; PH off; SH off)", {}, CLOSED),
    ("access:conditional=no @ (Mo-Fr 07:00-09:00; SH off)", {}, THROUGH),
    ("access=no & access:conditional=yes @ (Mo-Fr; SH off)", {}, CLOSED),
    ("motor_vehicle=no & hour_on=11 & hour_off=13", {}, CLOSED),
    ("motor_vehicle=no & hour_on=22 & hour_off=6", {}, THROUGH),
    ("motor_vehicle=no & oneway=yes & hour_on=22 & hour_off=6", {}, CLOSED),
    ("hgv:conditional=no @ (weight>7.5)", {"mode": "truck"}, CLOSED),
    ("hgv:conditional=no @ (weight>7.5)", {"mode": "truck", "weight": 7.5}, THROUGH),
    ("hgv:conditional=no @ (weight>=7.5)", {"mode": "truck", "weight": 7.5}, CLOSED),
    ("hgv:conditional=no @ (weight>7.5)", {"mode": "bus"}, THROUGH),
    ("hgv=no & hgv:conditional=yes @ delivery", {"mode": "truck"}, LOCAL),
    ("hgv:conditional=no @ (Su, PH 00:00-22:00)", {"mode": "truck"}, THROUGH),
    ("hgv:conditional=no @ (Su,PH)", {"mode": "truck", "at": HOLIDAY + "12:00"}, CLOSED),
    ("motorcar:conditional=no @ Mo", {"mode": "truck"}, CLOSED),
    (NO_BY_DAY, {"mode": "truck"}, CLOSED),
    (NO_BY_DAY, {"mode": "truck", "at": MONDAY + "19:00"}, THROUGH),
    (NO_BY_DAY, {}, THROUGH),
    (SHOPPING, {"at": MONDAY + "06:00"}, LOCAL),
    (SHOPPING, {"at": MONDAY + "11:00"}, CLOSED),
    (SHOPPING, {"at": SUNDAY + "08:00"}, CLOSED),
    ("access:conditional=no @ Mo & motor_vehicle=yes", {}, THROUGH),
    ("access:conditional=no @ Mo & motor_vehicle:conditional=destination @ Jan", {}, LOCAL),
    ("access:conditional=no @ Mo; destination @ Jan", {}, LOCAL),
    ("access:conditional=destination @ Jan; no @ Mo", {}, CLOSED),
    ("access:conditional=no @ wet", {}, THROUGH),
    ("access=no & access:conditional=yes @ summer", {}, CLOSED),
    ("access=no & access:conditional=perhaps @ Mo", {}, CLOSED),
    ("oneway:conditional=yes @ Mo", {"back": True}, CLOSED),
    ("oneway:conditional=yes @ Mo", {"back": True, "mode": "pedestrian"}, THROUGH),
    ("oneway:conditional=yes @ Mo & oneway:bicycle=no", {"back": True, "mode": "bike"}, THROUGH),
    ("oneway=yes & oneway:conditional=no @ Su", {"back": True, "at": SUNDAY + "12:00"}, THROUGH),
    ("oneway=reversible", {}, CLOSED),
    (TIDAL, {"at": MONDAY + "08:00"}, THROUGH),
    (TIDAL, {"at": MONDAY + "08:00", "back": True}, CLOSED),
    (TIDAL, {}, CLOSED),
    (TIDAL, {"at": MONDAY + "15:00", "back": True}, THROUGH),
    ("opening_hours=5:00-23:30", {"at": MONDAY + "04:00"}, CLOSED),
    ("opening_hours=10:00+", {"at": MONDAY + "04:00"}, THROUGH),
]

NODES = [
    ("barrier=gate", {}, THROUGH),
    ("barrier=gate & access=private", {}, PRIVATE),
    ("barrier=gate & access=destination", {}, LOCAL),
    ("barrier=gate & locked=yes", {}, CLOSED),
    ("barrier=gate & locked=yes & access=private", {}, PRIVATE),
    ("barrier=gate & locked:conditional=yes @ (10:00-14:00)", {}, CLOSED),
    ("barrier=gate & opening_hours=Mo-Su 07:00-23:00", {}, THROUGH),
    ("barrier=gate & opening_hours=Mo-Su 07:00-23:00", {"at": MONDAY + "23:00"}, CLOSED),
    ("barrier=bollard & access=private", {}, CLOSED),
    ("barrier=bollard & motor_vehicle:conditional=delivery @ (06:00-13:00)", {}, LOCAL),
    ("barrier=height_restrictor", {"mode": "truck"}, CLOSED),
    ("barrier=height_restrictor & maxheight=4.3", {"mode": "truck"}, THROUGH),
    ("maxheight=3", {"mode": "truck", "back": True}, CLOSED),
    ("barrier=bollard & maxwidth=0.6", {"mode": ROLLING}, CLOSED),
    ("barrier=stile", {"mode": ROLLING}, CLOSED),
    ("barrier=stile", {"mode": "pedestrian"}, THROUGH),
    ("barrier=kissing_gate & wheelchair=yes", {"mode": ROLLING}, THROUGH),
    ("barrier=kerb & kerb=raised", {"mode": ROLLING}, CLOSED),
    ("barrier=kerb & kerb:height=0.15", {"mode": ROLLING}, CLOSED),
    ("barrier=kerb & kerb:height=2 cm", {"mode": ROLLING}, THROUGH),
    ("barrier=step", {"mode": ROLLING}, CLOSED),
    ("amenity=ferry_terminal & wheelchair=no", {"mode": ROLLING}, CLOSED),
    ("highway=bus_stop & wheelchair=no", {"mode": ROLLING}, THROUGH),
    ("highway=ford & depth=1.5", {}, CLOSED),
    ("highway=ford & depth=0.2", {}, THROUGH),
    ("barrier=gate & trailer=no", {"mode": "truck"}, CLOSED),
    ("barrier=kerb & kerb=lowered", {"mode": ROLLING}, THROUGH),
    ("highway=crossing & kerb=raised & bicycle=no", {"mode": ROLLING}, THROUGH),
    ("highway=crossing & kerb=raised & bicycle=no", {"mode": "bike"}, THROUGH),
]

NIGHT_30 = "highway=primary & maxspeed=70 & maxspeed:conditional=30 @ (22:00-06:00)"
NIGHT_130 = "highway=motorway & maxspeed=100 & maxspeed:conditional=130 @ (19:00-06:00)"

# A road and a trip, and another road that must be as fast.
AS_FAST = [
    (NIGHT_30, {}, "highway=primary & maxspeed=70"),
    (NIGHT_30, {"at": MONDAY + "23:00"}, "highway=primary & maxspeed=30"),
    (NIGHT_30 + " & maxspeed:hgv=50", {"mode": "truck"}, "highway=primary & maxspeed=50"),
    (NIGHT_30 + " & maxspeed:hgv=50", {"mode": "truck", "at": MONDAY + "23:00"},
     "highway=primary & maxspeed=30"),
    (NIGHT_130, {}, "highway=motorway & maxspeed=100"),
    (NIGHT_130, {"at": MONDAY + "23:00"}, "highway=motorway & maxspeed=130"),
    ("maxspeed=30 & maxspeed:conditional=10 @ wet", {}, "maxspeed=30"),
    ("maxspeed=30 & maxspeed:conditional=10 @ (weight>7.5)", {"mode": "bus"}, "maxspeed=10"),
    ("maxspeed=30 & maxspeed:hgv:forward=10", {"mode": "truck"}, "maxspeed=10"),
    ("maxspeed=30 & maxspeed:hgv:forward=10", {"mode": "truck", "back": True}, "maxspeed=30"),
    ("maxspeed=30 & maxspeed:hgv=10", {"mode": "bus"}, "maxspeed=30"),
    ("access=private & maxspeed=10", {}, "maxspeed=10"),
    ("surface=cobblestone", {"mode": "pedestrian"}, "highway=footway"),
]
# fmt: on


@pytest.mark.parametrize(("way", "trip", "use"), ROADS)
def test_use_of_a_road(way, trip, use):
    assert travel(street(way), **trip)[0] == use


@pytest.mark.parametrize(("node", "trip", "use"), NODES)
def test_use_of_a_node(node, trip, use):
    assert travel(street(node=node), **trip)[0] == use


@pytest.mark.parametrize(("way", "trip", "other"), AS_FAST)
def test_speed_limits(way, trip, other):
    assert travel(street(way), **trip)[1] == pytest.approx(travel(street(other), **trip)[1], 1e-5)


@pytest.mark.parametrize(
    ("mode", "way", "kmh"),
    [
        ("truck", "highway=motorway", 80),
        ("car", "highway=primary & surface=gravel", 30),
        ("car", "highway=primary & surface=gravel & smoothness=very_bad", 20),
        ("bike", "highway=cycleway", 16),
        ("bike", "highway=cycleway & bicycle=dismount", 4.5),
        ("pedestrian", "highway=steps", 2.5),
        (ROLLING, "highway=footway", 4),
    ],
)
def test_each_mode_has_its_own_speeds(mode, way, kmh):
    assert travel(street(way), mode)[1] == pytest.approx(kmh)


def test_a_signal_delays_only_the_traffic_that_it_faces():
    facing = street(node="highway=traffic_signals & traffic_signals:direction=forward")
    assert travel(facing)[2] == travel(street(node="highway=traffic_signals"), back=True)[2] > 0
    assert travel(facing, back=True)[2] == 0


def test_a_walker_waits_at_a_crossing_only_to_cross():
    crossing = "highway=crossing & crossing=traffic_signals"
    assert travel(street("highway=footway", crossing), "pedestrian")[2] > 0
    assert travel(street("", crossing), "pedestrian")[2] == 0


@pytest.mark.parametrize("mode", ["car", "pedestrian"])
@pytest.mark.parametrize("access", ["yes", "private"])
def test_a_ferry_of_several_segments_takes_its_duration(mode, access):
    ferry = f"route=ferry, access={access}, duration=00:25"
    batch = Map("A-B---C\n  D", {"ABC": ferry, "BD": ""}).graph().to_batches()[0]
    arcs = PROFILES[mode].arcs(batch, RuleTable())
    assert arcs.seconds[arcs.classes == RoadClass.FERRY].sum() == pytest.approx(2 * 1500)


def test_a_ferry_may_take_longer_one_way():
    ferry = "route=ferry, duration=25 min, duration:backward=00:40"
    batch = Map("A-----B", {"AB": ferry}).graph().to_batches()[0]
    assert PROFILES["bike"].arcs(batch, RuleTable()).seconds == pytest.approx([2400, 1500])


def test_a_crossing_that_is_not_for_wheelchairs_stops_only_those_who_cross():
    crossing = "highway=crossing & wheelchair=no"
    assert travel(street("highway=footway", crossing), ROLLING)[0] == CLOSED
    assert travel(street("", crossing), ROLLING)[0] == THROUGH


@pytest.mark.parametrize(("mode", "pays"), [("truck", True), ("car", False)])
def test_a_toll_for_a_class_of_lorries(mode, pays):
    classes = PROFILES[mode].arcs(street("toll:N3=yes"), RuleTable()).classes
    assert bool(classes[0] & RoadClass.TOLL) == pays


@pytest.mark.parametrize(
    ("way", "use"),
    [
        ("access:conditional=no @ (Mo-Fr; PH off)", CLOSED),
        ("access=no & access:conditional=yes @ (Mo-Fr; PH off)", CLOSED),
        ("opening_hours=Mo-Fr; PH off", THROUGH),
    ],
)
def test_unknown_public_holidays_lift_no_ban(way, use):
    in_delhi = Map("A-B", {"AB": tags(way)}, origin=(77.2, 28.6))
    assert travel(in_delhi.graph().to_batches()[0])[0] == use


def test_changed_columns_win_over_tags():
    assert travel(changed(street("access=destination"), access_tow=0))[0] == CLOSED
    assert travel(changed(street("access=private"), access_tow=4))[0] == THROUGH
    assert travel(changed(street("maxspeed=30"), calc_speed_tow=77))[1] == pytest.approx(77)
    slowed = changed(street("maxspeed=30"), max_speed_tow=10)
    assert travel(slowed)[1] == pytest.approx(travel(street("maxspeed=10"))[1])


@pytest.mark.parametrize(
    "way", ["hov=designated", "smoothness=impassable", "highway=service & service=emergency_access"]
)
def test_tags_close_what_the_columns_of_older_versions_leave_open(way):
    older = changed(street(way), access_tow=4).drop_columns(["node_tags", "turn_restrictions"])
    assert travel(older)[0] == CLOSED


def test_without_tags_the_columns_decide():
    bare = changed(street("access=destination & oneway=yes"), tags=[], calc_speed_tow=95)
    assert travel(bare)[:2] == (THROUGH, pytest.approx(95))
    assert travel(bare, "truck")[1] == pytest.approx(80)
    assert travel(bare, back=True)[0] == CLOSED


def test_a_batch_may_be_a_slice_or_empty():
    batch = pa.concat_batches([street("access=no"), street("maxheight=3", "maxwidth=2")])
    assert travel(batch.slice(1))[0] == THROUGH
    assert travel(batch.slice(1), width=2.1)[0] == CLOSED
    assert len(PROFILES["car"].arcs(batch.slice(0, 0), RuleTable()).use) == 0


def test_the_whole_table_agrees_with_each_rule_while_no_hours_hold():
    chance, rules = random.Random(3), RuleTable()
    ways = [way for way, _, _ in ROADS + AS_FAST if "opening_hours" not in way and "Mo" not in way]
    PROFILES["truck"].arcs(pa.concat_batches([street(way) for way in ways]), rules)
    for _ in range(40):
        rules.both(chance.randrange(len(rules)), chance.randrange(len(rules)))
    untimed = np.flatnonzero(~rules.is_timed)
    assert len(untimed) > 30
    for _ in range(20):
        vehicle = Vehicle(
            height=chance.choice([2, 3, 3.8, 4]),
            weight=chance.choice([3.5, 7.5, 12, 40]),
            hazmat=chance.random() < 0.5,
        ).for_mode("truck")
        uses, top_speeds = rules.unconditional(vehicle)
        for number in untimed:
            expected = [(0, uses[number], pytest.approx(top_speeds[number]))]
            assert rules.during(number, vehicle, 0, 1) == expected


def test_a_timed_ban_changes_at_local_times():
    rules, since = RuleTable(), parse_time("2027-01-04T00:00Z")
    banned = rules.ban(False, "yes @ (Mo-Fr 06:00-10:00)", *HEIDELBERG)
    lifted = rules.ban(True, "no @ (06:00-10:00)", -74.0, 40.7)

    def hours(number):
        steps = rules.during(number, Vehicle(), since, since + 86_400_000)
        return [((time - since) / 3_600_000, use, top) for time, use, top in steps]

    assert hours(banned) == [(0, THROUGH, inf), (5, CLOSED, inf), (9, THROUGH, inf)]
    assert hours(lifted) == [(0, CLOSED, inf), (11, THROUGH, inf), (15, CLOSED, inf)]
    assert list(rules.unconditional(Vehicle())[0]) == [THROUGH, THROUGH, CLOSED]
    assert rules.ban(False, "yes @ wet", *HEIDELBERG) == 0


def test_turns():
    def seconds(angle, degree=4, before=0, after=0, mode="car", **more):
        return PROFILES[mode].turn_seconds([angle], [degree], [before], [after], **more)[0]

    assert 0 == seconds(5) == seconds(90, degree=2) < seconds(90) < seconds(-90)
    assert seconds(90, on_left=True) == seconds(-90) < seconds(-90, mode="truck")
    assert seconds(180, degree=1, is_u_turn=True) > seconds(-170)
    assert seconds(60, 3, RoadClass.ROUNDABOUT, RoadClass.ROUNDABOUT) == 0
    assert seconds(0, 2, after=RoadClass.FERRY, mode="pedestrian") == 300
    assert seconds(0, 2, RoadClass.FERRY, RoadClass.FERRY) == seconds(0, 2, RoadClass.FERRY) == 0


def test_driving_side():
    malta, sydney, bangkok, hanoi = (14.5, 35.9), (151.2, -33.9), (100.5, 13.7), (105.8, 21.0)
    assert all(drives_on_left(*place) for place in (malta, sydney, bangkok))
    assert not any(drives_on_left(*place) for place in (HEIDELBERG, hanoi))
    macau, zhuhai, samoa, poles = (113.55, 22.16), (113.53, 22.28), (-171.8, -13.9), (180, 90)
    places = np.array([malta, HEIDELBERG, macau, zhuhai, samoa, poles, (-180, -90)])
    assert np.flatnonzero(keep_left(*(places.T * 1e7).astype(np.int32))).tolist() == [0, 2, 4]


def test_a_vehicles_defaults_fit_what_is_given():
    assert Vehicle(weight=7.5).for_mode("truck") == Vehicle(4, 2.55, 16.5, 7.5, 4.79)
    assert Vehicle(weight=60).for_mode("truck").axleload == 11.5
    assert Vehicle(weight=6).for_mode("car").axleload == 3.3
    assert Vehicle(axleload=3).for_mode("car").weight == 3


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"height": 380}, "metres"),
        ({"weight": 7500}, "tonnes"),
        ({"width": 0}, "above 0"),
        ({"length": float("nan")}, "metres"),
        ({"weight": 3, "axleload": 4}, "more than weight"),
    ],
)
def test_impossible_vehicles_are_refused(given, cause):
    with pytest.raises(InvalidInput, match=cause):
        Vehicle(**given)


def test_the_manual_states_the_speeds_and_default_vehicles():
    page = (Path(__file__).parents[2] / "docs/reference/routing-rules.md").read_text()
    speeds = re.findall(r"^\| `(\w+)` \| (\d+) \| (\d+) \|$", page, re.MULTILINE)
    assert len(speeds) == 10
    for kind, *kmhs in speeds:
        usual = [PROFILES["car"].road_speed(kind, {}, limit) for limit in (0, 300)]
        assert [speed.kmh for speed in usual] == list(map(int, kmhs))
    for mode in ("car", "truck", "bus", "bike"):
        assert (
            "| `{}` | {:g} m | {:g} m | {:g} m | {:g} t | {:g} t |".format(mode, *DEFAULTS[mode])
            in page
        )
