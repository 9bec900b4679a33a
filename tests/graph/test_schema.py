"""Every declared attribute reaches all that reads or writes segments."""

import numpy as np
import pyarrow as pa
import pyogrio
import pytest

import graphium
from graphium.analysis.query.files import read_roads
from graphium.analysis.query.graphql import execute
from graphium.analysis.query.limits import DEFAULT, QueryBudget
from graphium.analysis.query.network import Entity
from graphium.conversion import write_graph
from graphium.filters.evaluation import compile_filter
from graphium.formats.graphium_json.row_writer import Rows
from graphium.graph.diff.segments import is_retagged
from graphium.graph.diff.writing import _differences
from graphium.graph.schema import ATTRIBUTES, SCHEMA, TEXTS, Access
from satellite_server.consumers.postgis.tables import SEGMENTS
from tests.support.random_graphs import stream_of

each_attribute = pytest.mark.parametrize(
    ("row", "attribute"), list(enumerate(ATTRIBUTES, 1)), ids=[each.name for each in ATTRIBUTES]
)


def column(attribute):
    """Segment 0 has the usual values, and segment n differs from it in the nth attribute alone."""
    values = [0, 1]
    if attribute.codes:
        values = [code.value for code in attribute.codes][:2]
    elif attribute in TEXTS:
        values = ["usual", "other"]
    return (
        pa.array(values)
        .cast(attribute.type)
        .take([int(e == attribute) for e in (None, *ATTRIBUTES)])
    )


@pytest.fixture(scope="module")
def table():
    line = {"way_id": 1, "node_ids": [1, 2], "lons": [0, 0], "lats": [0, 0], "length_cm": 0}
    line |= {"tags": [], "connections": [], "forbidden_paths": []}
    rows = pa.Table.from_pylist([line | {"id": id} for id in range(len(ATTRIBUTES) + 1)], SCHEMA)
    return pa.table(rows.to_pydict() | {each.name: column(each) for each in ATTRIBUTES}, SCHEMA)


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("attributes")
    for suffix in "json", "parquet", "geojson", "gpkg", "nt":
        write_graph(stream_of(table), folder / f"graph.{suffix}")
    return folder


@pytest.mark.parametrize("name", ["graph.json", "graph.parquet"])
def test_a_file_reads_back_whole(table, folder, name):
    assert graphium.read(folder / name).to_pylist() == table.to_pylist()


@pytest.mark.parametrize("name", ["graph.geojson", "graph.gpkg"])
def test_a_gis_export_has_them(folder, name):
    _, features = pyogrio.read_arrow(folder / name)
    for row, attribute in enumerate(ATTRIBUTES, 1):
        assert features[attribute.name][row] != features[attribute.name][0]


def test_graphql_has_them(table, folder):
    members = " ".join(each.member for each in ATTRIBUTES)
    query = f"{{ box(west: -1, south: -1, east: 1, north: 1) {{ {members} }} }}"
    body, _ = execute(read_roads([folder / "graph.parquet"]), "v1", query)
    found = body["data"]["box"]
    for row, attribute in enumerate(ATTRIBUTES, 1):
        assert [name for name in found[0] if found[row][name] != found[0][name]] == [
            attribute.member
        ]


@each_attribute
def test_single_segments_triples_diffs_and_postgis_have_it(table, folder, row, attribute):
    assert Rows(table).segment(row)[attribute.member] != Rows(table).segment(0)[attribute.member]
    assert f"segment.{attribute.member}> " in (folder / "graph.nt").read_text()
    (batch,) = table.to_batches()
    assert is_retagged(batch.take([0]), batch.take([row])).all()
    assert list(_differences(*table.take([0, row]).to_pylist(), False)) == [attribute.member]
    assert attribute.name in SEGMENTS.columns


@each_attribute
def test_a_filter_selects_by_it(table, row, attribute):
    value = attribute.shown(table[attribute.name][row].as_py())
    where = f"{attribute.member} = {value!r}"
    if attribute.codes is Access:
        where = f"A_EQUALS({attribute.member}, ({value[0]!r}))"
    (batch,) = table.to_batches()
    assert np.flatnonzero(compile_filter(where)(batch)).tolist() == [row]


def test_a_direction_without_modes_has_no_value_in_a_query(table, tmp_path):
    closed = table.to_pydict() | {"access_bkw": [0] * len(table)}
    write_graph(stream_of(pa.table(closed, SCHEMA)), tmp_path / "graph.parquet")
    wanted = {"segment.accessBkw": [Entity("segment", 0)]}
    found = read_roads([tmp_path / "graph.parquet"]).fetch(wanted, QueryBudget(DEFAULT))
    assert found == {"segment.accessBkw": ({}, {})}
