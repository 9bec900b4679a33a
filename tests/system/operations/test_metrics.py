"""What the servers tell Prometheus, and the rules and the dashboard that are made of it."""

import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from graphium import errors
from tests.support.backends import database
from tests.support.needs import ROOT, program
from tests.support.servers import ADMIN, eventually, reserve_port
from tests.system.operations.puppet import Puppet
from tests.system.operations.scraping import Scrape
from tests.system.operations.shipped import TUTORIAL, adapted, running

GRAPH, DAY = "roads", 86_400
REQUESTS = "http_request_duration_seconds_count"


@pytest.fixture(scope="module")
def fleet(shared_site, towns):
    """A satellite that went from v1 to v2, whose data is ten days old."""
    central = shared_site.central(hold_timeout=600)
    (satellite,) = shared_site.satellites("north", graph=GRAPH, workers=2)
    for version in ("v1", "v2"):
        central.client.import_version(towns[version], GRAPH, version)
    ten_days_ago = int((time.time() - 10 * DAY) * 1000)
    route = f"metadata/graphs/{GRAPH}/versions/v2/validFrom/{ten_days_ago}"
    central.http.put(route).raise_for_status()
    for version in ("v1", "v2"):
        central.client.activate(GRAPH, version)
    assert satellite.current(GRAPH) == "v2"
    return central, satellite


def test_a_rollout_shows_on_both_servers(fleet):
    for server in fleet:
        scrape = Scrape(server)
        (current,) = scrape.find("current_info")
        assert current.labels == {"graph": GRAPH, "version": "v2"}
        assert scrape("current_age_seconds", graph=GRAPH) == pytest.approx(10 * DAY, abs=3600)
        assert scrape("ready") == 1
        assert 0 < scrape("disk_free_bytes") < scrape("disk_size_bytes")
    central = fleet[0]
    eventually(lambda: Scrape(central)("members_behind") == 0)
    scrape = Scrape(central)
    assert scrape("jobs_total", graph=GRAPH, kind="import", result="done") == 2
    assert scrape("jobs_total", graph=GRAPH, kind="activation", result="done") == 2
    assert scrape("jobs_total", graph=GRAPH, result="failed") == 0
    assert scrape("hold_duration_seconds_count", graph=GRAPH) == 2
    assert scrape("versions", graph=GRAPH, state="ACTIVE") == 2
    assert scrape("members", graph=GRAPH, group="all") == 1

    plan = central.http.get(f"graphs/{GRAPH}/preview?groupname=all&protocol=2").json()
    size = plan["keep"]["v1"]["manifest"]["parts"]["segments"]["size"]
    shipped = "http_response_bytes_total"
    assert scrape(shipped, route="/graphs/{graph}/files/{sha256}") == size
    assert 0 < scrape(shipped, route="/graphs/{graph}/deltas/{digest}") < size


def test_prometheus_scrapes_all_that_the_dashboard_and_the_alerts_ask_for(fleet, tmp_path):
    central, satellite = fleet
    (tmp_path / "password").write_text(ADMIN[1] + "\n")
    replacements = {
        "15s": "500ms",
        "[alerts.yml]": f"[{TUTORIAL / 'alerts.yml'}]",
        "username: prometheus": f"username: {ADMIN[0]}",
        "/run/secrets/prometheus-password": tmp_path / "password",
        "central:8080": f"127.0.0.1:{central.port}",
        "satellite-1:8080, satellite-2:8080": f"127.0.0.1:{satellite.port}",
    }
    panels = json.loads((TUTORIAL / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    with reserve_port() as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        command = [program("prometheus"), f"--web.listen-address={address}"]
        command += [f"--config.file={adapted('prometheus.yml', tmp_path, replacements)}"]
        command += [f"--storage.tsdb.path={tmp_path / 'series'}"]
        with (
            httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False) as http,
            running(command, tmp_path / "log", http, "-/ready"),
        ):

            def ask(route, **query):
                return http.get(f"api/v1/{route}", params=query).raise_for_status().json()["data"]

            eventually(lambda: ask("query", query="sum(graphium_ready) == 2")["result"])
            for query in queries:
                filled = query.replace("$graph", GRAPH).replace("$__rate_interval", "1m")
                eventually(lambda filled=filled: ask("query", query=filled)["result"])
            rules = [rule for group in ask("rules")["groups"] for rule in group["rules"]]
            scraped = set(ask("label/__name__/values"))

    assert {rule["lastError"] for rule in rules if "lastError" in rule} == set()
    asked = " ".join([*queries, *(rule["query"] for rule in rules)])
    assert "graphium_diverged" in asked
    assert set(re.findall(r"graphium_\w+", asked)) <= scraped


@pytest.mark.parametrize("server", [0, 1], ids=["central", "satellite"])
def test_the_metrics_are_well_formed_and_documented(fleet, server):
    text = Scrape(fleet[server]).text
    subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True)
    documented = re.findall(r"`(graphium_\w+)", (ROOT / "docs/reference/monitoring.md").read_text())
    assert set(re.findall(r"# TYPE (\w+)", text)) <= set(documented)


def test_a_member_that_holds_everyone_up(fleet):
    """The satellite stays ready through a hold, and leaves the load balancer in a long one."""
    central, satellite = fleet
    puppet = Puppet(central.http, GRAPH)
    states = ["members", "members_behind", "members_failing", "members_silent"]
    hook = {"name": "hooks", "behind": True, "error": "the switch failed"}
    for readiness, expected in [
        ({"ready": ["v1"], "errors": {"v2": "no room"}}, [2, 1, 1, 0]),
        ({"ready": ["v1", "v2"], "consumers": [hook]}, [2, 1, 1, 0]),
        ({"ready": ["v1", "v2"]}, [2, 0, 0, 0]),
    ]:
        puppet.sync(**readiness).raise_for_status()
        assert [Scrape(central)(name, graph=GRAPH) for name in states] == expected

    def is_holding():
        return "waiting to learn" in (satellite.subscription(GRAPH).problem or "")

    with ThreadPoolExecutor() as threads:
        rollback = threads.submit(central.client.rollback, GRAPH)
        puppet.reach("check")
        puppet.agree()
        eventually(is_holding)
        assert satellite.http.get("ready").status_code == 503  # after the gate's five seconds
        scrape = Scrape(central)
        assert scrape("holding_seconds", graph=GRAPH) >= 5
        assert scrape("jobs_running", graph=GRAPH, kind="rollback") == 1

        probe = threads.submit(satellite.http.get, "ready")
        time.sleep(0.3)
        assert not probe.done()
        central.client.cancel(GRAPH)
        assert probe.result().status_code == 200
        assert isinstance(rollback.exception(), errors.RolloutFailed)
    puppet.leave()

    scrape = Scrape(central)
    assert scrape("jobs_total", graph=GRAPH, kind="rollback", result="failed") == 1
    assert scrape("holding_seconds", graph=GRAPH) == 0
    holds = "hold_duration_seconds"
    assert scrape(f"{holds}_count", graph=GRAPH) == 3
    assert scrape(f"{holds}_bucket", graph=GRAPH, le="5.0") <= 2
    assert scrape(f"{holds}_sum", graph=GRAPH) >= 5


def test_every_worker_reports_the_requests_of_all_even_of_a_dead_one(fleet):
    satellite = fleet[1]
    workers = [each for each in satellite.children() if "spawn_main" in " ".join(each.cmdline())]
    assert len(workers) == 2
    size = 0
    for resting in workers:
        resting.suspend()
        try:
            with httpx.Client(
                base_url=satellite.url, auth=ADMIN, timeout=60, trust_env=False
            ) as http:
                size += sum(len(http.get("metadata/graphs").content) for _ in range(5))
        finally:
            resting.resume()
    workers[0].kill()
    satellite.http.headers["Connection"] = "close"

    def scrape_again():
        try:
            return Scrape(satellite)
        except httpx.TransportError:  # the kept connection was to the dead one
            return None

    scrape = eventually(scrape_again)
    assert scrape(REQUESTS, method="GET", route="/metadata/graphs", status="200") == 10
    assert scrape("http_response_bytes_total", route="/metadata/graphs") == size


def test_clients_cannot_make_up_labels(fleet):
    central = fleet[0]
    central.http.get("made-up")
    central.http.get("segments/graphs/made-up/versions/made-up?ids=1")
    central.http.get("made-up", auth=None)
    central.http.request("PROPFIND", "status")
    empty = {"file": ("made-up.json", b"")}
    central.http.post("segments/graphs/made-up/versions/v1", files=empty)

    scrape = Scrape(central)
    assert "made-up" not in scrape.text
    assert scrape(REQUESTS, route="none", status="404") == 1
    assert scrape(REQUESTS, route="none", status="401") == 1
    assert scrape(REQUESTS, method="other", route="/status", status="405") == 1
    assert scrape("jobs_total", graph="", kind="import", result="failed") == 1


def test_an_account_sees_only_its_graphs(fleet):
    central = fleet[0]
    for graph, sees in [(GRAPH, True), ("elsewhere", False)]:
        account = graph, central.client.add_user(graph, "reader", graphs=[graph])
        scrape = Scrape(central, auth=account)
        assert (GRAPH in scrape.text) == sees
        assert scrape("ready") == 1


def test_replicas_on_postgresql_agree(site, towns):
    with database() as url:
        options = {"database_url": url, "storage_url": site.folder / "store"}
        first = site.central(**options)
        first.client.import_version(towns["v1"], GRAPH, "v1")
        puppet = Puppet(first.http, GRAPH)
        first.http.put(f"metadata/graphs/{GRAPH}/versions/v1/state/ACTIVE?wait=false")
        for phase in ("check", "hold"):
            puppet.reach(phase)
            puppet.agree()
        second = site.central(**options)
        for scrape in map(Scrape, (first, second)):
            assert scrape("jobs_total", graph=GRAPH) == 2
            assert scrape("hold_duration_seconds_count", graph=GRAPH) == 1
            assert scrape("members", graph=GRAPH) == 1
        site.close()
