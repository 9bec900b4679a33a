"""An import that has committed its version ends well, whatever reaches its job's row later."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, nullcontext

import pytest

from central_server.catalog import jobs
from graphium.catalog.database import Catalog
from graphium.errors import Unavailable
from graphium.models.api import Job, JobState
from tests.support.backends import BACKENDS, database

JOB = Job(id="1", kind=jobs.IMPORT, graph="g", account="admin", started=0, step="storing")


@pytest.fixture(params=BACKENDS)
def replicas(request, tmp_path):
    file = nullcontext(tmp_path / "catalog.sqlite")
    with (
        file if request.param == "sqlite" else database() as location,
        closing(Catalog(location)) as one,
        closing(Catalog(location)) as other,
    ):
        one.migrate()
        with one.write() as connection:
            jobs.insert(connection, JOB)
        yield one, other


def stop(connection):
    jobs.finish(connection, JOB.id, Unavailable(jobs.STOPPED))


@pytest.mark.parametrize("late", [lambda connection: jobs.beat(connection, JOB), stop])
def test_a_write_that_waited_for_the_commit_does_not_undo_it(replicas, late):
    one, other = replicas

    def write():
        with other.write() as connection:
            late(connection)

    with ThreadPoolExecutor() as threads, one.write() as connection:
        jobs.begin_comparing(connection, JOB)
        wait([waiting := threads.submit(write)], timeout=0.2)
    waiting.result()
    with one.write() as connection:
        stop(connection)
        assert jobs.find(connection, JOB.id).state == JobState.DONE
