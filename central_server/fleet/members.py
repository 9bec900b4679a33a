"""Members joining, leaving and being removed."""

import logging
import time

import sqlalchemy as sa

from central_server.catalog.graphs import Graphs
from central_server.catalog.transaction import Transaction
from central_server.fleet import turned_away
from graphium.catalog import audit, tables
from graphium.errors import Forbidden, Gone, NotFound, TooLarge
from graphium.fleet import membership
from graphium.fleet.messages import MAX_WAIT, Joining
from graphium.fleet.state import Fleet, Member

log = logging.getLogger(__name__)

MAX_MEMBERS = 10_000
GONE = "this member has left or was evicted: join again under a new id"

_UNWATCHED = 3
"""A lease that ended more seconds ago than this did so while no central was running."""
_GRACE = MAX_WAIT + 15  # enough for a member to give up a dead connection and sync again


def join(tx: Transaction, view: str, id: str, who: Joining) -> Member:
    if tx.removed([id]):
        raise Gone(GONE)
    if member := tx.find_members([id]).get(id):
        require_own(member, view, tx.account)
        membership.require_plans(tx.fleet)
        member = member.replace(contact=max(member.contact, tx.now), protocol=who.protocol)
    else:
        require_room(tx)
        tx.apply(membership.open_group(tx.fleet, who.group))
        member = membership.newcomer(tx.fleet, id, who, view, tx.account, tx.now)
        membership.require_servable(tx.fleet, member, tx.graph.protocols)
        member = member.replace(log=tx.graph.log)
        tx.record("join", detail=member.label)
        turned_away.forget(tx, member)
        tx.review()
    tx.save_members([member])
    return member


def leave(tx: Transaction, view: str, id: str) -> None:
    if member := tx.find_members([id]).get(id):
        require_own(member, view, tx.account)
        tx.remove_member(member, "leave")
    elif not tx.removed([id]):  # its join may still be on the way
        tx.connection.execute(tables.removed_members.insert().values(id=id))


def is_removed(connection: sa.Connection, id: str) -> bool:
    column = tables.removed_members.c.id
    return connection.scalar(sa.select(column).where(column == id)) is not None


def evict(tx: Transaction, id: str) -> None:
    member = tx.find_members([id]).get(id)
    if member is None or member.view not in tx.graph.views:
        raise NotFound(f"graph {tx.graph.name} has no member {id}")
    tx.remove_member(member, "evict")


def diverge(tx: Transaction, fleet: Fleet, why: str) -> None:
    """Take a diverged fleet. The first sign of lost history, and of lost records, is recorded."""
    before = tx.fleet
    if not before.diverged or fleet.recovery.lost.keys() - before.recovery.lost.keys():
        log.warning("Graph %s has diverged and needs a repair: %s", tx.graph.name, why)
        tx.record("diverge", detail=why)
    tx.apply(fleet)


async def expire_leases(graphs: Graphs) -> float:
    """Remove silent members, but only those that had a central to talk to.

    In a backup every lease has long run out. Were its members removed, they would join again and
    follow the restored plan back to an old version, instead of showing that history was lost.
    """
    members = tables.members

    def expire(tx: Transaction) -> None:
        ours = members.c.graph == tx.graph.name
        unwatched = ours & (members.c.expires < tx.now - _UNWATCHED)
        tx.connection.execute(members.update().where(unwatched).values(expires=tx.now + _GRACE))
        overdue = ours & (members.c.expires < tx.now)
        ids = tx.connection.scalars(sa.select(members.c.id).where(overdue))
        for member in tx.find_members(ids).values():
            tx.remove_member(member, "expire")

    query = "SELECT DISTINCT graph FROM members WHERE expires < :now"
    for (graph,) in await graphs.catalog.peek(query, now=time.time()):
        await graphs.change(graph, audit.SERVER, expire)
    return 0.5


def require_own(member: Member, view: str, account: str) -> None:
    if (member.view, member.account) != (view, account):
        raise Forbidden("this member belongs to another account or another graph")


def require_room(tx: Transaction) -> None:
    count = sa.select(sa.func.count()).where(tables.members.c.graph == tx.graph.name)
    if (tx.connection.scalar(count) or 0) >= MAX_MEMBERS:
        raise TooLarge(f"a graph can have at most {MAX_MEMBERS} members")
