"""A satellite's rules: which plan it follows, when it serves, and how it votes.

Times are seconds on the satellite's own monotonic clock.
"""

from collections.abc import Collection

from graphium.errors import NotFound, Unavailable
from graphium.fleet.messages import MAX_WAIT, Phase, Plan
from graphium.models.base import Model

_WAIT_IN_HOLD = 3.0  # short, so that readers do not wait long for a replica that has frozen


class Start(Model):
    """One start of a satellite, shared by its workers."""

    id: str
    trusts_from: float
    """When it stops waiting for the central and believes its stored plan."""


class MemberState(Model):
    """What a satellite stores of its membership. It reaches the disk before it is reported."""

    member: str
    plan: Plan | None = None
    confirmed_in: str | None = None
    """The start in which the central last answered."""
    lease_end: float | None = None
    """Valid in that start only."""


def accept(
    state: MemberState, member: str, plan: Plan | None, start: Start, sent: float
) -> MemberState:
    """Take the answer to a join or a sync that `member` sent at time `sent`."""
    if member != state.member or (plan and plan.member != member):
        return state
    if plan is None or (state.plan and state.plan.epoch >= plan.epoch):
        plan = state.plan
    if plan is None:
        return state
    lease_end = None if plan.lease is None else sent + plan.lease
    return MemberState(member=member, plan=plan, confirmed_in=start.id, lease_end=lease_end)


def trusted_plan(state: MemberState, start: Start, now: float) -> Plan:
    """Return the stored plan if the satellite may go by it."""
    plan, confirmed = state.plan, state.confirmed_in == start.id
    if plan is None:
        raise Unavailable("the satellite has not joined its group yet")
    if plan.lease is not None and not (confirmed and now < (state.lease_end or 0)):
        raise Unavailable("the satellite's lease has run out, and the central has not renewed it")
    if not confirmed and now < start.trusts_from:
        raise Unavailable("the satellite has just started and is waiting for the central")
    return plan


def current_version(state: MemberState, start: Start, now: float) -> str:
    """The gate: return the version to serve as current, or say why that is not sure."""
    plan = trusted_plan(state, start, now)
    if plan.phase is Phase.HOLD:
        raise Unavailable(f"the satellite is waiting to learn whether {plan.next} is now current")
    if plan.current is None:
        raise NotFound("no version has been activated yet")
    return plan.current


def vote(
    plan: Plan, ready: Collection[str], failed: Collection[str], checked: str | None
) -> bool | None:
    """Vote on a stored plan. `checked` is the last activation whose files were verified."""
    if plan.phase is Phase.IDLE:
        return None
    if plan.next in ready and (plan.phase is Phase.HOLD or checked == plan.activation):
        return True
    return False if plan.next in failed else None


def sync_wait(state: MemberState, start: Start, now: float) -> float:
    """Return how long the central may keep a sync open, with time to spare on the lease."""
    plan = state.plan
    if plan is None or state.confirmed_in != start.id:
        return 0
    longest = _WAIT_IN_HOLD if plan.phase is Phase.HOLD else MAX_WAIT
    if plan.lease is None or state.lease_end is None:
        return longest
    third = plan.lease / 3
    return max(0, min(state.lease_end - now - third, third, longest))
