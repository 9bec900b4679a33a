"""Random writes by key, against a dictionary: no record is lost, and none is there twice."""

import random
import re
import shutil
from collections import Counter

import pytest

from central_server.layers import compaction
from graphium import errors
from graphium.catalog import tables
from graphium.catalog.database import Catalog
from graphium.layers.rebasing import unmoved
from tests.support.backends import BACKENDS, options_for
from tests.support.in_process import graphium
from tests.support.servers import eventually
from tests.system.layers.towns import NEW, OLD, on, unordered

TOWNS = {"old": OLD, "new": NEW}
ROADS = {"old": ["ABC", "CD", "CF", "DG"], "new": ["AB", "BC", "DC", "CF", "EB"]}
NOWHERE = {"way_id": 987_654}
LAYER = "works"


def edges(version, record):
    """Return the pairs of neighbouring nodes that a record covers."""
    if record.get("segmentId") is None:
        return ["nowhere"]
    (road,) = (r for r in ROADS[version] if TOWNS[version].segment(r)["id"] == record["segmentId"])
    pairs = ["".join(sorted(road[at : at + 2])) for at in range(len(road) - 1)]
    start, end = record.get("startShare", 0), record.get("endShare", 1)
    return [pair for at, pair in enumerate(pairs) if start < (at + 0.5) / len(pairs) < end]


def has_edge(version, edge):
    return any(edge in edges(version, on(TOWNS[version], road)) for road in ROADS[version])


def spots(found):
    return Counter((int(r["ref"]), r["n"], edge) for v, r in found for edge in edges(v, r))


class Feed:
    """Writes at random, and keeps what the layer should have: by key, a number and its edges."""

    def __init__(self, client, graph, seed):
        self.client, self.graph, self.rng = client, graph, random.Random(seed)
        self.expected, self.count = {}, 0

    def write(self, version, unplaced=0.3):
        rows, (first, *others) = [], self.rng.sample(range(8), self.rng.randint(1, 3))
        for key in (first, *others):
            self.count += 1
            fields = {"ref": self.rng.choice([int, str, float])(key), "n": self.count}
            roads = self.rng.sample(ROADS[version], self.rng.randint(1, 2))
            places = [on(TOWNS[version], road) for road in roads]
            if key != first and self.rng.random() < unplaced:
                places = [NOWHERE]
            rows += [place | fields for place in places]
            self.expected[key] = self.count, [e for place in places for e in edges(version, place)]
        mode = self.rng.choice(["add", "update"])
        self.client.write_layer(self.graph, LAYER, rows + rows[-1:], version, mode=mode, key="ref")

    def erase(self, keys):
        erased = self.client.erase_records(self.graph, LAYER, "Ref", keys).erased
        assert erased == len([key for key in keys if self.expected.pop(key, None)])

    def settle_an_orphan(self, version):
        if not (orphans := self.client.orphans(self.graph, LAYER, version)):
            return
        orphan = self.rng.choice(orphans)
        key = int(orphan["record"]["ref"])
        _, places = self.expected[key]
        for edge in edges(orphan["version"], orphan["record"]):
            places.remove(edge)
        if self.rng.random() < 0.5:
            place = on(TOWNS[version], self.rng.choice(ROADS[version]))
            self.client.place_orphan(self.graph, LAYER, orphan["id"], [place], version)
            places += edges(version, place)
        else:
            self.client.drop_orphan(self.graph, LAYER, orphan["id"], version)
        if not places:
            del self.expected[key]

    def check(self, version):
        placed = [(version, r) for r in self.client.records(self.graph, LAYER, version)]
        orphans = self.client.orphans(self.graph, LAYER, version)
        all_spots = [(key, n, edge) for key, (n, at) in self.expected.items() for edge in at]
        assert spots(placed) == Counter(s for s in all_spots if has_edge(version, s[2]))
        assert spots((each["version"], each["record"]) for each in orphans) == Counter(
            s for s in all_spots if not has_edge(version, s[2])
        )


class Follower:
    def __init__(self, client, graph):
        self.client, self.graph = client, graph
        self.copy, self.revision, self.partial = [], None, 0

    def records(self):
        changes = self.client.layer_changes(self.graph, LAYER, self.revision)
        kept = [each for each in self.copy if each["segmentId"] not in changes.segment_ids]
        self.copy = ([] if changes.whole else kept) + changes.records
        self.revision, self.partial = changes.revision, self.partial + bool(changes.segment_ids)
        return unordered(self.copy)


@pytest.fixture
def servers(site, graph, tmp_path):
    central, (satellite,) = site.central(), site.satellites("north")
    for version, town in TOWNS.items():
        central.client.import_version(town.write(tmp_path / f"{version}.osm"), graph, version)
    central.client.activate(graph, "old")
    satellite.subscribe(graph, central)
    return central, satellite


def is_summarised(central):
    catalog = Catalog.of(central.data, None)
    with catalog.read() as connection:
        kinds = {entry.kind for entry in connection.execute(tables.layer_log.select())}
    catalog.close()
    return "summary" in kinds


def test_through_new_versions_rollbacks_and_summaries(servers, graph, monkeypatch):
    monkeypatch.setattr(compaction, "_FEWEST_ENTRIES", 5)
    central, satellite = servers
    feed, client = Feed(central.client, graph, seed=1), central.client
    followers = [Follower(each.client, graph) for each in servers]
    feed.write("old")
    for step in range(1, 31):
        version, dice = feed.rng.choice(["old", "new"]), feed.rng.random()
        if step == 10:
            client.activate(graph, "new", force=True)
        if step == 20:
            eventually(lambda: is_summarised(central))
            client.rollback(graph)
        if dice < 0.55:
            feed.write(version)
        elif dice < 0.7:
            feed.erase(feed.rng.sample(range(8), 2))
        else:
            feed.settle_an_orphan(version)
        feed.check(feed.rng.choice(["old", "new"]))
        assert followers[0].records() == unordered(client.records(graph, LAYER))
        followers[1].records()
    eventually(lambda: followers[1].records() == followers[0].records())
    assert all(each.partial for each in followers)

    feed.erase(range(8))
    assert client.records(graph, LAYER) == client.orphans(graph, LAYER) == []
    eventually(lambda: satellite.client.records(graph, LAYER) == followers[1].records() == [])
    client.delete_layer(graph, LAYER)
    with pytest.raises(errors.NotFound):
        client.records(graph, LAYER)


def test_through_a_backup_and_the_recovery_of_lost_writes(servers, graph, tmp_path):
    central, satellite = servers
    feed, client = Feed(central.client, graph, seed=2), central.client
    for version in ["old", "new"] * 4:
        feed.write(version, unplaced=0.6)
    client.backup(tmp_path / "backup.tar")
    backed_up = set(feed.expected)

    held = [key for key, (_, at) in feed.expected.items() if all(has_edge("old", e) for e in at)]
    feed.erase(held[:1])
    for _ in range(6):
        feed.write("old", unplaced=0)
    eventually(lambda: satellite.client.records(graph, LAYER) == client.records(graph, LAYER))
    satellite.kill()
    central.kill()
    shutil.rmtree(central.data)
    assert graphium("restore", tmp_path / "backup.tar", "--data", central.data).returncode == 0
    central.start()

    feed.erase(sorted(backed_up & feed.expected.keys())[:1])
    feed.write("new", unplaced=0.6)
    satellite.options["start_timeout"] = 0.1
    satellite.start()
    eventually(lambda: client.fleet(graph).lost_records)
    client.activate(graph, "old")

    for version in TOWNS:
        feed.check(version)
        feed.write(version)
        feed.check(version)


@pytest.mark.parametrize("backend", BACKENDS)
def test_through_the_rebasing_of_a_deleted_version(site, graph, tmp_path, monkeypatch, backend):
    monkeypatch.setattr(compaction, "MAX_DELETED_ORIGINS", 1)
    monkeypatch.setattr(compaction, "_ORIGINS_SECONDS", 0)
    with options_for(backend) as options:
        central = site.central(**options)
        client, feed = central.client, Feed(central.client, graph, seed=3)
        for version, town in {"old": OLD, "later": OLD, "new": NEW}.items():
            client.import_version(town.write(tmp_path / "town.osm"), graph, version)
        client.activate(graph, "new", force=True)
        for _ in range(6):
            feed.write("old")
        client.write_layer(graph, "notes", [on(OLD, "CF")], "later")
        erasing = [lambda: feed.erase([max(feed.expected)])]

        def unmoved_after_a_write(*arguments):
            """A write need not wait for the first attempt, which must not undo it."""
            while erasing:
                erasing.pop()()
            return unmoved(*arguments)

        monkeypatch.setattr(compaction, "unmoved", unmoved_after_a_write)
        for version in ("old", "later"):
            client.delete(graph, version)
        eventually(lambda: "rebase records" in [each.action for each in client.audit(graph)])

        feed.check("new")
        feed.erase(sorted(feed.expected)[:2])
        for _ in range(4):
            feed.write("new")
            feed.check("new")
        feed.erase(range(8))
        assert client.records(graph, LAYER) == client.orphans(graph, LAYER) == []
        client.delete_layer(graph, LAYER)
        with pytest.raises(errors.NotFound):
            client.erase_records(graph, LAYER, "ref", [1])
        central.kill()


def test_a_view_tells_only_of_the_layers_that_lie_on_it(servers, graph):
    central, satellite = servers
    client, view = central.client, f"{graph}_main"
    client.create_view(view, graph, where="streetType = 'primary'")
    client.write_layer(graph, "secret", [on(OLD, "CF")])
    client.write_layer(graph, "public", [on(OLD, "CD")])
    satellite.subscribe(view, central)

    def told(server, name):
        text = server.http.get(f"events?follow=false&layers=true&graph={name}").text
        return re.findall(r'"layer":"(\w+)"', text)

    assert told(central, graph) == ["public", "secret"]
    for server in servers:
        assert (
            told(server, view) == [each.name for each in server.client.layers(view)] == ["public"]
        )
        with pytest.raises(errors.NotFound):
            server.client.records(view, "secret")
        assert server.client.layer_changes(view, "secret") == server.client.layer_changes(view, "x")
    client.write_layer(graph, "public", [], mode="replace")
    for server in servers:
        eventually(lambda server=server: server.client.records(view, "public") == [])
