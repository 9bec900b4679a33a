"""What a satellite and the central keep of many versions that differ little."""

import asyncio
import shlex
from itertools import count

import pyarrow as pa
import pytest

from graphium.conversion import write_graph
from satellite_server.downloads.files import PartFiles
from tests.support.in_process import ThreadSite
from tests.support.proxy import Proxy
from tests.support.random_graphs import random_graph, stream_of
from tests.support.servers import checked_site, eventually

GRAPH, TOWN = "roads", random_graph(1000)


class Fleet:
    """A central and a satellite, which keep only one version beyond those in use."""

    def __init__(self, site, proxy, central):
        self.site, self.proxy, self.central, self.client = site, proxy, central, central.client
        (self.north,) = site.satellites("north", routing_modes="none", spare_gigabytes=0)
        self.north.subscribe(GRAPH, proxy)
        self._numbers = count(1)

    def imported(self, renamed=0):
        """Import a version whose first segment is named after it, and in which more are renamed."""
        version, names = f"v{next(self._numbers)}", TOWN["name"].to_pylist()
        names[: renamed + 1] = [version, *["Renamed"] * renamed]
        field = TOWN.schema.field("name")
        table = TOWN.set_column(TOWN.column_names.index("name"), field, pa.array(names, field.type))
        write_graph(stream_of(table), path := self.site.folder / "town.parquet")
        self.client.import_version(path, GRAPH, version)
        return version

    def activated(self):
        self.client.activate(GRAPH, version := self.imported(), force=True)
        return version

    def part(self, version):
        plan = self.central.http.get(f"graphs/{GRAPH}/preview?groupname=all&protocol=2").json()
        return plan["keep"][version]["manifest"]["parts"]["segments"]

    def await_copies(self, *versions):
        digests = {self.part(version)["digest"] for version in versions}
        for server, folder in (self.north, "graphs/*"), (self.central, "cache"):
            data, pattern = server.data, f"{folder}/*.arrow"
            eventually(lambda d=data, p=pattern: {path.stem for path in d.glob(p)} == digests)

    def downloads(self):
        """Return the kinds of those since the last call."""
        seen, self.proxy.exchanges[:] = list(self.proxy.exchanges), []
        return [each.kind for each in seen if each.kind in ("files", "deltas")]

    def assert_served(self, version, satellite=None):
        segments = (satellite or self.north).client.segments(GRAPH, version)
        assert segments == self.client.segments(GRAPH, version)
        assert segments[0]["name"] == version


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """v1 is the base of v2 to v5."""
    with checked_site(tmp_path_factory.mktemp("patched"), ThreadSite) as site:
        central = site.central(spare_gigabytes=0)
        with Proxy(central) as proxy:
            fleet = Fleet(site, proxy, central)
            for _ in range(5):
                fleet.activated()
            assert fleet.downloads() == ["files", *["deltas"] * 4]
            yield fleet


def test_only_versions_in_use_and_the_one_read_last_stay_unpacked(fleet):
    fleet.await_copies("v4", "v5")
    patches = [path.stat().st_size for path in fleet.north.data.glob("graphs/*/*.patch")]
    (base,) = fleet.north.data.glob("graphs/*/*.parquet")
    assert len(patches) == 4
    assert max(patches) < base.stat().st_size / 3
    assert {each.state for each in fleet.north.client.versions(GRAPH)} == {"ACTIVE"}

    for version in ("v2", "v1"):
        fleet.assert_served(version)
        fleet.await_copies(version, "v4", "v5")
    assert not fleet.downloads()


def test_rollbacks_reach_an_evicted_version_without_a_download(fleet):
    assert [fleet.client.rollback(GRAPH) for _ in range(2)] == ["v4", "v3"]
    eventually(lambda: fleet.north.current(GRAPH) == "v3")
    fleet.assert_served("v3")
    for version in ("v4", "v5"):
        fleet.client.activate(GRAPH, version)
    assert not fleet.downloads()


def test_long_unpacking_counts_as_progress_and_makes_way_for_an_activation(fleet, monkeypatch):
    def activity():
        return fleet.client.fleet(GRAPH).groups[0].members[0].activity

    fleet.assert_served("v1")
    fleet.await_copies("v1", "v4", "v5")
    monkeypatch.setattr(PartFiles, "unpack", lambda *_: asyncio.Event().wait())
    assert fleet.client.rollback(GRAPH) == "v4"
    eventually(lambda: (now := activity()) and (now.version, now.step) == ("v3", "unpacking"))
    eventually(lambda: activity().seconds)
    fleet.client.activate(GRAPH, "v5")
    assert fleet.north.current(GRAPH) == "v5"
    eventually(lambda: activity() is None)


@pytest.mark.parametrize("suffix", ["patch", "parquet"])
def test_a_damaged_patch_or_base_is_found_by_a_read_and_fetched_again(fleet, suffix):
    part = fleet.part("v2")
    digest = part["digest"] if suffix == "patch" else part["base"]["digest"]
    (path,) = fleet.north.data.glob(f"graphs/*/{digest}*.{suffix}")
    path.write_bytes(path.read_bytes()[:-100])
    for copy in path.parent.glob(f"{part['digest']}.arrow"):
        copy.unlink(missing_ok=True)
    assert fleet.north.read(GRAPH, "v2", ids=0).status_code == 503
    eventually(lambda: fleet.north.read(GRAPH, "v2", ids=0).is_success)
    fleet.assert_served("v2")
    assert len(fleet.downloads()) <= (1 if suffix == "patch" else 2)


def test_a_new_base_comes_as_a_delta_though_its_version_was_deleted_unpublished(fleet):
    unpublished = fleet.imported(renamed=100)
    patched = fleet.imported(renamed=100)
    fleet.client.delete(GRAPH, unpublished)
    fleet.client.activate(GRAPH, patched, force=True)
    assert fleet.part(patched)["base"] != fleet.part("v5")["base"]
    assert fleet.downloads() == ["deltas", "deltas"]
    fleet.assert_served(patched)

    (late,) = fleet.site.satellites("late", routing_modes="none")
    late.subscribe(GRAPH, fleet.central)
    eventually(lambda: late.read(GRAPH, "v3", ids=0).is_success)
    fleet.assert_served("v3", late)

    for version in ("v1", "v2", "v3", "v4", "v5"):
        fleet.client.delete(GRAPH, version)
    eventually(lambda: len(list(fleet.north.data.glob("graphs/*/*"))) == 3)
    fleet.assert_served(patched)


def test_a_copy_stays_while_a_hooks_engine_may_still_serve_it(fleet):
    down = fleet.site.folder / "down"
    hook = shlex.join(["test", "!", "-e", str(down)])
    (hooked,) = fleet.site.satellites("hooked", routing_modes="none", switch_hook=hook)
    hooked.subscribe(GRAPH, fleet.central)
    served = fleet.activated()
    assert fleet.client.await_consumers(GRAPH) == []
    (copy,) = hooked.data.glob(f"graphs/*/{fleet.part(served)['digest']}.arrow")

    down.touch()
    later = [fleet.activated() for _ in range(3)]
    eventually(
        lambda: not list(fleet.north.data.glob(f"graphs/*/{fleet.part(later[0])['digest']}.arrow"))
    )
    assert copy.exists()
    down.unlink()
    eventually(lambda: not copy.exists())
