"""A satellite's subscriptions with their plans, in a small database that its workers share."""

import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import Field

from graphium.catalog.database import connect_sqlite
from graphium.errors import Conflict, NotFound, Unavailable
from graphium.fleet.member_state import MemberState
from graphium.fleet.messages import Release
from graphium.models.base import Model
from graphium.models.tokens import account_named_by
from graphium.store.folders import Stamp

_FORMAT = 1
_TABLES = [
    "CREATE TABLE subscriptions (graph TEXT PRIMARY KEY, revision TEXT, entry TEXT)",
    "CREATE TABLE departures (member TEXT PRIMARY KEY, subscription TEXT)",
]


class Subscription(Model):
    graph: str
    """The name under which this satellite serves it."""
    central_graph: str
    server_name: str
    url: str
    group: str
    user: str | None = None
    password: str | None = Field(None, repr=False)

    @property
    def account(self) -> str | None:
        """A token names its account, whatever user stands beside it."""
        return account_named_by((self.password or "").strip()) or self.user

    def is_like(self, other: "Subscription") -> bool:
        """Tell whether one member can serve both."""
        free = {"user": self.user, "password": self.password, "server_name": self.server_name}
        return self.account == other.account and self == other.replace(**free)


class SubscriptionState(Model):
    """A subscription and all that has come of it."""

    id: str
    """Names the folder of its files."""
    since: int
    subscription: Subscription
    member_state: MemberState = Field(alias="holding")
    verified: dict[str, Stamp] = Field(default_factory=dict)
    """By digest, the unpacked copies of the versions in use, as they were when found intact."""
    stored: list[str] = Field(default_factory=list)
    """The file names of the parts that any worker may unpack for a read."""
    layer_stores: list[str] = Field(default_factory=list, alias="ledgers")
    """Those that are kept in step with the central. There are none until the graph has layers."""
    store_protocols: dict[str, int] = Field(default_factory=dict, alias="ledgerProtocols")
    """By store, the protocol for which the central chose its records, if that is above 1."""
    problem: str | None = None
    """Why the central cannot be followed."""


def new_member_state() -> MemberState:
    return MemberState(member=secrets.token_hex(16))


def parts_path(data: Path, entry: SubscriptionState) -> Path:
    return data / "graphs" / entry.id


def layers_path(data: Path, entry: SubscriptionState) -> Path:
    return data / "layers" / entry.id


def store_name(release: Release) -> str:
    return f"{release.metadata.id}.{release.manifest.graph_part.digest}"


class Subscriptions:
    """Reads are for the event loop. Writes wait for the disk, so they are for threads."""

    def __init__(self, data: Path) -> None:
        path = data / "subscriptions.sqlite"
        with _translating():
            self._reader, self._writer = connect_sqlite(path), connect_sqlite(path)
            (found,) = self._reader.execute("PRAGMA user_version").fetchone()
        self._lock = threading.Lock()
        self._parsed: dict[str, tuple[str, SubscriptionState]] = {}
        if found > _FORMAT:
            raise Conflict(f"a newer release of Graphium wrote {path}")
        if found == 0:
            with self._writing() as database:
                for statement in [*_TABLES, f"PRAGMA user_version = {_FORMAT}"]:
                    database.execute(statement)

    def get(self, graph: str) -> SubscriptionState:
        """Read a row afresh. Only parsing it is saved while its revision stays the same."""
        query = "SELECT revision FROM subscriptions WHERE graph = ?"
        known = self._parsed.get(graph)
        if known is None or self._reader.execute(query, [graph]).fetchall() != [known[:1]]:
            query = "SELECT revision, entry FROM subscriptions WHERE graph = ?"
            if not (rows := self._reader.execute(query, [graph]).fetchall()):
                raise NotFound(f"this satellite is not subscribed to {graph}")
            revision, text = rows[0]
            known = self._parsed[graph] = revision, SubscriptionState.model_validate_json(text)
        return known[1]

    def all(self) -> list[SubscriptionState]:
        self._reader.execute("BEGIN")
        try:
            graphs = self._reader.execute("SELECT graph FROM subscriptions ORDER BY 1").fetchall()
            return [self.get(graph) for (graph,) in graphs]
        finally:
            self._reader.rollback()

    def departures(self) -> dict[str, Subscription]:
        """Return the members whose leave the central has not confirmed."""
        rows = self._reader.execute("SELECT member, subscription FROM departures").fetchall()
        return {member: Subscription.model_validate_json(text) for member, text in rows}

    def add(self, subscription: Subscription, replace: bool) -> None:
        """Subscribe. The same subscription again only takes the new password."""
        with self._writing() as database:
            entry = _find(database, subscription.graph)
            if entry and entry.subscription.is_like(subscription):
                if entry.subscription != subscription:
                    _put(database, entry.replace(subscription=subscription))
                return
            if entry and not replace:
                raise taken(entry.subscription)
            if entry:
                _depart(database, entry)
            since, id = int(time.time() * 1000), secrets.token_hex(8)
            new = SubscriptionState(
                id=id, since=since, subscription=subscription, member_state=new_member_state()
            )
            _put(database, new)

    def change_login(self, subscription: Subscription) -> None:
        """Store a new password, unless the subscription has ended."""
        with self._writing() as database:
            entry = _find(database, subscription.graph)
            if entry and entry.subscription.is_like(subscription):
                _put(database, entry.replace(subscription=subscription))

    def update(self, entry: SubscriptionState, **changes: Any) -> None:
        """Store changed fields, unless the subscription has ended."""
        with self._writing() as database:
            stored = _find(database, entry.subscription.graph)
            if stored is None or stored.id != entry.id:
                raise NotFound("the subscription has ended")
            _put(database, stored.replace(**changes))

    def remove(self, graph: str, server_name: str | None) -> SubscriptionState:
        """Drop the plan, which closes the gate, and note that the central must be told."""
        with self._writing() as database:
            entry = _find(database, graph)
            if entry is None:
                raise Conflict(f"this satellite is not subscribed to {graph}")
            if server_name not in (None, entry.subscription.server_name):
                found = entry.subscription.server_name
                raise Conflict(f"the subscription to {graph} is with the server {found}")
            _depart(database, entry)
            return entry

    def confirm_departure(self, member: str) -> None:
        with self._writing() as database:
            database.execute("DELETE FROM departures WHERE member = ?", [member])

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, _translating(), self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer


def taken(subscription: Subscription) -> Conflict:
    return Conflict(
        f"{subscription.graph} already comes from {subscription.url}, "
        f"in group {subscription.group}: "
        "unsubscribe first, or subscribe under another name with centralgraph"
    )


def _find(database: sqlite3.Connection, graph: str) -> SubscriptionState | None:
    rows = database.execute("SELECT entry FROM subscriptions WHERE graph = ?", [graph]).fetchall()
    return SubscriptionState.model_validate_json(rows[0][0]) if rows else None


def _put(database: sqlite3.Connection, entry: SubscriptionState) -> None:
    row = [entry.subscription.graph, secrets.token_hex(8), entry.to_json()]
    database.execute("INSERT OR REPLACE INTO subscriptions VALUES (?, ?, ?)", row)


def _depart(database: sqlite3.Connection, entry: SubscriptionState) -> None:
    database.execute("DELETE FROM subscriptions WHERE graph = ?", [entry.subscription.graph])
    row = [entry.member_state.member, entry.subscription.to_json()]
    database.execute("INSERT INTO departures VALUES (?, ?)", row)


@contextmanager
def _translating() -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise Unavailable(f"the satellite cannot store its plan: {error}") from error
