"""The central's rules for writes to layers that members hold and its own log has lost.

Such writes make the graph diverge. A member that holds them is told nothing, and so goes on serving
them, until they are settled: recovered from a member, or dropped by the operator.
"""

from collections.abc import Collection, Iterable

from graphium.errors import Conflict, RecordsWanted
from graphium.fleet.membership import diverged
from graphium.fleet.requests import DIVERGED
from graphium.fleet.state import Fleet, Member, Recovery
from graphium.models.layers import LogHead

LOST_RECORDS = "it holds layer records that the central has lost"
FIRST_PROTOCOL_WITH_RECOVERY = 2


def is_settled(fleet: Fleet, view: str, write: LogHead) -> bool:
    return write.order <= fleet.recovery.settled.get(view, LogHead()).order


def holds_lost_records(fleet: Fleet, member: Member) -> bool:
    return member.log_is_lost and not is_settled(fleet, member.view, member.log)


def note_loss(fleet: Fleet, view: str, write: LogHead) -> Fleet:
    recovery = fleet.recovery
    lost = recovery.lost | {view: _later(write, recovery.lost.get(view))}
    return diverged(fleet).replace(recovery=recovery.replace(lost=lost))


def require_settled(fleet: Fleet, member: Member) -> None:
    if holds_lost_records(fleet, member):
        raise (RecordsWanted if is_asked(fleet, member) else Conflict)(DIVERGED)


def is_asked(fleet: Fleet, member: Member) -> bool:
    """A member that turns up during a repair is asked at once, since all others wait for it."""
    recovery = fleet.recovery
    is_wanted = recovery.asked == member.id or (fleet.repairing and not recovery.obstacle)
    return is_wanted and holds_lost_records(fleet, member) and can_send(member)


def can_send(member: Member) -> bool:
    return member.protocol >= FIRST_PROTOCOL_WITH_RECOVERY


def holders(fleet: Fleet, members: Iterable[Member], graph: str) -> list[Member]:
    """Return the members with lost records, from the one that knows the most."""
    return sorted(
        (member for member in members if holds_lost_records(fleet, member)),
        key=lambda member: (member.log.order, member.view == graph, len(member.readiness.ready)),
        reverse=True,
    )


def ask(fleet: Fleet, member: Member) -> Fleet:
    return fleet.replace(recovery=fleet.recovery.replace(asked=member.id, obstacle=None))


def fail(fleet: Fleet, obstacle: str) -> Fleet:
    return fleet.replace(recovery=fleet.recovery.replace(asked=None, obstacle=obstacle))


def settle(fleet: Fleet, views: Collection[str], write: LogHead) -> Fleet:
    """Let the members of some views give up what they hold, up to a lost write."""
    before = fleet.recovery
    settled = before.settled | {view: _later(write, before.settled.get(view)) for view in views}
    lost = {
        view: last
        for view, last in before.lost.items()
        if view not in views or last.order > write.order
    }
    return fleet.replace(recovery=Recovery(lost=lost, settled=settled))


def drop(fleet: Fleet) -> Fleet:
    """Give up all lost writes that are known so far."""
    for view, write in fleet.recovery.lost.items():
        fleet = settle(fleet, [view], write)
    return fleet


def _later(write: LogHead, other: LogHead | None) -> LogHead:
    return other if other and other.order > write.order else write
