"""The check that private edits are in no conflict with upstream that nobody has accepted."""

import sqlalchemy as sa

from central_server.catalog.graph_settings import read_setting, write_setting
from central_server.catalog.transaction import Transaction
from graphium.checks.verdicts import Check, Verdict
from graphium.models.base import Model
from graphium.models.versions import EDIT_CONFLICT, ImportReport

MAX_NAMED = 10
_TOPIC = "accepted-conflicts"


class _Accepted(Model):
    versions: dict[str, str]
    """For each conflict, the first version that was forced past it."""


def judge_edits(
    connection: sa.Connection, graph: str, version: str, report: ImportReport, limit: float | None
) -> Verdict:
    check, conflicts = Check.EDIT_CONFLICT, _conflicts(report)
    if limit is None:
        return Verdict.turned_off(check)
    if not conflicts:
        return Verdict.skipped(check, "no private edit conflicts with upstream")
    accepted = _accepted(connection, graph)
    new = [each for each in conflicts if accepted.get(each, version) == version]
    more = [f"and {len(new) - MAX_NAMED:,} more"] * (len(new) > MAX_NAMED)
    message = "; ".join(new[:MAX_NAMED] + more) or "every conflict has been accepted"
    return Verdict.measured(check, 100 * len(new) / len(conflicts), limit, message, [])


def accept_conflicts(tx: Transaction, version: str, report: ImportReport) -> None:
    """The text of a conflict holds its object's state, so a further change is a new conflict."""
    if conflicts := _conflicts(report):
        connection, graph = tx.connection, tx.graph.name
        versions = dict.fromkeys(conflicts, version) | _accepted(connection, graph)
        write_setting(connection, graph, _TOPIC, _Accepted(versions=versions))


def _conflicts(report: ImportReport) -> list[str]:
    return next((each.examples for each in report.findings if each.reason == EDIT_CONFLICT), [])


def _accepted(connection: sa.Connection, graph: str) -> dict[str, str]:
    stored = read_setting(connection, graph, _TOPIC, _Accepted)
    return stored.versions if stored else {}
