"""The GeoJSON and GeoParquet that matched rows and a layer's records are written as."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from graphium.formats.geo.table_writers import write_features, write_row_groups
from graphium.layers.to_tables import write_records


def test_features_keep_their_values_and_may_lack_a_geometry(tmp_path):
    write_features([(shapely.Point(9.5, 48), {"n": 1}), (None, {"n": 0.5})], tmp_path / "out")
    first, second = json.loads((tmp_path / "out").read_text())["features"]
    assert first["geometry"] == {"type": "Point", "coordinates": [9.5, 48]}
    assert type(first["properties"]["n"]) is int
    assert second == {"type": "Feature", "geometry": None, "properties": {"n": 0.5}}


def test_row_groups_make_one_table_that_names_its_geometry(tmp_path):
    batch = pa.record_batch({"n": [1], "graphiumGeometry": [shapely.Point(9.5, 48).wkb]})
    write_row_groups(iter([batch, pa.table(batch)]), tmp_path / "out")
    table = pq.read_table(tmp_path / "out")
    assert table.to_pylist() == batch.to_pylist() * 2
    assert json.loads(table.schema.metadata[b"geo"])["primary_column"] == "graphiumGeometry"


@pytest.mark.parametrize("count", [0, 2])
def test_records_without_geometry_are_written_in_both_formats(tmp_path, count):
    for name in ("out.geojson", "out.parquet"):
        write_records([{"segmentId": 7}] * count, tmp_path / name)
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert [each["properties"] for each in features] == [{"segmentId": 7}] * count
    assert pq.read_table(tmp_path / "out.parquet")["segmentId"].to_pylist() == [7] * count
