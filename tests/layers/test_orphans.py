"""Exports with geometry, settling orphans, and what a server tells of a layer's changes."""

import json

import pyarrow as pa
import pyogrio
import pytest
import shapely

from graphium import errors
from graphium.events import LayerEvent
from graphium.layers.placing import Placement
from graphium.layers.records import LOGGED
from graphium.layers.shapes import count_moved_far, shapes_and_streets
from tests.support.maps import Map
from tests.system.layers.towns import NEW, on, unordered

OLD = Map(
    """
    A---B---C---D
            |   |
            F   G
    """,
    ways={"ABC": "highway=primary, name=Ring", "CD": "highway=primary", "CF": "", "DG": ""},
)


@pytest.fixture(scope="module")
def central(shared_site):
    central = shared_site.central()
    for version, town in {"old": OLD, "new": NEW}.items():
        central.client.import_version(town.write(shared_site.folder / "a.osm"), "town", version)
    central.client.activate("town", "old")
    return central


@pytest.fixture
def client(central):
    yield central.client
    for layer in central.client.count_orphans("town"):
        central.client.delete_layer("town", layer)


def layer_command(central, command, *arguments):
    done = central.cli("layer", command, "town", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def position(town, road, share):
    (shape,), _ = shapes_and_streets(
        pieces([(1, town.segment(road)["id"], share, share)]), town.graph()
    )
    return shapely.from_wkt(shape)


def pieces(rows):
    names = ["id", "segment_id", "start", "end"]
    return pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows], LOGGED)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".geojson", ".gpkg"])
def test_an_export_has_geometry_and_loads_as_the_same_records(central, client, tmp_path, suffix):
    closures = [
        on(OLD, "ABC", directionTow=False, endShare=0.5, id="A1", fid=3, geometry="own"),
        on(OLD, "CD", startShare=0.5, endShare=0.5, id="007", validTo="2031-01-02", modes="bus"),
        on(OLD, "CD", toSegmentId=OLD.segment("DG")["id"], id="12.10", note_on="2031-01-02"),
    ]
    client.write_layer("town", "closures", closures)
    before, file = client.records("town", "closures"), tmp_path / f"out{suffix}"
    layer_command(central, "export", "closures", file)
    layer_command(central, "load", "closures", file, "--key", "id")
    assert unordered(client.records("town", "closures")) == unordered(before)

    if suffix in (".geojson", ".gpkg"):
        meta, table = pyogrio.read_arrow(file)
        shapes = shapely.from_wkb(table[meta["geometry_name"] or "wkb_geometry"].to_numpy())
        rows = dict(zip(table["id"].to_pylist(), shapes, strict=True))
        assert [shapely.get_point(rows["A1"], at) for at in (0, -1)] == [
            position(OLD, "ABC", share) for share in (0.5, 0)
        ]
        assert (rows["007"], rows["12.10"]) == (position(OLD, "CD", 0.5), position(OLD, "DG", 0))
        assert "Ring" in table["graphiumStreet"].to_pylist()


def test_an_orphan_is_exported_placed_and_dropped(central, client, tmp_path):
    lost = [on(OLD, "DG", directionTow=True, n=1), on(OLD, "DG", n=2)]
    client.write_layer("town", "tolls", [*lost, on(OLD, "CF", n=3)])
    (verdict,) = (each for each in client.check("town", "new").verdicts if each.subject == "tolls")
    assert verdict.message == "2 of 3 records newly lose their place, and 0 move more than 50 m"
    ids = {each["record"]["n"]: each["id"] for each in client.orphans("town", "tolls", "new")}
    on_new = "--version", "new"
    assert ids[1] in layer_command(central, "orphans", "tolls", *on_new)

    layer_command(central, "orphans", "tolls", *on_new, "--output", tmp_path / "lost.csv")
    assert "LINESTRING" in (tmp_path / "lost.csv").read_text()
    layer_command(central, "load", "copy", tmp_path / "lost.csv")
    assert unordered(client.records("town", "copy")) == unordered(lost)

    with pytest.raises(errors.InvalidInput, match="for one direction"):
        client.place_orphan("town", "tolls", ids[1], [on(NEW, "EB")], "new")
    with pytest.raises(errors.NotFound, match="no orphan"):
        client.drop_orphan("town", "tolls", ids[2], "old")
    where = "--segment", NEW.segment("EB")["id"], "--direction", "bkw"
    layer_command(central, "place", "tolls", ids[1], *where, *on_new)
    assert "Dropped 1 orphan" in layer_command(central, "drop", "tolls", "--all", *on_new)
    assert client.orphans("town", "tolls", "new") == []
    assert unordered(client.records("town", "tolls", "new")) == unordered(
        [on(NEW, "EB", directionTow=False, n=1), on(NEW, "CF", n=3)]
    )


def test_an_unplaced_record_is_kept_once_and_placed_on_a_candidate(central, client, tmp_path):
    def beside(road, share):
        point = position(OLD, road, share)
        return {"lon": point.x, "lat": point.y}

    rows = [beside("CF", 0.5) | {"n": 1}, beside("CF", 0) | {"n": 2}, {"lon": 60, "lat": 9, "n": 3}]
    for _ in range(2):
        assert client.write_layer("town", "stations", rows, mode="update").unplaced == 2
    assert client.count_orphans("town") == {"stations": 2}
    ids = {each["id"] for each in client.orphans("town", "stations")}
    assert client.place_orphans("town", "stations").unplaced == 2
    assert sorted(each["id"] for each in client.orphans("town", "stations")) == sorted(ids)

    layer_command(central, "orphans", "stations", "--output", tmp_path / "lost.geojson")
    features = json.loads((tmp_path / "lost.geojson").read_text())["features"]
    assert [60, 9] in [each["geometry"]["coordinates"] for each in features]

    orphans = {each["record"]["n"]: each for each in client.orphans("town", "stations")}
    layer_command(central, "place", "stations", orphans[2]["id"], "--candidate", 2)
    found = {each["n"]: each["segmentId"] for each in client.records("town", "stations")}
    assert found[2] == orphans[2]["candidates"][1]["stretches"][0]["segmentId"]
    assert [each["record"]["n"] for each in client.orphans("town", "stations")] == [3]


def test_an_unplaced_record_finds_its_road_on_a_later_version(client):

    point = position(NEW, "EB", 0.1)
    rows = [on(OLD, "CF", ref="a"), {"lon": point.x, "lat": point.y, "ref": "b"}]
    assert client.write_layer("town", "works", rows, key="ref").unplaced == 1
    assert client.place_orphans("town", "works", "new").added == 1
    found = {each["ref"]: each["segmentId"] for each in client.records("town", "works", "new")}
    assert found == {"a": NEW.segment("CF")["id"], "b": NEW.segment("EB")["id"]}


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".geojson", ".gpkg"])
def test_an_export_of_unplaced_records_loads_as_the_same(central, client, tmp_path, suffix):
    def orphans():
        found = client.orphans("town", "closures", "new", geometry=True)
        return sorted((each["record"] for each in found), key=lambda record: record["id"])

    far = {"lon": 9.5, "lat": 0.5, "heading": 90, "validTo": "2031-01-02", "id": "b"}
    rows = [on(OLD, "DG", id="a"), far, {"way_id": 987, "id": "c"}]
    client.write_layer("town", "closures", rows, key="id")
    before, file = orphans(), tmp_path / f"lost{suffix}"
    layer_command(central, "orphans", "closures", "--version", "new", "--output", file)
    client.load_layer("town", "closures", file, key="id")
    assert len(before) == 3
    assert orphans() == before


def test_each_write_is_an_event_and_an_emptied_layer_is_empty(central, client):
    client.write_layer("town", "news", [on(OLD, "CF", ref=1)])
    assert "event: layer" not in central.http.get("events?follow=false").text
    events = (each for each in client.watch("town", layers=True) if isinstance(each, LayerEvent))
    first = next(each for each in events if each.layer == "news")
    client.write_layer("town", "news", [], mode="replace")
    assert next(each for each in events if each.layer == "news").write > first.write
    assert client.records("town", "news") == []
    client.delete_layer("town", "news")
    assert next(each for each in events if each.layer == "news").write is None
    events.close()
    with pytest.raises(errors.InvalidInput, match="since"):
        client.layer_changes("town", "news", "yesterday")


def test_a_record_moves_far_with_its_road_but_not_when_that_is_split():
    def roads(*lines):
        lons, lats = ([[point[axis] for point in line] for line in lines] for axis in (0, 1))
        lengths = [111_000 * (len(line) - 1) for line in lines]
        return pa.table({"id": range(len(lines)), "length_cm": lengths, "lons": lons, "lats": lats})

    def moved(new, rows):
        before = Placement(pieces([(1, 0, 0, 1), (2, 0, 0.1, 0.1)]), pieces([]))
        return count_moved_far(before, old, Placement(pieces(rows), pieces([])), new)

    a, b, c = (0, 0), (100_000, 0), (100_000, 100_000)  # about 1.1 km apart
    old, split = roads([a, b, c]), [(1, 0, 0, 1), (1, 1, 0, 1), (2, 0, 0.2, 0.2)]
    assert moved(roads([a, b], [b, c]), split) == 0
    for north, count in ((4000, 0), (5000, 2)):
        assert (
            moved(roads(*([(x, y + north) for x, y in line] for line in ([a, b], [b, c]))), split)
            == count
        )


def test_an_edit_by_id_changes_one_record_and_only_the_fields_named(central, client):
    def ids():
        listed = central.http.get("layers/graphs/town/versions/old/closures?ids=true").json()
        return [record["graphiumRecord"] for record in listed]

    def edit(**body):
        return central.http.post("layers/graphs/town/versions/old/closures/edit", json=body)

    other, kept = on(OLD, "CD"), on(OLD, "CD", startShare=0, endShare=0.5, ticket=2**60 + 1)
    client.write_layer("town", "closures", [other, kept | {"modes": "bus"}])
    first = ids()[1:]
    for fields, cause in (({"hours": "soon"}, "soon"), ({"endShare": 2}, "endShare")):
        assert cause in edit(ids=first, fields=fields).json()["message"]
    assert "either give fields or set erase" in edit(ids=first).json()["message"]

    assert edit(ids=first, fields={"modes": None, "validTo": "2040-01-01T00:00Z"}).is_success
    assert client.records("town", "closures") == [other, kept | {"validTo": 2_208_988_800_000}]
    assert edit(ids=first, erase=True).status_code == 409
    assert edit(ids=ids()[1:], erase=True).json()["erased"] == 1
    client.write_layer("town", "closures", [other | {"graphiumRecord": ids()[0]}], mode="replace")
    assert client.records("town", "closures") == [other]
