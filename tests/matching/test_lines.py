"""Drawn lines on drawn maps. Small letters are places between the junctions."""

from functools import cache

import numpy as np
import pytest

from graphium.errors import TooLarge
from graphium.routing.request import Mode
from tests.support.drives import Streets


@cache
def town():
    return Streets(
        """
                        G-H
        A-a-------B---F     I---C-------d-D
                  |             |
                  |             |
                  |      x      |
                  |             |
                  |             |
                  E------f------J
        """,
        {"AB": "", "BFGHIC": "", "CD": "", "BEJC": ""},
    )


@cache
def pair(upper="", lower="", characters=40):
    """Two roads to the east that are 11 m apart."""
    road = "-" * characters
    return Streets(f"A-a{road}b-B\nC--{road}--D", {"AB": upper, "CD": lower}, step=0.0001)


def match(streets, letters, mode=Mode.CAR, directed=False, **moved):
    return streets.matcher.match_line(*streets.line(letters, **moved), mode, directed)


def test_a_line_covers_parts_of_segments():
    found = match(town(), "aBEf", north=3, east=3)
    assert town().named(found.stretches) == "AB BEJC"
    assert found.stretches.starts == pytest.approx([0.213, 0], abs=0.005)
    assert found.stretches.ends == pytest.approx([1, 0.505], abs=0.005)
    assert 3 <= found.distance < 5
    assert (found.off_road, found.runner_up) == (0, None)


def test_dense_vertices_give_the_same():
    dense = town().drive("aBEf", interval=0.1)
    found = town().matcher.match_line(dense.lons, dense.lats, Mode.CAR, False)
    assert np.array(found.stretches) == pytest.approx(np.array(match(town(), "aBEf").stretches))


def test_two_vertices_follow_a_bend():
    found = match(town(), "da")
    assert town().named(found.stretches) == "DC CIHGFB BA"
    assert found.distance == pytest.approx(22, abs=1)
    assert found.off_road == 0


@pytest.mark.parametrize("east", [-4, 0, 4])
def test_a_line_between_junctions_takes_no_bit_of_the_next_roads(east):
    found = match(town(), "BEJC", east=east, north=2)
    assert (town().named(found.stretches), found.runner_up) == ("BEJC", None)


def test_a_line_of_a_few_metres():
    lons, lats = town().line("aa")
    found = town().matcher.match_line(lons + np.array([0, 0.00003]), lats, None, False)
    assert town().named(found.stretches) == "AB"
    assert found.stretches.ends - found.stretches.starts == pytest.approx([0.015], abs=1e-3)


def test_the_part_on_no_road_is_measured():
    found = match(town(), "Efx")
    assert town().named(found.stretches) == "BEJC"
    assert found.off_road == pytest.approx(0.25, abs=0.12)


@pytest.mark.parametrize(("letters", "north"), [("aB", 45), ("aB", 9000), ("aa", 0), ("a", 0)])
def test_a_line_on_no_road_covers_nothing(letters, north):
    lons, lats = town().line(letters, north=north)
    lons = np.linspace(lons[0], lons[-1], 20)
    found = town().matcher.match_line(lons, np.full(20, lats[0]), None, False)
    assert (len(found.stretches.arcs), found.off_road) == (0, 1)


@pytest.mark.parametrize("characters", [2, 40, 200])
def test_a_line_between_two_roads_has_a_runner_up(characters):
    streets = pair(characters=characters)
    found = match(streets, "ab", north=-5)
    assert (streets.named(found.stretches), streets.named(found.runner_up)) == ("AB", "CD")
    assert match(streets, "ab", north=-1).runner_up is None


def test_a_direction_tells_carriageways_apart():
    streets = pair("oneway=yes", "oneway=-1")
    for letters, expected in ("ab", "AB"), ("ba", "DC"):
        found = match(streets, letters, directed=True, north=-5)
        assert (streets.named(found.stretches), found.runner_up) == (expected, None)
    assert streets.named(match(streets, "ba").stretches) == "BA"


def test_a_mode_tells_a_road_from_its_footway():
    streets = pair("highway=footway", "foot=no")
    found = match(streets, "ab", north=-4)
    assert (streets.named(found.stretches), found.runner_up) == ("CD", None)
    assert streets.named(match(streets, "ab", Mode.PEDESTRIAN, north=-7).stretches) == "AB"
    assert match(streets, "ab", None, north=-5).runner_up is not None


def test_a_private_road_is_as_likely_as_any():
    streets = pair("highway=service, access=private", "highway=primary")
    assert streets.named(match(streets, "ab", north=-2).stretches) == "AB"


def test_a_line_round_the_world_is_refused():
    with pytest.raises(TooLarge, match="at most 2,000 km"):
        town().matcher.match_line([0, 90], [0, 0], None, False)
