"""A real S3 store that stops answering, and a catalog that takes no writes."""

import hashlib
import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from central_server.catalog import cleanup
from graphium.catalog import deletions, tables
from graphium.catalog.database import Catalog
from graphium.errors import Corrupt, Unavailable, Unreachable
from graphium.store.files import Bucket
from tests.support.backends import bucket
from tests.support.proxy import Lost, Proxy
from tests.support.servers import eventually

CONTENT = b"roads"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def s3(monkeypatch):
    url = bucket()
    with Proxy(SimpleNamespace(url=os.environ["AWS_ENDPOINT_URL"])) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        proxy.bucket = url
        yield proxy


def is_deletion(exchange):
    return exchange.method == "DELETE" or exchange.path.endswith("?delete")


def hold_deletions(s3):
    """Return an event that tells of a deletion, and one that lets it through."""
    arrived, released = threading.Event(), threading.Event()

    def hold(exchange, forward):
        if is_deletion(exchange):
            arrived.set()
            released.wait(120)
        forward(exchange)

    s3.fault = hold
    return arrived, released


@pytest.fixture
def loose(s3, tmp_path):
    """A catalog and a store with one file that nothing needs."""
    (tmp_path / "file").write_bytes(CONTENT)
    Bucket(s3.bucket, tmp_path / "cache").put(tmp_path / "file", SHA256)
    with closing(Catalog.of(tmp_path)) as catalog:
        catalog.migrate()
        with catalog.write() as connection:
            cleanup.mark_for_cleanup(connection, [SHA256])
        yield catalog, Bucket(s3.bucket, tmp_path / "other", timeout=1)


def test_a_slow_deletion_holds_up_only_the_import_of_the_same_file(site, s3, towns, tmp_path):
    central = site.central(storage_url=s3.bucket)
    client, (arrived, released) = central.client, hold_deletions(s3)
    client.import_version(towns["v1"], "roads", "v1")
    (stored,) = {each.path.rpartition("/")[2] for each in s3.exchanges if each.method == "PUT"}
    client.delete("roads", "v1")
    assert arrived.wait(60)

    client.import_version(towns["v2"], "roads", "v2")
    client.activate("roads", "v2", force=True)
    assert central.http.get("ready").is_success

    def is_storing():
        with closing(Catalog.of(central.data)) as catalog, catalog.read() as connection:
            rows = connection.execute(tables.loose_files.select()).all()
        return [row.sha256 for row in rows].count(stored) == 2

    with ThreadPoolExecutor(1) as thread:
        again = thread.submit(client.import_version, towns["v1"], "others", "v1")
        eventually(is_storing)
        with pytest.raises(TimeoutError):
            again.result(0.5)
        released.set()
        again.result()
    assert Bucket(s3.bucket, tmp_path / "probe").fetch(stored).exists()


def test_an_unanswered_deletion_keeps_its_file_from_being_stored_again(s3, loose, monkeypatch):
    catalog, files = loose
    _, released = hold_deletions(s3)
    with pytest.raises(Unreachable, match="did not confirm"):
        cleanup.clean_up(catalog, files)
    released.set()
    cleanup.clean_up(catalog, files)
    with pytest.raises(Unavailable, match="could still delete"):
        deletions.wait_for(catalog, [SHA256], seconds=0)
    assert sum(map(is_deletion, s3.exchanges)) == 1

    later = deletions.time.time() + 3600
    monkeypatch.setattr(deletions.time, "time", lambda: later)
    deletions.wait_for(catalog, [SHA256], seconds=0)


def test_a_deletion_that_was_never_sent_or_was_refused_is_tried_again(s3, loose):
    def lose(exchange, forward):
        raise Lost

    def refuse(exchange, forward):
        exchange.answer(403, b"") if is_deletion(exchange) else forward(exchange)

    catalog, files = loose
    for s3.fault in (lose, refuse):
        with pytest.raises(Unavailable, match="cannot be used"):
            cleanup.clean_up(catalog, files)
        deletions.wait_for(catalog, [SHA256], seconds=0)
    s3.heal()
    cleanup.clean_up(catalog, files)
    with pytest.raises(Corrupt, match="missing"):
        files.fetch(SHA256)


def test_every_call_to_a_silent_store_ends(s3, tmp_path):
    files = Bucket(s3.bucket, tmp_path / "cache", timeout=0.2)
    (tmp_path / "file").write_bytes(CONTENT)
    s3.drop()
    for call in files.fetch, files.delete, lambda name: files.put(tmp_path / "file", name):
        with pytest.raises(Unavailable, match="cannot be used"):
            call(SHA256)


def test_a_central_is_not_ready_while_its_catalog_takes_no_writes(site):
    central = site.central()
    with closing(sqlite3.connect(central.data / "catalog.sqlite", timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert central.http.get("ready").status_code == 503
    eventually(lambda: central.http.get("ready").is_success)
