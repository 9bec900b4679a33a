"""Roads as a labelled graph, and what it says about a map's quality."""

import json

import pytest

from graphium.analysis import mining
from graphium.analysis.mining import Road
from tests.analysis.mining.commands import mine
from tests.support.maps import Map

DRAWING = """
    A-B-C         D

      E F

      G
"""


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
    assert "(ways 2, 3)\n    https://www.openstreetmap.org/?mlat=0.0" in mine("suspects", new)

    (feature,) = mine("suspects", new, "--json")["features"]
    assert feature["geometry"] == {"type": "Point", "coordinates": [9.004, 0]}
    assert feature["properties"]["wayIds"] == [2, 3]
    assert feature["properties"]["metres"] == pytest.approx(1113.2, abs=0.1)
