"""Members joining, leaving and being removed."""

import logging
import time

import sqlalchemy as sa

from central_server.catalog.graphs import Graphs
from central_server.catalog.transaction import Change
from graphium.catalog import audit, tables
from graphium.errors import Forbidden, Gone, NotFound, TooLarge
from graphium.fleet import membership
from graphium.fleet.messages import LONGEST_WAIT, Joining
from graphium.fleet.state import Fleet, Member

log = logging.getLogger(__name__)

MOST_MEMBERS = 10_000
GONE = "this member has left or was evicted: join again under a new id"

_UNWATCHED = 3
"""A lease that ended more seconds ago than this did so while no central was running."""
_GRACE = LONGEST_WAIT + 15  # enough for a member to give up a dead connection and sync again


def join(change: Change, view: str, id: str, who: Joining) -> Member:
    if change.removed([id]):
        raise Gone(GONE)
    if member := change.find_members([id]).get(id):
        require_own(member, view, change.account)
        membership.require_plans(change.fleet)
        member = member.but(contact=max(member.contact, change.now))
    else:
        require_room(change)
        change.apply(membership.open_group(change.fleet, who.group))
        member = membership.newcomer(change.fleet, id, who, view, change.account, change.now)
        member = member.but(log=change.graph.log)
        change.record("join", detail=member.label)
        change.review()
    change.save_members([member])
    return member


def leave(change: Change, view: str, id: str) -> None:
    if member := change.find_members([id]).get(id):
        require_own(member, view, change.account)
        change.remove_member(member, "leave")
    elif not change.removed([id]):  # its join may still be on the way
        change.connection.execute(tables.removed_members.insert().values(id=id))


def evict(change: Change, id: str) -> None:
    member = change.find_members([id]).get(id)
    if member is None or member.view not in change.graph.views:
        raise NotFound(f"graph {change.graph.name} has no member {id}")
    change.remove_member(member, "evict")


def diverge(change: Change, fleet: Fleet, why: str) -> None:
    """Take a diverged fleet. The first sign of lost history, and of lost records, is recorded."""
    before = change.fleet
    if not before.diverged or fleet.recovery.lost.keys() - before.recovery.lost.keys():
        log.warning("Graph %s has diverged and needs a repair: %s", change.graph.name, why)
        change.record("diverge", detail=why)
    change.apply(fleet)


async def expire_leases(graphs: Graphs) -> float:
    """Remove silent members, but only those that had a central to talk to.

    In a backup every lease has long run out. Were its members removed, they would join again and
    follow the restored plan back to an old version, instead of showing that history was lost.
    """
    members = tables.members

    def expire(change: Change) -> None:
        ours = members.c.graph == change.graph.name
        unwatched = ours & (members.c.expires < change.now - _UNWATCHED)
        change.connection.execute(
            members.update().where(unwatched).values(expires=change.now + _GRACE)
        )
        overdue = ours & (members.c.expires < change.now)
        ids = change.connection.scalars(sa.select(members.c.id).where(overdue))
        for member in change.find_members(ids).values():
            change.remove_member(member, "expire")

    query = "SELECT DISTINCT graph FROM members WHERE expires < :now"
    for (graph,) in await graphs.catalog.peek(query, now=time.time()):
        await graphs.change(graph, audit.SERVER, expire)
    return 0.5


def require_own(member: Member, view: str, account: str) -> None:
    if (member.view, member.account) != (view, account):
        raise Forbidden("this member belongs to another account or another graph")


def require_room(change: Change) -> None:
    count = sa.select(sa.func.count()).where(tables.members.c.graph == change.graph.name)
    if (change.connection.scalar(count) or 0) >= MOST_MEMBERS:
        raise TooLarge(f"a graph can have at most {MOST_MEMBERS} members")
