"""The sessions of people who have signed in to the console."""

import secrets
import time
from typing import NamedTuple

import sqlalchemy as sa

from graphium.catalog import audit
from graphium.catalog.tables import sessions
from graphium.models.tokens import hash_of

SESSION_SECONDS = 7 * 86_400
_MAX_SESSIONS = 1000
"""Of one account. The oldest ends when another begins."""


class Session(NamedTuple):
    account: str
    credential: str
    """The session ends when the account no longer has the password or token that began it."""


def begin(connection: sa.Connection, session: Session) -> str:
    """Return the session's secret, of which only a hash is stored."""
    secret, now = secrets.token_hex(16), time.time()
    own = sa.select(sessions.c.sha256).where(sessions.c.account == session.account)
    oldest = own.order_by(sessions.c.expires.desc()).offset(_MAX_SESSIONS - 1)
    connection.execute(
        sessions.delete().where((sessions.c.expires < now) | sessions.c.sha256.in_(oldest))
    )
    row = {"sha256": hash_of(secret), "expires": now + SESSION_SECONDS, **session._asdict()}
    connection.execute(sessions.insert().values(row))
    audit.record(connection, session.account, "sign in")
    return secret


def find(connection: sa.Connection, secret: str) -> Session | None:
    query = sa.select(sessions.c.account, sessions.c.credential).where(
        sessions.c.sha256 == hash_of(secret), sessions.c.expires > time.time()
    )
    row = connection.execute(query).first()
    return Session(*row) if row else None


def end(connection: sa.Connection, secret: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.sha256 == hash_of(secret)))
