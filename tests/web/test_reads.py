"""The read routes, which a central and a satellite answer alike."""

import re

import httpx
import pytest
import shapely

from graphium import read
from graphium.web.routes.segments import MAX_IDS

GRAPH = "roads"


@pytest.fixture(scope="module")
def servers(shared_site, towns):
    central = shared_site.central()
    (satellite,) = shared_site.satellites("north", graph=GRAPH)
    for version in ("v1", "v2"):
        central.client.import_version(towns[version], GRAPH, version)
        central.client.activate(GRAPH, version)
    return {"central": central, "satellite": satellite}


@pytest.fixture(params=["central", "satellite"])
def server(request, servers):
    return servers[request.param]


def test_both_give_the_same_bytes(servers):
    for path in [
        "metadata/graphs",
        f"metadata/graphs/{GRAPH}/versions",
        f"metadata/graphs/{GRAPH}/versions/current",
        f"segments/graphs/{GRAPH}/versions/v1",
        f"segments/graphs/{GRAPH}/versions/current",
    ]:
        central, satellite = (server.http.get(path) for server in servers.values())
        assert central.status_code == 200
        assert central.content == satellite.content, path


def test_status_names_the_newest_and_the_current_version(server):
    status = server.http.get("status").json()
    assert (status["serverName"], status["runningImports"]) == (server.name, 0)
    assert status["graphStatuses"] == [
        {
            "graph": GRAPH,
            "originalGraph": GRAPH,
            "versionLastImported": "v2",
            "versionCurrentlyActive": "v2",
        }
    ]


@pytest.mark.parametrize(("asked", "served"), [("v1", "v1"), ("current", "v2"), ("CURRENT", "v2")])
def test_a_reply_names_its_version_and_may_not_be_cached(server, towns, asked, served):
    reply = server.read(GRAPH, asked)
    assert reply.headers["Graphium-Version"] == served
    assert reply.headers["Cache-Control"] == "no-store"
    assert reply.json()["graphVersionMetadata"]["version"] == served
    assert [each["id"] for each in reply.json()["waysegment"]] == read(towns[served])[
        "id"
    ].to_pylist()


@pytest.mark.parametrize("count", [1, 5, 500])
def test_segments_by_id_are_those_of_the_whole_graph(server, count):
    chosen = server.client.segments(GRAPH)[::3][:count]
    ids = [each["id"] for each in chosen]
    assert server.client.segments(GRAPH, ids=[*ids[::-1], ids[0], -1]) == chosen
    assert server.read(GRAPH, ids=ids).json()["waysegment"] == chosen


def test_no_ids_are_no_segments(server):
    assert server.client.segments(GRAPH, ids=[]) == []


@pytest.mark.parametrize("box", [(13.0021, 47.8021, 13.0042, 47.8033), (13.0, 47.8, 13.0153, 47.9)])
def test_segments_by_box_are_those_that_meet_it(server, box):
    area = shapely.box(*box)
    meeting = [
        s for s in server.client.segments(GRAPH) if area.intersects(shapely.from_wkt(s["geometry"]))
    ]
    assert meeting
    assert server.client.segments(GRAPH, bbox=box) == meeting


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ({"ids": "1,x"}, 400, "'x' is not a segment id"),
        ({"ids": "1.85E+14"}, 400, "not a segment id"),
        ({"ids": str(2**63)}, 400, "not a segment id"),
        ({"ids": ",".join(["1"] * (MAX_IDS + 1))}, 413, f"at most {MAX_IDS}"),
        ({"bbox": "1,2,3"}, 400, "west,south,east,north"),
        ({"bbox": "1,5,3,nan"}, 400, "west,south,east,north"),
        ({"bbox": "1,2,3,4", "ids": "1"}, 400, "not both"),
    ],
    ids=range(7),
)
def test_a_bad_query_is_named(server, query, status, cause):
    reply = server.read(GRAPH, **query)
    assert (reply.status_code, cause in reply.json()["message"]) == (status, True)


def test_what_does_not_exist_is_404_with_a_message(server):
    for reply in [server.read("nowhere"), server.read(GRAPH, "v9"), server.http.get("no/route")]:
        assert reply.status_code == 404
        assert reply.json().keys() == {"exception", "message"}


def test_a_satellite_refuses_local_changes(servers):
    satellite = servers["satellite"]
    assert (
        satellite.http.put(f"metadata/graphs/{GRAPH}/versions/v1/state/ACTIVE").status_code == 409
    )
    assert satellite.http.post(f"segments/graphs/{GRAPH}/versions/v3").status_code == 409


def test_the_api_description_loads_nothing_from_elsewhere(server):
    page = server.http.get("docs").text
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", page)
    assert len(links) >= 3
    for link in links:
        assert link.startswith(("/", "../"))
        assert server.http.get(httpx.URL(f"{server.url}/docs").join(link)).status_code == 200
