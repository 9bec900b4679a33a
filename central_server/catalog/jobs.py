"""The catalog's rows for jobs."""

import time

import sqlalchemy as sa

from central_server.catalog import counters
from graphium.catalog.database import Catalog
from graphium.catalog.tables import jobs
from graphium.errors import Unavailable
from graphium.fleet.state import Kind
from graphium.models.api import Job, JobState
from graphium.web.errors import problem

IMPORT, VIEW, LAYER, BACKUP, RESTORE = "import", "view", "layer", "backup", "restore"
ATTACH = "attach"
STOPPED = "the central stopped before the job was done"
COMPARING = "comparing with the current version"
"""An import at this step has committed its version, so it ends well whatever happens."""
_GIVEN_UP = "the job stalled for so long that it was given up"

SILENCE_SECONDS = 60
"""A job whose heartbeat is older than this has lost its replica."""
REMEMBERED_SECONDS = 7 * 86_400

_RUNNING = jobs.c.state == JobState.RUNNING


def insert(connection: sa.Connection, job: Job) -> None:
    connection.execute(jobs.insert().values(id=job.id, kind=job.kind, **_columns(job)))


def find(connection: sa.Connection, id: str, lock: bool = False) -> Job | None:
    row = sa.select(jobs.c.job).where(jobs.c.id == id)
    text = connection.scalar(row.with_for_update() if lock else row)
    return Job.model_validate_json(text) if text else None


def running(connection: sa.Connection) -> list[Job]:
    texts = connection.scalars(sa.select(jobs.c.job).where(_RUNNING))
    return [Job.model_validate_json(text) for text in texts]


def failed_imports(connection: sa.Connection) -> list[Job]:
    """Return those of the last week, in the order in which they ended."""
    failed = (jobs.c.state == JobState.FAILED) & (jobs.c.kind == IMPORT)
    texts = connection.scalars(sa.select(jobs.c.job).where(failed).order_by(jobs.c.heartbeat))
    return [Job.model_validate_json(text) for text in texts]


def forget_failed(connection: sa.Connection, graph: str) -> None:
    ids = [job.id for job in failed_imports(connection) if job.graph == graph]
    connection.execute(jobs.delete().where(jobs.c.id.in_(ids)))


def beat(connection: sa.Connection, job: Job) -> None:
    """Store a job's progress. What was reported before an import's commit must not undo that."""
    if stored := find(connection, job.id, lock=True):
        _update(connection, stored if stored.step == COMPARING else job)


def _update(connection: sa.Connection, job: Job) -> bool:
    """Store a job, unless it has ended. Tell whether it was stored."""
    row = jobs.update().where(jobs.c.id == job.id, _RUNNING)
    return connection.execute(row.values(_columns(job))).rowcount == 1


def finish(connection: sa.Connection, id: str, error: BaseException | None = None) -> Job | None:
    """End a running job and return it, or None if it had already ended."""
    if job := find(connection, id, lock=True):
        error = None if job.step == COMPARING else error
        state = JobState.FAILED if error else JobState.DONE
        job = job.replace(
            state=state, step=None, share=None, problem=problem(error) if error else None
        )
        if _update(connection, job):
            counters.count_job(connection, job)
            return job
    return None


def succeed(connection: sa.Connection, id: str) -> None:
    """End a job in the transaction that stores its result. A job taken for dead stores nothing."""
    if finish(connection, id) is None:
        raise Unavailable(_GIVEN_UP)


def end_without_version(connection: sa.Connection, job: Job, digest: str) -> None:
    """End an import whose rows an earlier version has."""
    _update(connection, job.replace(known_digest=digest))
    succeed(connection, job.id)


def begin_comparing(connection: sa.Connection, job: Job) -> None:
    """Like `succeed`, for an import, which goes on after its transaction."""
    if not _update(connection, job.replace(step=COMPARING, share=None)):
        raise Unavailable(_GIVEN_UP)


def give_up(catalog: Catalog, abandoned: list[str]) -> None:
    """Fail the jobs of dead processes. Activations have deadlines instead."""
    silent = jobs.c.kind.not_in(list(Kind)) & (jobs.c.heartbeat < time.time() - SILENCE_SECONDS)
    with catalog.read() as connection:
        query = sa.select(jobs.c.id).where(_RUNNING, silent | jobs.c.id.in_(abandoned))
        dead = connection.scalars(query).all()
    if dead:
        with catalog.write() as connection:
            for id in dead:
                finish(connection, id, Unavailable(STOPPED))


def forget_old(connection: sa.Connection) -> None:
    old = jobs.c.heartbeat < time.time() - REMEMBERED_SECONDS
    connection.execute(jobs.delete().where(~_RUNNING, old))


def _columns(job: Job) -> dict[str, object]:
    return {"state": job.state, "heartbeat": time.time(), "job": job.to_json()}
