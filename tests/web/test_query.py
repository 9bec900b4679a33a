"""Queries over HTTP, and RDF as a version."""

import gzip
import json
import re
from dataclasses import replace

import pytest

from graphium import Client, errors
from tests.support.in_process import graphium
from tests.support.queries import DIRECTOR, FILMS, TOWN, bare, saved
from tests.support.servers import eventually


@pytest.fixture(scope="module")
def central(shared_site):
    return shared_site.central()


@pytest.fixture(scope="module")
def satellite(shared_site, central):
    return shared_site.satellites("north", query_depth=5)[0]


@pytest.fixture(scope="module")
def films(shared_site, central, satellite):
    """Two versions of RDF, of which v1 is current. v2 has another name for Steven."""
    satellite.subscribe("films", central)
    first = saved(shared_site.folder, gzip.compress(FILMS.encode()), "v1.rdf.gz")
    done = central.cli("import", first, "--graph", "films", "--version", "v1")
    assert "8 triples, 3 entities, 4 predicates" in done.stdout
    central.client.activate("films", "v1")
    second = saved(shared_site.folder, FILMS.replace('"Steven"', '"Steve"'), "v2.nt")
    central.client.import_version(second, "films", "v2")
    return second


@pytest.fixture(scope="module")
def town(shared_site, central, satellite):
    """Two versions of roads, of which v2 is current. It has the first way reversed."""
    satellite.subscribe("town", central)
    turned = replace(TOWN, ways={"BA": TOWN.ways["AB"], "BC": "name=Middle"}, restrictions=[])
    for version, drawn in (("v1", TOWN), ("v2", turned)):
        path = drawn.write(shared_site.folder / f"{version}.osm.pbf")
        central.client.import_version(path, "town", version)
        central.client.activate("town", version, force=True)
    return turned


def test_rdf_is_published_activated_and_rolled_back(central, satellite, films):
    def names():
        return {
            each.client.query("films", DIRECTOR)["me"][0]["name.en"]
            for each in (central, satellite)
        }

    assert names() == {"Steven"}
    central.client.activate("films", "v2")
    assert names() == {"Steve"}
    central.client.rollback("films")
    assert names() == {"Steven"}
    reply = satellite.http.post("query/graphs/films/versions/v2", content=DIRECTOR)
    assert reply.headers["Graphium-Version"] == "v2"
    assert reply.json() == json.loads(graphium("query", films, "-", input=DIRECTOR).stdout)
    assert reply.json() == json.loads(satellite.cli("query", "films@v2", DIRECTOR).stdout)


def test_a_lost_copy_of_rdf_is_made_again(central, films):
    for copy in (central.data / "cache").glob("*.arrow"):
        copy.unlink()
    assert central.client.query("films", DIRECTOR, "v2")["me"][0]["name.en"] == "Steve"


def test_no_read_fails_on_rdf(central, satellite, films):
    names = {"graph": "films", "version": "v1", "old": "v1", "new": "v2", "layer": "speeds"}
    for server in (central, satellite):
        refused = set()
        for path, methods in server.http.get("openapi.json").json()["paths"].items():
            if "get" in methods and "{graph}" in path and "events" not in path:
                url = re.sub(r"{(\w+)}", lambda name: names.get(name[1], "1"), path[1:])
                query = {"coords": "1,1;2,2"} if path.startswith("/routing") else {"ids": "1"}
                reply = server.http.get(url, params=query)
                assert reply.status_code < 500, (url, reply.text)
                if reply.status_code == 409 and "holds RDF" in reply.text:
                    refused.add(path.split("/")[1])
        assert refused >= {"segments", "routing", "tiles", *["diff"] * (server is central)}


def test_what_needs_roads_refuses_rdf(central, films):
    client = central.client
    for attempt in (
        lambda: client.graphql("films", "{ version }"),
        lambda: client.create_view("some", "films", where="frc = 1"),
        lambda: client.write_layer("films", "notes", [{"segmentId": 1, "note": "x"}]),
    ):
        with pytest.raises(errors.Conflict, match="holds RDF"):
            attempt()
    assessment = client.check("films", "v2")
    assert "this is RDF" in str(assessment.verdicts[0])
    assert not assessment.failures


def test_a_graph_never_mixes_kinds(shared_site, central, films, town):
    roads, client = shared_site.folder / "v1.osm.pbf", central.client
    for path, graph in ((roads, "films"), (films, "town")):
        with pytest.raises(errors.Conflict, match="is of the kind"):
            client.import_version(path, graph, "v9")
    with pytest.raises(errors.InvalidInput, match="cannot be in one version"):
        client.import_version([roads, films], "both", "v1")
    with pytest.raises(errors.InvalidInput, match="are for roads"):
        client.import_version(films, "cut", "v1", bounds="0,0,1,1")


def test_layers_and_lineage_on_both_servers(central, satellite, town):
    old, new, middle = TOWN.segment("AB")["id"], town.segment("BA")["id"], town.segment("BC")["id"]
    central.client.write_layer("town", "notes", [{"segmentId": new, "note": "bumpy"}])
    central.client.write_layer("town", "waits", [{"segmentId": new, "toSegmentId": middle, "s": 9}])
    query = """query ($id: ID!) { version segment(id: $id) {
        records { layer data }  none: records(layer: "waits") { layer }
        turns { to { id } records(layer: "waits") { data } }
        lineage(version: "v1") { segmentId flipped start end }
    } }"""

    def check(server):
        answer = server.client.graphql("town", query, variables={"id": new})
        turns = {int(turn["to"]["id"]): turn["records"] for turn in answer["segment"].pop("turns")}
        assert {id: found for id, found in turns.items() if found} == {middle: [{"data": {"s": 9}}]}
        segment = {
            "records": [{"layer": "notes", "data": {"note": "bumpy"}}],
            "none": [],
            "lineage": [{"segmentId": str(old), "flipped": True, "start": 0, "end": 1}],
        }
        return answer == {"version": "v2", "segment": segment}

    assert check(central)
    eventually(lambda: check(satellite))
    answer = satellite.client.query("town", f"{{ me(_xid_: {old}) {{ segment.name.de }} }}", "v1")
    assert bare(answer) == {"me": [{"segment.name.de": "Hochstraße"}]}
    with pytest.raises(errors.NotFound, match="v7"):
        satellite.client.graphql("town", query.replace("v1", "v7"), variables={"id": new})


def test_a_reader_may_ask(central, town):
    central.client.add_user("reader", "reader", password="a reader's secret")
    with Client(central.url, "reader", "a reader's secret") as reader:
        assert reader.graphql("town", "{ version }") == {"version": "v2"}
    done = central.cli("query", "town@v1", "{ version }", "--graphql")
    assert json.loads(done.stdout) == {"data": {"version": "v1"}}


def test_refusals_over_http(satellite, films, town):
    reply = satellite.http.post("graphql/graphs/town/versions/v1", json={"query": "{\n  versio }"})
    assert (reply.status_code, reply.json()["exception"]) == (400, "InvalidInput")
    assert reply.json()["errors"][0]["locations"] == [{"line": 2, "column": 3}]
    for content, status, message in [
        ("{ me(_xid_: steven) {" + "a {" * 5 + "}" * 7, 413, "at most 5 levels"),
        (" " * 100_000, 413, "at most 64 KiB"),
        ("{ me ", 400, "line 1, column 6"),
        (b"\xff", 400, "UTF-8"),
    ]:
        reply = satellite.http.post("query/graphs/films/versions/v1", content=content)
        assert (reply.status_code, message in reply.json()["message"]) == (status, True)
    for text in (
        '{"query": "{ \\ud800 }"}',
        '{"query": "{ version }", "operationName": "\\ud800"}',
    ):
        json_type = {"Content-Type": "application/json"}
        reply = satellite.http.post(
            "graphql/graphs/town/versions/v1", content=text, headers=json_type
        )
        assert reply.status_code == 400
