"""Our replies beside those of a real `osrm-routed`, with its own car profile on the same map."""

import contextlib
import os
import random
import subprocess
from pathlib import Path

import httpx
import numpy as np
import pytest

from tests.support.maps import Map
from tests.support.needs import lacking, real_data
from tests.support.servers import eventually, reserve_port

TOWN = Map(
    """
           E                       N
           |                       |
           |                       b
         s |                     f   e
    A------B-------C------------c     a------G--H
           |       |             g   h       |
           |       |               d         |
           F       |               |       t |
                   |               |         |
             K-----D---------------S         I
    """,
    {
        "ABCc": "highway=secondary, name=Main, ref=L 1",
        "EBF": "name=Cross",
        "CD": "name=Down, oneway=yes",
        "KDS": "name=Low",
        "aebfcgdha": "highway=secondary, junction=roundabout",
        "Nb": "name=North",
        "Sd": "name=South",
        "aGH": "highway=secondary, name=East",
        "GI": "name=Last",
    },
    origin=(9, 48),
    step=0.0003,
)


@contextlib.contextmanager
def osrm_routed(extract, folder):
    """Yield a client of a real OSRM on loopback."""
    python = os.environ.get("GRAPHIUM_TEST_OSRM_PYTHON") or lacking(
        "a Python with osrm-bindings, named by GRAPHIUM_TEST_OSRM_PYTHON"
    )
    find = [python, "-c", "import osrm; print(osrm.__path__[0])"]
    package = Path(subprocess.check_output(find, text=True, cwd=folder).strip())
    (folder / "map.osm.pbf").write_bytes(extract.read_bytes())
    for program, *arguments in (
        ("osrm-extract", "-p", package / "share/profiles/car.lua", "map.osm.pbf"),
        ("osrm-partition", "map.osrm"),
        ("osrm-customize", "map.osrm"),
    ):
        command = [package / "bin" / program, "-t", "1", *arguments]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    with reserve_port() as holder:
        port = holder.getsockname()[1]
        options = ["-a", "mld", "-t", "1", "-l", "ERROR", "-i", "127.0.0.1", "-p", str(port)]
        process = subprocess.Popen([package / "bin/osrm-routed", *options, "map.osrm"], cwd=folder)
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:

                def answers():
                    assert process.poll() is None
                    with contextlib.suppress(httpx.TransportError):
                        return client.get("/")

                eventually(answers)
                yield client
        finally:
            process.kill()
            process.wait()


@contextlib.contextmanager
def both_on(extract, central, graph, folder):
    """Yield a function that returns our reply and OSRM's."""
    central.client.import_version(extract, graph, "v1")
    with osrm_routed(extract, folder) as osrm:

        def ask(path):
            ours = central.http.get(f"osrm/graphs/{graph}/versions/v1/{path}")
            theirs = osrm.get(path)
            assert ours.status_code == theirs.status_code, (ours.text, theirs.text)
            return ours.json(), theirs.json()

        yield ask


@pytest.fixture(scope="module")
def server(shared_site):
    return shared_site.central()


@pytest.fixture(scope="module")
def both(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("osrm")
    with both_on(TOWN.write(folder / "town.osm.pbf"), server, "town", folder) as ask:
        yield ask


def typed(names):
    return ";".join("{},{}".format(*TOWN.locations[name]) for name in names)


def shape(value):
    """Return the paths of all members of some JSON, each with the kind of its value."""
    if isinstance(value, dict):
        return {(key, *path) for key, member in value.items() for path in shape(member)}
    if isinstance(value, list):
        return {("[]", *path) for item in value for path in shape(item)} | {("list",)}
    return {("number" if type(value) in (int, float) else type(value).__name__,)}


def leg_of(reply):
    return reply["routes"][0]["legs"][0]


def choices(step):
    """Return how many roads meet at each junction, and how many of them may be taken."""
    entries = (intersection["entry"] for intersection in step["intersections"])
    return [(len(entry), sum(entry)) for entry in entries if len(entry) > 2]


def manoeuvres(leg):
    return [
        (turn["type"], turn.get("exit") or turn.get("modifier"), step["name"], step.get("ref"))
        for step in leg["steps"]
        for turn in [step["maneuver"]]
    ]


@pytest.mark.parametrize(
    "path",
    [
        f"route/v1/driving/{typed('st')}",
        f"route/v1/driving/{typed('st')}?steps=true&annotations=true&geometries=geojson",
        f"route/v1/driving/{typed('sKt')}?overview=by_legs&annotations=speed&generate_hints=false",
        f"route/v1/driving/{typed('sKt')}?overview=false&waypoints=0;2&skip_waypoints=true",
        f"table/v1/driving/{typed('sKt')}",
        f"table/v1/driving/{typed('sKt')}?annotations=distance&sources=1&fallback_speed=5",
        f"nearest/v1/driving/{typed('s')}?number=2",
    ],
    ids=range(7),
)
def test_replies_have_the_same_members(both, path):
    ours, theirs = map(shape, both(path))
    assert ours - {("waypoints", "[]", "segment_id", "number")} == theirs


@pytest.mark.parametrize("trip", ["st", "ts", "EK", "sK", "NF", "Kt", "tN"])
def test_routes_are_told_alike(both, trip):
    query = "steps=true&annotations=true&geometries=geojson&overview=full"
    ours, theirs = both(f"route/v1/driving/{typed(trip)}?{query}")
    lines = [reply["routes"][0]["geometry"]["coordinates"] for reply in (ours, theirs)]
    assert np.allclose(*lines, rtol=0, atol=2e-6)
    ours, theirs = leg_of(ours), leg_of(theirs)
    assert manoeuvres(ours) == manoeuvres(theirs)
    assert ours["annotation"]["nodes"] == theirs["annotation"]["nodes"]
    distances = [leg["annotation"]["distance"] for leg in (ours, theirs)]
    assert np.allclose(*distances, rtol=0.005, atol=0.2)
    for our, their in zip(ours["steps"], theirs["steps"], strict=True):
        assert our["distance"] == pytest.approx(their["distance"], rel=0.005, abs=0.3)
        assert choices(our) == choices(their)


def test_tables_and_nearest_roads_agree(both):
    ours, theirs = both(f"table/v1/driving/{typed('stKN')}?annotations=distance&sources=3;0")
    assert np.allclose(ours["distances"], theirs["distances"], rtol=0.005)
    ours, theirs = (reply["waypoints"][0] for reply in both(f"nearest/v1/driving/{typed('t')}"))
    assert (ours["name"], set(ours["nodes"])) == (theirs["name"], set(theirs["nodes"]))
    assert ours["location"] == pytest.approx(theirs["location"], abs=2e-6)
    assert ours["distance"] == pytest.approx(theirs["distance"], abs=0.3)


def trace(names, query=""):
    """Return the path that matches a fix in the middle between each two of some nodes."""
    nodes = np.array([TOWN.locations[name] for name in names])
    fixes = ((nodes[1:] + nodes[:-1]) / 2 + 0.00001).round(6)
    times = ";".join(str(1_772_438_400 + 20 * n) for n in range(len(fixes)))
    coordinates = ";".join(f"{lon},{lat}" for lon, lat in fixes)
    return f"match/v1/driving/{coordinates}?timestamps={times}{query}"


@pytest.mark.parametrize(
    "query",
    [
        "",
        "&steps=true&annotations=true&geometries=geojson",
        "&waypoints=0;2;5&overview=false&radiuses=5;5;9;5;5;5&generate_hints=false",
        "&gaps=ignore&tidy=true&overview=full",
        "&skip_waypoints=true",
    ],
)
def test_matches_have_the_same_members_legs_and_tracepoints(both, query):
    ours, theirs = both(trace("ABCDSdh", query))
    assert shape(ours) == shape(theirs)
    distances = [[leg["distance"] for leg in r["matchings"][0]["legs"]] for r in (ours, theirs)]
    assert np.allclose(*distances, rtol=0.005, atol=1)
    for our, their in zip(*(r.get("tracepoints", []) for r in (ours, theirs)), strict=True):
        assert our["location"] == pytest.approx(their["location"], abs=1e-5)
        for name in ("name", "matchings_index", "waypoint_index"):
            assert our[name] == their[name]


def test_a_match_is_told_alike(both):
    replies = both(trace("ABCDS", "&waypoints=0;3&steps=true&annotations=nodes"))
    ours, theirs = (reply["matchings"][0]["legs"][0] for reply in replies)
    assert manoeuvres(ours) == manoeuvres(theirs)
    assert ours["annotation"]["nodes"] == theirs["annotation"]["nodes"]


@pytest.mark.parametrize(
    "path",
    [
        "match/v1/driving/9,48",
        "match/v1/driving/10,49;10.001,49",
        *(
            f"match/v1/driving/{typed('sBC')}?{query}"
            for query in (
                *("timestamps=1;2", "timestamps=3;2;1", "timestamps=a;b;c", "gaps=bridge"),
                *("waypoints=1;2", "waypoints=0;7", "tidy=1", "radiuses=5", "alternatives=true"),
            )
        ),
        "route/v1/driving",
        "route/v1/driving/here",
        "route/v1/driving/9,48",
        "route/v1/driving/9,48;200,48",
        "walk/v1/driving/9,48;9,48",
        "route/v2/driving/9,48;9,48",
        *(
            f"route/v1/driving/{typed('st')}?{query}"
            for query in (
                *("colour=red", "steps=maybe", "radiuses=1", "radiuses=1;1", "bearings=400,1;"),
                *("bearings=40;", "exclude=mud", "waypoints=1", "waypoints=0;5", "alternatives=9"),
            )
        ),
        *(
            f"table/v1/driving/{typed('st')}?{query}"
            for query in ("sources=3", "fallback_speed=0", "scale_factor=-1", "annotations=true")
        ),
        "nearest/v1/driving/9,48?number=0",
        "nearest/v1/driving/9,48?number=1000",
    ],
)
def test_errors_have_the_same_code(both, path):
    ours, theirs = both(path)
    assert ours["code"] == theirs["code"] != "Ok"


@pytest.mark.slow
def test_on_real_roads_the_same_routes_have_much_the_same_steps(server, tmp_path):
    extract, chance = real_data("osm/extracts/monaco-2026-03-10.osm.pbf"), random.Random(1)
    same, our_turns, their_turns = 0, set(), set()
    with both_on(extract, server, "monaco", tmp_path) as ask:
        for trip in range(60):
            ends = [(chance.uniform(7.415, 7.43), chance.uniform(43.73, 43.742)) for _ in "ab"]
            coordinates = ";".join(f"{lon:.6f},{lat:.6f}" for lon, lat in ends)
            legs = map(leg_of, ask(f"route/v1/driving/{coordinates}?steps=true&annotations=true"))
            ours, theirs = legs
            assert sum(step["duration"] for step in ours["steps"]) == pytest.approx(
                ours["duration"]
            )
            if ours["annotation"]["nodes"] == theirs["annotation"]["nodes"]:
                same += 1
                for turns, leg in ((our_turns, ours), (their_turns, theirs)):
                    places = (step["maneuver"]["location"] for step in leg["steps"][1:-1])
                    turns |= {(trip, round(lon, 4), round(lat, 4)) for lon, lat in places}
    assert same >= 10
    assert len(our_turns & their_turns) >= 0.75 * max(len(our_turns), len(their_turns))
