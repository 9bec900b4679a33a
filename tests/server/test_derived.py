import asyncio
import os
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from graphium.errors import Corrupt, InvalidInput
from graphium.models.versions import Part
from graphium.server.budget import Priority
from graphium.server.derived import LARGE_PART, SPARE_SECONDS, DerivedFiles
from graphium.server.recipes import Recipe
from graphium.server.worker import Worker


def part(number, size=1):
    return Part(size=size, sha256=f"{number:064x}", digest=f"1-{number:064x}")


@pytest.fixture
def store(tmp_path):
    async def copy_of(part, priority):
        return tmp_path / part.digest

    return DerivedFiles(tmp_path, Worker(), copy_of, spare_gigabytes=1)


def counted(made, suffix="text", *inputs):
    """Return a recipe that notes in `made` each time that it is followed."""

    def write(*paths):
        made.append(suffix)
        time.sleep(0.05)
        paths[-1].write_text("whole")

    def read(path):
        if (text := path.read_text()) != "whole":
            raise Corrupt(text)
        return text

    return Recipe(suffix, (part(1), *inputs), write, read)


def test_a_file_is_made_once_for_callers_of_all_priorities(store):
    made = []

    async def ask():
        return await asyncio.gather(*(store.get(counted(made), each) for each in [*Priority] * 3))

    assert asyncio.run(ask()) == ["whole"] * 9
    assert made == ["text"]


def test_a_damaged_input_is_made_again_first(store):
    made = []
    first = counted(made, "first")

    async def ask():
        await store.get(first, Priority.READER)
        (store.folder / first.file_name).write_text("half")
        await store.get(counted(made, "second", first), Priority.READER)

    asyncio.run(ask())
    assert made == ["first", "first", "second"]


def test_a_failure_leaves_no_file(store):
    def write(copy, target):
        target.write_text("half")
        raise InvalidInput("no")

    with pytest.raises(InvalidInput):
        asyncio.run(store.get(Recipe("text", (part(1),), write, Path), Priority.JOB))
    assert store.listing() == list(store.budget.scratch_root.iterdir()) == []


def test_urgent_work_passes_jobs_and_readers_even_for_a_file_that_they_wait_for(store):
    wanted = Recipe("link", (part(1, LARGE_PART + 1),), os.symlink, Path)
    (store.folder.parent / part(1).digest).touch()

    async def race():
        waiting = []
        for priority in (Priority.JOB, Priority.READER):
            endless = [store.budget.run(priority, True, partial(time.sleep, 600)) for _ in range(3)]
            waiting += map(asyncio.create_task, [*endless, store.get(wanted, priority)])
        await asyncio.sleep(0.1)
        path = await store.get(wanted, Priority.URGENT)
        children = [each for each in psutil.Process().children() if each not in others]
        return path.name, len(children), [task.done() for task in waiting]

    others = psutil.Process().children()
    assert asyncio.run(race()) == (wanted.file_name, 2, [False] * 8)


def test_eviction_keeps_what_is_in_use_or_recent(store):
    store.folder.mkdir()
    for name in ["used.new.delta", "used.text", "idle.text", "used.gone.lineage"]:
        (store.folder / name).touch()
    for name in ["used.text", "idle.text"]:
        os.utime(store.folder / name, (0, time.time() - SPARE_SECONDS - 1))
    asyncio.run(store.evict(store.listing(), {"used", "new", "idle"}, {"used"}))
    assert {path.name for path in store.listing()} == {"used.new.delta", "used.text"}
