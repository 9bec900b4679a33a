"""Reaching PostgreSQL: directly, through a pooler such as PgBouncer, or at one of several hosts."""

import re
from urllib.parse import unquote

import sqlalchemy as sa

from graphium.errors import InvalidInput
from graphium.util.extras import needing

_SEVERAL_HOSTS = re.compile(r"(\w[\w+]*://(?:.*@)?)([^/?@]*,[^/?@]*)([/?][^@]*)?")
_HOST_AND_PORT = re.compile(r"\[?(.*?)\]?(?::(\d+))?")

# A pooler refuses `options`, and in transaction mode it keeps no prepared statement.
_CONNECTION = {
    "client_encoding": "UTF8",
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "prepare_threshold": None,
}

# SQL_ASCII stores whatever bytes it is given.
_ENCODINGS_FOR_ANY_TEXT = ("UTF8", "SQL_ASCII")

_MAY_NOT_CREATE = """
SELECT quote_ident(current_user), quote_ident(coalesce(current_schema(), 'public'))
WHERE has_schema_privilege(current_schema(), 'CREATE') IS NOT TRUE
"""


def parse_url(text: str) -> sa.URL:
    """Also understand libpq's `HOST:PORT,HOST:PORT`, and prefer the one that takes writes."""
    text = text.replace("postgres://", "postgresql://", 1)
    several = _SEVERAL_HOSTS.fullmatch(text)
    if not several:
        return sa.make_url(text)
    url = sa.make_url(several[1] + (several[3] or ""))
    addresses = [_HOST_AND_PORT.fullmatch(each) for each in several[2].split(",")]
    hosts = {
        "host": ",".join(unquote(each[1]) for each in addresses if each),
        "port": ",".join(each[2] or "5432" for each in addresses if each),
    }
    return url.set(query={"target_session_attrs": "read-write", **url.query, **hosts})


def create_engine(url: sa.URL) -> sa.Engine:
    with needing("postgresql", "PostgreSQL"):
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args=_CONNECTION,
            pool_pre_ping=True,
            hide_parameters=True,
        )


def check_new_database(connection: sa.Connection) -> None:
    """Refuse to start a catalog in a database that could not hold it."""
    if sa.inspect(connection).has_table("alembic_version"):
        return
    encoding = connection.scalar(sa.text("SHOW server_encoding"))
    if encoding not in _ENCODINGS_FOR_ANY_TEXT:
        raise InvalidInput(
            f"the database has the encoding {encoding}, which cannot hold every street name. "
            "Make one with CREATE DATABASE graphium ENCODING 'UTF8' TEMPLATE template0"
        )
    if refused := connection.execute(sa.text(_MAY_NOT_CREATE)).first():
        user, schema = refused
        raise InvalidInput(
            f"the database user {user} may not create tables. "
            f"Have the database's owner run GRANT USAGE, CREATE ON SCHEMA {schema} TO {user}"
        )
