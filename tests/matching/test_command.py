"""`graphium match`, and the speeds that it observes."""

import json
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
import shapely
from pyarrow import csv

from graphium.matching.speeds import Speeds
from tests.support.driven_town import START, STEP, TOWN, drive, passed
from tests.support.in_process import graphium
from tests.support.maps import Map


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return TOWN.write(tmp_path_factory.mktemp("town") / "town.osm")


@pytest.fixture
def match(town, tmp_path):
    def match(vans, *options, output="out.csv", town=town):
        """Return the rows of a CSV, or else the finished command."""
        lines = [f"{van},{x},{y},{t:.1f}\n" for van, fixes in vans.items() for x, y, t in fixes]
        (tmp_path / "vans.csv").write_text("van,lon,lat,time\n" + "".join(lines))
        done = graphium("match", town, tmp_path / "vans.csv", "-o", tmp_path / output, *options)
        if done.returncode or output != "out.csv":
            return done
        return csv.read_csv(tmp_path / output).to_pylist()

    return match


def places(rows):
    return [(row["segment_id"], row["direction_tow"]) for row in rows]


def speeds(rows):
    return dict(zip(places(rows), (row["overall_speed"] for row in rows), strict=True))


def stand(node, start, seconds, interval=2):
    times = start + np.arange(0, seconds, interval)
    drift = np.random.default_rng(2).normal(0, 3e-5, (len(times), 2))
    return np.column_stack([(TOWN.locations[node] + drift).round(6), times])


def to_the_minute(fixes):
    return np.column_stack([fixes[:, :2], fixes[:, 2] // 60 * 60])


def one_after_another(*parts):
    fixes = parts[0](start=START)
    for part in parts[1:]:
        fixes = np.vstack([fixes, part(start=fixes[-1, 2] + 1)])
    return fixes


def test_passages_of_several_vans_with_any_number_of_threads(match, monkeypatch):
    monkeypatch.setattr("graphium.matching.batches._FIXES_IN_A_TASK", 1)
    vans = {"=a": np.vstack([drive("sC"), drive("tu", start=START + 3600)]), "b": drive("DHv")}
    rows = match(vans, "--threads", 3)
    assert rows == match(vans, "--threads", 1)
    assert places(rows) == passed("AB", "BC", "ED", "DC", "DH", "HG", "GF")
    numbers = [(row["trace"], row["matching"]) for row in rows]
    assert numbers == [("'=a", 1)] * 2 + [("'=a", 2)] * 2 + [("b", 3)] * 3
    assert (rows[3]["start_share"], rows[3]["end_share"], rows[3]["street"]) == (0.5, 1, "Main")
    assert rows[1]["entered"].timestamp() == pytest.approx(START + 3 * STEP / 10, abs=0.1)


def test_geojson_and_geoparquet_have_lines_in_the_direction_of_travel(match, tmp_path):
    for name in ("out.geojson", "out.parquet"):
        done = match({"a": drive("tu")}, output=name)
        assert "Matched 18 of 18 fixes, from 1 trace, in 1 matching." in done.stdout
    lines = [[list(TOWN.locations[name]) for name in names] for names in ("tD", "Du")]
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert [feature["geometry"]["coordinates"] for feature in features] == lines
    assert features[0]["properties"]["entered"] == "2026-03-02T08:00:00.000Z"
    table = pq.read_table(tmp_path / "out.parquet")
    assert json.loads(table.schema.metadata[b"geo"])["primary_column"] == "graphiumGeometry"
    shapes = shapely.from_wkb(table["graphiumGeometry"])
    assert shapes.tolist() == shapely.linestrings(lines).tolist()


def test_fixes(match):
    rows = match({"a": drive("tu", interval=10) + np.array([0, 0.00005, 0])}, "--fixes")
    assert places(rows) == passed("ED", "ED", "DC", "DC", "DC")
    assert [row["share"] for row in rows] == pytest.approx([0.5, 0.2, 0.9, 0.6, 0.5], abs=0.01)
    assert {(row["lat"], row["distance"]) for row in rows} == {(0, 5.53)}


@pytest.mark.parametrize("interval", [1, 10, 30])
def test_speeds_are_medians_for_each_direction(match, interval):
    vans = {n: drive("AE", speed, interval, 3, seed=n) for n, speed in enumerate([6, 20, 24])}
    rows = match(vans | {"back": drive("EA", 15, interval, 3)}, "--speeds")
    assert [speeds(rows)[arc] for arc in passed("BC", "CB")] == pytest.approx([20, 15], rel=0.04)
    rows = match(vans | {"back": drive("EA", 15, interval)}, "--speeds", "--min-passages", 3)
    assert {(row["direction_tow"], row["passages"]) for row in rows} == {(True, 3)}


@pytest.mark.parametrize(
    ("seconds", "interval", "speed"), [(40, 2, 16), (600, 2, 36), (600, 9, 36)]
)
def test_waiting_slows_a_road_and_parking_does_not(match, seconds, interval, speed):
    fixes = one_after_another(
        lambda start: stand("A", start, 60, interval),
        lambda start: drive("Au", 36, interval, start=start)[:-1],
        lambda start: stand("u", start, seconds, interval),
        lambda start: drive("uE", 36, interval, start=start),
        lambda start: stand("E", start, 60, interval),
    )
    found = speeds(match({"a": fixes}, "--speeds"))
    assert [found[arc] for arc in passed("AB", "BC", "DE")] == pytest.approx([36] * 3, rel=0.03)
    (halted,) = passed("CD")
    assert found.get(halted, 36) == pytest.approx(speed, rel=0.1)


def test_times_without_seconds_tell_no_speed_and_those_without_fractions_do(match):
    often = drive("EA", interval=0.5)
    often[:, 2] //= 1
    found = speeds(match({"a": to_the_minute(drive("AE", interval=5)), "b": often}, "--speeds"))
    assert not found.keys() & set(passed("AB", "BC", "CD", "DE"))
    assert [found[arc] for arc in passed("DC", "CB")] == pytest.approx([36, 36], rel=0.03)


@pytest.mark.parametrize("wait", [0, 40])
def test_a_route_takes_as_long_as_the_drive_whose_speeds_are_loaded(
    match, shared_site, tmp_path, wait
):
    signals = dict.fromkeys("CuD", "highway=traffic_signals")
    town = replace(TOWN, nodes=signals).write(tmp_path / "signals.osm")
    fixes = drive("ADHF", 30, 1)
    fixes[np.argmax(fixes[:, 0] > TOWN.locations["u"][0]) :, 2] += wait
    passages = match({"a": fixes}, town=town)[1:-1]
    rows = match({"a": fixes}, "--speeds", town=town)
    central = shared_site.central() if not shared_site.servers else shared_site.servers[0]
    central.client.import_version(town, graph := f"wait{wait}", "v1")
    central.client.activate(graph, "v1")
    assert central.cli("layer", "load", graph, "speeds", tmp_path / "out.csv").returncode == 0
    points = [TOWN.locations[name] for name in "BG"]
    points.insert(1, np.mean([TOWN.locations[name] for name in "DH"], axis=0).tolist())
    route = central.client.route(graph, points, criteria="current_duration")
    driven = (passages[-1]["left"] - passages[0]["entered"]).total_seconds()
    assert places(passages) == passed("BC", "CD", "DH", "HG")
    assert route.duration == pytest.approx(driven, rel=0.02)
    assert speeds(rows)[passed("BC")[0]] == pytest.approx(30, rel=0.02)


def test_a_detour_that_would_take_a_spurt_tells_no_speed(match, tmp_path):
    """The van takes a short cut to G that the map does not have."""
    ways = {name: tags for name, tags in TOWN.ways.items() if name != "CG"}
    plan = replace(TOWN, ways=ways)
    town = plan.write(tmp_path / "town.osm")
    fixes = one_after_another(
        lambda start: drive("Au", 18, 20, start=start)[:-1],
        lambda start: drive("GFBA", 18, 20, start=start + 59),
    )
    passages, rows = (match({"a": fixes}, *more, town=town) for more in ([], ["--speeds"]))
    detour = {(plan.segment(name)["id"], True) for name in ("DH", "HG")}
    assert detour < set(places(passages))
    assert set(places(rows)) == set(places(passages)) - detour
    assert [row["overall_speed"] for row in rows] == pytest.approx([18] * 5, rel=0.03)


def test_fixes_that_fit_two_roads_tell_no_speed(match, tmp_path):
    ways = {"AB": "name=In", "BCDE": "name=North", "BFGE": "name=South", "EH": "name=Out"}
    drawing = "\n".join(
        [" " * 31 + "C" + " " * 40 + "D", f"A{'B':>30}{'E':>43}{'H':>30}", f"{'F':>32}{'G':>41}"]
    )
    town = Map(drawing, ways, origin=(9, 0), step=0.0001)
    fixes = [(9 + n / 5000, -0.0001, START + 2 * n) for n in range(52)]
    rows = match({"a": fixes}, "--speeds", town=town.write(tmp_path / "two.osm"))
    assert {row["segment_id"] for row in rows} == {town.segment(n)["id"] for n in ("AB", "EH")}


def test_a_segment_that_is_only_entered_gets_no_speed(match):
    assert places(match({"a": drive("AD")[:-12]}, "--speeds")) == passed("AB", "BC")


def test_medians_of_counted_speeds(monkeypatch):
    monkeypatch.setattr("graphium.matching.speeds._WAITING_PASSAGES", 50)
    chance, counted = np.random.default_rng(3), Speeds()
    arcs, values = chance.integers(0, 40, 300), 2 * chance.integers(0, 20, 300) / 10
    for part in np.split(np.arange(300), 20):
        counted.add(arcs[part], values[part])
    for arc, median, passages in zip(*counted.medians(), strict=True):
        own = values[arcs == arc]
        assert (median, passages) == (pytest.approx(np.median(own)), len(own))


@pytest.mark.parametrize("name", ["speeds.csv", "speeds.parquet"])
def test_speeds_load_as_they_are_and_only_for_their_mode(match, shared_site, town, tmp_path, name):
    central = shared_site.central() if not shared_site.servers else shared_site.servers[0]
    central.client.import_version(town, graph := name.replace(".", "-"), "v1")
    central.client.activate(graph, "v1")
    match({"a": drive("DB", 18)}, "--speeds", "--mode", "bike", output=name)
    done = central.cli("layer", "load", graph, "speeds", tmp_path / name)
    assert done.returncode == 0, done.stderr
    records = central.client.records(graph, "speeds")
    assert [
        (r["segmentId"], r["directionTow"], r["overall_speed"], r["modes"]) for r in records
    ] == [(*arc, pytest.approx(18, abs=0.2), ["bike"]) for arc in passed("CB", "DC")]


@pytest.mark.parametrize(
    ("fixes", "options", "cause"),
    [
        (drive("st")[:, [1, 0, 2]], [], "longitude and latitude are swapped"),
        (drive("st") + np.array([1, 1, 0]), [], "the map has no road near fixes such as 10.0"),
        (drive("st")[:1], [], "no trace has two fixes"),
        (drive("st", 9, 150), ["--speeds"], "at most 120 s apart"),
        (drive("st"), ["--speeds", "--min-passages", 2], "the most is 1"),
        (to_the_minute(drive("AE", interval=10)), ["--speeds"], "too coarse for speeds"),
        (drive("st"), ["--speeds", "--fixes"], "either"),
        (drive("st"), ["--time-zone", "Mars"], "there is no zone 'Mars'"),
    ],
    ids=range(8),
)
def test_a_failure_names_its_cause_and_writes_nothing(match, tmp_path, fixes, options, cause):
    done = match({"a": fixes}, *options)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["vans.csv"]


def test_the_output_is_checked_first(match):
    for name, cause in (
        ("vans.csv", "one of the inputs"),
        ("a.kml", ".csv"),
        ("a/b.csv", "folder"),
    ):
        assert cause in match({"a": drive("st")}, output=name).stderr
