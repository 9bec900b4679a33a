import json
import subprocess
import sys
import threading
import tomllib
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from graphium import read
from graphium.util.times import time_text
from tests.support.maps import Map, save_opl
from tests.support.needs import ROOT
from tests.support.servers import ADMIN, clean_environment
from tests.system.java.converter import osm2graphium

TOWN = Map(
    """
    A-B-C-D-E-F
      |   |   |
      G   H   I
    """,
    ways={
        "ABCDEF": "highway=primary, name=High Street",
        "BG": "highway=footway",
        "DH": "highway=residential",
        "FI": "highway=residential",
    },
    nodes={"C": "barrier=gate", "E": "barrier=bollard"},
)


def piece(way, first, last):
    return 2**63 - 1 - (way * 1_000_000 + first * 1000 + last)


@pytest.fixture
def convert(tmp_path):
    """Return a function from flags to the segments, by id."""

    def run(*flags, source=None):
        source = source or TOWN.write(tmp_path / "town.osm.pbf")
        done = osm2graphium("-i", source, "-o", tmp_path / "out", "-n", "g", "-v", "1.0", *flags)
        assert done.status == 0, done.output
        result = tmp_path / "out" / "g_1.0.json"
        segments = {each["id"]: each for each in json.loads(result.read_bytes())["waysegment"]}
        assert read(result)["id"].to_pylist() == sorted(segments)
        return segments

    return run


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ([], {piece(1, 0, 1), piece(1, 1, 3), piece(1, 3, 4), piece(1, 4, 5), 2, 3, 4}),
        (["--highwayTypes", "primary"], {piece(1, 0, 4), piece(1, 4, 5)}),
        (
            ["--highwayTypes", '"primary, residential, construction"', "-t", "4", "-q", "9"],
            {piece(1, 0, 3), piece(1, 3, 4), piece(1, 4, 5), 3, 4},
        ),
        (["-highwayTypes", "footway", "residential"], {2, 3, 4}),
    ],
)
def test_ways_are_cut_at_chosen_ways_and_at_barriers_that_stop_someone(convert, flags, ids):
    segments = convert(*flags)
    assert segments.keys() == ids
    assert not any("tags" in each for each in segments.values())


def test_bounds_move_no_id_and_pieces_name_their_way(convert, tmp_path):
    corners = "9.005 0.001\n9.007 0.001\n9.007 -0.003\n9.005 -0.003"
    (tmp_path / "area.poly").write_text(f"area\n1\n{corners}\nEND\nEND")
    segments = convert("-b", tmp_path / "area.poly", "-T", "all")
    tags = {"highway": "primary", "name": "High Street", "origWayId": "1"}
    assert {id: each["tags"] for id, each in segments.items()} == {
        piece(1, 1, 3): tags,
        piece(1, 3, 4): tags,
        3: {"highway": "residential"},
    }


def test_restrictions_use_the_originals_ids_and_hold_without_their_other_roads(convert, tmp_path):
    town = Map(
        "A-B-C-D\n  | |\n  E F",
        ways={"AB": "", "BC": "", "CD": "", "CF": "", "BE": "highway=track"},
        restrictions=[
            ("AB", "BC", "CD", "restriction=no_straight_on"),
            ("BC", "B", "BE", "restriction=only_left_turn"),
        ],
    )
    segments = convert("--highwayTypes", "residential", source=town.write(tmp_path / "t.osm"))
    assert [path["toSegmentIds"] for path in segments[1]["forbiddenPaths"]] == [[2, 3]]
    (walking_on,) = (each for each in segments[2]["connection"] if each["toSegmentId"] == 1)
    assert walking_on["access"] == ["PEDESTRIAN"]


def test_a_long_ways_piece_gives_way_to_the_owner_of_its_id(convert, tmp_path):
    ways = {1: range(1, 1003), 2: [*range(2001, 3002), 1001, 3002]}
    opl = [f"n{node} x{9 + node / 1e4:.4f} y47" for node in sorted({*ways[1], *ways[2]})]
    opl += [f"w{id} Thighway=road N{','.join(f'n{n}' for n in ways[id])}" for id in ways]
    segments = convert(source=save_opl(tmp_path / "long.osm.pbf", "\n".join(opl)))
    contested = piece(2, 0, 1001)
    assert contested == piece(1, 1000, 1001)
    assert (len(segments), segments[contested]["wayId"], segments[contested - 1]["wayId"]) == (
        4,
        2,
        1,
    )


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["-n", "../g"], 2, "not a valid name"),
        (["-v", ""], 2, "not a valid name"),
        (["-vf", "01/02/2027"], 2, "the day or the month"),
        (["-vf", "2026-01-02 00:00", "-vt", "2026-01-01 00:00"], 2, "must be later"),
        (["-T", "some"], 2, "invalid choice"),
        (["-u", "localhost/api"], 2, "starts with http"),
        (["--colour"], 2, "unrecognized"),
        (["-i", "no-such.osm.pbf"], 1, "cannot read no-such.osm.pbf"),
        (["-i", __file__], 1, "test_osm2graphium.py"),
        (["-b", "no-such.poly"], 1, "cannot read no-such.poly"),
        (["--highwayTypes", "primray"], 1, "not a highway type"),
        (["--highwayTypes", "motorway"], 1, "no roads of the given highway types"),
        (["--highwayTypes", "proposed"], 1, "no roads of the given highway types"),
    ],
)
def test_a_failure_has_its_exit_code_and_writes_nothing(tmp_path, flags, status, cause):
    source = TOWN.write(tmp_path / "town.osm.pbf")
    done = osm2graphium("-i", source, "-o", tmp_path / "out", "-n", "g", "-v", "1", *flags)
    assert (done.status, cause in done.output) == (status, True), done.output
    assert list(tmp_path.iterdir()) == [source]


def test_help_succeeds_and_missing_flags_do_not():
    assert osm2graphium("-h").status == 0
    done = osm2graphium("-i", "town.osm.pbf")
    assert (done.status, "give --name, --version" in done.output) == (2, True)


def test_a_download_is_reused_unless_forced(convert, tmp_path):
    (tmp_path / "site").mkdir()
    served, kept = TOWN.write(tmp_path / "site" / "t.osm.pbf"), tmp_path / "kept" / "t.osm.pbf"
    handler = partial(SimpleHTTPRequestHandler, directory=served.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/t.osm.pbf"
        fetch = partial(convert, "-d", kept.parent, source=url)
        assert len(fetch()) == 7
        Map("A-B", ways={"AB": ""}).write(served)
        assert len(fetch("-fd", "no")) == 7
        assert len(fetch("-fd", "TRUE", "-df", "false")) == 1
        served.unlink()
        done = osm2graphium("-i", url, "-o", kept.parent, "-n", "g", "-v", "1")
        server.shutdown()
    assert (done.status, "404" in done.output, list(kept.parent.iterdir())) == (1, True, [])


def test_as_the_qgis_plugin_starts_it_with_an_import(site, tmp_path, monkeypatch):
    central, result = site.server("central", "central").start(), tmp_path / "g_1.json"
    flags = ["-jar", "osm2graphium.jar", "-i", TOWN.write(tmp_path / "town.osm"), "-o", tmp_path]
    flags += ["-n", "g", "-v", "1", "-vf", "2026-01-02 03:04", "-vt", "2027-01-01 00:00"]
    flags += ["--highwayTypes", '"primary, residential"', "--tags", "none"]
    flags += ["--keepConvertedFile", "False", "--importUrl"]
    flags += [f"{central.url}/segments/graphs/g/versions/1?overrideIfExists=True"]

    monkeypatch.setenv("GRAPHIUM_PASSWORD", "wrong")
    refused = osm2graphium(*flags)
    assert (refused.status, "password is wrong" in refused.output) == (1, True)
    assert result.read_text().startswith('{"graphVersionMetadata":{')
    assert zipfile.Path(f"{result}.zip", result.name).read_bytes() == result.read_bytes()

    script = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    command = [sys.executable, "-m", script["osm2graphium"].removesuffix(":main"), *flags]
    subprocess.run(
        command,
        env=clean_environment() | {"GRAPHIUM_PASSWORD": ADMIN[1], "TZ": "Asia/Tokyo"},
        check=True,
    )
    imported = central.client.metadata("g", "1")
    period = [time_text(ms) for ms in (imported.valid_from, imported.valid_to)]
    assert period == ["2026-01-02T03:04:00Z", "2027-01-01T00:00:00Z"]
    assert (imported.segments_count, list(tmp_path.glob("g_1*"))) == (5, [])
