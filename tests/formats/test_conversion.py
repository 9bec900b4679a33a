import zipfile

import pytest

from graphium import conversion
from graphium.errors import InvalidInput
from graphium.graph.geometry.area import parse_area
from graphium.graph.stream import GraphStream
from graphium.models.versions import Metadata
from tests.support.documents import saved, segment, text_of, turns
from tests.support.needs import real_data
from tests.support.random_graphs import random_graph, stream_of

LOSSLESS = [".json", ".ZIP", ".Parquet"]
ALL = [*LOSSLESS, ".gpkg", ".GeoJSON"]


@pytest.fixture
def town(tmp_path):
    roads = [
        segment(1, 1, 2, [(2, 2)], streetType="primary"),
        segment(2, 2, 3, [(2, 1), (3, 3)], streetType="primary"),
        segment(3, 3, 4, [(3, 2)], streetType="service"),
    ]
    return saved(tmp_path, text_of(*roads, graphName="town", version="1", segmentsCount=3))


@pytest.mark.parametrize("suffix", LOSSLESS)
@pytest.mark.parametrize("segments", [1, 2, 40, 9000])
def test_a_graph_comes_back_as_it_was_written(tmp_path, suffix, segments):
    table = random_graph(segments, seed=segments)
    conversion.write_graph(stream_of(table, 8500), tmp_path / f"graph{suffix}")
    assert conversion.read(tmp_path / f"graph{suffix}").equals(table)


@pytest.mark.parametrize("suffix", LOSSLESS)
def test_a_graph_from_osm_comes_back_as_it_was_written(tmp_path, suffix):
    extract = real_data("osm/extracts/monaco-2026-03-10.osm.pbf")
    report = conversion.convert([extract], tmp_path / f"monaco{suffix}")
    table = conversion.read(tmp_path / f"monaco{suffix}")
    assert len(table) == report.segments > 1000
    assert table.equals(conversion.read(extract))


def test_names_are_set_and_checked(town, tmp_path):
    conversion.convert([town], tmp_path / "out.json.zip", version="2")
    assert zipfile.ZipFile(tmp_path / "out.json.zip").namelist() == ["out.json"]
    with conversion.open_graph([tmp_path / "out.json.zip"]) as graph:
        assert (graph.metadata.graph_name, graph.metadata.version) == ("town", "2")
    with pytest.raises(InvalidInput, match="not a valid name"):
        conversion.convert([town], tmp_path / "out.json", graph_name="../x")


def test_highway_types_and_bounds_apply_to_a_finished_graph(town, tmp_path):
    conversion.convert([town], tmp_path / "out.json", highway_types={"primary"})
    table = conversion.read(tmp_path / "out.json")
    assert (table["id"].to_pylist(), turns(table, 1)) == ([1, 2], [(False, 1, False)])
    east = parse_area("3,46,5,48")
    assert conversion.read(town, bounds=east)["id"].to_pylist() == [2, 3]
    assert conversion.read(town, bounds=east, highway_types=["primary"])["id"].to_pylist() == [2]
    with pytest.raises(InvalidInput, match=r"no segment of in\.json"):
        conversion.read(town, highway_types=["motorway"])


def test_progress_names_its_steps(town):
    steps = {}
    conversion.read(town, progress=steps.__setitem__)
    assert steps == {"reading segments": 1, "connecting segments": 0}


@pytest.mark.parametrize(
    ("inputs", "output", "cause"),
    [
        ([], "out.json", "no input"),
        (["absent.json"], "out.json", "absent.json: No such file"),
        (["absent.pbf"], "out.shp", "cannot write out.shp"),
        (["absent.pbf"], "nowhere/out.json", "no folder"),
        (["absent.pbf", "roads.csv"], "out.json", "format of roads.csv"),
        (["roads.GeoJSON"], "out.json", "it is GeoJSON"),
        (["roads.gpkg"], "out.json", "it is a GeoPackage"),
        (["absent.pbf", "in.json"], "out.json", "in.json is a finished graph"),
        (["in.json"], "in.json", "also an input"),
        (["link.json"], "in.json", "also an input"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(town, tmp_path, inputs, output, cause):
    (tmp_path / "link.json").symlink_to(town)
    with pytest.raises(InvalidInput, match=cause):
        conversion.convert([tmp_path / name for name in inputs], tmp_path / output)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.json", "link.json"]


@pytest.mark.parametrize("suffix", ALL)
@pytest.mark.parametrize("failure", [InvalidInput, KeyboardInterrupt])
def test_a_failure_midway_leaves_the_old_file_and_nothing_else(tmp_path, suffix, failure):
    def batches():
        yield from random_graph(5000).to_batches()
        raise failure("midway")

    path = saved(tmp_path, "old", f"out{suffix}")
    with pytest.raises(failure, match="midway"):
        conversion.write_graph(GraphStream(Metadata(), batches()), path)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {path.name: "old"}
