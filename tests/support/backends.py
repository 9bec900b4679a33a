"""The central's options for each catalog and store. `.ci/services` starts what they need."""

import os
import secrets
from contextlib import contextmanager

import sqlalchemy as sa

from tests.support.needs import lacking, skip_if_quick

BACKENDS = ["sqlite", "postgresql"]


@contextmanager
def database(options=""):
    """Yield the URL of a new PostgreSQL database."""
    skip_if_quick("PostgreSQL")
    server = os.environ.get("GRAPHIUM_TEST_POSTGRESQL") or lacking(
        "a PostgreSQL server, named by GRAPHIUM_TEST_POSTGRESQL"
    )
    url, name = sa.make_url(server), f"test_{secrets.token_hex(6)}"
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        isolation_level="AUTOCOMMIT",
        poolclass=sa.NullPool,
    )
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} {options}")
    try:
        yield url.set(database=name).render_as_string(hide_password=False)
    finally:
        with engine.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def bucket():
    """Return the URL of an empty prefix in S3. The AWS_* variables say where that is."""
    skip_if_quick("S3")
    url = os.environ.get("GRAPHIUM_TEST_S3") or lacking("an S3 bucket, named by GRAPHIUM_TEST_S3")
    return f"{url}/{secrets.token_hex(6)}"


@contextmanager
def options_for(backend):
    """SQLite goes with a folder, and PostgreSQL with S3."""
    if backend == "sqlite":
        yield {}
        return
    storage = bucket()
    with database() as url:
        yield {"database_url": url, "storage_url": storage}
