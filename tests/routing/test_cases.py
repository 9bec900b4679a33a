"""The cases in `cases/`, whose README says what they mean, asked of a central as a user would."""

import json
import math
from pathlib import Path

import pytest

from tests.support.maps import read_graph

CASES = sorted(path.parent for path in Path(__file__).parent.glob("cases/*/input.osm"))


@pytest.fixture(scope="module")
def central(shared_site):
    return shared_site.central()


def queries(expected):
    coords = ";".join(f"{lon},{lat}" for lon, lat in expected["points"])
    query = {"coords": coords, "mode": expected["mode"], **expected.get("options", {})}
    criteria = [query["criteria"]] if "criteria" in query else ["length", "min_duration"]
    return [query | {"criteria": each, "output": "path"} for each in criteria]


def faults(route, expected, way_of_segment):
    if (route["geometry"] is not None) != expected["exists"]:
        yield "has no route" if expected["exists"] else "has a route"
        return
    ways = {way_of_segment[segment["id"]] for segment in route["segments"]}
    yield from (f"misses way {way}" for way in expected.get("uses_ways", []) if way not in ways)
    yield from (f"uses way {way}" for way in expected.get("avoids_ways", []) if way in ways)
    least, most = expected.get("seconds", (0, math.inf))
    if not least <= route["duration"] <= most:
        yield f"takes {route['duration']} s, not {least} to {most}"


def test_all_cases_are_found():
    assert len(CASES) == 23


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, central, graph):
    content = json.loads((case / "expected.json").read_text(encoding="utf-8"))
    central.client.import_version(case / "input.osm", graph, "v1")
    way_of_segment = {
        row["id"]: row["way_id"] for row in read_graph(case / "input.osm")[0].to_pylist()
    }
    found = []
    for expected in content["routes"]:
        for query in queries(expected):
            reply = central.http.get(f"routing/graphs/{graph}/versions/v1/route", params=query)
            assert reply.is_success, reply.text
            route = reply.json()["route"]
            found += [f"{fault}: {query}" for fault in faults(route, expected, way_of_segment)]
    assert found == [], content["about"]
