import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from graphium import conversion
from graphium.errors import InvalidInput, TooLarge
from tests.support.random_graphs import random_graph, stream_of

GRAPH = random_graph(200)


@pytest.fixture
def path(tmp_path):
    conversion.write_graph(stream_of(GRAPH, 70, graph_name="town"), tmp_path / "graph.parquet")
    return tmp_path / "graph.parquet"


def with_first(path, name, value):
    """Change one value in the file's first row."""
    table = pq.read_table(path)
    column = pa.array([value, *table[name].to_pylist()[1:]], table[name].type)
    pq.write_table(table.set_column(table.schema.get_field_index(name), name, column), path)
    return path


def wkb(text, **options):
    return shapely.to_wkb(shapely.from_wkt(text), **options)


def test_the_file_is_geoparquet(path):
    table = pq.read_table(path)
    geo = json.loads(table.schema.metadata[b"geo"])
    assert geo["columns"][geo["primary_column"]]["encoding"] == "WKB"
    line = shapely.from_wkb(table["geometry"][7].as_py())
    assert [round(lon * 1e7) for lon, _ in line.coords] == GRAPH["lons"][7].as_py()


def test_metadata_and_unknown_columns_survive(tmp_path):
    table = GRAPH.append_column(
        "counts", pa.array([[n] for n in range(200)], pa.large_list(pa.int16()))
    )
    stream = stream_of(table, 70, version="7", tags={"a": "b"}, segments_count=200)
    conversion.write_graph(stream, tmp_path / "graph.parquet")
    with conversion.open_graph([tmp_path / "graph.parquet"]) as graph:
        assert graph.metadata == stream.metadata
        assert pa.Table.from_batches(graph.batches).equals(table)
    for name, lost in ("copy.parquet", []), ("copy.json", [["counts"]]):
        report = conversion.convert([tmp_path / "graph.parquet"], tmp_path / name)
        assert [finding.examples for finding in report.findings] == lost


@pytest.mark.parametrize("encoding", [None, "DELTA_LENGTH_BYTE_ARRAY"])
def test_a_file_that_another_tool_saved_again_gives_the_same_graph(path, encoding):
    table = pq.read_table(path).replace_schema_metadata().sort_by([("id", "descending")])
    lines = shapely.to_wkb(shapely.from_wkb(table["geometry"]), byte_order=0)
    table = table.drop_columns(["geometry", "frc"]).append_column("frc", table["frc"].cast("int64"))
    options = {"use_dictionary": False, "column_encoding": {"name": encoding}} if encoding else {}
    table = table.append_column("geometry", pa.array(lines))
    pq.write_table(table, path, row_group_size=33, store_schema=False, **options)
    assert conversion.read(path).equals(GRAPH)


def test_rows_that_were_filtered_out_leave_no_dangling_connection(path):
    pq.write_table(pq.read_table(path)[:100], path)
    report = conversion.convert([path], path.with_suffix(".json"))
    kept = set(GRAPH["id"][:100].to_pylist())
    turns = [
        turn["to_id"] in kept for turns in GRAPH["connections"][:100].to_pylist() for turn in turns
    ]
    assert (report.connections, report.findings[0].count) == (sum(turns), turns.count(False))


def test_an_edited_line_wins_over_the_precise_one_in_extra(path):
    with_first(path, "extra", '{"geometry":"LINESTRING (1.123456789 2, 3 4)","kept":1}')
    assert conversion.read(path)["extra"][0].as_py() == '{"kept":1}'


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("id", GRAPH["id"][1].as_py(), "more than one segment has the id"),
        ("id", None, "column id has missing values"),
        ("tags", [{"key": "a", "value": None}], "column tags has missing values"),
        ("tags", [{"key": key, "value": ""} for key in "bab"], "a tag twice"),
        ("node_ids", [], "fewer than two node ids"),
        ("form_of_way", 5, "unknown form of way"),
        ("access_tow", 1 << 25, "unknown access type"),
        ("geometry", b"", "no two-dimensional WKB LineString"),
        ("geometry", wkb("LINESTRING Z (1 2 3, 4 5 6)"), "no two-dimensional WKB LineString"),
        ("geometry", wkb("LINESTRING (1 2, 3 4, 5 6)")[:-16], "no two-dimensional WKB LineString"),
        ("geometry", wkb("LINESTRING EMPTY"), "fewer than two points"),
        ("geometry", wkb("LINESTRING (1 2, 500000 4)"), "no WGS84"),
        ("extra", '1},{"id":2', "unusable extra"),
        ("extra", '{"connection":[1]}', "unusable extra"),
        ("extra", '{"id":2}', "id in its extra"),
        ("extra", '{"a":' * 99 + "1" + "}" * 99, "64 levels"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_value_is_refused_by_its_cause(path, name, value, cause):
    with pytest.raises(InvalidInput, match=f"cannot read graph.parquet: .*{cause}"):
        conversion.read(with_first(path, name, value))


def test_another_table_is_refused(path):
    pq.write_table(pa.table({"id": [1]}), path)
    with pytest.raises(InvalidInput, match="no Graphium graph: it lacks the columns way_id"):
        conversion.read(path)


def test_another_coordinate_system_is_refused(path):
    crs = {"name": "MGI", "id": {"authority": "EPSG", "code": 4312}}
    geo = json.dumps({"columns": {"geometry": {"crs": crs}}})
    pq.write_table(pq.read_table(path).replace_schema_metadata({"geo": geo}), path)
    with pytest.raises(InvalidInput, match="in 'MGI'"):
        conversion.read(path)


def test_a_cut_file_or_a_flipped_bit_is_refused(path):
    whole = path.read_bytes()
    flipped = whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]
    for content in b"", whole[:-100], flipped:
        path.write_bytes(content)
        with pytest.raises(InvalidInput, match="cut short, damaged"):
            conversion.read(path)


def test_a_long_string_repeated_for_free_is_refused_before_it_is_copied(path):
    names = pa.DictionaryArray.from_arrays([0] * 200, ["x" * 500_000])
    table = pq.read_table(path).drop_columns("name").append_column("name", names)
    pq.write_table(table, path, compression="zstd", store_schema=False)
    with pytest.raises(TooLarge, match="200 times"):
        conversion.read(path)


def test_strings_whose_size_cannot_be_checked_are_refused(path):
    encodings = {"name": "DELTA_BYTE_ARRAY"}
    pq.write_table(pq.read_table(path), path, use_dictionary=False, column_encoding=encodings)
    with pytest.raises(InvalidInput, match="DELTA_BYTE_ARRAY"):
        conversion.read(path)
