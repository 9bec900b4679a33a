"""Deleting a stored file without holding a lock, and without racing whoever stores it again.

A deletion is first claimed in an exclusive transaction, by a row of `loose_files` whose `job`
tells until when. Whoever is about to store a file waits until it has no claim.
"""

import time
from collections.abc import Collection

import sqlalchemy as sa

from graphium.catalog.database import Catalog
from graphium.catalog.tables import loose_files
from graphium.errors import Unavailable, Unreachable
from graphium.store.files import Files

_CLAIM = "deleting until "
_START_SECONDS = 60
_CLAIM_SECONDS = _START_SECONDS + 15 * 60
"""A request that got no answer may still arrive. S3 accepts its signature for 15 minutes."""
_WAIT_SECONDS = 30


def claim(connection: sa.Connection, sha256: str) -> float:
    """Claim the deletion of a file that nothing needs, and return when the claim ends."""
    end = time.time() + _CLAIM_SECONDS
    connection.execute(loose_files.delete().where(loose_files.c.sha256 == sha256))
    connection.execute(loose_files.insert().values(sha256=sha256, job=f"{_CLAIM}{end}"))
    return end


def claimed(connection: sa.Connection) -> dict[str, float]:
    """Return the files that a deletion may yet remove, each with the end of its claim."""
    rows = connection.execute(sa.select(loose_files).where(loose_files.c.job.startswith(_CLAIM)))
    ends = ((row.sha256, float(row.job.removeprefix(_CLAIM))) for row in rows)
    return {sha256: end for sha256, end in ends if end > time.time()}


def delete(catalog: Catalog, files: Files, sha256: str, end: float) -> None:
    """Carry out a committed claim. If its outcome is unknown, the claim stays until it ends."""
    if time.time() > end - _CLAIM_SECONDS + _START_SECONDS:
        return  # this process was frozen
    own = (loose_files.c.sha256 == sha256) & (loose_files.c.job == f"{_CLAIM}{end}")
    refusal = None
    try:
        files.delete(sha256)
    except Unreachable:
        raise
    except (Unavailable, OSError) as error:
        refusal = error
    with catalog.write() as connection:
        connection.execute(loose_files.delete().where(own))
        if refusal:  # it is tried again after the other loose files
            connection.execute(loose_files.insert().values(sha256=sha256))
    if refusal:
        raise refusal


def wait_for(catalog: Catalog, hashes: Collection[str], seconds: float = _WAIT_SECONDS) -> None:
    """Return once no deletion can reach some files. The caller must have barred new claims."""
    give_up = time.monotonic() + seconds
    while True:
        with catalog.read() as connection:
            ends = [end for sha256, end in claimed(connection).items() if sha256 in hashes]
        if not ends:
            return
        if time.monotonic() >= give_up:
            raise Unavailable(
                "the store has not confirmed that it deleted an earlier copy of this content, and "
                f"could still delete the new one: try again in {max(ends) - time.time():.0f} s"
            )
        time.sleep(0.1)
