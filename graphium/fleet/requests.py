"""What an operator can ask of a fleet. `review` takes each request further."""

from itertools import groupby

from graphium.errors import Conflict, NotFound
from graphium.fleet.messages import Phase
from graphium.fleet.review import abort
from graphium.fleet.state import CENTRAL, Activation, Fleet, Group, Kind
from graphium.models.versions import State

DIVERGED = (
    "the central has lost history that its members know of, as after a restore: "
    "evict dead members, then repair the graph by activating a version on all groups"
)


def publish(fleet: Fleet, version: str, group: str | None) -> Fleet:
    """Add a version to the plan of one group, or of all present and future groups."""
    lacking = {
        name: each.replace(published=[*each.published, version])
        for name, each in _chosen(fleet, group).items()
        if version not in each.published
    }
    state = fleet.states.get(version)
    if not lacking and state is not State.PUBLISH_FAILED:
        return fleet
    # A new epoch also makes the members that failed try again at once.
    return fleet.replanned(
        groups=fleet.groups | lacking,
        states=fleet.states | {version: state if state is State.ACTIVE else State.PUBLISH},
    )


def activate(fleet: Fleet, version: str, group: str | None, id: str, now: float) -> Fleet:
    """Start to make a version current. A request that is running or fulfilled changes nothing."""
    if fleet.diverged:
        return _repair(fleet, version, group, id, now)
    if _is_running(fleet, Kind.ACTIVATION, version, group):
        return fleet
    return _start(fleet, Kind.ACTIVATION, version, group, id, now)


def roll_back(
    fleet: Fleet, group: str | None, id: str, now: float, target: str | None = None
) -> Fleet:
    """Start to return to the version that was current before, which must be `target` if given."""
    if fleet.diverged:
        raise Conflict(DIVERGED)
    chosen = _chosen(fleet, group)
    leader = chosen[group or CENTRAL]
    for name, each in chosen.items():
        if each.current not in (leader.current, leader.previous) or (
            leader.previous is None and each.current != leader.current
        ):
            raise Conflict(
                f"group {name} is on version {each.current} and the central on {leader.current}: "
                "roll back that group alone, or activate a version on all groups"
            )
    if leader.previous is None:
        raise Conflict("there is no earlier version to roll back to")
    if target not in (None, leader.previous):
        raise Conflict(
            f"a rollback would go from version {leader.current} to {leader.previous}, "
            f"not to {target}"
        )
    if _is_running(fleet, Kind.ROLLBACK, leader.previous, group):
        return fleet
    return _start(fleet, Kind.ROLLBACK, leader.previous, group, id, now)


def cancel(fleet: Fleet, account: str) -> Fleet:
    if fleet.activation is None:
        raise Conflict("no activation is running")
    if fleet.repairing:
        raise Conflict("a repair cannot be cancelled: evict dead members, or name another version")
    return abort(fleet, f"{account} cancelled it")


def withdraw(fleet: Fleet, version: str) -> Fleet:
    """Take a version that is about to be deleted out of every plan and history."""
    if fleet.activation and fleet.activation.version == version:
        raise Conflict(f"version {version} is being activated, so it cannot be deleted")
    for name, group in fleet.groups.items():
        if group.current == version:
            where = f"in group {name}" if name else "on the central"
            raise Conflict(f"version {version} is current {where}, so it cannot be deleted")
    if version not in fleet.states:
        return fleet
    groups = {
        name: group.replace(
            history=[kept for kept, _ in groupby(v for v in group.history if v != version)],
            published=[kept for kept in group.published if kept != version],
        )
        for name, group in fleet.groups.items()
    }
    states = {name: state for name, state in fleet.states.items() if name != version}
    return fleet.replanned(groups=groups, states=states)


def needed(fleet: Fleet) -> set[str]:
    """Return the versions that are in use, on their way, or the target of a rollback."""
    used = {version for group in fleet.groups.values() for version in group.history[-2:]}
    arriving = (State.PUBLISH, State.ACTIVATING)
    used.update(version for version in fleet.states if fleet.state_of(version) in arriving)
    return used | ({fleet.activation.version} if fleet.activation else set())


def _chosen(fleet: Fleet, group: str | None) -> dict[str, Group]:
    if group is None:
        return fleet.groups
    if group not in fleet.groups:
        known = ", ".join(sorted(filter(None, fleet.groups))) or "none"
        raise NotFound(f"there is no group {group}; the graph's groups are: {known}")
    return {group: fleet.groups[group]}


def _is_running(fleet: Fleet, kind: Kind, version: str, group: str | None) -> bool:
    """Tell whether this very request is running. Refuse it if another one is."""
    running = fleet.activation
    if running and (running.kind, running.version, running.group) != (kind, version, group):
        raise Conflict(
            f"the {running.kind} to version {running.version} is still running: "
            "wait for it, or cancel it"
        )
    return running is not None


def _start(fleet: Fleet, kind: Kind, version: str, group: str | None, id: str, now: float) -> Fleet:
    moving = [name for name, each in _chosen(fleet, group).items() if each.current != version]
    if not moving:
        return fleet
    activation = Activation(
        id=id, kind=kind, version=version, group=group, groups=moving, phase=Phase.CHECK, since=now
    )
    return publish(fleet, version, group).replanned(activation=activation)


def _repair(fleet: Fleet, version: str, group: str | None, id: str, now: float) -> Fleet:
    """Nobody knows what the members serve, so all hold at once and there is no way back."""
    if group is not None:
        raise Conflict(DIVERGED)
    if fleet.activation:
        if fleet.activation.version == version:
            return fleet
        fleet = abort(fleet, f"a repair with version {version} took its place")
    groups = list(fleet.groups)
    repair = Activation(
        id=id, kind=Kind.REPAIR, version=version, groups=groups, phase=Phase.HOLD, since=now
    )
    return publish(fleet, version, None).replanned(activation=repair)
