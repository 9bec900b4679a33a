import asyncio
import shutil

import pytest

from central_server.derived.copies import Copies
from graphium.errors import TooLarge
from graphium.server.derived import DerivedFiles
from graphium.server.worker import Worker
from graphium.store.files import open_files
from graphium.store.parts import write_part
from graphium.store.unpacked import unpack
from tests.support.random_graphs import random_graph


def test_versions_that_would_fill_the_disk_are_not_unpacked_together(tmp_path, monkeypatch):
    part = write_part(random_graph(10).to_batches(), tmp_path / "part")
    unpack(tmp_path / "part", part.digest, tmp_path / "copy")
    usage = shutil.disk_usage(tmp_path)._replace(free=5 * (tmp_path / "copy").stat().st_size)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    older = [part.replace(digest=f"1-{number:064x}") for number in range(3)]

    async def ask():
        derived = DerivedFiles(tmp_path, worker := Worker(), None, spare_gigabytes=0)
        copies = Copies(derived, open_files(tmp_path, None), worker)
        copies.adopt(tmp_path / "copy", part)
        await copies.require_room([*older[:2], *older[:2], part])
        with pytest.raises(TooLarge, match="3 more versions unpacked"):
            await copies.require_room([*older, part])

    asyncio.run(ask())
