"""The database that says what exists: SQLite, or PostgreSQL for several replicas."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy import Connection, Engine

from graphium.catalog import postgresql
from graphium.errors import Conflict, InvalidInput, Unavailable

P = ParamSpec("P")
T = TypeVar("T")

_LOCK_KEY = 0x6772617068  # any number will do
_BUSY_SECONDS = 15
_URL_FORMS = "postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///PATH"
_INSUFFICIENT_PRIVILEGE = "42501"

# A replica that freezes in a transaction must not keep a graph locked. Each transaction sets this
# for itself, since a pooler may give each another session.
_BEGIN_POSTGRESQL = (
    "SET TRANSACTION ISOLATION LEVEL {isolation}; "
    "SET LOCAL idle_in_transaction_session_timeout = '5s'; "
    f"SET LOCAL lock_timeout = '{_BUSY_SECONDS}s'"
)


def connect_sqlite(path: Path) -> sqlite3.Connection:
    """Open a database that only its owner can read, and whose commits survive a power cut."""
    if not path.exists():  # closing any other handle on the file would drop SQLite's locks
        path.touch(mode=0o600)
    connection = sqlite3.connect(
        path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    return connection


class Catalog:
    """Transactions that behave alike on both databases."""

    def __init__(self, location: Path | str) -> None:
        """Take the path of an SQLite file, or a database URL."""
        url = _parse(location)
        self._file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self._engine = _sqlite(self._file) if self._file else postgresql.create_engine(url)
        # SQLite makes a second writer sleep and retry, so this process's writers queue here.
        self._lock: AbstractContextManager[Any] = threading.Lock() if self._file else nullcontext()

    @classmethod
    def of(cls, data: Path, url: str | None = None) -> "Catalog":
        return cls(url or data / "catalog.sqlite")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """See the catalog as of one instant."""
        with self._connection() as connection:
            self._begin(connection, sqlite="BEGIN", isolation="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Commit unless the block raises. Lock a row before deciding anything by it."""
        with self._lock, self._connection() as connection:
            self._begin(connection, sqlite="BEGIN IMMEDIATE", isolation="READ COMMITTED")
            yield connection
            connection.commit()

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        """Write while no other exclusive transaction runs, however long it takes."""
        with self.write() as connection:
            if not self._file:
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK_KEY)))
            yield connection

    async def ask(
        self, question: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call a function within a `read`, in a thread."""

        def answer() -> T:
            with self.read() as connection:
                return question(connection, *args, **kwargs)

        return await asyncio.to_thread(answer)

    async def commit(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call a function within a `write`, in a thread."""

        def run() -> T:
            with self.write() as connection:
                return work(connection, *args, **kwargs)

        return await asyncio.to_thread(run)

    async def peek(self, query: str, **values: str | float) -> Sequence[Sequence[Any]]:
        """Run one small query on the newest data, cheaply enough for every request."""
        if self._file:
            return self._kept.execute(query, values).fetchall()

        def run() -> Sequence[Sequence[Any]]:
            with self._connection() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                return connection.execute(sa.text(query), values).all()

        return await asyncio.to_thread(run)

    def migrate(self) -> None:
        """Create the tables, or bring them up to this release."""
        from alembic import command, config, util

        settings = config.Config()
        scripts = str(resources.files("graphium.migrations"))
        settings.set_main_option("script_location", scripts.replace("%", "%%"))
        with self.exclusive() as connection:
            if not self._file:
                postgresql.check_new_database(connection)
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise Conflict(f"a newer release of Graphium wrote this catalog: {error}") from None

    def close(self) -> None:
        if "_kept" in self.__dict__:
            self._kept.close()
        self._engine.dispose()

    def _begin(self, connection: Connection, sqlite: str, isolation: str) -> None:
        statement = sqlite if self._file else _BEGIN_POSTGRESQL.format(isolation=isolation)
        connection.exec_driver_sql(statement)

    @cached_property
    def _kept(self) -> sqlite3.Connection:
        assert self._file
        return connect_sqlite(self._file)

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.IntegrityError as error:
            raise Conflict("another request made the same change at the same time") from error
        except sa.exc.TimeoutError as error:
            raise Unavailable("the catalog is too busy") from error
        except sa.exc.DBAPIError as error:
            if _is_our_mistake(error):
                raise
            cause = str(error.orig).partition("\n")[0]
            raise Unavailable(f"the catalog cannot be used: {cause}") from error


def _is_our_mistake(error: sa.exc.DBAPIError) -> bool:
    """A failure to connect has no statement, whatever its class."""
    return (
        isinstance(error, sa.exc.ProgrammingError)
        and error.statement is not None
        and not error.connection_invalidated
        and getattr(error.orig, "sqlstate", None) != _INSUFFICIENT_PRIVILEGE
    )


def _parse(location: Path | str) -> sa.URL:
    if isinstance(location, Path):
        return sa.URL.create("sqlite", database=str(location))
    try:
        url = postgresql.parse_url(location)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    # An unescaped "@" would put a part of the password into the host, and so into messages.
    if "@" in (url.host or ""):
        raise InvalidInput("write '@' in the database URL's password as %40")
    if url.get_backend_name() == "postgresql" or (url.drivername == "sqlite" and url.database):
        return url
    raise InvalidInput(f"the database URL must have the form {_URL_FORMS}")


def _sqlite(path: Path) -> Engine:
    return sa.create_engine(
        "sqlite://",
        creator=lambda: connect_sqlite(path),
        poolclass=sa.QueuePool,
        max_overflow=-1,
        hide_parameters=True,
    )
