"""Moving a fleet from one version to another."""

import time
from collections.abc import Callable
from functools import partial

from graphium.client.connection import VERSION, path
from graphium.client.reads import Reads
from graphium.errors import Conflict, NotFound, RolloutFailed
from graphium.fleet.requests import DIVERGED
from graphium.fleet.status import FleetStatus, MemberStatus
from graphium.models.api import Job

Watch = Callable[[FleetStatus], None]
"""Is shown the fleet several times a second during a rollout."""


class Rollouts(Reads):
    def fleet(self, graph: str) -> FleetStatus:
        return self._http.get(FleetStatus, path("graphs/{}/fleet", graph))

    def publish(
        self,
        graph: str,
        version: str,
        group: str | None = None,
        *,
        force: bool = False,
        watch: Watch | None = None,
    ) -> None:
        """Return once every member holds a version, or raise with each one's reason.

        A version that fails its checks raises `Unprocessable`, unless it is forced.
        """
        version = self.metadata(graph, version).version
        route = path("metadata/" + VERSION + "/state/PUBLISH", graph, version)
        self._http.send("PUT", route, groupname=group, force=force)
        while True:
            fleet = self._http.retrying(partial(self.fleet, graph))
            if watch:
                watch(fleet)
            if fleet.diverged:
                raise Conflict(DIVERGED)
            if version not in fleet.states:
                raise Conflict(f"version {version} was deleted while it was being published")
            members = [m for g in fleet.groups if group in (None, g.name) for m in g.members]
            reasons = [_obstacle(m, version) for m in members if version not in m.ready]
            if not reasons:
                return
            if all(reasons):
                raise RolloutFailed(f"version {version} did not reach {'; '.join(reasons)}")
            time.sleep(0.05 + len(members) / 1000)

    def activate(
        self,
        graph: str,
        version: str,
        group: str | None = None,
        *,
        force: bool = False,
        drop_lost_records: bool = False,
        watch: Watch | None = None,
    ) -> None:
        """Make a version current on all members at once, or on none. It is published if need be.

        A version that fails its checks raises `Unprocessable`, unless it is forced. On a diverged
        graph this is the repair, which first recovers lost layer records unless told to drop them.
        """
        route = path("metadata/" + VERSION + "/state/ACTIVE", graph, version)
        query = {"groupname": group, "force": force, "dropLostRecords": drop_lost_records}
        reply = self._http.send("PUT", route, wait=False, **query)
        self._http.follow(reply, partial(self._show_fleet, watch))

    def rollback(
        self,
        graph: str,
        group: str | None = None,
        *,
        to: str | None = None,
        watch: Watch | None = None,
    ) -> str:
        """Return to the version that was current before, and return its name.

        If that is another version than `to`, nothing changes and `Conflict` is raised.
        """
        route = path("graphs/{}/rollback", graph)
        reply = self._http.send("POST", route, groupname=group, to=to, wait=False)
        self._http.follow(reply, partial(self._show_fleet, watch))
        return self._http.parse(Job, reply).version or ""

    def await_consumers(
        self, graph: str, group: str | None = None, *, watch: Watch | None = None
    ) -> list[str]:
        """Wait for the folders, hooks and sinks that switch after a commit. Return what failed."""
        while True:
            fleet = self._http.retrying(partial(self.fleet, graph))
            followed = [
                (member, each.current)
                for each in fleet.groups
                for member in each.members
                if group in (None, each.name) and each.current and member.consumers
            ]
            if watch and followed:
                watch(fleet)
            lags = [
                _lag(member, version)
                for member, version in followed
                if not member.up_to_date or any(consumer.behind for consumer in member.consumers)
            ]
            if all(lags) or fleet.diverged:
                return list(filter(None, lags))
            time.sleep(0.05 + len(lags) / 1000)

    def cancel(self, graph: str) -> None:
        self._http.send("DELETE", path("graphs/{}/activation", graph))

    def evict(self, graph: str, member: str) -> MemberStatus:
        """Remove a member, given by its name, its id or the first 8 characters of that."""
        members = [each for group in self.fleet(graph).groups for each in group.members]
        found = [each for each in members if member in (each.name, each.id, each.id[:8])]
        if not found:
            raise NotFound(f"graph {graph} has no member {member}")
        if len(found) > 1:
            ids = ", ".join(each.id[:8] + " (silent)" * each.silent for each in found)
            raise Conflict(f"{len(found)} members are named {member}; give one of the ids {ids}")
        self._http.send("DELETE", path("graphs/{}/members/{}", graph, found[0].id))
        return found[0]

    def set_group(self, graph: str, group: str, lease: float | None) -> None:
        """Create a group, or set the lease in seconds for those who join it from now on."""
        self._http.send("PUT", path("graphs/{}/groups/{}", graph, group), {"lease": lease})

    def delete_group(self, graph: str, group: str) -> None:
        self._http.send("DELETE", path("graphs/{}/groups/{}", graph, group))

    def _show_fleet(self, watch: Watch | None, job: Job) -> None:
        if watch:
            watch(self.fleet(job.graph))


def _lag(member: MemberStatus, version: str) -> str:
    """Return why a member's consumers will not switch soon, or nothing while they still may."""
    reasons = [f"{each.name}: {each.error}" for each in member.consumers if each.error]
    if reason := member.fault or (member.up_to_date and "; ".join(reasons)):
        return f"{member.name} (member {member.id[:8]}): {reason}"
    return _obstacle(member, version)


def _obstacle(member: MemberStatus, version: str) -> str:
    """Return why a member will not get a version soon, or nothing while it still may."""
    reason = member.errors.get(version) or ("it is silent" if member.silent else None)
    return f"{member.name} (member {member.id[:8]}): {reason}" if reason else ""
