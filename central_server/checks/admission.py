"""Admission: the checks that a version passes once, when it is first published or activated."""

import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from starlette.requests import Request

from central_server.catalog import updates
from central_server.catalog.graph_settings import read_setting, write_setting
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.checks import results
from central_server.checks.assessments import assess
from central_server.checks.edit_conflicts import accept_conflicts
from central_server.checks.results import FORCE, NOTHING_FAILED, AssessmentKey
from graphium.checks.verdicts import Assessment
from graphium.errors import GraphiumError, Unprocessable, is_bug
from graphium.fleet.state import Fleet
from graphium.models.base import Model
from graphium.models.versions import State
from graphium.web.errors import known

T = TypeVar("T")

log = logging.getLogger(__name__)

_FAILURES_NAMED = 10
_TOPIC = "unchecked"


class _Unchecked(Model):
    """The versions that were published while there was no current one to compare them with."""

    versions: list[str]


class _Unassessed(Exception):
    """Ends a transaction, so that no lock is held while versions are compared."""

    def __init__(self, graph: GraphSnapshot, key: AssessmentKey) -> None:
        self.graph, self.key = graph, key


class _Refused(Exception):
    """Ends a transaction, of which only the refusal is to be kept."""

    def __init__(self, graph: GraphSnapshot, key: AssessmentKey, found: Assessment) -> None:
        self.graph, self.key, self.found = graph, key, found

    def record(self, tx: Transaction) -> None:
        version = self.key.version
        if tx.graph.versions.get(version) == self.graph.versions[version]:
            updates.hold_back(tx, version, _failures(self.found))
            results.save_admitted(tx, self.key, self.found)

    def error(self) -> Unprocessable:
        version, against = self.key.version, self.found.against
        return Unprocessable(
            f"version {version} fails its checks{f' against {against}' if against else ''}:\n"
            + "".join(f"  {failure}\n" for failure in _failures(self.found))
            + f"For details run: graphium check {self.graph.name} {version}\n"
            "If the change is meant, publish or activate it with --force (force=true)"
        )


class Admission:
    """For one request."""

    def __init__(self, central: Central, request: Request, force: bool) -> None:
        self._central = central
        self._request = request
        self._force = force
        self._key: AssessmentKey | None = None
        self._found: Assessment | GraphiumError | None = None

    async def around(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeat a change that calls `apply`, until the verdicts fit the state that it finds."""
        while True:
            try:
                return await attempt()
            except _Refused as refused:
                account = self._request.user.name
                await self._central.graphs.change(refused.graph.name, account, refused.record)
                raise refused.error() from None
            except _Unassessed as wanted:
                self._key, work = wanted.key, self._assess(wanted.graph, wanted.key)
            self._found = await self._central.worker.wait(self._request, work)

    def apply(self, tx: Transaction, version: str, fleet: Fleet) -> None:
        """Take the result of a rule that publishes a version, unless the checks stop it."""
        is_repair = fleet.repairing and fleet.state_of(version) is State.ACTIVATING
        stored = read_setting(tx.connection, tx.graph.name, _TOPIC, _Unchecked)
        used = {name for group in tx.fleet.groups.values() for name in group.history}
        unchecked = set(stored.versions if stored else ()) - used
        if (version not in tx.fleet.states or version in unchecked) and not is_repair:
            key = results.key_of(tx.connection, tx.graph, version)
            if key and not (key.stands_alone and version in unchecked):  # it has passed alone
                self._admit(tx, version, key)
            compared = key and not key.stands_alone
            left = unchecked - {version} if compared else unchecked | {version}
            write_setting(tx.connection, tx.graph.name, _TOPIC, _Unchecked(versions=sorted(left)))
        updates.release(tx, version)
        tx.apply(fleet)

    def _admit(self, tx: Transaction, version: str, key: AssessmentKey) -> None:
        if key != self._key or self._found is None:
            raise _Unassessed(tx.graph, key)
        if self._force:
            accept_conflicts(tx, version, results.report_of(tx.connection, tx.graph, version))
        if isinstance(self._found, GraphiumError):
            if not self._force:
                remedy = "try again, or go without them with --force (force=true)"
                raise type(self._found)(f"the checks could not run: {self._found}; {remedy}")
            tx.record(FORCE, version, f"the checks could not run: {self._found}")
            return
        if self._force:
            tx.record(FORCE, version, "; ".join(_failures(self._found)) or NOTHING_FAILED)
        elif self._found.failures:
            raise _Refused(tx.graph, key, self._found)
        results.save_admitted(tx, key, self._found)

    async def _assess(self, graph: GraphSnapshot, key: AssessmentKey) -> Assessment | GraphiumError:
        try:
            return await assess(self._central, graph, key)
        except Exception as error:  # not even a bug may stand in the way of force
            log.warning("The checks could not run: %s", known(error), exc_info=is_bug(error))
            return known(error)


def _failures(assessment: Assessment) -> list[str]:
    lines = [str(verdict) for verdict in assessment.failures]
    more = len(lines) - _FAILURES_NAMED
    return lines[:_FAILURES_NAMED] + [f"and {more} more"] * (more > 0)
