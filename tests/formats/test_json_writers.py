import json

import pyarrow as pa
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from graphium.formats.graphium_json.row_writer import Rows
from graphium.formats.graphium_json.writer import document
from graphium.graph.schema import SCHEMA, Access
from graphium.models.versions import Metadata
from tests.support.random_graphs import random_graph

METADATA = Metadata(graph_name="town", version="1")


def both(table, metadata=METADATA):
    """Return the document, having checked that the two writers agree on every byte."""
    bulk = b"".join(document(metadata, table.to_batches()))
    assert Rows(table).document(metadata.to_json().encode(), range(len(table))) == bulk
    return json.loads(bulk)


def one(**columns):
    row = random_graph(1).to_pylist()[0] | columns
    return both(pa.Table.from_pylist([row], SCHEMA))["waysegment"][0]


def turn(to_id, from_tow, to_tow, access=Access.BIKE):
    return {"to_id": to_id, "from_tow": from_tow, "to_tow": to_tow, "access": access}


def test_a_segment_is_spelled_in_the_order_of_the_format():
    values = [5, 4, [10, 11, 12], [130000000, 130010000, -5], [478000000, 478000001, 0], 1230]
    values += ["A 1", "motorway", 0, 1, 130, -1, 110, -1, 3, -1, 516, 0, False, True, False]
    values += [[("lit", "no")], [turn(6, True, False, 4)], [([6, 7], 512)], None]
    assert list(one(**dict(zip(SCHEMA.names, values, strict=True))).items()) == [
        ("id", 5),
        ("connection", [
            {"nodeId": 12, "toSegmentId": 6, "access": ["PRIVATE_CAR"],
             "fromTow": True, "toTow": False}
        ]),
        ("geometry", "LINESTRING (13.0 47.8, 13.001 47.8000001, -5e-7 0.0)"),
        ("name", "A 1"), ("streetType", "motorway"), ("wayId", 4),
        ("startNodeIndex", 0), ("startNodeId", 10), ("endNodeIndex", 2), ("endNodeId", 12),
        ("tags", {"lit": "no"}),
        ("maxSpeedTow", 130), ("maxSpeedBkw", -1), ("calcSpeedTow", 110), ("calcSpeedBkw", -1),
        ("lanesTow", 3), ("lanesBkw", -1), ("frc", 0), ("formOfWay", "PART_OF_MOTORWAY"),
        ("accessTow", ["PRIVATE_CAR", "TRUCK"]),
        ("tunnel", False), ("bridge", True), ("urban", False),
        ("length", 12.3), ("nodeIds", [10, 11, 12]),
        ("forbiddenPaths", [{"toSegmentIds": [6, 7], "access": ["TRUCK"]}]),
    ]  # fmt: skip


def test_both_ways_round_a_loop_share_one_connection():
    turns = [turn(6, True, False), turn(6, True, True, Access.BIKE | Access.TRUCK)]
    assert one(node_ids=[1, 2], connections=turns)["connection"] == [
        {
            "nodeId": 2,
            "toSegmentId": 6,
            "access": ["BIKE", "TRUCK"],
            "directions": [
                {"access": ["BIKE"], "fromTow": True, "toTow": False},
                {"access": ["BIKE", "TRUCK"], "fromTow": True, "toTow": True},
            ],
        }
    ]


@pytest.mark.parametrize("seed", range(4))
def test_the_writers_agree_on_slices_of_a_mapped_table_in_chunks(tmp_path, seed):
    table = random_graph(900, seed)
    with pa.ipc.new_file(tmp_path / "graph.arrow", table.schema) as file:
        file.write_table(table, 97)
    mapped = pa.ipc.open_file(pa.memory_map(str(tmp_path / "graph.arrow"))).read_all()
    segments = both(mapped.slice(13, 800))["waysegment"]
    assert segments == both(table)["waysegment"][13:813]
    for each in segments:
        keys = [(c["nodeId"], c["toSegmentId"]) for c in each["connection"]]
        assert len(keys) == len(set(keys))


def test_rows_come_in_the_order_asked_for_and_copy_no_column():
    table = pa.Table.from_batches(random_graph(300).to_batches(50))
    before = pa.total_allocated_bytes()
    rows = Rows(table)
    segments = json.loads(rows.document(b"{}", [299, 0, 50]))["waysegment"]
    assert pa.total_allocated_bytes() == before
    assert [each["id"] for each in segments] == table["id"].take([299, 0, 50]).to_pylist()
    with pytest.raises(IndexError):
        rows.segment(-1)


def test_without_segments_there_is_no_array():
    assert list(both(random_graph(0))) == ["graphVersionMetadata"]


def test_the_array_is_named_after_the_type():
    keys = list(both(random_graph(3), Metadata(type="hdwaysegment")))
    assert keys == ["graphVersionMetadata", "hdwaysegment"]


@given(st.none() | st.text(), st.none() | st.text(), st.dictionaries(st.text(), st.text()))
def test_any_text_stays_text(name, street_type, tags):
    written = one(name=name, street_type=street_type, tags=sorted(tags.items()))
    assert (written.get("name"), written.get("streetType")) == (name, street_type)
    assert written.get("tags", {}) == tags


@given(
    st.integers(-(2**63), 2**63 - 1),
    st.lists(
        st.tuples(st.integers(-18 * 10**8, 18 * 10**8), st.integers(-9 * 10**8, 9 * 10**8)),
        min_size=2,
    ),
)
def test_any_id_and_point_is_exact(id, points):
    lons, lats = zip(*points, strict=True)
    written = one(id=id, node_ids=[id, 1], lons=lons, lats=lats)
    assert written["id"] == written["startNodeId"] == id
    line = shapely.from_wkt(written["geometry"])
    assert list(line.coords) == [(lon / 1e7, lat / 1e7) for lon, lat in points]
