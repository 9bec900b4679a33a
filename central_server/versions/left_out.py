"""The versions that a graph's history leaves out, since they were found wrong."""

from typing import Literal

import sqlalchemy as sa

from central_server.catalog.snapshot import GraphSnapshot
from graphium.catalog import audit
from graphium.models.base import Model
from graphium.models.versions import State

Reason = Literal["refused", "rolled back"]


class HistoryVersion(Model):
    version: str
    valid_from: int
    left_out: Reason | None
    """Why the version does not count, if so."""


def history_versions(connection: sa.Connection, graph: GraphSnapshot) -> list[HistoryVersion]:
    """Return those that are not deleted, in the order in which they begin."""
    reasons = _reasons(connection, graph)
    begins = {name: graph.versions[name].valid_from for name in graph.retained}
    return [
        HistoryVersion(version=name, valid_from=begins[name], left_out=reasons.get(name))
        for name in sorted(begins, key=begins.__getitem__)
    ]


def _reasons(connection: sa.Connection, graph: GraphSnapshot) -> dict[str, Reason]:
    """Only the audit trail remembers attempts. A refusal stands until a publication succeeds."""

    def last(action: str) -> dict[str | None, int]:
        entries = reversed(audit.with_action(connection, graph.name, action))
        return {entry.version: entry.id for entry in entries}

    fleet = graph.fleet
    served = {name for group in fleet.groups.values() for name in group.history}
    served |= {name for name, state in fleet.states.items() if state is State.ACTIVE}
    if not (others := [name for name in graph.retained if name not in served]):
        return {}
    committed, aborted, refused = map(last, ("commit activation", "abort activation", "refuse"))
    fresh_starts = [last(action) for action in ("import", "overwrite", "publish")]

    def reason(name: str) -> Reason | None:
        if name in committed:
            return "rolled back"
        since = max(each.get(name, 0) for each in fresh_starts)
        has_failed = fleet.states.get(name) is State.PUBLISH_FAILED
        is_stopped = max(aborted.get(name, 0), refused.get(name, 0)) > since
        return "refused" if has_failed or is_stopped else None

    return {name: why for name in others if (why := reason(name))}
