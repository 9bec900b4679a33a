"""A fleet as its operator sees it."""

from collections.abc import Sequence

from pydantic import Field

from graphium.errors import Conflict
from graphium.fleet.compatibility import Protocols
from graphium.fleet.messages import MAX_WAIT, PROTOCOL, Activity, ConsumerStatus
from graphium.fleet.recovery import LOST_RECORDS, holds_lost_records
from graphium.fleet.requests import roll_back
from graphium.fleet.review import CLONED, failure
from graphium.fleet.state import Activation, Fleet, Member, Outcome
from graphium.models.base import Model
from graphium.models.updates import HeldBack, UpdateStatus
from graphium.models.versions import State


class MemberStatus(Model):
    id: str
    name: str
    view: str
    last_contact: int
    """In milliseconds since 1970."""
    silent: bool
    """It should have been heard from by now."""
    up_to_date: bool
    """It has stored the newest plan."""
    voted: bool
    """It has voted yes in the present phase."""
    ready: list[str]
    activity: Activity | None = None
    errors: dict[str, str]
    """By version."""
    fault: str | None = None
    layer_error: str | None = None
    """Why it lacks the last writes to the layers."""
    consumers: list[ConsumerStatus]
    protocol: int = 1
    needs_upgrade: bool = False
    """It speaks an older protocol than the central, which holds back what it would misread."""
    lease: float | None = None
    """The one that its group had when it joined."""


class GroupStatus(Model):
    name: str
    current: str | None = None
    previous: str | None = None
    published: list[str]
    lease: float | None = None
    members: list[MemberStatus]
    rollback_refusal: str | None = None
    """Why a rollback of this group would be refused."""
    holds_back: str | None = None
    """The version that all members serve, and that the central would if this empty group did."""


class TurnedAway(Model):
    """A satellite that needs an upgrade to join. It has not got as far as telling its name."""

    account: str
    group: str
    time: int
    """Of a recent attempt, in milliseconds since 1970."""

    def __str__(self) -> str:
        return f"a satellite of group {self.group} with the account {self.account}"


class FleetStatus(Model):
    graph: str
    epoch: int
    current: str | None = None
    previous: str | None = None
    states: dict[str, State]
    """Of all versions but the deleted ones, in the order of import."""
    diverged: bool
    lost_records: bool = False
    """Satellites hold layer records that the central lacks, until a repair settles them."""
    activation: Activation | None = None
    outcome: Outcome | None = None
    """Of the last activation that ended."""
    groups: list[GroupStatus]
    rollback_refusal: str | None = None
    """Why a rollback of all groups would be refused."""
    updates: UpdateStatus | None = None
    held_back: list[HeldBack] = Field(default_factory=list)
    """The versions that the checks have refused, unless a later one has been published."""
    turned_away: list[TurnedAway] = Field(default_factory=list)


def describe(
    graph: str,
    fleet: Fleet,
    versions: Sequence[str],
    members: Sequence[Member],
    now: float,
    protocols: Protocols,
) -> FleetStatus:
    ordered = sorted(members, key=lambda member: (member.name, member.id))
    occupied, awaited = {member.group for member in members}, _awaited(fleet, members)
    groups = [
        GroupStatus(
            name=name,
            current=group.current,
            previous=group.previous,
            published=group.published,
            lease=group.lease,
            members=[_describe(fleet, m, now, protocols) for m in ordered if m.group == name],
            rollback_refusal=_rollback_refusal(fleet, name),
            holds_back=None if name in occupied or group.current == awaited else awaited,
        )
        for name, group in sorted(fleet.groups.items())
        if name
    ]
    return FleetStatus(
        graph=graph,
        epoch=fleet.epoch,
        current=fleet.central.current,
        previous=fleet.central.previous,
        states={version: fleet.state_of(version) for version in versions},
        diverged=fleet.diverged,
        lost_records=bool(fleet.recovery.lost),
        activation=fleet.activation,
        outcome=fleet.outcome,
        groups=groups,
        rollback_refusal=_rollback_refusal(fleet, None),
    )


def is_silent(member: Member, now: float) -> bool:
    return now - member.contact > MAX_WAIT + 5


def _awaited(fleet: Fleet, members: Sequence[Member]) -> str | None:
    """Return the version that all members serve, if the central has yet to follow them."""
    served = {fleet.groups[member.group].current for member in members}
    if len(served) != 1 or fleet.activation or fleet.diverged:
        return None
    return None if fleet.central.current in served else served.pop()


def _rollback_refusal(fleet: Fleet, group: str | None) -> str | None:
    try:
        roll_back(fleet, group, id="", now=0)
    except Conflict as error:
        return str(error)
    return None


def _describe(fleet: Fleet, member: Member, now: float, protocols: Protocols) -> MemberStatus:
    published = fleet.groups[member.group].published
    fault = LOST_RECORDS if holds_lost_records(fleet, member) else member.readiness.fault
    return MemberStatus(
        id=member.id,
        name=member.name,
        view=member.view,
        last_contact=int(member.contact * 1000),
        silent=is_silent(member, now),
        up_to_date=member.readiness.tag == fleet.tag,
        voted=member.agreed == fleet.epoch,
        ready=member.readiness.ready,
        activity=member.readiness.activity,
        errors={v: why for v in published if (why := failure(fleet, member, v, protocols))},
        fault=CLONED if member.cloned else fault,
        layer_error=member.readiness.layer_error,
        consumers=member.readiness.consumers,
        protocol=member.protocol,
        needs_upgrade=member.protocol < PROTOCOL,
        lease=member.lease,
    )
