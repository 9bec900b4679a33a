"""GDAL, which we did not write, reads the geographic exports."""

import csv
import io
import json
import subprocess

import pytest
import shapely

from graphium import conversion
from tests.support.needs import lacking, program
from tests.support.random_graphs import random_graph, stream_of

BIG_ID = 9223210650993768785


def run(name, *arguments):
    done = subprocess.run([program(name), *arguments], capture_output=True, check=True)
    assert done.stderr == b""
    return done.stdout.decode()


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".parquet"])
def test_gdal_reads_every_line_id_and_name(tmp_path, suffix):
    if suffix == ".parquet" and "Parquet" not in run("ogrinfo", "--formats"):
        lacking("a GDAL with the Parquet driver, such as conda-forge's")
    table = random_graph(300)
    table = table.set_column(0, "id", [[*table["id"].to_pylist()[:-1], BIG_ID]])
    conversion.write_graph(stream_of(table, 77), path := tmp_path / f"town{suffix}")

    summary = run("ogrinfo", "-ro", "-so", "-al", path)
    for fact in "Feature Count: 300", "Geometry: Line String", "WGS 84":
        assert fact in summary
    text = run("ogr2ogr", "-f", "CSV", "-lco", "GEOMETRY=AS_WKT", "/vsistdout/", path)
    for row, feature in zip(table.to_pylist(), csv.DictReader(io.StringIO(text)), strict=True):
        assert (int(feature["id"]), feature["name"]) == (row["id"], row["name"] or "")
        line = shapely.from_wkt(next(iter(feature.values())))
        points = (shapely.get_coordinates(line) * 1e7).round()
        assert points.T.tolist() == [row["lons"], row["lats"]]
        if suffix != ".parquet":
            assert json.loads(feature["tags"]) == {t["key"]: t["value"] for t in row["tags"]}
            assert len(json.loads(feature["connections"])) == len(row["connections"])
            assert float(feature["length"]) == row["length_cm"] / 100


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg"])
def test_gdal_opens_an_empty_export(tmp_path, suffix):
    conversion.write_graph(stream_of(random_graph(0)), path := tmp_path / f"town{suffix}")
    assert "Feature Count: 0" in run("ogrinfo", "-ro", "-so", "-al", path)
