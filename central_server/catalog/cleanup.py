"""Deleting the stored files that nothing needs any more."""

from collections.abc import Iterable

import sqlalchemy as sa

from central_server.catalog.jobs import BACKUP, RESTORE, running
from graphium.catalog import deletions
from graphium.catalog.backup import named_files
from graphium.catalog.database import Catalog
from graphium.catalog.tables import loose_files
from graphium.fleet.state import Kind
from graphium.store.files import Files


def mark_for_cleanup(
    connection: sa.Connection, hashes: Iterable[str], job: str | None = None
) -> None:
    """Offer files for clean-up: at once, or when a job that is about to store them has ended."""
    for sha256 in hashes:
        connection.execute(loose_files.insert().values(sha256=sha256, job=job))


def clean_up(catalog: Catalog, files: Files) -> None:
    """Delete the loose files that no manifest and no running job names."""
    with catalog.read() as connection:
        if not connection.scalar(sa.select(loose_files.c.id).limit(1)):
            return
    while True:
        with catalog.exclusive() as connection:
            if not (sha256 := _next_unneeded(connection)):
                return
            end = deletions.claim(connection, sha256)
        deletions.delete(catalog, files, sha256, end)


def _next_unneeded(connection: sa.Connection) -> str | None:
    """Return the oldest loose file that may be deleted, and forget those that are in use."""
    # Jobs are read before manifests: one that ends in between has stored its manifest.
    live = {job.id: job.kind for job in running(connection)}
    if any(kind in (BACKUP, RESTORE, *Kind) for kind in live.values()):
        return None
    loose = connection.execute(sa.select(loose_files).order_by(loose_files.c.id)).all()
    pinned = {row.sha256 for row in loose if row.job in live} | deletions.claimed(connection).keys()
    settled = [row for row in loose if row.sha256 not in pinned]
    named = named_files(connection) if settled else set()
    in_use = [row.id for row in settled if row.sha256 in named]
    connection.execute(loose_files.delete().where(loose_files.c.id.in_(in_use)))
    return next((row.sha256 for row in settled if row.sha256 not in named), None)
