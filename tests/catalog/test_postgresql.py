"""The catalog on PostgreSQL as operators set it up."""

import os
import secrets
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from graphium import errors
from graphium.catalog import tables
from graphium.catalog.database import Catalog
from graphium.catalog.postgresql import parse_url
from tests.support.backends import database
from tests.support.needs import program
from tests.support.servers import reserve_port

TEXT = "Łódź, Ставрополь, 東京"


def stores_any_text(url, name="g"):
    with closing(Catalog(url)) as catalog:
        catalog.migrate()
        with catalog.write() as connection:
            connection.execute(tables.graphs.insert().values(name=name, revision="", fleet=TEXT))
        query = sa.select(tables.graphs.c.fleet).where(tables.graphs.c.name == name)
        for _ in range(10):  # the driver would prepare a statement that it sees this often
            with catalog.read() as connection:
                assert connection.scalar(query) == TEXT
                assert connection.scalar(sa.text("SHOW lock_timeout")) == "15s"
                assert connection.scalar(sa.text("SHOW transaction_isolation")) == "repeatable read"
    return True


def execute(url, statement):
    with closing(Catalog(url)) as catalog, catalog.write() as connection:
        connection.exec_driver_sql(statement)


@contextmanager
def pgbouncer(url, mode):
    """Yield the URL of the same database behind PgBouncer."""
    url = sa.make_url(url)
    with reserve_port() as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        settings = Path(folder, "pgbouncer.ini")
        password = f"password={url.password}" if url.password else ""
        settings.write_text(
            f"[databases]\n* = host={url.host} port={url.port} user={url.username} {password}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\ndefault_pool_size = 4\nserver_round_robin = 1\n"
        )
        user = ["--user", "nobody"] if os.getuid() == 0 else []
        with subprocess.Popen(
            [program("pgbouncer"), *user, settings], stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                assert any("process up" in line for line in process.stderr)
                yield url.set(port=port).render_as_string(hide_password=False)
            finally:
                process.kill()


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_replicas_share_a_catalog_behind_pgbouncer(mode):
    with database() as direct, pgbouncer(direct, mode) as url, ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda name: stores_any_text(url, name), "abcd"))


def test_of_several_hosts_the_one_that_answers_is_taken():
    with database() as url, reserve_port() as closed:
        assert stores_any_text(url.replace("@", f"@127.0.0.1:{closed.getsockname()[1]},"))


def test_several_hosts_are_read_as_libpq_does_and_a_standby_is_passed_over():
    url = parse_url("postgres://me:a,b/c@one:6432,[::1],two/maps?sslmode=require")
    assert (url.username, url.password, url.database) == ("me", "a,b/c", "maps")
    assert url.query == {
        "host": "one,::1,two",
        "port": "6432,5432,5432",
        "sslmode": "require",
        "target_session_attrs": "read-write",
    }
    assert parse_url("postgresql://me:a,b@one/maps").host == "one"


def test_a_database_without_an_encoding_holds_any_text():
    with database("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0") as url:
        assert stores_any_text(url)


def test_a_latin1_database_is_refused_unless_it_already_holds_a_catalog():
    with database("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0") as url:
        with pytest.raises(errors.InvalidInput, match=r"LATIN1.*CREATE DATABASE"):
            stores_any_text(url)
        execute(url, "CREATE TABLE alembic_version (version_num text)")
        with pytest.raises(errors.Unavailable, match='no equivalent in encoding "LATIN1"'):
            stores_any_text(url)


def test_a_user_who_may_not_create_tables_is_told_the_grant_that_helps():
    role = f"user_{secrets.token_hex(4)}"
    with database() as owner:
        execute(owner, f"REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE USER {role}")
        url = str(sa.make_url(owner).set(username=role))
        try:
            with pytest.raises(errors.InvalidInput, match="may not create tables") as caught:
                stores_any_text(url)
            execute(owner, str(caught.value).partition(" run ")[2])
            assert stores_any_text(url)
            execute(owner, f"REVOKE INSERT ON graphs FROM {role}")
            with pytest.raises(errors.Unavailable, match="permission denied for table graphs"):
                stores_any_text(url, "other")
        finally:
            execute(owner, f"DROP OWNED BY {role} CASCADE; DROP USER {role}")


def test_an_unknown_option_in_the_url_is_named():
    with database() as url, pytest.raises(errors.Unavailable, match="sslmod"):
        stores_any_text(f"{url}?sslmod=require")
