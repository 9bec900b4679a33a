"""Finding the version that stands for an update's data already, and what was done with it since."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from graphium.client.administration import Administration
from graphium.client.connection import path
from graphium.client.rollouts import Rollouts
from graphium.client.versions import Versions
from graphium.fleet.status import FleetStatus
from graphium.models.api import AuditEntry
from graphium.models.versions import Metadata, State
from graphium.upstream.source import UpdateHistory


class EarlierUpdates(Versions, Rollouts, Administration):
    def _history(self, graph: str) -> UpdateHistory:
        return self._http.get(UpdateHistory, path("graphs/{}/updates", graph))

    def _made_from(self, graph: str, fingerprint: str) -> Metadata | None:
        """Return the last update if it is of this data, or an earlier one that must not return.

        Other earlier ones do not count, since taking an edit away must make a version too.
        """
        updates = self._history(graph).updates
        same = [each for each in updates if each.fingerprint == fingerprint]
        if not same or same[-1] is updates[-1]:
            return same[-1] if same else None
        is_deleted = same[-1].state is State.DELETED
        return same[-1] if is_deleted and self._rolled_back_to(same[-1]) else None

    def _with_rows(
        self, graph: str, group: str | None, digest: str, suffices: Callable[[Metadata], bool]
    ) -> Metadata | None:
        """Return the version with these rows that takes the place of a new one, if any does.

        Rows that an operator has withdrawn never return. Otherwise it is the current version or
        the last run's, if that `suffices` in all else that a version holds.
        """
        history = self._history(graph)
        if not (same := history.with_digest(digest)):
            return None
        fleet = self.fleet(graph)
        current = same.get(current_of(fleet, group) or "")
        latest = [same[name] for name in _latest_results(history, fleet) if name in same]
        if not current:
            for version in reversed(same.values()):
                if self._rolled_back_to(version) not in (None, *same):
                    return version
            for version in latest:
                if self._intervention(version):
                    return version
        for version in [current, *latest] if current else latest:
            if version.state is State.DELETED or suffices(version):
                return version
        return None

    def _intervention(self, version: Metadata) -> AuditEntry | None:
        """Find a rollback, a cancellation or another version's activation since the import."""
        for entry in self._trail(version):
            if entry.version != version.version and (
                entry.action == "cancel" or entry.action.startswith("commit ")
            ):
                return entry
        return None

    def _rolled_back_to(self, version: Metadata) -> str | None:
        """Return the version that followed it last, if that was by a rollback."""
        commits = (each for each in self._trail(version) if each.action.startswith("commit "))
        for later, earlier in pairwise(commits):
            if earlier.version == version.version != later.version:
                return later.version if later.action == "commit rollback" else None
        return None

    def _trail(self, version: Metadata) -> Iterator[AuditEntry]:
        """Yield the audit trail since a version's import, newest first."""
        before = None
        while entries := self.audit(version.graph_name, 1000, before):
            for entry in entries:
                if entry.version == version.version and entry.action in ("import", "overwrite"):
                    return
                yield entry
            before = entries[-1].id


def current_of(fleet: FleetStatus, group: str | None) -> str | None:
    if group:
        return next((each.current for each in fleet.groups if each.name == group), None)
    return fleet.current


def _latest_results(history: UpdateHistory, fleet: FleetStatus) -> Iterator[str]:
    """Yield the version that was made last, and one that a later run has taken for its own."""
    last = next(reversed(history.updates), None)
    if last:
        yield last.version
    run = fleet.updates.last_success if fleet.updates else None
    if run and run.version and run.time > (last.storage_timestamp if last else 0):
        yield run.version
