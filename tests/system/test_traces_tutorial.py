"""The tutorial on traces as it is written, on two years of Andorra."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
from pyarrow import csv
from shapely.ops import substring

from graphium import read
from graphium.graph.schema import UNITS_PER_DEGREE
from tests.support.installed import run_tutorial
from tests.support.needs import ROOT, real_data
from tests.support.servers import reserve_port

TUTORIAL = ROOT / "tutorial/traces"
METRES_IN_A_DEGREE = 82_000, 111_100


def roads_of(records, extract):
    """Return the stretches of some records as one shape, in metres."""
    segments, lines = read(extract).select(["id", "lons", "lats"]).to_pydict(), []
    for record in records:
        row = segments["id"].index(record.get("segment_id") or record["segmentId"])
        points = np.column_stack([segments["lons"][row], segments["lats"][row]])
        line = shapely.LineString(points / UNITS_PER_DEGREE * METRES_IN_A_DEGREE)
        start, end = record.get("startShare") or 0, record.get("endShare") or 1
        lines.append(substring(line, start, end, normalized=True))
    return shapely.GeometryCollection(lines)


def test_speeds_from_traces_change_routes_and_outlive_the_map(tmp_path):
    old, new = (
        real_data(f"osm/series/andorra-{day}.osm.pbf") for day in ("2020-05-01", "2021-04-14")
    )
    holders = {port: reserve_port() for port in range(8080, 8083)}
    ports = {port: holder.getsockname()[1] for port, holder in holders.items()}
    variables = {"OLD": old, "NEW": new, "VANS": TUTORIAL / "vans.py"}
    variables["PATH"] = f"{Path(sys.executable).parent}:{os.defpath}"
    run_tutorial(TUTORIAL / "README.md", ports, tmp_path, variables, 400)
    assert not any("Traceback" in log.read_text() for log in tmp_path.glob("*.log"))

    def rows(name):
        return csv.read_csv(tmp_path / f"{name}.csv").to_pylist()

    def seconds(stage):
        """Return those to the east, and those to the west."""
        return [row["seconds"] for row in rows(f"table-{stage}") if row["from"] != row["to"]]

    free, jam, updated = (
        json.loads((tmp_path / f"route-{stage}.json").read_text())
        for stage in ("free", "jam", "updated")
    )
    before, after = rows("speeds"), rows("speeds-new")
    driven = {(each["id"], each["linkDirectionForward"]) for each in free["segments"]}
    observed = {(row["segment_id"], row["direction_tow"]) for row in before}
    assert len(driven & observed) >= 0.9 * len(driven | observed)
    assert np.median([row["overall_speed"] for row in before]) == pytest.approx(10, abs=0.5)
    assert all(5 < row["overall_speed"] < 18 for row in before)

    assert jam["segments"] != free["segments"]
    assert jam["duration"] > 1.2 * free["duration"]
    assert seconds("jam") == [jam["duration"], seconds("free")[1]]

    assert updated["graphVersion"] == "new"
    assert seconds("updated")[0] == updated["duration"] == pytest.approx(jam["duration"], rel=0.1)
    assert {row["segmentId"] for row in after} != {row["segment_id"] for row in before}
    was, now = roads_of(before, old), roads_of(after, new)
    assert now.length == pytest.approx(was.length, rel=0.05)
    assert was.buffer(15).contains(now)
