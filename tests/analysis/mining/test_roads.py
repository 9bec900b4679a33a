"""Roads as a labelled graph, and what it says about a map's quality."""

import json

import pytest

import graphium
from graphium.analysis import mining
from graphium.analysis.mining import Road, quality
from tests.analysis.mining.commands import mine
from tests.support.maps import Map
from tests.support.needs import real_data

METRE = 0.000009
DRAWING = """
    A-B-C         D

      E F

      G
"""


def found(ways, origin=(9.0, 0.0), **limits):
    suspects = quality.suspects(Map(DRAWING, ways, step=METRE, origin=origin).graph(), **limits)
    return [(each.kind, "".join(map(chr, each.nodes))) for each in suspects]


def test_segments_are_edges_with_a_class():
    kinds = {"AB": "motorway", "BC": "motorway_link", "CD": "primary_link", "DF": "living_street"}
    kinds |= {"FE": "service", "EG": "track", "GA": "steps", "D12D": "residential"}
    ways = {name: f"highway={kind}" for name, kind in kinds.items()} | {"AE": "route=ferry"}
    graph, rows = mining.from_roads(roads := Map(DRAWING + "     1 2", ways).graph())
    names = ["".join(map(chr, ends)) for ends in graph.ids[graph.ends]]
    assert dict(zip(names, graph.edge_labels, strict=True)) == dict(
        zip(["AB", "BC", "CD", "DF", "FE", "EG", "GA", "AE"], Road, strict=True)
    )
    assert [row["node_ids"] for row in roads.take(rows).to_pylist()] == graph.ids[
        graph.ends
    ].tolist()


@pytest.mark.parametrize(
    ("ways", "suspects"),
    [
        ({"AB": "", "BE": "", "EA": "highway=path"}, [("tiny-triangle", "ABE")]),
        (dict.fromkeys(["AB", "BE", "EA"], "highway=footway"), []),
        ({"AC": "", "CG": "", "GA": ""}, []),
        ({"ABC": "", "CA": "highway=track"}, [("doubled-road", "AC")]),
        ({"AEC": "", "CA": ""}, []),
        ({"AC": "bridge=yes", "CA": ""}, []),
        ({"AC": "level=1", "CA": ""}, []),
        ({"AC": "", "ACGA": "highway=pedestrian, area=yes"}, []),
        ({"ABD": "highway=motorway", "BG": "highway=steps"}, [("motorway-meets-path", "B")]),
        ({"ABD": "highway=motorway_link", "BG": "highway=footway"}, []),
        ({"ABD": "highway=motorway", "BG": "highway=service"}, []),
    ],
)
def test_what_is_suspect(ways, suspects):
    assert found(ways) == suspects


def test_the_limits_can_be_moved():
    assert found({"AC": "", "CG": "", "GA": ""}, perimeter=14) == [("tiny-triangle", "ACG")]
    assert found({"AEC": "", "CA": ""}, (179.99999, 0.0), gap=2.1) == [("doubled-road", "AC")]


def test_two_stored_versions_are_compared(site, tmp_path):
    ways = {"ABC": "name=High Street", "CD": "highway=primary"}
    old = Map(DRAWING, ways).write(tmp_path / "old.osm")
    new = Map(DRAWING, ways | {"DC": "highway=track"}).write(tmp_path / "new.osm")
    central = site.central()
    central.client.import_version(old, "town", "v1")
    comparison = json.loads(central.cli("mine", "compare", "town@v1", new, "--json").stdout)
    assert comparison["total"] == {"old": 1, "new": 1}
    assert comparison["suspects"]["doubled-road"] == {"old": 0, "new": 1}
    assert [
        (sorted(each["edgeLabels"]), each["old"], each["new"]) for each in comparison["patterns"]
    ] == [(["main", "street", "track"], 0, 1), (["main", "street"], 1, 0)]
    assert ["0", "1", "+1", "doubled-road"] in map(str.split, mine("compare", old, new).split("\n"))
    assert "2, 3" in mine("suspects", new)

    (feature,) = mine("suspects", new, "--json")["features"]
    assert feature["geometry"] == {"type": "Point", "coordinates": [9.004, 0]}
    assert feature["properties"]["wayIds"] == [2, 3]
    assert feature["properties"]["metres"] == pytest.approx(1113.2, abs=0.1)


def test_the_finds_that_the_manual_shows_in_heidelberg():
    suspects = quality.suspects(graphium.read(real_data("osm/extracts/heidelberg-ors.osm.pbf")))
    assert {(each.kind, *each.values("way_id")) for each in suspects} >= {
        ("motorway-meets-path", 19165237, 24923121),
        ("doubled-road", 268515342, 497600926),
        ("tiny-triangle", 309858359, 309858360, 309858371),
    }
