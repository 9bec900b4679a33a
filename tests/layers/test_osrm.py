"""A layer of speeds as OSRM's file."""

import os
import random
import subprocess
from itertools import pairwise

import numpy as np
import orjson
import pyarrow as pa
import pytest

from graphium.errors import NotFound, Unprocessable
from graphium.graph.geometry.distance import step_lengths
from graphium.layers.records import PLACED
from graphium.osrm.speed_file import speed_file
from graphium.routing.request import Mode
from tests.support.maps import Map
from tests.support.needs import lacking
from tests.support.random_graphs import random_graph

TOWN = Map("A-b-c---D---E", ways={"AbcD": "maxspeed=50", "DE": "oneway=yes"})
NOW = 1_800_000_000_000

# Prints the seconds of each step from A to E and from D to A.
OSRM = """
import pathlib, subprocess, osrm
home = pathlib.Path(osrm.__file__).parent
for program, *arguments in (
    ("extract", "-p", home / "share/profiles/car.lua", "town.osm"),
    ("contract", "town.osrm", "--segment-speed-file", "empty.csv"),
    ("contract", "town.osrm", "--segment-speed-file", "speeds.csv"),
):
    subprocess.run([home / "bin" / f"osrm-{program}", "-l", "ERROR", *arguments], check=True)
engine = osrm.OSRM("town.osrm")
for trip in ((9, 0), (9.012, 0)), ((9.008, 0), (9, 0)):
    reply = engine.Route(osrm.RouteParameters(coordinates=list(trip), annotations=["duration"]))
    print(*reply["routes"][0]["legs"][0]["annotation"]["duration"])
try:
    engine.Route(osrm.RouteParameters(coordinates=[(9.011, 0), (9.009, 0)]))
    raise SystemExit("the one-way street has been opened")
except RuntimeError:
    pass
"""


def record(id, speed, tow=None, start=0.0, end=1.0, **others):
    place = {"segment_id": id, "direction_tow": tow, "start": start, "end": end}
    return place | {"data": orjson.dumps({"speed": speed, "note": "a\nb"}).decode()} | others


def exported(graph, records, *options):
    rows = pa.Table.from_pylist(sorted(records, key=lambda each: each["segment_id"]), PLACED)
    content = b"".join(speed_file(graph, rows, NOW, *options))
    lines = [line.split(b",") for line in content.splitlines()]
    return sorted(tuple(map(int, line)) for line in lines)


def in_town(*records):
    rows = [record(TOWN.segment(road)["id"], *rest) for road, *rest in records]
    return {chr(a) + chr(b): speed for a, b, speed in exported(TOWN.graph(), rows)}


def test_only_the_speeds_of_one_mode_and_of_this_hour_are_listed():
    """It is 09:00 on a Friday in the town."""

    def speeds(fields, *options):
        data = (orjson.dumps(each).decode() for each in fields)
        rows = [record(TOWN.segment("DE")["id"], 0, True, data=each, written=0) for each in data]
        return [speed for *_, speed in exported(TOWN.graph(), rows, *options)]

    scopes = {"@Fr 09:00-10:00": 30, "truck@Fr": 20, "bike@": 10, "@Fr 08:00-09:00": 5}
    stored = [{"@only": scope, "speed": speed} for scope, speed in scopes.items()]
    modes = Mode.CAR, Mode.TRUCK, Mode.BIKE, Mode.PEDESTRIAN
    assert [speeds(stored, "speeds", mode) for mode in modes] == [[30], [20], [10], []]

    own = [{"speed": 30, "mode": "probe"}, {"speed": 9, "Hours": "su"}, {"speed": 8, "mode": "bus"}]
    assert (speeds(own, "traffic"), speeds(own, "speeds")) == ([30], [8])


def test_only_the_speeds_that_hold_now_are_listed():
    def during(road, speed, **period):
        data = orjson.dumps({"speed": speed} | period).decode()
        return record(TOWN.segment(road)["id"], speed, True, data=data)

    older, past = during("DE", 20, validFrom=1577836800000), during("DE", 5, validTo=1577836800000)
    future = during("AbcD", 5, valid_from="2999-01-01")
    assert exported(TOWN.graph(), [older, past, future]) == [(ord("D"), ord("E"), 20)]


def test_directions_and_stretches():
    assert in_town() == in_town(("AbcD", 9, None, 0.3, 0.3)) == {}
    assert in_town(("AbcD", 12.4, False)) == {"Dc": 12, "cb": 12, "bA": 12}
    assert in_town(("DE", 0)) == {"DE": 1, "ED": 1}  # on foot, it is open both ways
    assert in_town(("AbcD", 20, None, 0.2499, 0.5001)) == {"bc": 20, "cb": 20}
    older, newer = ("AbcD", 60, True), ("AbcD", 20, True, 0.25, 0.75)
    assert in_town(older, newer) == {"Ab": 60, "bc": 20, "cD": 30}
    assert in_town(newer, older) == {"Ab": 60, "bc": 60, "cD": 60}
    usual = TOWN.segment("AbcD")["calc_speed_tow"]
    assert in_town(newer) == {"bc": 20, "cD": round(2 / (1 / 20 + 1 / usual))}


def test_random_records_against_a_plain_loop(monkeypatch):
    monkeypatch.setattr("graphium.osrm.speed_file.BATCH_ROWS", 50)
    graph, draw, records, expected = random_graph(120), random.Random(1), [], []
    for row in graph.to_pylist():
        own = [
            record(row["id"], draw.uniform(1, 130), draw.choice([None, True, False]), *stretch)
            for _ in range(draw.choice([0, 1, 3, 12]))
            for stretch in [sorted(draw.choice([0, 1, draw.random(), draw.random()]) for _ in "ab")]
        ]
        records += [*own, record(row["id"], 7, True, to_id=row["id"])]
        metres = step_lengths(np.array(row["lons"]), np.array(row["lats"]))
        shares = pairwise(np.append(0, metres.cumsum() / metres.cumsum()[-1]))
        for pair, length, (low, high) in zip(
            pairwise(row["node_ids"]), metres, shares, strict=True
        ):
            for tow, way in (True, "tow"), (False, "bkw"):
                along = [each for each in own if each["direction_tow"] in (None, tow)]
                cuts = {each[edge] for each in along for edge in ("start", "end")}
                hours = covered = 0
                for a, b in pairwise(sorted({low, high} | {c for c in cuts if low < c < high})):
                    over = [each for each in along if each["start"] <= a and b <= each["end"]]
                    speeds = [orjson.loads(each["data"])["speed"] for each in over]
                    hours += (b - a) / (speeds or [row[f"calc_speed_{way}"]])[-1]
                    covered += (b - a) * metres.sum() * bool(over)
                if row[f"access_{way}"] and covered >= min(0.5, length / 2):
                    expected.append((*pair[:: 1 if tow else -1], round((high - low) / hours)))
    assert len(expected) > 300
    assert exported(graph, records) == sorted(expected)


def test_what_osrm_could_not_use():
    rows = TOWN.graph().to_pylist()
    ids = [row["id"] for row in rows]
    for speed in None, "fast", -1, [3]:
        with pytest.raises(Unprocessable, match="every record needs a `speed`"):
            exported(TOWN.graph(), [record(ids[0], 30), record(ids[1], speed)])

    rows[0]["node_ids"], rows[1]["node_ids"] = [1, 2], [2, -3]
    graph = pa.Table.from_pylist(rows, TOWN.graph().schema)
    assert exported(graph, [record(ids[1], 30)]) == []
    with pytest.raises(Unprocessable, match=f"segment {ids[0]} has only those of its ends"):
        exported(graph, [record(ids[0], 30)])


@pytest.mark.slow
def test_osrm_drives_at_the_exported_speeds(site, graph, tmp_path):
    python = os.environ.get("GRAPHIUM_TEST_OSRM_PYTHON") or lacking(
        "a Python with osrm-bindings, named by GRAPHIUM_TEST_OSRM_PYTHON"
    )
    central = site.central()
    client, road = central.client, {"segmentId": TOWN.segment("AbcD")["id"]}
    client.import_version(TOWN.write(tmp_path / "town.osm"), graph, "v1")
    client.export_osrm_speeds(graph, "speeds", tmp_path / "empty.csv", "v1")
    with pytest.raises(NotFound, match="the graph has no layer sppeds"):
        client.export_osrm_speeds(graph, "sppeds", tmp_path / "empty.csv", "v1")
    client.write_layer(graph, "speeds", [road | {"speed": 40}], "v1")
    jam = road | {"speed": 10, "directionTow": True, "startShare": 0.75}
    client.write_layer(
        graph, "speeds", [jam, {"segmentId": TOWN.segment("DE")["id"], "speed": 80}], "v1"
    )
    done = central.cli(
        "layer", "export", graph, "speeds", tmp_path / "speeds.csv", "--osrm", "--version", "v1"
    )
    assert done.returncode == 0, done.stderr

    output = subprocess.check_output([python, "-c", OSRM], cwd=tmp_path, text=True)
    there, back = ([float(each) for each in line.split()] for line in output.splitlines()[-2:])
    assert there == pytest.approx([20, 20, 20 + 80, 20], abs=0.5)
    assert back == pytest.approx([40, 20, 20], abs=0.5)
