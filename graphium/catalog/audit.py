"""The trail of who did what, and when."""

import logging
import time

import sqlalchemy as sa

from graphium.catalog.tables import audit
from graphium.models.api import AuditEntry

SERVER = "(server)"
"""The account named for what a server does by itself."""
DELETE_GRAPH = "delete graph"

log = logging.getLogger(__name__)


def record(
    connection: sa.Connection,
    account: str,
    action: str,
    graph: str | None = None,
    version: str | None = None,
    detail: str | None = None,
) -> None:
    """Add an entry in the transaction that makes the change, so that neither exists alone."""
    entry = AuditEntry(
        id=0,
        time=int(time.time() * 1000),
        account=account,
        action=action,
        graph=graph,
        version=version,
        detail=detail,
    )
    connection.execute(audit.insert().values(graph=graph, entry=entry.to_json()))
    words = " ".join(filter(None, [action, graph, version, detail and repr(detail)]))
    log.info("%s: %s", account, words)


def with_action(connection: sa.Connection, graph: str | None, action: str) -> list[AuditEntry]:
    """Return the entries of one action on a graph, or on the whole server, newest first.

    Those of a deleted graph that had the same name are left out.
    """

    def entries_of(wanted: str) -> sa.ColumnElement[bool]:
        return (audit.c.graph == graph) & audit.c.entry.contains(f'"action":"{wanted}"')

    deleted = connection.scalar(sa.select(sa.func.max(audit.c.id)).where(entries_of(DELETE_GRAPH)))
    chosen = entries_of(action) & (audit.c.id > (deleted or 0))
    return _read(connection, sa.select(audit.c.id, audit.c.entry).where(chosen))


def entries(
    connection: sa.Connection, graphs: list[str] | None, before: int | None, limit: int
) -> list[AuditEntry]:
    """Return the newest entries, newest first."""
    query = sa.select(audit.c.id, audit.c.entry).limit(limit)
    if graphs is not None:
        query = query.where(audit.c.graph.in_(graphs))
    if before is not None:
        query = query.where(audit.c.id < before)
    return _read(connection, query)


def _read(connection: sa.Connection, query: sa.Select[tuple[int, str]]) -> list[AuditEntry]:
    rows = connection.execute(query.order_by(audit.c.id.desc()))
    return [AuditEntry.model_validate_json(row.entry).replace(id=row.id) for row in rows]
