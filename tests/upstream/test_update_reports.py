"""What the central, `status` and the metrics tell of updates."""

import pytest

from graphium import Client, errors
from tests.system.operations.scraping import Scrape
from tests.upstream.test_update import street


@pytest.fixture(scope="module")
def server(shared_site):
    return shared_site.central()


@pytest.fixture
def client(server, mirror, graph, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHIUM_CACHE", str(tmp_path / "cache"))
    server.client.set_source(graph, mirror.offer("town.osm.pbf", street("March"), "03-01"))
    return server.client


def test_a_version_that_fails_its_checks_shows_until_a_later_one_passes(
    server, client, mirror, graph
):
    client.update(graph, activate=True)
    mirror.offer("town.osm.pbf", street("April", ways=[1]), "04-01")
    for _ in range(2):
        with pytest.raises(errors.Unprocessable):
            client.update(graph, activate=True)

    fleet, scrape = client.fleet(graph), Scrape(server)
    success, failure = fleet.updates.last_success, fleet.updates.last_failure
    assert (success.version, success.message) == ("2026-03-01", "imported, published, activated")
    assert "2026-04-01 fails its checks" in failure.message
    assert [each.version for each in fleet.held_back] == ["2026-04-01"]
    assert scrape("update_failing", graph=graph) == scrape("versions_held_back", graph=graph) == 1
    assert scrape("update_success_timestamp_seconds", graph=graph) == success.time / 1000
    assert scrape("update_failure_timestamp_seconds", graph=graph) == failure.time / 1000
    assert scrape("updates_total", graph=graph, result="failed") == 2
    actions = [each.action for each in client.audit(graph)]
    assert [actions.count(each) for each in ("update", "update failed", "refuse")] == [1, 2, 1]
    printed = server.cli("status", graph).stdout
    assert "2026-03-01: imported, published, activated" in printed
    assert "The checks hold back 2026-04-01" in printed
    assert "length-lost" in printed
    assert f"The last update of {graph} failed" in server.cli("status").stdout

    mirror.offer("town.osm.pbf", street("May"), "05-01")
    client.update(graph)
    fleet = client.fleet(graph)
    assert (fleet.updates.failing, fleet.held_back) == (False, [])
    assert fleet.updates.last_failure == failure


@pytest.mark.parametrize("remedy", ["force", "delete"])
def test_an_operator_ends_the_holding_back(client, mirror, graph, remedy):
    client.update(graph, activate=True)
    mirror.offer("town.osm.pbf", street("April", ways=[1]), "04-01")
    with pytest.raises(errors.Unprocessable):
        client.update(graph)
    if remedy == "force":
        client.publish(graph, "2026-04-01", force=True)
    else:
        client.delete(graph, "2026-04-01")
    assert client.fleet(graph).held_back == []


def test_a_failed_download_is_reported_without_the_secrets_of_its_url(
    server, client, mirror, graph, monkeypatch
):
    monkeypatch.setenv("GRAPHIUM_SOURCE_SECRET", "pa55/word")
    client.set_source(graph, f"{mirror.url}/t0ken/k3y.pbf?key={{secret}}&other=s1gnature")
    with pytest.raises(errors.Unreachable):
        client.update(graph)
    told = client.fleet(graph).updates
    assert (told.failing, told.last_success, told.unfinished_since) == (True, None, None)
    assert told.last_failure.message == f"{mirror.url} answered 404 File not found"
    assert client.audit(graph)[0].detail == told.last_failure.message

    client.delete_source(graph)
    assert Scrape(server)("update_failing", graph=graph) == 0


def test_an_update_of_a_mistyped_graph_is_audited_and_counted(server, graph):
    with pytest.raises(errors.NotFound):
        server.client.update(graph)
    (entry,) = server.client.audit(graph)
    assert (entry.action, entry.detail) == ("update failed", f"there is no graph or view {graph}")
    assert Scrape(server)("updates_total", graph="", result="failed") == 1
    assert graph not in server.client.graphs()


def test_a_run_shows_as_unfinished_until_it_ends(server, client, mirror, graph):
    seen = []
    mirror.before_reply = lambda path: seen.append(server.client.fleet(graph).updates)
    with Client(server.url, "cron", client.add_user("cron", "operator", graphs=[graph])) as cron:
        cron.update(graph)
    ended = client.fleet(graph).updates
    assert seen[0].unfinished_since <= ended.last_success.time
    assert (ended.unfinished_since, ended.last_success.account) == (None, "cron")
