"""Node tags and turn restrictions in files, views and diffs."""

import json
from dataclasses import replace

import pyarrow as pa
import pytest

import graphium
from graphium.comparison import diff
from graphium.conversion import write_graph
from graphium.errors import InvalidInput
from graphium.filters.selection import Selection
from graphium.formats.graphium_json.row_writer import Rows
from graphium.formats.graphium_json.writer import document
from graphium.graph.schema import OPTIONAL
from graphium.models.versions import Metadata
from graphium.osm.java import read_as_java
from graphium.util.progress import silent
from tests.support.maps import Map
from tests.support.random_graphs import stream_of
from tests.support.signed_town import SIGNED_TOWN, with_nodes

GRAPH = SIGNED_TOWN.graph()
WITHOUT = GRAPH.drop_columns(OPTIONAL.names)


@pytest.mark.parametrize("name", ["graph.json", "graph.parquet"])
@pytest.mark.parametrize(
    "table", [GRAPH, WITHOUT, Map("A-B", {"AB": ""}).graph()], ids=["filled", "absent", "empty"]
)
def test_a_file_gives_back_the_columns_and_adds_none(tmp_path, name, table):
    write_graph(stream_of(table, batch_rows=3), tmp_path / name)
    assert graphium.read(tmp_path / name).equals(table)


def test_both_json_writers_agree():
    metadata, table = Metadata(), GRAPH.slice(1)
    few = Rows(table).document(metadata.to_json().encode(), range(len(table)))
    assert few == b"".join(document(metadata, table.to_batches()))


def test_a_gis_sees_them(tmp_path):
    report = graphium.convert([SIGNED_TOWN.write(tmp_path / "a.osm")], tmp_path / "a.geojson")
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    rows = {each["properties"]["id"]: each["properties"] for each in features}
    row = rows[SIGNED_TOWN.segment("AsB")["id"]]
    assert [node["nodeIndex"] for node in row["node_tags"]] == [1]
    assert row["turn_restrictions"][0]["conditional"] == "yes @ (mo-fr 07:00-09:00)"
    assert report.findings == []


def edited(tmp_path, **members):
    """Give the first segment of the town's JSON these members, and return the file."""
    content = json.loads(b"".join(document(Metadata(), GRAPH.to_batches())))
    content["waysegment"][0] |= members
    (tmp_path / "edited.json").write_text(json.dumps(content))
    return tmp_path / "edited.json"


def ban(*ids):
    return {"fromTow": True, "toSegmentIds": ids, "toTow": True, "access": ["TRUCK"]}


def test_written_by_hand_they_are_put_in_order(tmp_path):
    nodes = [{"nodeIndex": 1, "tags": {"b": "2", "a": "1"}}, {"nodeIndex": 0, "tags": {"c": "3"}}]
    known = GRAPH["id"][1].as_py()
    bans = [ban(known), ban(known) | {"conditional": "yes @ (Su)"}, ban(404)]
    path = edited(tmp_path, nodeTags=nodes, turnRestrictions=bans)
    row = graphium.read(path).to_pylist()[0]
    assert [(tag["point"], tag["key"]) for tag in row["node_tags"]] == [
        (0, "c"),
        (1, "a"),
        (1, "b"),
    ]
    assert [each["always"] for each in row["turn_restrictions"]] == [True, False]
    (finding,) = graphium.convert([path], tmp_path / "graph.parquet").findings
    assert finding.reason == "turn restriction through an unknown segment, dropped"


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"nodeTags": [{"nodeIndex": 9, "tags": {"a": "1"}}]}, "a point that its geometry lacks"),
        ({"nodeTags": [{"nodeIndex": -1}]}, "nodeIndex"),
        ({"nodeTags": [{"nodeIndex": 0, "tags": {"a": "1"}}] * 2}, "has a node tag twice"),
        ({"turnRestrictions": [ban()]}, "has a turn restriction without segments"),
    ],
)
def test_bad_ones_are_refused(tmp_path, members, message):
    with pytest.raises(InvalidInput, match=message):
        graphium.read(edited(tmp_path, **members))


def steps(table):
    lists = table["turn_restrictions"].to_pylist()
    return {id_ for bans in lists for each in bans for id_ in each["to_ids"]}


def test_a_view_keeps_the_restrictions_among_its_own_segments():
    left_out = SIGNED_TOWN.segment("BF")["id"]
    view = pa.Table.from_batches(Selection(where=f"id <> {left_out}").apply(GRAPH.to_batches))
    assert left_out in steps(GRAPH)
    assert set() < steps(view) <= set(view["id"].to_pylist())


def test_restrictions_follow_the_ids_of_the_java_converter(tmp_path):
    batches, _ = read_as_java(SIGNED_TOWN.write(tmp_path / "a.osm"), None, None, True, silent)
    table = pa.Table.from_batches(batches)
    assert set() < steps(table) <= set(table["id"].to_pylist())


def changes(old, new):
    found = json.loads(b"".join(diff(old, new).json()))
    return {kind: entries for kind, entries in found.items() if entries and kind != "summary"}


def test_gaining_or_losing_the_columns_is_no_change():
    assert changes(WITHOUT, GRAPH) == changes(GRAPH, WITHOUT) == {}


def test_a_changed_node_retags_the_segments_on_both_sides():
    found = changes(GRAPH, with_nodes(SIGNED_TOWN, h="maxheight=2").graph())
    assert [each["fields"] for each in found.pop("retagged")] == 2 * [
        {f"nodeTags.{ord('h')}.maxheight": {"before": "3", "after": "2"}}
    ]
    assert found == {}


def test_a_split_changes_neither_node_tags_nor_restrictions():
    joined = replace(SIGNED_TOWN, ways=SIGNED_TOWN.ways | {"sc": "highway=footway"})
    found = changes(GRAPH, joined.graph())
    assert len(found["split"]) == 2
    assert not {"retagged", "turnRestrictionsRemoved"} & found.keys()


def test_a_timed_restriction_that_is_lifted_is_a_change():
    found = changes(GRAPH, replace(SIGNED_TOWN, restrictions=SIGNED_TOWN.restrictions[1:]).graph())
    assert [each["conditional"] for each in found.pop("turnRestrictionsRemoved")] == [
        "yes @ (mo-fr 07:00-09:00)"
    ]
    assert found == {}
