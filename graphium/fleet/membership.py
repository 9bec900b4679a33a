"""The central's rules for groups, for members, and for what members are told."""

from collections.abc import Callable

from graphium.errors import Conflict, InvalidInput, TooLarge
from graphium.fleet.compatibility import CANNOT_JOIN, Protocols, can_hold
from graphium.fleet.messages import Identity, Joining, Phase, Plan, Release, Report
from graphium.fleet.requests import DIVERGED
from graphium.fleet.review import abort
from graphium.fleet.state import CENTRAL, Activation, Fleet, Group, Member, Run, Timing

RUNS_REMEMBERED = 4
MAX_GROUPS = 1000
MAX_LOST_EPOCHS = 10_000_000
"""Keeps a wild report from raising the epoch past what members can report."""


def open_group(fleet: Fleet, group: str) -> Fleet:
    """Make sure that a group exists and can take a member. A new one starts as the central is."""
    if fleet.diverged:
        raise Conflict(DIVERGED)
    joined = group if group in fleet.groups else CENTRAL
    if fleet.activation and joined in fleet.activation.groups:
        raise Conflict(f"version {fleet.activation.version} is being activated: try again after it")
    return _with_group(fleet, group)


def set_lease(fleet: Fleet, group: str, lease: float | None) -> Fleet:
    """Set the lease of a group's future members."""
    if group not in fleet.groups:
        fleet = open_group(fleet, group)
    return fleet.replace(groups=fleet.groups | {group: fleet.groups[group].replace(lease=lease)})


def close_group(fleet: Fleet, group: str) -> Fleet:
    """Forget a group that has no members."""
    if fleet.activation:
        raise Conflict(f"version {fleet.activation.version} is being activated: try again after it")
    groups = {name: kept for name, kept in fleet.groups.items() if name != group}
    return fleet.replace(groups=groups)


def newcomer(fleet: Fleet, id: str, who: Joining, view: str, account: str, now: float) -> Member:
    """A joiner gets its group's lease. A member that was lost keeps the one that it obeys."""
    group = fleet.groups.get(who.group, fleet.central)
    lease = who.lease if isinstance(who, Identity) else group.lease
    return Member(
        id=id,
        name=who.name,
        group=who.group,
        view=view,
        account=account,
        lease=lease,
        protocol=who.protocol,
        joined=now,
        contact=now,
    )


def expiry(member: Member, timing: Timing) -> float | None:
    """Return the time from which a silent member is sure to have closed its gate."""
    return None if member.lease is None else member.contact + member.lease + timing.lease_margin


def hear(member: Member, report: Report, now: float) -> Member:
    """Record a sync."""
    serial = max(member.serial, report.heard) + 1
    run = member.runs.get(report.run, Run(first=serial))
    late = report.number < run.number
    run = run.replace(heard=max(run.heard, report.heard), number=max(run.number, report.number))
    others = [(id, other) for id, other in member.runs.items() if id != report.run]
    # One run follows another only after its death, so only clones are alive at the same time.
    overlap = any(other.first < run.heard and run.first < other.heard for _, other in others)
    member = member.replace(
        contact=max(member.contact, now),
        serial=serial,
        runs=dict([*others, (report.run, run)][-RUNS_REMEMBERED:]),
        cloned=member.cloned or overlap,
    )
    if late:
        return member

    old, new = member.readiness, report.readiness
    member = member.replace(
        readiness=new,
        highest_epoch=max(member.highest_epoch, new.epoch),
        protocol=report.identity.protocol,
        log=report.held or report.log,
    )
    if len(new.ready) > len(old.ready) or new.activity not in (None, old.activity):
        member = member.replace(progressed=now)
    if new.vote:
        return member.replace(agreed=max(member.agreed, new.epoch))
    if new.vote is False and new.epoch >= member.refused:
        reasons = [f"version {version}: {error}" for version, error in new.errors.items()]
        refusal = "; ".join(reasons[:3]) or "it voted no"
        agreed = 0 if member.agreed == new.epoch else member.agreed
        return member.replace(agreed=agreed, refused=new.epoch, refusal=refusal)
    return member


def proves_loss(member: Member | None, report: Report, tag_is_known: bool) -> bool:
    """Tell whether a sync shows history that the central does not have."""
    if member is None:
        return True
    return not tag_is_known and report.readiness.epoch >= member.highest_epoch


def diverged(fleet: Fleet) -> Fleet:
    """Mark a fleet as diverged, which aborts any activation but a repair."""
    if fleet.activation and not fleet.repairing:
        fleet = abort(fleet, DIVERGED)
    return fleet.replace(diverged=True)


def diverge(fleet: Fleet, member: Member, report: Report) -> Fleet:
    """Stop planning until a repair, whose epoch must be above any that a member has stored."""
    if report.readiness.epoch > fleet.epoch + MAX_LOST_EPOCHS:
        raise InvalidInput(f"epoch {report.readiness.epoch} is too far ahead of this graph's")
    fleet = _with_group(diverged(fleet), member.group)
    if repair := fleet.activation:
        fleet = fleet.replace(activation=repair.replace(groups=list(fleet.groups)))
    return fleet.replace(epoch=max(fleet.epoch, report.readiness.epoch + 1))


def may_wait(member: Member | None, report: Report) -> bool:
    """Answer at once when the run has changed. That also shows up a clone in one more round."""
    return member is not None and next(reversed(member.runs), None) == report.run


def require_plans(fleet: Fleet) -> None:
    if fleet.diverged and not fleet.repairing:
        raise Conflict(DIVERGED)


def replan_for(fleet: Fleet, before: Member, after: Member, protocols: Protocols) -> Fleet:
    """A member whose upgrade lets it hold more versions accepts them only in a new epoch."""
    if before.protocol == after.protocol:
        return fleet
    is_same = _kept(fleet, before, protocols) == _kept(fleet, after, protocols)
    return fleet if is_same else fleet.replanned()


def require_servable(fleet: Fleet, member: Member, protocols: Protocols) -> None:
    """There is no plan for a member that cannot read its group's current version."""
    if current := unreadable_current(fleet, member, protocols):
        raise Conflict(f"the satellite cannot serve version {current}: {CANNOT_JOIN}")


def unreadable_current(fleet: Fleet, member: Member, protocols: Protocols) -> str | None:
    current = fleet.groups.get(member.group, fleet.central).current
    return current if current and not can_hold(member, current, protocols) else None


def live_versions(group: Group, activation: Activation | None) -> list[str]:
    """Return the versions that a group's servers keep ready to serve."""
    arriving = [activation.version] if activation else []
    return list(dict.fromkeys([*arriving, *group.history[-2:], *group.published[-2:]]))


def plan_for(
    fleet: Fleet, member: Member, release: Callable[[str], Release], protocols: Protocols
) -> Plan:
    require_servable(fleet, member, protocols)
    group, kept = fleet.groups.get(member.group, fleet.central), _kept(fleet, member, protocols)
    activation = fleet.activation
    if activation and not (member.group in activation.groups and activation.version in kept):
        activation = None
    live = live_versions(group.replace(published=kept), activation)
    return Plan(
        member=member.id,
        epoch=fleet.epoch,
        tag=fleet.tag,
        phase=activation.phase if activation else Phase.IDLE,
        current=group.current,
        next=activation.version if activation else None,
        activation=activation.id if activation else None,
        keep={version: release(version) for version in kept},
        live=[version for version in live if version in kept],
        lease=member.lease,
    )


def _kept(fleet: Fleet, member: Member, protocols: Protocols) -> list[str]:
    published = fleet.groups.get(member.group, fleet.central).published
    return [version for version in published if can_hold(member, version, protocols)]


def _with_group(fleet: Fleet, group: str) -> Fleet:
    if group in fleet.groups:
        return fleet
    if len(fleet.groups) > MAX_GROUPS:
        raise TooLarge(f"a graph can have at most {MAX_GROUPS} groups")
    return fleet.replace(groups=fleet.groups | {group: fleet.central})
