"""Taking a fleet as far as its members' reports and the clock allow."""

from collections.abc import Sequence

from graphium.fleet.compatibility import NEEDS_UPGRADE, Protocols, can_hold
from graphium.fleet.messages import Phase
from graphium.fleet.state import (
    CENTRAL,
    Activation,
    Culprit,
    Fleet,
    Group,
    Kind,
    Member,
    Outcome,
    Timing,
)
from graphium.models.versions import State

MAX_HISTORY = 100
MAX_CULPRITS_NAMED = 10
CLONED = "two satellites share its member id; evict it, and both will join again"
_OVERDUE = {
    Phase.CHECK: "it did not confirm in time that it has the version",
    Phase.HOLD: "it did not confirm in time that it is ready to switch",
}


def review(
    fleet: Fleet, members: Sequence[Member], now: float, timing: Timing, protocols: Protocols
) -> Fleet:
    """Advance or abort the activation, and bring the states of published versions up to date."""
    while fleet.activation:
        before = fleet.epoch
        fleet = _step(fleet, fleet.activation, members, now, timing, protocols)
        if fleet.epoch == before:
            break
    arriving = {
        version: _publication(fleet, version, members, protocols)
        for version, state in fleet.states.items()
        if state in (State.PUBLISH, State.PUBLISH_FAILED)
    }
    return fleet.replace(states=fleet.states | arriving)


def abort(fleet: Fleet, refusal: str, culprits: Sequence[Culprit] = ()) -> Fleet:
    """End the running activation with every group on the version that it had."""
    assert fleet.activation
    outcome = Outcome(activation=fleet.activation, refusal=refusal, culprits=list(culprits))
    return fleet.replanned(activation=None, outcome=outcome)


def failure(fleet: Fleet, member: Member, version: str, protocols: Protocols) -> str | None:
    """Return why a member could not get a version, unless it is yet to try again."""
    if not can_hold(member, version, protocols):
        return NEEDS_UPGRADE
    readiness = member.readiness
    if version in readiness.ready:
        return None
    error = readiness.errors.get(version) if readiness.epoch == fleet.epoch else None
    return readiness.fault or error


def _step(
    fleet: Fleet,
    activation: Activation,
    members: Sequence[Member],
    now: float,
    timing: Timing,
    protocols: Protocols,
) -> Fleet:
    """Apply one rule:

    1. A member that cannot read the version aborts at once, before anyone has to hold.
    2. Once every member has voted yes for this very epoch, check leads to hold and hold commits.
    3. Otherwise a repair waits.
    4. Otherwise a no, a clone or an overdue vote aborts.
    """
    voters = [member for member in members if member.group in activation.groups]
    if outdated := [m for m in voters if not can_hold(m, activation.version, protocols)]:
        return _abort_for(fleet, [(member, NEEDS_UPGRADE) for member in outdated])
    missing = [member for member in voters if member.agreed != fleet.epoch or member.cloned]
    if not missing and activation.phase is Phase.CHECK:
        return fleet.replanned(activation=activation.replace(phase=Phase.HOLD, since=now))
    if not missing:
        return _commit(fleet, activation)
    if activation.kind is Kind.REPAIR:
        return fleet

    def deadline(member: Member) -> float:
        if activation.phase is Phase.HOLD:
            return activation.since + timing.hold
        return max(activation.since, member.progressed) + timing.check

    def objection(member: Member) -> str | None:
        if member.cloned:
            return CLONED
        if member.refused == fleet.epoch:
            return member.refusal
        if now >= deadline(member):
            silence = f"had not been heard from for {max(0, now - member.contact):.0f} s"
            return member.readiness.fault or f"{_OVERDUE[activation.phase]}, and {silence}"
        return None

    culprits = [(member, why) for member in missing if (why := objection(member))]
    if culprits:
        return _abort_for(fleet, culprits)
    return fleet.replace(activation=activation.replace(deadline=min(map(deadline, missing))))


def _abort_for(fleet: Fleet, objections: list[tuple[Member, str]]) -> Fleet:
    named, more = objections[:MAX_CULPRITS_NAMED], len(objections) - MAX_CULPRITS_NAMED
    lines = [f"{member.label}: {why}" for member, why in named] + [f"and {more} more"] * (more > 0)
    culprits = [Culprit(member=member.id, name=member.name, reason=why) for member, why in named]
    return abort(fleet, "; ".join(lines), culprits)


def _commit(fleet: Fleet, activation: Activation) -> Fleet:
    version, back = activation.version, activation.kind is Kind.ROLLBACK
    moving = set(activation.groups)
    if all(name in moving or g.current == version for name, g in fleet.groups.items() if name):
        moving.add(CENTRAL)  # the last of the groups has arrived, so the central follows
    groups = fleet.groups | {name: _moved(fleet.groups[name], version, back) for name in moving}
    states = dict(fleet.states)
    if CENTRAL in moving:
        if back and fleet.central.current:
            states[fleet.central.current] = State.SYNCHRONIZED
        states[version] = State.ACTIVE
    outcome = Outcome(activation=activation)
    return fleet.replanned(
        groups=groups,
        states=states,
        activation=None,
        outcome=outcome,
        diverged=bool(fleet.recovery.lost),
    )


def _moved(group: Group, version: str, back: bool) -> Group:
    if group.current == version:
        return group
    history = group.history[:-1] if back else group.history
    if history[-1:] != [version]:
        history = [*history, version][-MAX_HISTORY:]
    published = group.published if version in group.published else [*group.published, version]
    return group.replace(history=history, published=published)


def _publication(
    fleet: Fleet, version: str, members: Sequence[Member], protocols: Protocols
) -> State:
    groups = {name for name, group in fleet.groups.items() if version in group.published}
    lacking = [m for m in members if m.group in groups and version not in m.readiness.ready]
    if any(failure(fleet, member, version, protocols) for member in lacking):
        return State.PUBLISH_FAILED
    return State.PUBLISH if lacking else State.SYNCHRONIZED
