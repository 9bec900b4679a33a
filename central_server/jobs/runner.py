"""Running jobs on this replica: each has a row with a heartbeat, and a folder."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from central_server.catalog import cleanup, jobs
from central_server.catalog.graphs import Graphs
from graphium import errors
from graphium.catalog import deletions
from graphium.catalog.backup import named_files
from graphium.models.api import Job, JobState
from graphium.server.budget import Priority, ProcessBudget
from graphium.server.worker import Worker, repeat
from graphium.store.files import Files
from graphium.store.folders import scratch
from graphium.util.processes import run_in_process
from graphium.util.progress import Progress
from graphium.web.errors import known

T = TypeVar("T")

log = logging.getLogger(__name__)

_PROGRESS_SECONDS, _HEARTBEAT_SECONDS = 0.25, 5


@dataclass
class RunningJob:
    row: Job
    folder: Path

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def account(self) -> str:
        return self.row.account

    def progress(self, step: str, share: float | None) -> None:
        self.row = self.row.replace(step=step, share=share)


class JobRunner:
    def __init__(self, graphs: Graphs, files: Files, budget: ProcessBudget, worker: Worker) -> None:
        self._budget = budget
        self._graphs = graphs
        self._catalog = graphs.catalog
        self._files = files
        self._worker = worker

    @asynccontextmanager
    async def job(
        self, kind: str, graph: str, version: str | None, account: str
    ) -> AsyncIterator[RunningJob]:
        """Be a job for the length of the block. Its folder is gone before it shows as failed."""
        async with AsyncExitStack() as stack:
            folder = stack.enter_context(scratch(self._budget.scratch_root))
            id, now = folder.name, int(time.time() * 1000)
            row = Job(id=id, kind=kind, graph=graph, version=version, account=account, started=now)
            await self._catalog.commit(jobs.insert, row)
            job, failure, stopping = RunningJob(row, folder), None, False
            stack.callback(self._worker.spawn(self._beat(job)).cancel)
            try:
                yield job
            except BaseException as error:
                stopping = not isinstance(error, Exception)
                failure = errors.Unavailable(jobs.STOPPED) if stopping else error
                raise
            finally:
                await stack.aclose()
                with suppress(errors.Unavailable):  # then its silence will end it
                    if stopping:  # the process may end before a thread has run
                        with self._catalog.write() as connection:
                            jobs.finish(connection, row.id, failure)
                    else:
                        await self._catalog.commit(jobs.finish, row.id, failure)

    def detach(self, running: AsyncExitStack, rest: Coroutine[Any, Any, None]) -> None:
        """Let a job go on without its request."""

        async def run() -> None:
            try:
                async with running:
                    await rest
            except Exception as error:
                log.warning("A job failed: %r", str(known(error)), exc_info=errors.is_bug(error))

        self._worker.spawn(run())

    async def build(self, job: RunningJob, task: Callable[[Progress], T]) -> T:
        """Do the heavy part of a job in another process."""
        job.progress("waiting for another job", None)
        async with self._budget.slot(Priority.JOB):
            job.progress("starting", None)
            return await run_in_process(task, job.folder, job.progress)

    async def store_file(self, job: RunningJob, sha256: str, path: Path) -> None:
        """Put a file into the store. Clean-up takes it unless the job goes on to commit it."""

        def put() -> None:
            with self._catalog.exclusive() as connection:
                cleanup.mark_for_cleanup(connection, [sha256], job.id)
            deletions.wait_for(self._catalog, [sha256])
            self._files.put(path, sha256)

        job.progress("storing", None)
        await asyncio.to_thread(put)

    async def keep_files(self, job: RunningJob, hashes: list[str]) -> bool:
        """Keep stored files from clean-up until the job ends. Tell whether it was in time."""

        def keep() -> bool:
            with self._catalog.exclusive() as connection:
                if is_named := named_files(connection).issuperset(hashes):
                    cleanup.mark_for_cleanup(connection, hashes, job.id)
                return is_named

        return await asyncio.to_thread(keep)

    async def wait_for(self, graph: str, id: str, wait: float | None) -> Job:
        """Return a job once it has ended, on whichever replica, or after `wait` seconds."""
        end = None if wait is None else time.monotonic() + wait
        while True:
            change = asyncio.create_task(self._graphs.pause(graph, _PROGRESS_SECONDS))
            job = await self._catalog.ask(jobs.find, id)
            if job is None or job.graph != graph:
                raise errors.NotFound(f"graph {graph} has no job {id}")
            if job.state != JobState.RUNNING or (end is not None and time.monotonic() >= end):
                return job
            await change

    async def _beat(self, job: RunningJob) -> None:
        stored, stored_at = job.row, time.monotonic()

        async def beat() -> float:
            nonlocal stored, stored_at
            if job.row != stored or time.monotonic() > stored_at + _HEARTBEAT_SECONDS:
                stored, stored_at = job.row, time.monotonic()
                await self._catalog.commit(jobs.beat, stored)
            return _PROGRESS_SECONDS

        await repeat("A job's heartbeat", beat)
