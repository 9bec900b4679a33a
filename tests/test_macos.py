"""What macOS does differently. Its system calls are stood in for, as the tests run on Linux."""

import asyncio
import fcntl
import os
import sys
from contextlib import closing

import pytest

from graphium import errors
from graphium.catalog.database import connect_sqlite
from graphium.util import atomic
from graphium.util.processes import run_in_process
from satellite_server.consumers import commands


@pytest.fixture
def groups_of_zombies(monkeypatch):
    def refuse(group, number):
        raise PermissionError("Operation not permitted")

    monkeypatch.setattr(os, "killpg", refuse)


def test_a_child_process_keeps_its_result(groups_of_zombies, tmp_path):
    assert asyncio.run(run_in_process(callable, tmp_path)) is True


def test_a_failed_hook_keeps_its_cause(groups_of_zombies):
    with pytest.raises(errors.Unavailable, match="status 3"):
        asyncio.run(commands.run([sys.executable, "-c", "exit(3)"], {}, 60, print))


def test_a_file_and_its_folder_get_a_full_sync(monkeypatch, tmp_path):
    synced = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda file, call: synced.append((os.fstat(file), call)))
    atomic.write_private(tmp_path / "file", "text")
    expected = [((tmp_path / "file").stat().st_ino, 51), (tmp_path.stat().st_ino, 51)]
    assert [(status.st_ino, call) for status, call in synced] == expected


def test_sqlite_asks_for_a_full_sync(tmp_path):
    with closing(connect_sqlite(tmp_path / "catalog.sqlite")) as database:
        assert database.execute("PRAGMA fullfsync").fetchone() == (1,)
