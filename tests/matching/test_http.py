"""The three ways to match a trace over HTTP, on a central and a satellite."""

from datetime import UTC, datetime

import numpy as np
import pytest
import shapely

from graphium.errors import InvalidInput
from tests.support.driven_town import START, STEP, TOWN, drive, passed
from tests.support.maps import Map

DAY = 86_400
RENAMED = Map(TOWN.drawing, TOWN.ways | {"ABCDE": "name=Old Main"}, origin=(9, 0), step=0.0005)


@pytest.fixture(scope="module")
def fleet(shared_site):
    """The version old was valid until a day before the drives. Since then, new is."""
    central = shared_site.central()
    (satellite,) = shared_site.satellites("north", graph="town")
    for version, town, days in (("old", RENAMED, 9), ("new", TOWN, 1)):
        central.client.import_version(town.write(shared_site.folder / "t.osm"), "town", version)
        valid_from = f"metadata/graphs/town/versions/{version}/validFrom"
        central.http.put(f"{valid_from}/{1000 * (START - days * DAY)}").raise_for_status()
        central.client.activate("town", version, force=True)
    slow = {"segmentId": TOWN.segment("DH")["id"], "speed": 3.6}
    central.client.write_layer("town", "speeds", [slow])
    return {"central": central, "satellite": satellite}


@pytest.fixture(params=["central", "satellite"])
def server(fleet, request):
    return fleet[request.param]


@pytest.fixture
def central(fleet):
    return fleet["central"]


def in_two_parts():
    return np.vstack([drive("sC"), drive("Ct", start=START + 3600)])


def test_a_client_gets_each_fix_and_each_passage(server):
    fixes = drive("ts")
    times = [datetime.fromtimestamp(time, UTC) for time in fixes[:, 2]]
    unknown = np.full(len(fixes), np.nan)
    (part,) = server.client.match("town", fixes[:, :2], times=times, headings=unknown)
    steps = part.passages
    assert [(s.segment_id, s.direction_tow) for s in steps] == passed("ED", "DC", "CB", "BA")
    shares = [(step.start_share, step.end_share) for step in steps]
    assert shares == [(0, 0.5), (0, 1), (0, 1), (0.5, 1)]
    seconds = [step.entered / 1000 - START for step in steps]
    assert seconds == pytest.approx(np.array([0, 3, 9, 15]) * STEP / 10, abs=0.1)
    assert (part.length, part.confidence) == pytest.approx((18 * STEP, 1), abs=0.1)
    assert shapely.from_wkt(part.geometry).coords[-1] == TOWN.locations["s"]
    assert [fix.index for fix in part.fixes] == list(range(len(fixes)))
    assert part.fixes[1].share == pytest.approx(0.5 - 20 / (6 * STEP), abs=0.001)


def test_gaps_modes_and_traces_without_times(central):
    fixes, match = in_two_parts(), central.client.match
    assert len(match("town", fixes[:, :2], times=fixes[:, 2])) == 2
    assert len(match("town", fixes[:, :2], times=fixes[:, 2], split_gaps=False)) == 1
    (walk,) = match("town", drive("CG", 4, 10)[:, :2], "old", mode="pedestrian")
    assert [(s.segment_id, s.entered) for s in walk.passages] == [(TOWN.segment("CG")["id"], None)]
    assert match("town", [(10, 1), (10, 1.001)]) == []


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"points": [(9, 0)]}, "at least 2 points"),
        ({"points": [(9, 0), (9, 91)]}, "point 2 .* out of range"),
        ({"times": [START]}, "2 points, but 1 times"),
        ({"times": [START, START - 1]}, "point 2 is earlier"),
        ({"times": ["noon", "later"]}, "'noon' is not a time"),
        ({"headings": [0, 400]}, "headings.1"),
        ({"mode": "boat"}, "mode must be one of"),
    ],
)
def test_a_bad_trace_is_refused_with_its_cause(central, given, cause):
    with pytest.raises(InvalidInput, match=cause):
        central.client.match("town", **{"points": [(9, 0), (9.001, 0)]} | given)


def osrm(server, fixes, query=""):
    coordinates = ";".join(f"{lon},{lat}" for lon, lat, _ in fixes)
    times = ";".join(str(int(time)) for time in fixes[:, 2])
    path = f"osrm/graphs/town/match/v1/driving/{coordinates}?timestamps={times}&{query}"
    return server.http.get(path).json()


def test_osrm_has_a_leg_for_each_fix_and_no_tracepoint_for_an_outlier(server):
    fixes = drive("st", interval=5)
    fixes[7, 1] += 0.005
    reply = osrm(server, fixes)
    (matching,), points = reply["matchings"], reply["tracepoints"]
    assert points.pop(7) is None
    assert [(p["matchings_index"], p["waypoint_index"], p["name"]) for p in points] == [
        (0, n, "Main") for n in range(len(points))
    ]
    distances = [leg["distance"] for leg in matching["legs"]]
    assert distances[:-1] == pytest.approx([50] * 6 + [100] + [50] * 12, abs=0.2)
    assert matching["distance"] == pytest.approx(18 * STEP, abs=0.1)


@pytest.mark.parametrize("nodes", ["sBDHGv", "sBFGHDt", "sBCGH", "sus"])
def test_osrm_measures_legs_alike_with_and_without_steps(central, nodes):
    """The drives are lawful, against a one-way street, along a footway, and with a U-turn."""
    fixes = drive(nodes, interval=3, noise=2)
    (brief,) = osrm(central, fixes)["matchings"]
    (full,) = osrm(central, fixes, "steps=true&annotations=true")["matchings"]
    for name in ("distance", "duration", "weight"):
        values = [[leg[name] for leg in matching["legs"]] for matching in (brief, full)]
        assert values[0] == pytest.approx(values[1], abs=0.16)
        assert brief[name] == pytest.approx(sum(values[0]))
    assert brief["distance"] == pytest.approx(30 * (len(fixes) - 1), abs=60)
    query = f"steps=true&waypoints=0;{len(fixes) - 1}"
    (leg,) = osrm(central, fixes, query)["matchings"][0]["legs"]
    assert sum(step["distance"] for step in leg["steps"]) == pytest.approx(brief["distance"])


def test_an_osrm_matching_lasts_as_long_as_the_route_along_it(central):
    (matching,) = osrm(central, drive("sDHv"))["matchings"]
    stops = ";".join("{},{}".format(*TOWN.locations[name]) for name in "sHv")
    (route,) = central.http.get(f"osrm/graphs/town/route/v1/driving/{stops}").json()["routes"]
    assert matching["duration"] == pytest.approx(route["duration"], abs=0.2)
    assert matching["duration"] > 3 * 55  # at the layer's 1 m/s


def test_osrm_gaps_tidy_and_waypoints(central):
    assert {p["matchings_index"] for p in osrm(central, in_two_parts())["tracepoints"]} == {0, 1}
    assert len(osrm(central, in_two_parts(), "gaps=ignore")["matchings"]) == 1
    tidy = osrm(central, drive("sB", interval=1), "tidy=true")
    assert [bool(point) for point in tidy["tracepoints"]] == [True, False] * 8 + [True, True]
    assert len(tidy["matchings"][0]["legs"]) == 9
    reply = osrm(central, drive("sB", interval=4), "waypoints=0;2;5")
    assert [p["waypoint_index"] for p in reply["tracepoints"]] == [0, None, 1, None, None, 2]
    legs = reply["matchings"][0]["legs"]
    assert [leg["distance"] for leg in legs] == pytest.approx([80, 87], abs=0.2)


def test_osrm_refuses_what_it_cannot_honour(central):
    fixes = drive("st", interval=5)
    assert osrm(central, fixes, "exclude=toll")["code"] == "NotImplemented"
    assert osrm(central, fixes[:2] + np.array([[0, 0, 0], [1, 1, 0]]))["code"] == "NoMatch"
    assert "seconds" in osrm(central, fixes * (1, 1, 1000))["message"]
    fixes[7, 1] += 0.005
    assert osrm(central, fixes, f"waypoints=0;7;{len(fixes) - 1}")["code"] == "NoMatch"


def matchtrack(server, fixes, query="", path="graphs/town/versions/current", **more):
    points = [{"x": x, "y": y, "z": 0.0, "timestamp": t * 1000, "hcr": "NaN"} for x, y, t in fixes]
    return server.http.post(f"{path}/matchtrack?{query}", json={"trackPoints": points} | more)


def test_the_qgis_plugin_matches_a_track(server):
    fixes = drive("sDHv", interval=20)
    query = "routingMode=car&outputVerbose=true&timeoutMs=600000"
    reply = matchtrack(server, fixes[::-1].tolist(), query, id=0, metadata={"startDate": None})
    assert reply.headers["content-type"] == "application/json"
    track = reply.json()
    segments = track.pop("segments")
    assert [(s["segmentId"], s["enteringThroughStartNode"]) for s in segments] == passed(
        "AB", "BC", "CD", "DH", "HG", "GF"
    )
    points = [(s["startPointIndex"], s["endPointIndex"]) for s in segments]
    assert points == [(0, 1), (1, 3), (3, 5), (5, 6), (6, 7), (7, 9)]
    assert [s["startSegment"] for s in segments] == [True] + [False] * 5
    line = shapely.from_wkt(segments[0]["geometry"])
    assert (segments[0]["name"], line.coords[:]) == ("Main", [(9, 0), (9.003, 0)])
    assert track == {
        "finished": True,
        "nrOfUTurns": 0,
        "nrOfShortestPathSearches": 0,
        "length": pytest.approx(27 * STEP, abs=2),
        "matchedFactor": pytest.approx(0, abs=0.1),
        "matchedPoints": 9,
        "certainPathEndSegmentId": TOWN.segment("DH")["id"],
    }


def test_matchtrack_tells_u_turns_gaps_and_a_start_segment(central):
    track = matchtrack(central, drive("sus").tolist()).json()
    turn = track["segments"][2]
    assert (len(track["segments"]), track["nrOfUTurns"], turn["uTurnSegment"]) == (5, 1, True)
    assert turn["enteringThroughStartNode"] is turn["leavingThroughStartNode"] is True
    assert (turn["length"], "name" in turn) == (0, False)
    segments = matchtrack(central, in_two_parts().tolist()).json()["segments"]
    assert [s["afterSkippedPart"] for s in segments] == [False, False, True, False]

    fixes, before = drive("ut").tolist(), TOWN.segment("BC")["id"]
    track = matchtrack(central, fixes, f"startSegmentId={before}").json()
    first, *_, last = track["segments"]
    assert (first["segmentId"], first["startPointIndex"], first["endPointIndex"]) == (before, 0, 0)
    assert last["endPointIndex"] == track["matchedPoints"] == len(fixes)


def test_matchtrack_takes_the_version_that_was_valid_at_the_start(central):
    def on(days, **more):
        fixes = drive("sC", start=START - days * DAY).tolist()
        return matchtrack(central, fixes, path="matching/graphs/town", **more)

    replies = on(0), on(5), on(5, metadata={"startDate": START * 1000})
    assert [reply.headers["Graphium-Version"] for reply in replies] == ["new", "old", "new"]
    assert (on(10).status_code, "no active version" in on(10).json()["message"]) == (500, True)


def test_matchtrack_without_a_match_or_with_bad_parameters(central):
    reply = matchtrack(central, [(10, 1, START), (10, 1.001, START + 9)])
    assert (reply.status_code, reply.content) == (200, b"")
    for query in ("routingMode=boat", "startSegmentId=1", "timeoutMs=0", "colour=red"):
        reply = matchtrack(central, drive("sC").tolist(), query)
        assert (reply.status_code, query.split("=")[0] in reply.json()["message"]) == (400, True)


def test_matchtrack_gives_up_after_its_timeout_and_serves_on(central):
    laps = drive("B" + "DHFB" * 100, interval=1, noise=5).tolist()
    for name in ("timeoutMs", "timeoutMS"):
        reply = matchtrack(central, laps, f"{name}=1")
        assert reply.status_code == 500
        assert reply.json()["message"] == "matching took more than 1 ms: raise timeoutMs"
    assert matchtrack(central, drive("sC").tolist()).json()["finished"]


def test_a_trace_that_is_too_long_is_refused(central):
    points = [(9 + n % 2 / 20, 0) for n in range(1000)]
    replies = (
        central.http.post("matching/graphs/town/match", json={"points": points}),
        matchtrack(central, [(*point, START + 100 * n) for n, point in enumerate(points)]),
    )
    for reply in replies:
        assert (reply.status_code, "at most 5,000 km" in reply.json()["message"]) == (413, True)


def test_the_central_reads_a_file_into_traces_that_can_be_matched(central):
    rows = [f"{van},{lon},{lat},{time:.0f}" for van in "ab" for lon, lat, time in drive("ts")]
    found = central.http.post("matching/traces", content="\n".join(["van,lon,lat,time", *rows]))
    assert [each["name"] for each in found.json()] == ["a", "b"]
    reply = central.http.post("matching/graphs/town/match", json=found.json()[0]["trace"])
    (part,) = reply.json()["matchings"]
    assert (len(part["passages"]), part["passages"][0]["entered"]) == (4, 1000 * START)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<gpx", "cannot read _x.gpx: it is not valid XML"),
        ("lon,lat\n" + "9,1\n" * 100_001, "more than 100,000 points"),
        ("van,lon,lat\n" + "".join(f"{n},9,1\n" for n in range(1001)), "more than 1,000 traces"),
    ],
    ids=["broken", "points", "traces"],
)
def test_a_file_of_traces_is_refused_with_its_cause(central, content, cause):
    reply = central.http.post("matching/traces?name=../x.gpx", content=content)
    assert cause in reply.json()["message"]
