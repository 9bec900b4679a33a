"""The places that look like mapping mistakes."""

import random

import numpy as np
import pytest

import graphium
from graphium.graph.lineage import trace
from graphium.graph.suspects import new_suspects, suspects
from tests.support.maps import Map
from tests.support.needs import real_data

METRE = 0.000009
DRAWING = """
    A-B-C         D

      E F

      G
"""


def drawn(ways, origin=(9.0, 0.0), step=METRE):
    return Map(DRAWING, ways, step=step, origin=origin).graph()


def named(found):
    return [(each.kind, "".join(map(chr, each.node_ids))) for each in found]


@pytest.mark.parametrize(
    ("ways", "expected"),
    [
        ({"AB": "", "BE": "", "EA": "highway=service"}, [("tiny-triangle", "ABE")]),
        ({"AB": "", "BE": "", "EA": "highway=footway"}, []),
        ({"AC": "", "CG": "", "GA": ""}, []),
        ({"ABC": "", "CA": "highway=track"}, [("doubled-road", "AC")]),
        ({"AEC": "", "CA": ""}, []),
        ({"AC": "bridge=yes", "CA": ""}, []),
        ({"AC": "level=1", "CA": ""}, []),
        ({"ABD": "highway=motorway", "BG": "highway=steps"}, [("motorway-meets-path", "B")]),
        ({"ABD": "highway=motorway_link", "BG": "highway=footway"}, []),
        ({"ABD": "highway=motorway", "BG": "highway=service"}, []),
        ({"AC": "", "ACGA": "highway=pedestrian, area=yes"}, []),
        ({"AC": "", "ACGA": ""}, []),
        ({"AB": "", "BE": "", "AEGA": ""}, []),
        ({"AC": "", "ACGA": "junction=roundabout"}, [("doubled-road", "AC")]),
        ({"ABCD": "", "DCBA": ""}, [("doubled-road", "ABCD")]),
        ({"ABCD": "", "ABGCD": ""}, [("doubled-road", "ABCD")]),
        ({"AB": "", "BA": "", "BE": "", "EA": ""}, [("doubled-road", "ABE")]),
    ],
)
def test_what_is_suspect(ways, expected):
    assert named(suspects(drawn(ways))) == expected


def test_a_long_loop_is_no_outline():
    assert named(suspects(drawn({"AC": "", "ACGA": ""}, step=0.001))) == [("doubled-road", "AC")]


def test_the_limits_can_be_moved():
    triangle = drawn({"AC": "", "CG": "", "GA": ""})
    assert named(suspects(triangle, perimeter=14)) == [("tiny-triangle", "ACG")]
    doubled = drawn({"AEC": "", "CA": ""}, (179.99999, 0.0))
    assert named(suspects(doubled, gap=2.1)) == [("doubled-road", "AC")]


def test_a_place_that_grows_or_is_retagged_is_not_new():
    old = drawn({"ABCD": "", "BA": ""})
    for ways in ({"ABCD": "name=High Street", "BA": ""}, {"ABCD": "", "BA": "", "CB": ""}):
        new = drawn(ways)
        assert new_suspects(old, new, trace(old, new)) == []
    new = drawn({"ABCD": "", "BA": "", "DC": ""})
    assert named(new_suspects(old, new, trace(old, new))) == [("doubled-road", "CD")]


def test_the_new_places_are_those_that_all_rows_give():
    chance, seen = random.Random(1), 0
    grid = "\n".join(" ".join(row) for row in ("ABCDEFGHIJKLM", "NOPQRSTUVWXYZ"))
    for _ in range(25):
        firsts = (chr(ord("A") + chance.randrange(12)) for _ in range(22))
        lines = [chance.sample([chr(ord(at) + n) for n in (0, 1, 13, 14)], 2) for at in firsts]
        ways = {"".join(line): chance.choice(["", "", "highway=path"]) for line in lines}
        gone = dict.fromkeys(chance.sample(list(ways), 5), "highway=razed")
        old, new = (Map(grid, each, step=METRE).graph() for each in (ways | gone, ways))
        before = {node for each in suspects(old) for node in each.node_ids}
        expected = [each for each in suspects(new) if before.isdisjoint(each.node_ids)]
        rows = [{row["id"]: row for row in graph.to_pylist()} for graph in (old, new)]
        changed = [i for i in sorted(rows[0] | rows[1]) if rows[0].get(i) != rows[1].get(i)]
        lineage = trace(old, new, np.array(changed))
        assert new_suspects(old, new, lineage) == expected
        seen += len(expected)
    assert seen > 10


def test_heidelberg_has_each_place_once():
    found = suspects(graphium.read(real_data("osm/extracts/heidelberg-ors.osm.pbf")))
    places = {(each.kind, *each.way_ids): each for each in found}
    assert len(places) == len(found) == 17
    assert ("motorway-meets-path", 19165237, 24923121) in places
    assert ("tiny-triangle", 309858359, 309858360, 309858371) in places
    doubled = places["doubled-road", 268515342, 497600926]
    assert str(doubled) == "doubled-road of 742 m: L 543 - Eppelheimer Straße"
    assert doubled.url == "https://www.openstreetmap.org/?mlat=49.405269&mlon=8.666440&zoom=19"


def test_maltas_squares_are_left_out():
    assert len(suspects(graphium.read(real_data("osm/extracts/malta-2016-11-09.osm.pbf")))) == 4
