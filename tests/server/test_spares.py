"""Two `Spares` on one folder stand for two workers."""

import asyncio
import os
import time

import pytest

from graphium.server.spares import Spares
from graphium.server.worker import repeat

STORED = {"a", "b", "c", "d"}
DAY = 86_400


class Disk:
    """Each version has a copy and a network, of 100 bytes together."""

    def __init__(self, folder):
        self.folder = folder
        for digest in STORED:
            (folder / f"{digest}.arrow").write_bytes(bytes(70))
            (folder / f"{digest}.network").write_bytes(bytes(30))

    def worker(self, budget):
        return Spares(self.folder / "reads", budget, DAY)

    def read(self, spares, digest, seconds_ago):
        async def request():
            spares.hold(digest)

        asyncio.run(request())
        asyncio.run(spares.evict([], STORED, set()))
        os.utime(self.folder / "reads" / digest, (0, time.time() - seconds_ago))

    async def left_by(self, spares, in_use=""):
        await spares.evict(self.folder.glob("*.*"), STORED, set(in_use))
        return "".join(sorted(path.stem for path in self.folder.glob("*.*")))


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path)


@pytest.mark.parametrize(
    ("budget", "left"),
    [(300, "aabbccdd"), (299, "aabbdd"), (200, "aabbdd"), (199, "aabb"), (0, "aabb")],
)
def test_the_versions_read_last_stay_as_far_as_the_budget_goes(disk, budget, left):
    for digest, seconds_ago in ("b", 1), ("c", 3), ("d", 2):
        disk.read(disk.worker(budget), digest, seconds_ago)
    assert asyncio.run(disk.left_by(disk.worker(budget), in_use="a")) == left


@pytest.mark.parametrize("reads", ["abc", "cba", "abca", "cbac", "bacb"])
def test_reads_between_two_evictions_count_in_their_order(disk, reads):
    spares = disk.worker(0)

    async def request(digest):
        spares.hold(digest)

    for digest in reads:
        asyncio.run(request(digest))
    assert asyncio.run(disk.left_by(spares)) == 2 * reads[-1]


def test_a_version_goes_unless_it_was_read_within_a_day_and_since_it_was_in_use(disk):
    spares = disk.worker(1000)
    for digest, seconds_ago in ("a", 1), ("b", 1), ("c", DAY + 1):
        disk.read(spares, digest, seconds_ago)

    async def leave_use():
        assert await disk.left_by(spares, in_use="a") == "aabb"
        return await disk.left_by(spares)

    assert asyncio.run(leave_use()) == "bb"


@pytest.mark.parametrize("is_same_worker", [True, False])
def test_a_read_keeps_its_version_until_it_ends(disk, is_same_worker):
    reader = disk.worker(0)
    evictor = reader if is_same_worker else disk.worker(0)

    async def run():
        async def request():
            reader.hold("c")
            await asyncio.Event().wait()

        await reader.evict([], STORED, {"c"})
        reading = asyncio.create_task(request())
        await asyncio.sleep(0)
        during = await disk.left_by(evictor)
        reading.cancel()
        await asyncio.wait([reading])
        await reader.evict([], STORED, set())
        os.utime(disk.folder / "reads" / "c", (0, 0))
        return during, await disk.left_by(evictor)

    assert asyncio.run(run()) == ("cc", "")


def test_a_chore_keeps_a_version_only_for_one_run(disk):
    spares = disk.worker(0)

    async def run():
        unread, done = list("abc"), asyncio.Event()

        async def chore():
            spares.hold(unread.pop()) if unread else done.set()
            return 0

        async with asyncio.TaskGroup() as tasks:
            repeating = tasks.create_task(repeat("Reading", chore))
            await done.wait()
            left = await disk.left_by(spares)
            repeating.cancel()
        return left

    assert asyncio.run(run()) == "aa"


def test_files_of_two_versions_or_of_a_running_import_are_left_alone(disk):
    for name in ("a.b.delta", "new.arrow"):
        (disk.folder / name).touch()
    assert asyncio.run(disk.left_by(disk.worker(0))) == "a.bnew"
