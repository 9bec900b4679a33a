"""`graphium layer load` and its routes, with records that name no segment."""

import json

import pytest
from shapely import Point

from graphium import errors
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
    assert (first.source, first.street, first.distance) == ("line 2", "High Street", 5)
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


def test_a_dry_run_refuses_what_a_write_would(central, tmp_path):
    (path := tmp_path / "a.csv").write_text("segment_id\n5\n")
    with pytest.raises(errors.Unprocessable, match="lacks 1 of the segments"):
        central.client.preview_load("town", "trial", path)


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


def test_an_empty_feed_empties_its_layer(central, stations, tmp_path):
    central.client.load_layer("town", "feed", stations)
    (path := tmp_path / "feed.geojson").write_text(feature_collection())
    central.client.load_layer("town", "feed", path, mode="replace", key="id")
    assert central.client.records("town", "feed") == []
