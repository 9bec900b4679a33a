"""The catalog's record of a graph's updates, and of the versions that its checks hold back."""

import sqlalchemy as sa
from pydantic import Field

from central_server.catalog import counters
from central_server.catalog.graph_settings import read_setting, write_setting
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from graphium.catalog import audit
from graphium.models.base import Model
from graphium.models.updates import HeldBack, UpdateReport, UpdateRun, UpdateStatus

_UPDATES, _REFUSED = "updates", "refused"


class _Refused(Model):
    by_number: dict[int, HeldBack] = Field(default_factory=dict)
    """A version that replaces another of its name has a new number."""


def status_of(connection: sa.Connection, graph: str) -> UpdateStatus | None:
    return read_setting(connection, graph, _UPDATES, UpdateStatus)


def record_start(tx: Transaction) -> None:
    status = status_of(tx.connection, tx.graph.name) or UpdateStatus()
    write_setting(tx.connection, tx.graph.name, _UPDATES, status.after_start(int(tx.now * 1000)))


def record_end(tx: Transaction, report: UpdateReport) -> None:
    name = tx.graph.name
    run = UpdateRun(**report.model_dump(), time=int(tx.now * 1000), account=tx.account)
    status = status_of(tx.connection, name) or UpdateStatus()
    write_setting(tx.connection, name, _UPDATES, status.after(run))
    log_end(tx.connection, name, tx.account, report)
    if report.version and not report.failed:  # the source has left the refused updates behind
        for each in _refused(tx.connection, tx.graph).values():
            if each.version != report.version and tx.graph.versions[each.version].fingerprint:
                release(tx, each.version)


def log_end(connection: sa.Connection, graph: str, account: str, report: UpdateReport) -> None:
    """Count and audit a run. That needs no graph, whose name may be what is wrong."""
    counters.count_update(connection, graph, report.failed)
    action = "update failed" if report.failed else "update"
    audit.record(connection, account, action, graph, report.version, report.message)


def forget(tx: Transaction) -> None:
    write_setting(tx.connection, tx.graph.name, _UPDATES, None)


def hold_back(tx: Transaction, version: str, failures: list[str]) -> None:
    """A version that is refused again keeps the time and the audit entry of its first refusal."""
    refused, number = _refused(tx.connection, tx.graph), tx.graph.versions[version].id
    if number not in refused:
        tx.record("refuse", version, "; ".join(failures))
    time = refused[number].time if number in refused else int(tx.now * 1000)
    _write(tx, refused | {number: HeldBack(version=version, time=time, failures=failures)})


def release(tx: Transaction, version: str) -> None:
    refused = _refused(tx.connection, tx.graph)
    if refused.pop(tx.graph.versions[version].id, None):
        _write(tx, refused)


def held_back(connection: sa.Connection, graph: GraphSnapshot) -> list[HeldBack]:
    """Return the refused versions that no later one has overtaken, oldest first."""
    newest = max((graph.versions[name].id for name in graph.fleet.states), default=0)
    refused = _refused(connection, graph)
    return [refused[number] for number in sorted(refused) if number >= newest]


def _refused(connection: sa.Connection, graph: GraphSnapshot) -> dict[int, HeldBack]:
    stored = read_setting(connection, graph.name, _REFUSED, _Refused) or _Refused()
    retained = {graph.versions[name].id for name in graph.retained}
    return {number: each for number, each in stored.by_number.items() if number in retained}


def _write(tx: Transaction, refused: dict[int, HeldBack]) -> None:
    write_setting(tx.connection, tx.graph.name, _REFUSED, _Refused(by_number=refused))
