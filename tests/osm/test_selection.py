import pytest

from graphium.errors import InvalidInput
from graphium.graph.geometry.area import parse_area
from graphium.graph.schema import Access
from tests.support.maps import Map

# The box holds the left side. The way leaves it at B and comes back at G.
HAIRPIN = Map(
    """
    A-B-C-D-x
        |   |
        y   |
            |
    H-G-F-E-z
        |
        w
    """,
    {"ABCDxzEFGH": "highway=primary", "Cy": "", "Fw": ""},
)


def by_name(table):
    return {"".join(map(chr, row["node_ids"])): row for row in table.to_pylist()}


def test_bounds_keep_whole_segments_with_their_ids_and_invent_no_link():
    kept = by_name(HAIRPIN.graph(bounds=parse_area("8.9,-1,9.0025,1")))
    assert set(kept) == {"ABC", "FGH"}
    for name, row in kept.items():
        whole = HAIRPIN.segment(name)
        u_turns = [turn for turn in whole["connections"] if turn["to_id"] == row["id"]]
        assert len(u_turns) == 1  # at the true dead end, and not at the border
        assert row == whole | {"connections": u_turns}


def test_highway_types_change_no_id():
    kept = by_name(HAIRPIN.graph(highway_types=[" Primary"]))
    assert {name: row["id"] for name, row in kept.items()} == {
        name: HAIRPIN.segment(name)["id"] for name in ["ABC", "CDxzEF", "FGH"]
    }


def test_a_command_still_binds_when_its_target_is_left_out():
    ways = {"AB": "highway=primary", "BC": "highway=primary", "BD": ""}
    fork = Map("A-B-C\n  D", ways, restrictions=[("AB", "B", "BD", "restriction=only_right_turn")])
    kept = by_name(fork.graph(highway_types=["primary"]))
    onward = [turn for turn in kept["AB"]["connections"] if turn["to_id"] == kept["BC"]["id"]]
    assert [turn["access"] for turn in onward] == [Access.PEDESTRIAN]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": parse_area("20,20,21,21")}, "no roads within the bounds"),
        ({"highway_types": ["motorway"]}, "no roads of the given highway types"),
        ({"highway_types": ["motorwy"]}, "'motorwy' is not a highway type.*motorway"),
    ],
)
def test_selecting_nothing_is_an_error(options, message):
    with pytest.raises(InvalidInput, match=message):
        HAIRPIN.graph(**options)
