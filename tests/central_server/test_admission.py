"""The checks, the diff and the lineage on a running central."""

import asyncio
import json
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest

from central_server.central import Central
from central_server.checks import results
from central_server.derived.comparisons import Comparison
from central_server.settings import CentralSettings
from graphium import comparison, errors
from graphium.checks.verdicts import Assessment
from tests.support.checked_towns import MAPS, TOWN, forced, start
from tests.support.osm_samples import first_blocks, long_street


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    return {name: town.write(folder / f"{name}.osm") for name, town in MAPS.items()}


@pytest.fixture(scope="module")
def server(shared_site):
    return shared_site.central()


@pytest.fixture(scope="module")
def stored(server, files):
    """A graph that no test changes: `town` is current, and the others are INITIAL."""
    start(server, "stored", files, "grown", "cut")
    return "stored"


def test_a_version_that_was_published_before_any_was_current_is_checked_later(server, graph, files):
    server.client.import_version(files["cut"], graph, "cut")
    server.client.publish(graph, "cut")
    with pytest.raises(errors.Unprocessable, match="network-left"):
        start(server, graph, files).activate(graph, "cut")


def test_an_import_lists_the_new_suspects(server, graph, files, tmp_path):
    client = start(server, graph, files)
    doubled = replace(TOWN, ways=TOWN.ways | {"HGF": "name=Low Road"}).write(tmp_path / "a.osm")
    shown = server.cli("import", doubled, "--graph", graph, "--version", "v2").stdout
    assert "1 new place may be mapped wrongly" in shown
    assert "doubled-road of 891 m: Low Road (ways 5, 8)" in shown
    client.activate(graph, "v2")
    assert server.http.get(f"checks/graphs/{graph}").json()[-1]["newSuspects"]["total"] == 1
    client.import_version(doubled, graph, "v3")
    assert client.check(graph, "v3").new_suspects.total == 0


def test_a_failing_version_gets_no_further_until_it_is_forced(central, graph, files):
    client = start(central, graph, files, "cut")
    client.set_group(graph, "canary", None)
    for state in ("PUBLISH", "ACTIVE"):
        for query in ({}, {"groupname": "canary"}, {"wait": False}):
            route = f"metadata/graphs/{graph}/versions/cut/state/{state}"
            reply = central.http.put(route, params=query)
            assert reply.status_code == 422
    assert f"way {TOWN.way_id('CD')}," in reply.json()["message"]
    assert "network-left is 33.3" in reply.json()["message"]
    assert client.metadata(graph, "cut").state == "INITIAL"
    assert not forced(client, graph)

    client.publish(graph, "cut", "canary", force=True)
    client.activate(graph, "cut")
    (entry,) = forced(client, graph)
    assert (entry.account, entry.version) == ("admin", "cut")
    assert "network-left" in entry.detail
    assert client.rollback(graph) == "town"


def test_admission_compares_with_what_is_current_by_then(server, graph, files):
    client = start(server, graph, files, "grown")
    client.import_version(files["town"], graph, "again")
    assert not client.check(graph, "again").failures
    client.activate(graph, "grown")
    with pytest.raises(errors.Unprocessable, match="against grown"):
        client.activate(graph, "again")


def test_a_late_comparison_of_a_replaced_version_erases_no_verdicts(server, graph, files):
    client = start(server, graph, files, "grown")
    replica = Central(CentralSettings(data=server.data))

    async def overtake():
        key = await replica.catalog.ask(results.key_of, await replica.graphs.get(graph), "grown")
        client.import_version(files["cut"], graph, "grown", overwrite=True)
        late = partial(results.save_comparison, key=key, found=Comparison(verdicts=[]))
        _, now = await replica.graphs.change(graph, "admin", late)
        return await replica.catalog.ask(results.last_assessments, now)

    with closing(replica.catalog):
        assert [each.version for each in asyncio.run(overtake()) if each.failures] == ["grown"]


def test_an_overwritten_version_is_judged_anew(server, graph, files):
    client = start(server, graph, files, "grown")
    client.import_version(files["cut"], graph, "grown", overwrite=True)
    with pytest.raises(errors.Unprocessable):
        client.publish(graph, "grown")


def test_a_canary_is_the_baseline_until_the_central_has_a_version(server, graph, files):
    client = server.client
    client.import_version(files["town"], graph, "town", tags={"origin": "a drawing"})
    assert client.metadata(graph, "town").tags["origin"] == "a drawing"
    assert {verdict.outcome for verdict in client.check(graph, "town").verdicts} == {"skipped"}
    for group in ("canary", "rest"):
        client.set_group(graph, group, None)
    client.activate(graph, "town", "canary")
    client.import_version(files["cut"], graph, "cut")
    with pytest.raises(errors.Unprocessable, match="against town"):
        client.activate(graph, "cut", "canary")


def test_settings_apply_to_a_version_that_is_imported_already(central, graph, files):
    client = start(central, graph, files, "cut")
    client.set_thresholds(graph, length_lost=6)
    client.set_thresholds(graph, network_left=None)
    client.add_reference_route(graph, "across", [TOWN.locations[node] for node in "AJ"])
    thresholds = client.check_settings(graph).thresholds
    assert (thresholds.length_lost, thresholds.network_left, thresholds.roads_gone) == (6, None, 10)
    assert [verdict.title for verdict in client.check(graph, "cut").failures] == [
        "route-longer across"
    ]
    client.remove_reference_route(graph, "across")
    client.activate(graph, "cut")
    actions = {entry.action for entry in client.audit(graph)}
    assert actions >= {"set thresholds", "set reference route", "remove reference route"}


@pytest.mark.parametrize(
    ("method", "part", "body"),
    [
        ("PATCH", "thresholds", '{"lenghtLost": 3}'),
        ("PATCH", "thresholds", '{"lengthLost": -1}'),
        ("PATCH", "thresholds", '{"lengthLost": NaN}'),
        ("POST", "routes", '{"name": "a", "points": [[9, 0]]}'),
        ("POST", "routes", '{"name": "a", "points": [[9, 0], [9, 100]]}'),
    ],
)
def test_bad_settings_are_refused(server, stored, method, part, body):
    headers = {"Content-Type": "application/json"}
    route = f"graphs/{stored}/checks/{part}"
    assert server.http.request(method, route, content=body, headers=headers).status_code == 400


def test_records_written_after_the_import_count(server, graph, files, tmp_path):
    client = start(server, graph, files)
    client.set_thresholds(graph, length_lost=None, network_left=None)
    client.import_version(files["cut"], graph, "cut")
    assert not client.check(graph, "cut").failures
    ids = [TOWN.segment(name)["id"] for name in ("CD", "BG")]
    (tmp_path / "tolls.csv").write_text("segment_id,toll\n" + "".join(f"{id_},2\n" for id_ in ids))
    client.load_layer(graph, "tolls", tmp_path / "tolls.csv")
    with pytest.raises(errors.Unprocessable, match="records-orphaned tolls is 50%"):
        client.publish(graph, "cut")
    (place,) = client.check(graph, "cut").failures[0].places
    assert (place.segment_id, place.way_id) == (ids[0], TOWN.way_id("CD"))

    client.activate(graph, "cut", force=True)
    client.rollback(graph)
    client.set_thresholds(graph, records_orphaned=None)
    today = client.check(graph, "cut")
    assert (today.failures, today.forced.startswith("records-orphaned tolls")) == ([], True)
    first, listed = map(Assessment.model_validate, server.http.get(f"checks/graphs/{graph}").json())
    assert [verdict.title for verdict in listed.failures] == ["records-orphaned tolls"]
    assert (first.forced, listed.forced) == (None, today.forced)


def test_an_update_that_empties_a_view_is_stopped(server, graph, files, tmp_path):
    client = server.client
    client.import_version(files["grown"], graph, "grown")
    client.activate(graph, "grown")
    client.create_view(f"{graph}_main", graph, where="streetType = 'primary'")
    client.create_view(f"{graph}_same", graph, area=around("A"))
    demoted = replace(TOWN, ways=TOWN.ways | {"HI": ""}).write(tmp_path / "demoted.osm")
    client.import_version(demoted, graph, "demoted")
    with pytest.raises(errors.Unprocessable, match=f"view-lost {graph}_main is 100%"):
        client.publish(graph, "demoted")
    (failure,) = client.check(graph, "demoted").failures
    assert [place.way_id for place in failure.places] == [MAPS["grown"].way_id("HI")]


def around(node):
    lon, lat = TOWN.locations[node]
    return f"{lon - 1e-5:f},{lat - 1e-5:f},{lon + 1e-5:f},{lat + 1e-5:f}"


def test_a_first_version_must_be_whole_and_have_the_reference_routes(server, graph, tmp_path):
    client, cut = server.client, tmp_path / "cut.osm.pbf"
    cut.write_bytes(first_blocks(long_street(tmp_path / "whole.osm.pbf"), -1))
    client.import_version(cut, graph, "cut")
    client.add_reference_route(graph, "swapped", [(47, 9), (47, 9.01)])
    with pytest.raises(errors.Unprocessable, match=r"(?s)swapped: it does not exist.*input-cut"):
        client.activate(graph, "cut")
    client.remove_reference_route(graph, "swapped")
    client.publish(graph, "cut", force=True)
    client.activate(graph, "cut")
    assert client.check(graph, "cut").forced.startswith("input-cut")


def test_the_commands(server, graph, files):
    start(server, graph, files)
    imported = server.cli("import", files["cut"], "--graph", graph, "--version", "cut")
    assert imported.returncode == 0
    assert "Changes from town to cut" in imported.stdout
    assert f"way {TOWN.way_id('CD')}, segment" in imported.stdout
    checked = server.cli("check", graph, "cut", "--json")
    assert (checked.returncode, json.loads(checked.stdout)["against"]) == (1, "town")
    refused = server.cli("activate", graph, "cut")
    assert (refused.returncode, "--force" in refused.stderr) == (1, True)
    assert server.cli("activate", graph, "cut", "--force").returncode == 0
    assert "2.5%" in server.cli("checks", "set", graph, "length-lost", "2.5%").stdout
    assert "published by force: length-lost" in server.cli("check", graph, "cut").stdout
    afar = server.cli("checks", "add-route", graph, "west", "-9,1", "-9,2")
    assert (afar.returncode, "longitude, then latitude" in afar.stderr) == (1, True)
    assert not server.client.check_settings(graph).routes


def test_the_routes_give_what_the_library_gives(server, stored, tmp_path):
    client, tables = server.client, [MAPS[name].graph() for name in ("grown", "cut")]
    expected = comparison.diff(*tables)
    assert client.diff(stored, "grown", "cut") == expected.summary
    assert client.lineage(stored, "grown", "cut") == expected.lineage
    client.export_diff(stored, "grown", "cut", tmp_path / "map.geojson", "geojson")
    assert (tmp_path / "map.geojson").read_bytes() == b"".join(expected.geojson())
    printed = server.cli("diff", f"{stored}@grown", f"{stored}@cut", "--json").stdout
    assert printed.encode() == b"".join(expected.json())

    reply = server.http.get(f"lineage/graphs/{stored}/versions/current/to/cut")
    assert [reply.headers[f"Graphium-{each}Version"] for each in ("Old-", "")] == ["town", "cut"]
    gone = [row["oldId"] for row in reply.json() if row["newId"] is None]
    assert gone == [TOWN.segment("CD")["id"]]
    with pytest.raises(errors.NotFound):
        client.diff(stored, "town", "unknown")


def test_a_view_has_its_own_diff(server, stored):
    server.client.create_view("residential", stored, where="streetType = 'residential'")
    assert server.client.diff("residential", "grown", "cut").removed == 1
