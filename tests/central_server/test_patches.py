"""Versions that are stored as a base and a patch, and imports of converted rows."""

import asyncio
import mmap
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from central_server.catalog import cleanup, snapshot
from central_server.versions import storing
from graphium import errors
from graphium.catalog.database import Catalog
from graphium.conversion import write_graph
from graphium.graph.columnar.batches import no_rows
from graphium.graph.views import subset
from graphium.models.versions import Finding
from graphium.store.files import open_files
from graphium.store.parts import write_part
from tests.support.maps import Map
from tests.support.random_graphs import stream_of
from tests.support.servers import eventually
from tests.support.tables import digest_of, with_column
from tests.support.uploads import leftovers

# A comb: a street with a side road at each of its inner nodes.
_TOP, _BOTTOM = "ABCDEFGHIJKLMNOPQRSTUVWXYZ01234", "abcdefghijklmnopqrstuvwxyz56789"
TOWN = Map(
    f"{_TOP}\n{_BOTTOM}",
    ways={_TOP: "name=Top", _BOTTOM: "name=Bottom"}
    | {a + b: "highway=footway" for a, b in zip(_TOP, _BOTTOM, strict=True)},
).graph()
"""It has 91 segments, so a patch has at most 4."""


def renamed(table, *rows):
    names = table["name"].to_pylist()
    for row in rows:
        names[row] = f"{names[row]} {row}"
    return with_column(table, "name", names)


def without(table, ids):
    batches = subset(table.to_batches, lambda batch: ~np.isin(batch["id"], list(ids)))
    return pa.Table.from_batches(batches)


class Versions:
    """The versions of one graph on a central, named by their numbers."""

    def __init__(self, central, name, folder):
        self.central, self.client, self.name, self.folder = central, central.client, name, folder
        self.tables = []
        self.catalog = Catalog.of(central.data, central.options.get("database_url"))

    def send(self, rows, **options):
        write_part(rows.to_batches() or [no_rows(rows.schema)], path := self.folder / "rows")
        return self.client.import_converted(self.name, str(len(self.tables)), path, **options)

    def add(self, table, how="changes"):
        if how == "file":
            write_graph(stream_of(table), path := self.folder / "town.parquet")
            self.client.import_version(path, self.name, str(len(self.tables)))
        elif how == "rows" or not self.tables:
            self.send(table)
        else:
            old = self.tables[-1]
            before = old.to_pylist()
            rows = table.filter([row not in before for row in table.to_pylist()])
            removed = np.setdiff1d(old["id"], table["id"])
            self.send(rows, against=digest_of(old.to_batches()), removed=removed)
        self.tables.append(table)
        return self.part(len(self.tables) - 1)

    def manifest(self, number, view=None):
        with self.catalog.read() as connection:
            graph = snapshot.load(connection, self.name)
        return graph.contents[view or self.name, str(number)].manifest

    def part(self, number, view=None):
        return self.manifest(number, view).graph_part

    def store(self):
        """Open the central's store, without what the central or an earlier call has cached."""
        url = self.central.options.get("storage_url") or str(self.central.data / "files")
        return open_files(Path(mkdtemp(dir=self.folder)), url)

    def file(self, part):
        with suppress(errors.Corrupt):
            return self.store().fetch(part.sha256)

    def clean_up(self):
        cleanup.clean_up(self.catalog, self.store())

    def stored_names(self, number, view=None):
        """Read a version as it is in the store."""
        (self.central.data / "cache" / f"{self.part(number, view).digest}.arrow").unlink(True)
        return [each.get("name") for each in self.client.segments(view or self.name, str(number))]


@pytest.fixture
def town(graph):
    """No other test stores the same files."""
    return with_column(TOWN, "name", [graph] * len(TOWN))


@pytest.fixture
def versions(central, graph, tmp_path):
    versions = Versions(central, graph, tmp_path)
    yield versions
    versions.catalog.close()


@pytest.mark.parametrize("how", ["changes", "rows", "file"])
def test_patches_grow_until_a_version_becomes_a_base(versions, town, how):
    tables = [town, renamed(town, 1, 2), renamed(town, 2, 3, 4), renamed(town, 5), town]
    first, second, third, fourth, fifth = (versions.add(table, how) for table in tables)

    assert [part.base for part in (first, second, third, fourth, fifth)] == [
        *(None, first, first),
        *(None, fourth),
    ]
    assert [versions.manifest(number).format for number in range(5)] == [1, 2, 2, 1, 2]
    assert pq.read_metadata(versions.file(second)).num_rows == 2
    for number, table in enumerate(tables):
        assert versions.stored_names(number) == table["name"].to_pylist()
        assert versions.part(number).digest == digest_of(table.to_batches())


def test_a_version_that_equals_its_base_needs_no_file(versions, town):
    base = versions.add(town)
    assert versions.add(town) == base
    assert versions.add(renamed(town, 1)).base == base
    assert versions.add(town) == base


def test_changes_give_the_totals_of_a_whole_import(versions, town, graph):
    smaller = without(
        town, {row["id"] for row in town.to_pylist() if max(row["lons"]) == 90_300_000}
    )
    versions.add(town)
    versions.add(smaller)
    versions.add(smaller, "file")

    client = versions.client
    before, changed, whole = (client.metadata(graph, name) for name in "012")
    for field in ("covered_area", "segments_count", "connections_count"):
        assert getattr(before, field) != getattr(changed, field) == getattr(whole, field)
    assert client.report(graph, "1") == client.report(graph, "2")


def test_what_the_client_says_of_its_rows_is_kept(versions, town, graph, tmp_path):
    (source := tmp_path / "town.osm.pbf").write_bytes(b"the source")
    findings = [Finding(reason="odd", count=2, examples=["way/1"])]
    said = {"findings": findings, "unused_node_percent": 1.5, "sources": [source]}
    imported = versions.send(town, valid_from="2020-01-01", tags={"a": "b"}, **said)

    assert imported.digest == digest_of(town.to_batches())
    assert (imported.metadata.valid_from, imported.metadata.tags) == (1577836800000, {"a": "b"})
    report = versions.client.report(graph, "0")
    assert (report.findings, report.unused_node_percent) == (findings, 1.5)
    assert list(versions.manifest(0).attachments) == ["source.osm.pbf"]
    assert versions.file(versions.part(0)).read_bytes() == (tmp_path / "rows").read_bytes()


def test_changes_need_a_retained_version_with_their_digest(versions, town, graph):
    digest = digest_of(town.to_batches())
    with pytest.raises(errors.UnknownDigest):
        versions.send(town[:1], against=digest)
    versions.add(town)
    versions.add(renamed(town, 1))
    assert versions.send(town[:0], against=digest).digest == digest
    for name in "02":
        versions.client.delete(graph, name)
    versions.tables.append(None)
    with pytest.raises(errors.UnknownDigest):
        versions.send(town[:1], against=digest)


def test_a_base_stays_as_long_as_a_patch_needs_it(versions, town, graph):
    base = versions.add(town)
    versions.client.retain(graph, 1)
    first, second = versions.add(renamed(town, 1)), versions.add(renamed(town, 2))
    eventually(lambda: not versions.file(first))
    assert versions.stored_names(2) == renamed(town, 2)["name"].to_pylist()

    assert versions.add(renamed(town, *range(9))).base is None
    versions.clean_up()
    eventually(lambda: not versions.file(base) and not versions.file(second))


def test_a_base_outlives_a_deletion_during_the_import(versions, town, graph, monkeypatch):
    base, store = versions.add(town), storing.store
    written, deleted = threading.Event(), threading.Event()

    async def store_later(*arguments):
        written.set()
        await asyncio.to_thread(deleted.wait, 60)
        await store(*arguments)

    monkeypatch.setattr(storing, "store", store_later)
    with ThreadPoolExecutor() as pool:
        importing = pool.submit(versions.add, renamed(town, 1))
        assert written.wait(60)
        versions.client.delete(graph, "0")
        versions.clean_up()
        deleted.set()
        assert importing.result().base == base
    versions.clean_up()
    assert versions.stored_names(1) == renamed(town, 1)["name"].to_pylist()


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_bytes(b"?")])
def test_no_version_is_built_on_a_lost_base(versions, town, spoil):
    base = versions.add(town)
    if "storage_url" in versions.central.options:
        versions.store().delete(base.sha256)
    (path,) = versions.central.data.glob(f"*/{base.sha256}")  # in the store, or in the cache of S3
    spoil(path)
    assert versions.add(renamed(town, 1)).base is None
    assert versions.stored_names(1) == renamed(town, 1)["name"].to_pylist()


def test_no_version_is_built_on_a_copy_that_the_disk_has_damaged(versions, town, graph):
    copy = versions.central.data / "cache" / f"{versions.add(town).digest}.arrow"
    with copy.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        at = mapped.find(graph.encode())
        mapped[at] = mapped[at]  # only the first write to a page changes the file's times
        versions.client.segments(graph, "0")
        mapped[at] ^= 1
    versions.add(renamed(town, 1))
    assert versions.stored_names(1) == renamed(town, 1)["name"].to_pylist()


def test_views_are_patched_too(versions, town, graph):
    view = f"{graph}_streets"
    versions.add(town)
    versions.add(renamed(town, 1))
    versions.client.create_view(view, graph, where="streetType = 'residential'")
    versions.add(renamed(town, 1, 2))

    assert versions.part(1, view).base == versions.part(2, view).base == versions.part(0, view)
    assert versions.stored_names(2, view) == renamed(town, 1, 2)["name"].to_pylist()[:60]


def test_a_backup_has_the_base_of_a_deleted_version(site, town, graph, tmp_path):
    versions = Versions(site.central(), graph, tmp_path)
    versions.add(town)
    assert versions.add(renamed(town, 1)).base
    versions.catalog.close()
    versions.client.delete(graph, "0")
    versions.client.backup(tmp_path / "backup.tar")

    other = site.central("other").client
    other.restore(tmp_path / "backup.tar")
    names = [segment["name"] for segment in other.segments(graph, "1")]
    assert names == renamed(town, 1)["name"].to_pylist()


def _turn(to_id):
    return {"to_id": to_id, "from_tow": True, "to_tow": True, "access": 1}


_IDS = TOWN["id"].to_pylist()
_FAULTS = {
    "fewer than two points": {"lons": [0], "lats": [0]},
    "unequally many": {"lats": [0, 0, 0]},
    "no WGS84": {"lats": [0, -(2**31)]},
    "neither two node ids": {"node_ids": [1]},
    "negative length": {"length_cm": -1},
    "missing in the column 'frc'": {"frc": None},
    "missing in the column 'tags'": {"tags": [{"key": "a", "value": None}]},
    "order of their keys": {"tags": [{"key": key, "value": ""} for key in "ba"]},
    "unknown access type": {"access_tow": 1 << 29},
    "`extra`": {"extra": "["},
    "turn into an unknown": {"connections": [_turn(7)]},
    "not at a shared end": {"connections": [_turn(_IDS[9])]},
    "turns out of order": {"connections": TOWN["connections"][0].as_py() * 2},
    "through an unknown": {"forbidden_paths": [{"to_ids": [7], "access": 1}]},
    "ids must rise": {"id": _IDS[5]},
}


def test_faulty_rows_are_refused_by_their_cause(site, graph, tmp_path):
    versions = Versions(site.central(), graph, tmp_path)
    digest, path = versions.add(TOWN).digest, tmp_path / "rows.parquet"
    versions.catalog.close()
    before = leftovers(versions.central)

    def refused(cause, table, **options):
        if table is not None:
            pq.write_table(table, path)
        with pytest.raises(errors.InvalidInput, match=cause):
            versions.client.import_converted(graph, "bad", path, **options)

    for cause, cells in _FAULTS.items():
        first, *rest = TOWN.to_pylist()
        table = pa.Table.from_pylist([first | cells, *rest], TOWN.schema)
        refused(cause, table[:2], against=digest)
        if "turn" in cause:
            refused(cause, table)
    refused("turn into an unknown", TOWN[:0], against=digest, removed=[_IDS[3]])
    refused("both among the rows and removed", TOWN[:1], against=digest, removed=_IDS[:1])
    refused("no segments", TOWN[:0], against=digest, removed=_IDS)
    refused("no segments", TOWN[:0])
    refused("lack the columns", TOWN.drop_columns("node_tags"))
    path.write_bytes(path.read_bytes()[:-9])
    refused("not a whole Parquet file", None)
    eventually(lambda: leftovers(versions.central) == before)


def test_a_satellite_that_cannot_join_for_a_patch_is_named_once(central, versions, town, graph):
    versions.add(town)
    versions.add(renamed(town, 1))
    versions.client.activate(graph, "1")
    for _ in range(3):
        reply = central.http.get(f"graphs/{graph}/preview", params={"groupname": "east"})
        assert (reply.status_code, "upgrade the satellite" in reply.text) == (409, True)
    assert [each.action for each in versions.client.audit(graph)].count("refuse join") == 1
    assert "Needs an upgrade: a satellite of group east" in central.cli("status", graph).stdout

    who = {"name": "upgraded", "group": "east", "protocol": 2}
    central.http.put(f"graphs/{graph}/members/{'e' * 32}", json=who).raise_for_status()
    assert versions.client.fleet(graph).turned_away == []
