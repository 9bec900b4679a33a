"""What a server exports of a Java Graphium's file is what it was given."""

import json
import zipfile

import pytest
import shapely

from graphium import read
from graphium.formats.graphium_json.writer import document
from graphium.formats.graphium_json.xinfo import count_connections
from graphium.models.versions import Metadata
from tests.support.documents import as_java_sees, saved, text_of
from tests.support.java_samples import AREA, LANES, ROADS
from tests.support.needs import real_data
from tests.support.random_graphs import random_graph

SAID = {
    "originGraphName": "gip",
    "originVersion": "2021",
    "validFrom": 1000,
    "validTo": 2000,
    "coveredArea": AREA,
    "accessTypes": ["BIKE"],
    "tags": {"originalGraphVersion": "21.04"},
    "source": "Lanelet 2",
    "description": "Süd",
    "creationTimestamp": 500,
    "creator": "converter",
    "originUrl": "https://example.org/graph",
}
SET_BY_THE_SERVER = {"id", "graphName", "version", "state", "storageTimestamp"}


@pytest.fixture(scope="module")
def server(shared_site):
    return shared_site.central()


def assert_nothing_is_lost(server, graph, path, folder):
    route = f"segments/graphs/{graph}/versions/1"
    reply = server.http.post(route, files={"file": (path.name, path.read_bytes())})
    assert reply.status_code == 200, reply.text
    source = next(zipfile.Path(path).iterdir()) if path.suffix == ".zip" else path
    before, export = json.loads(source.read_bytes()), server.http.get(route)
    said, kept = before["graphVersionMetadata"], export.json()["graphVersionMetadata"]
    segments = export.json()[kept["type"]]

    old, new = as_java_sees(before[kept["type"]]), as_java_sees(segments)
    for id in old:  # the original writes float noise, such as 43.742354000000006
        lines = (shapely.from_wkt(each[id].pop("geometry")) for each in (old, new))
        assert shapely.equals_exact(*lines, tolerance=1e-12)
    assert old == new
    stated = {key for key, value in said.items() if value not in (0, -1)} - SET_BY_THE_SERVER
    assert {key: kept[key] for key in stated} == {key: said[key] for key in stated}
    assert kept["segmentsCount"] == len(segments)
    assert kept["connectionsCount"] == sum(len(each["connection"]) for each in segments)
    assert read(saved(folder, export.content, "again.json")).equals(read(path))


@pytest.mark.parametrize("name", ["osm_lu_180213.json", "osm_dk_180209.zip", "monaco-car.json"])
def test_the_originals_files(server, graph, name, tmp_path):
    assert_nothing_is_lost(server, graph, real_data(f"graphium/{name}"), tmp_path)


def test_xinfo_tags_and_hd_fields_from_a_zip_file(server, graph, tmp_path):
    moved = [each | {"wayId": 2**63 - 1} for each in ROADS]
    with zipfile.ZipFile(tmp_path / "hd.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("any name", text_of(*moved, *LANES, key="hdwaysegment", **SAID))
    assert_nothing_is_lost(server, graph, tmp_path / "hd.zip", tmp_path)


@pytest.mark.parametrize("seed", range(3))
def test_connections_are_counted_as_they_are_written(seed):
    batch = random_graph(400, seed).combine_chunks().to_batches()[0].slice(seed)
    segments = json.loads(b"".join(document(Metadata(), [batch])))["waysegment"]
    assert count_connections(batch) == sum(len(each["connection"]) for each in segments)
    assert count_connections(batch.slice(0, 0)) == 0
