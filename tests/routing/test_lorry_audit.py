"""The benchmark's audit of lorry routes finds the limits that a line breaks, and no others."""

import pytest

from benchmarks.lorry_audit import breaches
from benchmarks.osm_roads import Roads
from tests.support.maps import Map

LORRY = {"height": 4.0, "width": 2.55, "length": 16.5, "weight": 40.0, "axleload": 11.5}


def audit(folder, nodes, way="", node=""):
    square = "highway=pedestrian, area=yes"  # its outline must not hide the road's limits
    ways = {"AB": "", "BCD": way, "BE": "maxweight=3", "BCDEB": square}
    town = Map("A-B-C-D\n  |\n  E", ways, {"C": node})
    roads = Roads(town.write(folder / "town.osm.pbf"))
    found = breaches(roads, [town.locations[name] for name in nodes], LORRY)
    return {(each.tag, each.spares_local_traffic) for each in found}


@pytest.mark.parametrize("place", ["way", "node"])
@pytest.mark.parametrize(
    ("key", "too_little", "enough"),
    [
        ("maxheight", "3.9", "4"),
        ("maxheight:physical", "13'1\"", "13'2\""),
        ("maxwidth", "2,5 m", "default"),
        ("maxlength", "50 ft", "55 ft"),
        ("maxweight:hgv", "44 st", "45 st"),
        ("maxaxleload", "10000 kg", "none"),
        ("hgv", "no", "yes"),
    ],
)
def test_limits_of_ways_and_nodes(tmp_path, place, key, too_little, enough):
    broken = audit(tmp_path, "ABCD", **{place: {key: too_little}})
    assert broken == {(f"{key}={too_little}", False)}
    assert audit(tmp_path, "ABCD", **{place: {key: enough}}) == set()


def test_a_limit_for_one_direction(tmp_path):
    assert audit(tmp_path, "ABCD", way="maxweight:backward=7") == set()
    assert audit(tmp_path, "DCBA", way="maxweight:backward=7") == {("maxweight:backward=7", False)}


def test_a_route_may_end_before_a_bar(tmp_path):
    assert audit(tmp_path, "ABC", node="maxheight=2") == set()


def test_an_exception_for_local_traffic_is_told_apart(tmp_path):
    way = "maxweight=7, maxweight:conditional=none @ destination"
    assert audit(tmp_path, "ABCD", way=way) == {("maxweight=7", True)}
