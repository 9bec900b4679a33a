"""Tiles over HTTP, from a central and a satellite."""

import json
import subprocess

import pytest

from tests.support.maps import Map
from tests.support.needs import program
from tests.support.servers import ADMIN, eventually
from tests.support.tiles import features, tile_at, units

TOWN = Map(
    """
    A---B---C
        |
        D
    """,
    ways={"ABC": "highway=primary, name=High Street", "BD": "oneway=yes"},
    origin=(9.0, 47.0),
)
TILE = tile_at(12, 9.004, 47.0)
PLACE = f"{TILE.z}/{TILE.x}/{TILE.y}.pbf"
CURRENT = "tiles/graphs/town/versions/current"


@pytest.fixture(scope="module")
def servers(shared_site):
    central = shared_site.central()
    (satellite,) = shared_site.satellites("north", graph="town")
    central.client.import_version(TOWN.write(shared_site.folder / "town.osm"), "town", "v1")
    central.client.create_view("main", "town", where="frc = 2")
    central.client.activate("town", "v1")
    return central, satellite


def test_both_servers_give_the_same_tiles_by_their_tilejson(servers):
    replies = []
    for server in servers:
        described = server.http.get(CURRENT).json()
        (template,) = described["tiles"]
        assert template == f"{server.url}/tiles/graphs/town/versions/v1/{{z}}/{{x}}/{{y}}.pbf"
        assert described["bounds"] == [9.0, 46.998, 9.008, 47.0]
        assert "OpenStreetMap" in described["attribution"]
        replies.append(server.http.get(template.format(**vars(TILE))))
    first, second = replies
    assert (first.content, first.headers["ETag"]) == (second.content, second.headers["ETag"])
    assert first.headers["Graphium-Version"] == "v1"
    assert first.headers["Content-Encoding"] == "gzip"
    assert len(features(first.content)) == 3

    http = servers[0].http
    plain = http.get(f"{CURRENT}/{PLACE}", headers={"Accept-Encoding": "identity"})
    assert ("Content-Encoding" in plain.headers, plain.content) == (False, first.content)
    assert len(features(http.get(f"tiles/graphs/main/versions/v1/{PLACE}").content)) == 2


def test_a_tile_is_sent_again_only_if_its_version_was_overwritten(servers, tmp_path, towns):
    central, path = servers[0], f"tiles/graphs/draft/versions/v1/{PLACE}"
    central.client.import_version(TOWN.write(tmp_path / "town.osm"), "draft", "v1")
    known = {"If-None-Match": central.http.get(path).headers["ETag"]}
    assert central.http.get(path, headers=known).status_code == 304
    central.client.import_version(towns["v1"], "draft", "v1", overwrite=True)
    assert central.http.get(path, headers=known).status_code == 204
    central.http.delete("segments/graphs/draft/versions/v1")
    assert central.http.get(path, headers=known).status_code == 404


@pytest.mark.parametrize("place", ["23/0/0", "-1/0/0", "3/8/0", "3/0/-1", "a/0/0", f"{10**30}/0/0"])
def test_a_tile_off_the_grid_is_refused(servers, place):
    assert servers[0].http.get(f"{CURRENT}/{place}.pbf").status_code == 400


def test_records_lie_on_their_stretches_and_follow_writes(servers):
    central, satellite = servers
    ab, bc, bd = (TOWN.segment(name)["id"] for name in ("AB", "BC", "BD"))
    path = f"{CURRENT}/layers/survey"
    assert central.http.get(f"{path}/{PLACE}").status_code == 404
    records = [
        {"segmentId": ab, "startShare": 0.25, "endShare": 0.5, "depth": 1.5, "wet": True},
        {"segmentId": bc, "startShare": 0.5, "endShare": 0.5, "depth": 7, "by": 2**62 + 1},
        {"segmentId": ab, "toSegmentId": bd, "by": ["a", 1]},
    ]
    central.client.write_layer("town", "survey", records)

    reply = central.http.get(f"{path}/{PLACE}")
    found = {each.get("depth"): each for each in features(reply.content, "records")}
    for depth, (west, east) in {1.5: (9.001, 9.002), 7: (9.006,) * 2, None: (9.004,) * 2}.items():
        ends = (*units(TILE, west, 47), *units(TILE, east, 47))
        assert found[depth]["shape"].bounds == pytest.approx(ends, abs=1.5)
    assert (found[1.5]["wet"], found[1.5]["segmentId"]) == (True, str(ab))
    assert (found[7]["by"], found[None]["by"]) == (str(2**62 + 1), '["a",1]')
    assert found[None]["toSegmentId"] == str(bd)
    (described,) = central.http.get(path).json()["vector_layers"]
    assert (described["fields"]["depth"], described["fields"]["wet"]) == ("Number", "Boolean")
    assert described["values"]["depth"] == {"min": 1.5, "max": 7}

    central.client.write_layer("town", "survey", [records[1] | {"depth": 9}])
    known = {"If-None-Match": reply.headers["ETag"]}

    def depths(server):
        again = server.http.get(f"{path}/{PLACE}", headers=known)
        assert again.status_code == 200
        return {each.get("depth") for each in features(again.content, "records")}

    assert depths(central) == {1.5, 9, None}
    eventually(lambda: depths(satellite) == {1.5, 9, None})
    assert central.http.get(f"{path}/12/0/0.pbf").status_code == 204


def test_gdal_opens_a_tile_by_its_url(servers):
    command = [program("ogr2ogr"), "-f", "GeoJSON", "-t_srs", "EPSG:4326", "/vsistdout/"]
    login = ["--config", "GDAL_HTTP_USERPWD", ":".join(ADMIN)]
    text = subprocess.check_output([*command, f"MVT:{servers[0].url}/{CURRENT}/{PLACE}", *login])
    found = {each["properties"]["id"]: each for each in json.loads(text)["features"]}
    street = found[str(TOWN.segment("AB")["id"])]
    assert (len(found), street["properties"]["name"]) == (3, "High Street")
    start, end = street["geometry"]["coordinates"]
    assert start + end == pytest.approx([9, 47, 9.004, 47], abs=2e-5)
