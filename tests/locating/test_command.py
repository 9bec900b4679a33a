"""`graphium layer load` and its routes, with records that name no segment."""

import json

import pytest
from shapely import Point

from central_server.catalog import layer_log
from graphium import errors
from graphium.locating import locator
from tests.locating.town import NAMES, TOWN, at, feature_collection, line, write_gis


@pytest.fixture(scope="module")
def central(shared_site):
    central = shared_site.central()
    central.client.import_version(TOWN.write(shared_site.folder / "a.osm"), "town", "v1")
    central.client.activate("town", "v1")
    return central


@pytest.fixture
def stations(tmp_path):
    rows = [("K1", *at("x", 0, 5), "W"), ("K2", *at("H", 72, -5), ""), ("K3", *at("y"), "E")]
    path = tmp_path / "stations.csv"
    path.write_text("id,lon,lat,heading\n" + "".join(",".join(map(str, r)) + "\n" for r in rows))
    return path


def roads(central, layer):
    records = central.client.records("town", layer)
    return {each["id"]: (NAMES[each["segmentId"]], each.get("directionTow")) for each in records}


def test_stations_load_and_the_doubtful_one_becomes_an_orphan(central, stations):
    done = central.cli("layer", "load", "town", "counts", stations, "--key", "ID")
    assert done.returncode == 4
    assert "Added 2 records" in done.stdout
    assert "No road was found for 1 record" in done.stdout
    assert roads(central, "counts") == {"K1": ("AxB", False), "K3": ("ByC", True)}
    (orphan,) = central.client.orphans("town", "counts")
    assert (orphan["record"]["id"], len(orphan["candidates"])) == ("K2", 2)

    lon, lat = at("H", 72, -5)
    corrected = [{"id": "K2", "lon": lon, "lat": lat, "heading": 90}]
    assert central.client.write_layer("town", "counts", corrected, key="id").unplaced is None
    assert roads(central, "counts")["K2"] == ("HL", True)
    assert central.client.orphans("town", "counts") == []

    central.client.load_layer("town", "counts", stations, mode="erase", key="id")
    assert central.client.records("town", "counts") == []


def test_a_dry_run_shows_each_record_and_changes_nothing(central, stations):
    done = central.cli("layer", "load", "town", "trial", stations, "--dry-run")
    assert done.returncode == 4
    assert f"{TOWN.segment('AxB')['id']} bkw at 50%" in done.stdout
    assert "2 of 3 records would be placed" in done.stdout
    first, second, _ = central.client.preview_load("town", "trial", stations).records
    assert (first.source, first.street, first.distance) == ("line 2, id K1", "High Street", 5)
    assert second.reason == "several roads fit about equally"
    route = "layers/graphs/town/versions/v1/trial/file?dryRun=true"
    assert central.http.post(route, files={"file": stations.read_bytes()}).status_code == 400
    assert "trial" not in [each.name for each in central.client.layers("town")]


def test_swapped_coordinates_replace_nothing(central, stations):
    central.client.load_layer("town", "kept", stations)
    before = roads(central, "kept")
    stations.write_text(stations.read_text().replace("lon,lat", "lat,lon"))
    done = central.cli("layer", "load", "town", "kept", stations, "--mode", "replace")
    assert (done.returncode, "swapped" in done.stderr) == (1, True)
    assert roads(central, "kept") == before


@pytest.mark.parametrize(
    ("layer", "content", "key", "cause"),
    [
        ("trial", "segment_id\n5\n", None, "lacks 1 of the segments"),
        ("trial", "way_id,ref,n\n1,a,1\n2,a,2\n", "ref", "rows with different fields"),
        ("trial", "way_id,ref\n1,a\n2,\n", "ref", "no text or number in the key"),
        ("Closure", "way_id\n1\n", None, "call it closures"),
    ],
)
def test_a_dry_run_refuses_what_a_write_would(central, tmp_path, layer, content, key, cause):
    (path := tmp_path / "a.csv").write_text(content)
    for send in (central.client.preview_load, central.client.load_layer):
        with pytest.raises(errors.GraphiumError, match=cause):
            send("town", layer, path, key=key)


def test_a_dry_run_knows_the_limit_of_layers_and_names_the_keys(central, stations, monkeypatch):
    first, *_ = central.client.preview_load("town", "trial", stations, key="id").records
    assert first.source == "line 2, id K1"
    monkeypatch.setattr(layer_log, "MAX_LAYERS", 0)
    with pytest.raises(errors.TooLarge, match="layers"):
        central.client.preview_load("town", "trial", stations)


def test_a_key_is_the_same_as_a_data_frame_writes_it_or_is_refused(central, tmp_path):
    def write(ref, **options):
        (path := tmp_path / "a.csv").write_text(f"way_id,ref\n2,{ref}\n")
        return central.client.load_layer("town", "refs", path, **options)

    write("17")
    write("12.10")
    assert [write(ref, key="ref").erased for ref in ("17.0", "17", "017")] == [1, 1, 0]
    with pytest.raises(errors.InvalidInput, match=r"has the number 12\.1 in ref"):
        write("12.10", key="ref")
    with pytest.raises(errors.InvalidInput, match="did you mean ref"):
        central.client.erase_records("town", "refs", "reff", [17])
    assert central.client.erase_records("town", "refs", "ref", [99]).erased == 0


def test_an_orphan_alone_is_updated_and_erased_by_its_position(central, stations):
    central.client.load_layer("town", "doubts", stations)
    row = dict(zip(("lon", "lat"), at("H", 72, -5), strict=True))
    for mode, left in (("update", 1), ("erase", 0)):
        assert central.client.write_layer("town", "doubts", [row], mode=mode).erased == 1
        assert len(central.client.orphans("town", "doubts")) == left
    with pytest.raises(errors.Unprocessable, match="no record can be placed"):
        central.client.write_layer("town", "doubts", [row], mode="update")


def test_a_file_far_from_the_map_points_to_its_coordinate_system(central, tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n676800,5473000\n")
    with pytest.raises(errors.Unprocessable, match="Check the coordinate system"):
        central.client.load_layer("town", "trial", path, crs="EPSG:25832")


@pytest.mark.parametrize(
    ("shape", "members", "closed"),
    [
        (line(at("B", -4, 4), at("C", 4, 4)), {}, {"AE", "EA"}),
        (line(at("C", 4, 4), at("B", -4, 4)), {"direction": "forward"}, {"EA"}),
        (Point(at("y", 0, 4)), {}, {"AE", "EA"}),
        (Point(at("y", 0, 4)), {"heading": 80}, {"AE"}),
    ],
)
def test_a_closure_sends_routes_the_other_way(central, tmp_path, shape, members, closed):
    columns = {name: [value] for name, value in members.items()}
    path = write_gis(tmp_path / "works.shp", [shape], **columns)
    done = central.cli("layer", "load", "town", "closures", path, "--mode", "replace", "--json")
    assert (done.returncode, json.loads(done.stdout)["added"]) == (0, 1)
    for trip in ("AE", "EA"):
        route = central.client.route("town", [at(node) for node in trip])
        assert route.length == pytest.approx(546 if trip in closed else 435, abs=2)


def test_long_lines_are_placed_in_a_process(central, monkeypatch):
    monkeypatch.setattr(locator, "_MOST_METRES_IN_A_SERVER", 10)
    row = {"geometry": line(at("B"), at("C")).wkt, "id": "long"}
    central.client.write_layer("town", "lines", [row])
    assert roads(central, "lines") == {"long": ("ByC", None)}


def test_an_empty_feed_empties_its_layer(central, stations, tmp_path):
    central.client.load_layer("town", "feed", stations)
    (path := tmp_path / "feed.geojson").write_text(feature_collection())
    central.client.load_layer("town", "feed", path, mode="replace", key="id")
    assert central.client.records("town", "feed") == []
