"""Running totals in the catalog. Every replica reports the same ones, and none starts at zero."""

from collections import defaultdict

import sqlalchemy as sa

from graphium.catalog.tables import graphs, tallies
from graphium.models.api import Job, JobState

NO_GRAPH = ""
"""Stands for the whole server, and for the names of graphs that do not exist."""

HOLD_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, float("inf"))
HOLD_SECONDS = "hold seconds"
HISTORY_EVENTS, HISTORY_VIEWS = "history events", "history views"
UPDATE = "update"

_ADD = sa.text(
    "INSERT INTO tallies (graph, name, value) VALUES (:graph, :name, :value) "
    "ON CONFLICT (graph, name) DO UPDATE SET value = tallies.value + excluded.value"
)


def ended(kind: str, state: JobState) -> str:
    return f"{kind} {state}"


def holds_within(seconds: float) -> str:
    return f"holds within {seconds}"


def count_job(connection: sa.Connection, job: Job) -> None:
    _add(connection, _existing(connection, job.graph), {ended(job.kind, job.state): 1})


def count_update(connection: sa.Connection, graph: str, failed: bool) -> None:
    result = JobState.FAILED if failed else JobState.DONE
    _add(connection, _existing(connection, graph), {ended(UPDATE, result): 1})


def count_hold(connection: sa.Connection, graph: str, seconds: float) -> None:
    buckets = {holds_within(limit): 1.0 for limit in HOLD_BUCKETS if seconds <= limit}
    _add(connection, graph, buckets | {HOLD_SECONDS: max(0, seconds)})


def count_history(connection: sa.Connection, graph: str, events: int, views: int) -> None:
    _add(connection, graph, {HISTORY_EVENTS: events, HISTORY_VIEWS: views})


def read(connection: sa.Connection) -> defaultdict[tuple[str, str], float]:
    """Return the totals by graph and name."""
    rows = connection.execute(sa.select(tallies))
    return defaultdict(float, {(graph, name): value for graph, name, value in rows})


def _existing(connection: sa.Connection, graph: str) -> str:
    return connection.scalar(sa.select(graphs.c.name).where(graphs.c.name == graph)) or NO_GRAPH


def _add(connection: sa.Connection, graph: str, amounts: dict[str, float]) -> None:
    rows = [{"graph": graph, "name": name, "value": value} for name, value in amounts.items()]
    connection.execute(_ADD, rows)
