import pytest

from graphium.graph.schema import Access
from tests.support.maps import Map

CAR, BUS, TRUCK = Access.PRIVATE_CAR, Access.PUBLIC_BUS, Access.TRUCK
BIKE, FOOT = Access.BIKE, Access.PEDESTRIAN

CROSS = """
      N
      |
    W-X-E
      |
      S
"""
ARMS = {"SX": "", "XN": "", "XW": "", "XE": ""}

LADDER = """
    A-B-C
      |
      D-G
      |
    F-E-H
"""


def exits(junction, mode=CAR, start="S"):
    return "".join(end for end in "NESW" if junction.allows(f"{start}X{end}", mode))


def cross(*restrictions, ways=ARMS):
    return Map(CROSS, ways, restrictions=restrictions)


def test_a_u_turn_is_only_for_those_who_cannot_go_on():
    street = Map("A-B-C-D", {"AB": "", "BCD": ""}, nodes={"C": "barrier=bollard"})
    assert not street.allows("ABA", CAR)
    assert street.allows("BCB", CAR)
    assert not street.allows("BCB", BIKE)
    assert street.allows("CDC", BIKE)


def test_a_one_way_street_that_ends_has_no_u_turn():
    assert not Map("A-B", {"AB": "oneway=yes"}).allows("ABA", CAR)


def test_bans_can_leave_the_u_turn_as_the_only_way_on():
    assert exits(cross(("SX", "X", "XN XW XE", "restriction=no_exit"))) == "S"


def test_a_u_turn_can_be_banned_at_a_dead_end_or_commanded_at_a_junction():
    assert not cross(("XN", "N", "XN", "restriction=no_u_turn")).allows("XNX", CAR)
    assert exits(cross(("SX", "X", "SX", "restriction=only_u_turn"))) == "S"


def test_a_loop_keeps_its_two_directions_apart():
    loop = Map("A-B-C\n  D", {"AB": "", "BCDB": "oneway=yes"})
    assert loop.allows("ABCDBA", CAR)
    assert loop.allows("BCDBCDB", CAR)
    assert not loop.allows("ABDCB", CAR)
    assert loop.allows("ABDCB", FOOT)


@pytest.mark.parametrize(
    ("tags", "stopped"),
    [
        ("restriction=no_left_turn", {CAR, TRUCK, BUS, BIKE}),
        ("restriction=no_left_turn, except=psv; bicycle", {CAR, TRUCK}),
        ("restriction=no_left_turn, except=taxi", {CAR, TRUCK, BUS, BIKE}),
        ("restriction=no_left_turn, restriction:bus=none", {CAR, TRUCK, BIKE}),
        ("restriction:motor_vehicle=no_left_turn", {CAR, TRUCK, BUS}),
        ("restriction:foot=no_left_turn", {FOOT}),
        ("type=restriction:hgv, restriction=no_left_turn", {TRUCK}),
        ("restriction:conditional=no_left_turn @ wet", set()),
        ("restriction=no_left_turn, hour_on=dawn", set()),
        ("restriction=no_right_turn_on_red", set()),
    ],
)
def test_whom_a_restriction_stops(tags, stopped):
    junction = cross(("SX", "X", "XW", tags))
    modes = {CAR, TRUCK, BUS, BIKE, FOOT}
    assert {mode for mode in modes if not junction.allows("SXW", mode)} == stopped
    assert bool(junction.findings()) == (not stopped)


def test_no_entry_takes_several_from_ways():
    junction = cross(("SX XW", "X", "XN", "restriction=no_entry"))
    assert [exits(junction, start=start) for start in "SWE"] == ["EW", "ES", "NSW"]


def test_two_commands_offer_a_choice():
    straight = ("SX", "X", "XN", "restriction=only_straight_on")
    right = ("SX", "X", "XE", "restriction=only_right_turn")
    assert exits(cross(straight, right)) == "NE"


def test_the_sign_tells_which_turn_is_meant_on_a_way_that_runs_through():
    ways = {"SX": "", "XN": "", "WXE": ""}
    assert exits(cross(("SX", "X", "WXE", "restriction=no_left_turn"), ways=ways)) == "NE"
    assert exits(cross(("SX", "X", "WXE", "restriction=only_right_turn"), ways=ways)) == "E"


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        (("SXN", "X", "WXE"), "its members fit several turns"),
        (("SXN", "S", "WXE"), "its members do not meet"),
        (("SXN", "", "WXE"), "it needs a from way, a to way, and one via node or some via ways"),
        (("SXN", "N", "NE"), "a member is not a road in the input"),
        (("SXN " * 31, "X", "WXE"), "it has more than 32 members"),
    ],
)
def test_a_broken_restriction_is_reported_and_changes_nothing(members, reason):
    ways = {"SXN": "", "WXE": "", "NE": "highway=proposed"}
    junction = cross((*members, "restriction=only_left_turn"), ways=ways)
    assert junction.findings()[f"turn restriction not applied: {reason}"] == ["relation/1"]
    assert junction.graph() == cross(ways=ways).graph()


def ladder(via, restriction):
    ways = dict.fromkeys(["AB", "BC", "DG", "EF", "EH", *via.split()], "")
    return Map(LADDER, ways, restrictions=[("AB", via, "EF", f"restriction={restriction}")])


@pytest.mark.parametrize("via", ["BDE", "EDB", "BD DE", "DE BD", "DB ED"])
def test_via_ways_may_be_cut_reversed_and_out_of_order(via):
    roads = ladder(via, "no_u_turn")
    assert not roads.allows("ABDEF", CAR)
    assert roads.allows("ABDEF", FOOT)
    assert all(roads.allows(nodes, CAR) for nodes in ["ABDEH", "ABDG", "CBDEF", "FEDBA"])


def test_a_command_over_via_ways_bans_every_way_of_leaving_it():
    roads = ladder("BDE", "only_u_turn")
    assert not any(roads.allows(nodes, CAR) for nodes in ["ABC", "ABDG", "ABDEH"])
    assert all(roads.allows(nodes, CAR) for nodes in ["ABDEF", "CBDG", "CBDEH"])
