"""A backup is a tar file: the catalog as an SQLite database, then every file that it names.

Each entry is named by its SHA-256. Restoring migrates the catalog like any other, so a backup
opens in every later release, and on either database.
"""

import hashlib
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from graphium.catalog import audit, deletions, tables
from graphium.catalog.database import Catalog
from graphium.errors import Conflict, InvalidInput
from graphium.models.layers import Origin
from graphium.models.versions import Content
from graphium.store.files import Files
from graphium.util.atomic import sha256_of

_CHUNK = 1 << 20
_ROWS_AT_A_TIME = 1000
_SERVER_TABLES = tables.jobs, tables.loose_files, tables.sessions, tables.accounts, tables.audit
_GRAPH_TABLES = [table for table in tables.schema.sorted_tables if table not in _SERVER_TABLES]


def named_files(connection: sa.Connection) -> set[str]:
    """Return the hashes of all files that versions and layers need.

    Manifests are read first: a file can pass from one to an origin, but never back.
    """
    texts = connection.scalars(sa.select(tables.contents.c.content))
    parts = [p for text in texts for p in Content.model_validate_json(text).manifest.parts.values()]
    texts = connection.scalars(sa.select(tables.origins.c.origin))
    parts += [part for text in texts if (part := Origin.model_validate_json(text).part)]
    entries = sa.select(tables.layer_log.c.sha256).where(tables.layer_log.c.sha256.is_not(None))
    return {sha256 for part in parts for sha256 in part.hashes} | set(connection.scalars(entries))


def back_up(catalog: Catalog, files: Files, scratch: Path) -> Iterator[bytes]:
    """Copy the catalog as of now, and return the backup's bytes. No file may go meanwhile."""
    path = scratch / "catalog.sqlite"
    with closing(Catalog(path)) as copy:
        copy.migrate()
        with catalog.read() as source, copy.write() as target:
            for table in [*_GRAPH_TABLES, tables.accounts, tables.audit]:
                _copy(source, target, sa.select(table), table)
            hashes = sorted(named_files(target))

    def chunks() -> Iterator[bytes]:
        yield from _entry(f"catalog/{sha256_of(path)}", path)
        for sha256 in hashes:
            yield from _entry(f"files/{sha256}", files.fetch(sha256))
        yield bytes(2 * tarfile.BLOCKSIZE)

    return chunks()


def verify(backup: Path) -> None:
    """Check every entry against its hash."""
    for kind, sha256, content in _entries(backup):
        with _reading():
            found = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
        if found != sha256:
            raise InvalidInput(f"the backup's entry {kind}/{sha256} is damaged")


def require_empty(catalog: Catalog) -> None:
    with catalog.exclusive() as connection:  # after this, clean-up sees the caller's job
        _require_empty(connection)


def restore(backup: Path, catalog: Catalog, files: Files, scratch: Path, by: str) -> None:
    """Fill a catalog that has no versions. Its own accounts win over those of the same name."""
    require_empty(catalog)
    verify(backup)
    held = {(kind, sha256) for kind, sha256, _ in _entries(backup)}
    path = next(_extracted(backup, "catalog", scratch), None)
    if path is None:
        raise InvalidInput("this is not a Graphium backup: it has no catalog")
    with closing(Catalog(path)) as saved:
        saved.migrate()
        with saved.read() as source:
            if lacking := {("files", sha256) for sha256 in named_files(source)} - held:
                raise InvalidInput(f"the backup is cut short: it lacks {len(lacking)} files")
            deletions.wait_for(catalog, {sha256 for _, sha256 in held})
            for file in _extracted(backup, "files", scratch):
                files.put(file, file.name)
            with catalog.exclusive() as target:
                _replace_rows(source, target)
                audit.record(target, by, "restore")


def _replace_rows(source: sa.Connection, target: sa.Connection) -> None:
    target.execute(sa.select(tables.graphs.c.name).with_for_update())
    _require_empty(target)
    for table in reversed(_GRAPH_TABLES):
        target.execute(table.delete())
    for table in _GRAPH_TABLES:
        _copy(source, target, sa.select(table), table)
    accounts, trail = tables.accounts, tables.audit
    own = target.scalars(sa.select(accounts.c.name)).all()
    _copy(source, target, sa.select(accounts).where(accounts.c.name.not_in(own)), accounts)
    in_order = sa.select(trail.c.graph, trail.c.entry).order_by(trail.c.id)
    recent = [row._asdict() for row in target.execute(in_order)]
    target.execute(trail.delete())
    _copy(source, target, in_order, trail)
    if recent:
        target.execute(trail.insert(), recent)


def _require_empty(connection: sa.Connection) -> None:
    if connection.scalar(sa.select(tables.versions.c.name).limit(1)):
        raise Conflict("this central has versions of its own: restore into a new one")


def _copy(
    source: sa.Connection, target: sa.Connection, query: sa.Executable, table: sa.Table
) -> None:
    rows = source.execute(query, execution_options={"yield_per": _ROWS_AT_A_TIME})
    for some in rows.partitions(_ROWS_AT_A_TIME):
        target.execute(table.insert(), [row._asdict() for row in some])


def _entry(name: str, path: Path) -> Iterator[bytes]:
    header, status = tarfile.TarInfo(name), path.stat()
    header.size, header.mtime, header.mode = status.st_size, int(status.st_mtime), 0o600
    yield header.tobuf()
    with path.open("rb") as file:
        yield from iter(lambda: file.read(_CHUNK), b"")
    yield bytes(-header.size % tarfile.BLOCKSIZE)


def _entries(backup: Path) -> Iterator[tuple[str, str, IO[bytes]]]:
    with _reading(), tarfile.open(backup, "r:") as archive:
        for entry in archive:
            kind, _, sha256 = entry.name.partition("/")
            plain = entry.isfile() and not entry.issparse() and kind in ("catalog", "files")
            if not plain or not (content := archive.extractfile(entry)):
                raise InvalidInput(f"this is not a Graphium backup: it holds {entry.name[:100]!r}")
            yield kind, sha256, content


def _extracted(backup: Path, wanted: str, scratch: Path) -> Iterator[Path]:
    """Yield copies of entries. The backup must be verified, which makes their names safe."""
    for kind, sha256, content in _entries(backup):
        if kind == wanted:
            with (scratch / sha256).open("wb") as file:
                shutil.copyfileobj(content, file, _CHUNK)
            yield scratch / sha256


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except tarfile.TarError as error:
        raise InvalidInput(f"this is not a whole, uncompressed Graphium backup: {error}") from None
