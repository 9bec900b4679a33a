"""Satellites that are too old to join. They ask again and again, and are no members."""

import logging
import time

import sqlalchemy as sa
from pydantic import Field

from central_server.catalog.graph_settings import read_setting, write_setting
from central_server.catalog.graphs import Graphs
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from graphium.fleet.membership import unreadable_current
from graphium.fleet.state import Member
from graphium.fleet.status import TurnedAway
from graphium.models.base import Model

log = logging.getLogger(__name__)

_TOPIC = "turned-away"
_RENEWED_MS, _REMEMBERED_MS = 300_000, 900_000
_MOST = 100


class _Stored(Model):
    satellites: list[TurnedAway] = Field(default_factory=list)


def recent(connection: sa.Connection, graph: str) -> list[TurnedAway]:
    stored = read_setting(connection, graph, _TOPIC, _Stored) or _Stored()
    return [each for each in stored.satellites if each.time > time.time() * 1000 - _REMEMBERED_MS]


async def note(graphs: Graphs, graph: GraphSnapshot, asking: Member) -> None:
    """Tell the operator if a satellite is refused, but only once for as long as it keeps asking."""
    if not (version := unreadable_current(graph.fleet, asking, graph.protocols)):
        return
    new = TurnedAway(account=asking.account, group=asking.group, time=int(time.time() * 1000))

    def is_due(known: list[TurnedAway]) -> bool:
        own = [each for each in known if _is_of(each, asking)]
        return new.time - own[0].time > _RENEWED_MS if own else len(known) < _MOST

    def write(tx: Transaction) -> None:
        if not is_due(known := recent(tx.connection, graph.name)):
            return
        others = [each for each in known if not _is_of(each, asking)]
        if others == known:
            detail = f"{new} needs an upgrade to join"
            log.warning("Graph %s: %s", graph.name, detail)
            tx.record("refuse join", version, detail)
        write_setting(tx.connection, graph.name, _TOPIC, _Stored(satellites=[*others, new]))

    if is_due(await graphs.catalog.ask(recent, graph.name)):
        await graphs.change(graph.name, asking.account, write)


def forget(tx: Transaction, joined: Member) -> None:
    known = recent(tx.connection, tx.graph.name)
    if (others := [each for each in known if not _is_of(each, joined)]) != known:
        write_setting(tx.connection, tx.graph.name, _TOPIC, _Stored(satellites=others))


def _is_of(entry: TurnedAway, member: Member) -> bool:
    return (entry.account, entry.group) == (member.account, member.group)
