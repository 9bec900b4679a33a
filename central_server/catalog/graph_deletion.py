"""Deleting a whole graph. Only its audit trail stays."""

import sqlalchemy as sa

from central_server.catalog import cleanup, jobs
from central_server.catalog.transaction import Transaction
from graphium.catalog import audit, tables
from graphium.errors import Conflict


def delete_graph(tx: Transaction) -> None:
    connection, graph = tx.connection, tx.graph
    _require_unused(tx)
    cleanup.mark_for_cleanup(connection, _files(tx))
    for table in reversed(tables.schema.sorted_tables):
        if "graph" in table.c and table is not tables.audit:
            connection.execute(table.delete().where(table.c.graph == graph.name))
    connection.execute(tables.graphs.delete().where(tables.graphs.c.name == graph.name))
    jobs.forget_failed(connection, graph.name)
    tx.record(audit.DELETE_GRAPH, detail=", ".join(graph.retained) or None)


def _require_unused(tx: Transaction) -> None:
    name = tx.graph.name
    if members := tx.members():
        more = f" and {len(members) - 1} more" if len(members) > 1 else ""
        raise Conflict(
            f"graph {name} still has members: unsubscribe or evict {members[0].label}{more}"
        )
    if job := next((job for job in jobs.running(tx.connection) if job.graph == name), None):
        raise Conflict(f"a job is running on graph {name} ({job.kind}): try again after it")


def _files(tx: Transaction) -> set[str]:
    graph, log = tx.graph, tables.layer_log
    entries = sa.select(log.c.sha256).where(log.c.graph == graph.name, log.c.sha256.is_not(None))
    return set(tx.connection.scalars(entries)).union(
        *(content.manifest.hashes for content in graph.contents.values()),
        *(origin.part.hashes for origin in graph.origins.values() if origin.part),
    )
