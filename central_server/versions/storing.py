"""What a job does before and after it writes a graph: finding its predecessor, and storing it."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path

from central_server.catalog.snapshot import GraphSnapshot, load_members
from central_server.central import Central
from central_server.derived.deltas import delta
from central_server.jobs.runner import RunningJob
from central_server.versions.writing import Built, Predecessor
from graphium.errors import Corrupt
from graphium.fleet.compatibility import all_read_patches
from graphium.models.versions import ROADS, Part
from graphium.server.budget import Priority
from graphium.server.copies import verify_or_remove
from graphium.util.atomic import move

log = logging.getLogger(__name__)


def newest_part(graph: GraphSnapshot, view: str) -> Part | None:
    """Return the part of the newest version of roads, which a new one most likely resembles."""
    if graph.kind == ROADS and graph.retained and view in graph.views:
        return graph.part(view, graph.retained[-1])
    return None


async def predecessor(central: Central, job: RunningJob, part: Part | None) -> Predecessor | None:
    """Get a part ready and keep its files until the job ends, unless it is deleted or lost."""
    if part is None or not await central.job_runner.keep_files(job, part.hashes):
        return None
    copy, files = None, []
    try:
        copy = await _intact_copy(central, part)
        if all_read_patches(await central.catalog.ask(load_members, job.row.graph)):
            files = [await central.stored(sha256) for sha256 in part.hashes]
    except Corrupt as error:
        log.warning("A new version becomes a base, since the one before is damaged: %s", error)
    return Predecessor(part, copy, files) if copy else None


async def _intact_copy(central: Central, part: Part) -> Path:
    """Damage would pass into the new digest but not into the patch, which could never be read."""
    with suppress(Corrupt):
        await asyncio.to_thread(verify_or_remove, await central.copy_path(part, Priority.JOB))
    return await central.copy_path(part, Priority.JOB)


async def store(central: Central, job: RunningJob, built: Built) -> None:
    """Put a graph's file into the store, and its copy and delta among the derived files."""
    await store_file(central, job, built)
    central.copies.adopt(built.copy, built.part)
    if built.delta:
        old, path = built.delta
        target = central.derived.folder / delta(old, built.part).file_name
        await asyncio.to_thread(move, path, target)


async def store_file(central: Central, job: RunningJob, built: Built) -> None:
    if built.path:
        await central.job_runner.store_file(job, built.part.sha256, built.path)
