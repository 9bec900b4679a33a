"""`graphium update`, against a local web server, a central and a satellite."""

import json
import os
import signal
import subprocess
import sys

import pytest

from graphium import errors
from graphium.client.updates import Update
from tests.support.in_process import graphium
from tests.support.maps import save_opl
from tests.support.servers import ADMIN, clean_environment


def street(name, ways=(1, 2, 3)):
    nodes = [f"n{n} v1 x9.00{n} y47" for n in range(1, 5)]
    roads = [f"w{w} v1 Thighway=primary,name={name} Nn{w},n{w + 1}" for w in ways]
    return "\n".join([*nodes, *roads, ""])


@pytest.fixture(scope="module")
def servers(shared_site):
    return shared_site.central(), *shared_site.satellites("north")


@pytest.fixture
def client(servers, mirror, graph, tmp_path, monkeypatch):
    """Of a central whose new graph has a source and a subscriber, and no version."""
    central, satellite = servers
    monkeypatch.setenv("GRAPHIUM_CACHE", str(tmp_path / "cache"))
    central.client.set_source(graph, mirror.offer("town.osm.pbf", street("March"), "03-01"))
    satellite.subscribe(graph, central)
    return central.client


def served(servers, graph):
    return [each["name"] for each in servers[1].client.segments(graph)]


def test_each_change_of_the_data_or_the_edits_makes_one_version(
    servers, client, mirror, graph, tmp_path
):
    assert client.update(graph) == Update(version="2026-03-01", imported=True, published=True)
    assert servers[1].current(graph) == 404
    assert client.update(graph) == Update(version="2026-03-01")
    assert client.update(graph, activate=True) == Update(version="2026-03-01", activated=True)
    assert client.update(graph, activate=True) == Update(version="2026-03-01")

    url = mirror.offer("town.osm.pbf", street("April"), "04-01")
    edits = save_opl(tmp_path / "edits.osc", "w2 v2 Thighway=primary,name=Ours Nn2,n3")
    client.set_source(graph, url, edits=[edits])
    assert client.update(graph, activate=True).version == "2026-04-01"
    assert served(servers, graph) == ["April", "Ours", "April"]

    client.set_source(graph, url, keep_source=True)
    assert client.update(graph, activate=True).version == "2026-04-01.2"
    assert served(servers, graph) == ["April"] * 3
    assert client.metadata(graph).valid_from == 1_775_001_600_001  # just after 1 April began
    assert len(client.attachments(graph, "current")) == 1

    mirror.offer("town.osm.pbf", street("March"), "03-01")
    with pytest.raises(errors.Conflict, match="has the map of 2026-03-01"):
        client.update(graph, activate=True)
    assert len(client.versions(graph)) == 3


def test_an_update_tells_what_it_does_to_each_layer(client, mirror, graph):
    client.update(graph, activate=True)
    client.write_layer(graph, "tolls", [{"way_id": 1}])
    mirror.offer("town.osm.pbf", street("April"), "04-01")
    (verdict,) = client.update(graph).layers
    assert (verdict.subject, verdict.value) == ("tolls", 0)


def test_what_one_group_has_got_is_published_to_the_rest(client, graph):
    client.set_group(graph, "canary", None)
    assert client.update(graph, group="canary").published
    assert not client.update(graph, group="canary").published
    assert client.update(graph) == Update(version="2026-03-01", published=True)
    assert [each.published for each in client.fleet(graph).groups] == [["2026-03-01"]] * 2


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"highway_types": ["motorways"]}, "not a highway type"),
        ({"bounds": "1,2,3"}, "area"),
        (
            {"edits": ["ftp://me:pw@host/a.osm"]},
            "URL that starts with ftp://: [^@]*$",
        ),
    ],
)
def test_a_source_that_cannot_work_is_refused_at_once(servers, mirror, graph, mistake, cause):
    with pytest.raises(errors.InvalidInput, match=cause):
        servers[0].client.set_source(graph, f"{mirror.url}/town.osm.pbf", **mistake)


def test_a_bad_or_withdrawn_version_stays_out(servers, client, mirror, graph, tmp_path):
    client.update(graph, activate=True)
    mirror.offer("town.osm.pbf", street("Cut", ways=[1]), "04-01")
    for _ in range(2):
        with pytest.raises(errors.Unprocessable, match="length"):
            client.update(graph, activate=True)
    client.delete(graph, "2026-04-01")
    assert client.update(graph, activate=True).held_back == "it was deleted"

    mirror.offer("town.osm.pbf", street("May"), "05-01")
    assert client.update(graph, activate=True).activated
    client.rollback(graph)
    assert "has since rolled back to" in client.update(graph, activate=True).held_back
    assert served(servers, graph) == ["March"] * 3
    assert len(client.versions(graph)) == 3

    route = f"segments/graphs/{graph}/versions/2026-05-01"
    servers[0].http.delete(route, params={"keepMetadata": False}).raise_for_status()
    deleted = Update(version="2026-05-01", held_back="it was deleted")
    assert client.update(graph, activate=True) == deleted
    url = client.source(graph).file
    client.set_source(graph, url, keep_source=True)
    assert client.update(graph) == deleted
    client.set_source(graph, url, edits=[save_opl(tmp_path / "ours.osc", "n2 v2 x9.0021 y47")])
    assert client.update(graph).version == "2026-05-01.2"
    client.set_source(graph, url)
    assert client.update(graph, activate=True) == deleted
    assert served(servers, graph) == ["March"] * 3


def test_a_name_that_a_restore_has_lost_is_not_given_to_other_data(site, mirror, graph, tmp_path):
    lost, backup, cache = site.central().client, tmp_path / "backup.tar", tmp_path / "cache"
    lost.set_source(graph, mirror.offer("town.osm.pbf", street("Early"), "03-01"))
    lost.backup(backup)
    assert lost.update(graph, cache=cache).version == "2026-03-01"

    restored = site.central("restored").client
    restored.restore(backup)
    mirror.offer("town.osm.pbf", street("Late"), "03-01")
    name = restored.update(graph, cache=cache).version
    assert name == f"2026-03-01.{restored.metadata(graph, name).tags['sourceFingerprint'][:8]}"


def test_no_tag_shows_the_path_of_a_source(servers, client, mirror, graph):
    (mirror.folder / "t0ken").symlink_to(mirror.folder)
    url = f"{mirror.url}/t0ken/town.osm.pbf"
    client.set_source(graph, url)
    client.update(graph, activate=True)
    client.import_version(url, graph, "stored", tags={"source": url, "sourceFingerprint": "0"})
    assert [each.tags["source"] for each in client.versions(graph)] == [mirror.url] * 2
    export = servers[0].http.get(f"segments/graphs/{graph}/versions/stored").text
    assert mirror.url in export
    assert "t0ken" not in f"{export}{client.audit(graph)}{servers[0].log.read_text()}"


KILLED_AT = """
import os, sys
from graphium import Client

def pass_by(step):
    if step.startswith(sys.argv[2]):
        os.kill(os.getpid(), 9)

def watch(fleet):
    pass_by("activating" if sys.argv[2] == "activating" else "publishing")

client = Client()
sent = client._http.upload
client._http.upload = lambda *a, **k: (sent(*a, **k), pass_by("uploaded"))[0]
progress = lambda step, share: pass_by(step)
client.update(sys.argv[1], activate=sys.argv[2] != "publishing", progress=progress, watch=watch)
"""


@pytest.mark.slow
def test_a_run_that_was_killed_at_any_step_is_completed_by_the_next(servers, client, mirror, graph):
    account = {"GRAPHIUM_URL": client.url, "GRAPHIUM_PASSWORD": ADMIN[1]}
    environment = clean_environment() | account | {"GRAPHIUM_CACHE": os.environ["GRAPHIUM_CACHE"]}
    steps = ["downloading", "converting", "uploading", "uploaded", "publishing", "activating"]
    steps.append("applying")
    for month, step in enumerate(steps, start=3):
        url = mirror.offer("town.osm.pbf", street(step), f"{month:02}-01", sequence=1)
        if step == "applying":
            mirror.change(2, f"{month:02}-01", "n2 v2 x9.0021 y47")
            client.set_source(graph, url, feed=f"{mirror.url}/feed")
        killed = subprocess.run([sys.executable, "-c", KILLED_AT, graph, step], env=environment)
        assert killed.returncode == -signal.SIGKILL, step

        client.update(graph, activate=True)
        assert served(servers, graph) == [step] * 3
        assert len(client.versions(graph)) == month - 2


def test_the_commands(servers, mirror, graph, tmp_path):
    def run(*arguments):
        settings = {"URL": servers[0].url, "PASSWORD": ADMIN[1], "CACHE": tmp_path / "cache"}
        return graphium(*arguments, **settings)

    url = mirror.offer("town.osm.pbf", street("March"), "03-01")
    assert run("source", "set", graph, url, "--highway-types", "primary").returncode == 0
    assert url in run("source", "show", graph).stdout
    assert run("update", graph, "--activate").stdout == (
        f"{graph}@2026-03-01: imported, published, activated.\n"
    )
    assert not json.loads(run("update", graph, "--json").stdout)["imported"]
    assert run("source", "delete", graph).returncode == 0
    lost = run("update", graph)
    assert (lost.returncode, "has no source" in lost.stderr) == (1, True)


def test_a_satellite_says_that_it_may_be_the_wrong_server(servers, graph):
    with pytest.raises(errors.NotFound, match="of a central or of a satellite alone"):
        servers[1].client.update(graph)
