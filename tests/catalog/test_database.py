"""The catalog's migrations and locks, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from graphium import errors
from graphium.catalog import tables
from graphium.catalog.database import Catalog
from tests.support.backends import BACKENDS, database
from tests.support.servers import reserve_port


@pytest.fixture(params=BACKENDS)
def location(request, tmp_path):
    if request.param == "sqlite":
        yield tmp_path / "cat?alog 100%.sqlite"
    else:
        with database() as url:
            yield url


def test_migrations_make_exactly_the_declared_tables(location):
    with closing(Catalog(location)) as catalog:
        catalog.migrate()
        with catalog.read() as connection:
            assert compare_metadata(MigrationContext.configure(connection), tables.schema) == []


def test_a_catalog_from_a_newer_release_is_left_alone(location):
    with closing(Catalog(location)) as catalog:
        catalog.migrate()
        with catalog.write() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        with pytest.raises(errors.Conflict, match="newer release"):
            catalog.migrate()


def test_writers_that_lock_a_row_lose_no_update(location):
    graphs = tables.graphs

    def count_up(_):
        with closing(Catalog(location)) as catalog:
            for _ in range(10):
                with catalog.write() as connection:
                    keep = connection.scalar(sa.select(graphs.c.keep).with_for_update())
                    connection.execute(graphs.update().values(keep=keep + 1))

    with closing(Catalog(location)) as catalog:
        catalog.migrate()
        with catalog.write() as connection:
            connection.execute(graphs.insert().values(name="g", revision="", fleet="", keep=0))
        with catalog.read() as before:
            assert before.scalar(sa.select(graphs.c.keep)) == 0
            with ThreadPoolExecutor(4) as threads:
                list(threads.map(count_up, range(4)))
            assert before.scalar(sa.select(graphs.c.keep)) == 0
        with catalog.read() as after:
            assert after.scalar(sa.select(graphs.c.keep)) == 40


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/db",
        "postgres://me:my@hunter2@127.0.0.1:{port}/db",
        "mysql://me:hunter2@127.0.0.1:{port}/db",
        "me:hunter2 at somewhere",
    ],
)
def test_a_bad_url_is_an_error_without_its_password(url):
    with reserve_port() as closed, pytest.raises(errors.GraphiumError) as caught:
        Catalog(url.format(port=closed.getsockname()[1])).migrate()
    assert "hunter2" not in str(caught.value)
