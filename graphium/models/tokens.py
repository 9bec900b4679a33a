"""Tokens: further secrets of an account, each with a name, which can expire or be removed."""

import hashlib
import re
import secrets
import time

from graphium.models.base import Model, Name
from graphium.models.versions import Sha256, Time

MAX_TOKENS = 1000
"""Of one account: enough for each satellite of a large fleet to have two."""

_TOKEN = re.compile(r"graphium_[0-9a-f]{32}_(\w[\w.-]{0,99})", re.ASCII)


class NewToken(Model):
    name: Name
    expires: Time | None = None
    """In milliseconds since 1970. Without it, the token holds until it is removed."""

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time() * 1000


class Token(NewToken):
    account: Name
    created: Time


class IssuedToken(Token):
    secret: str
    """Told only this once."""


class StoredToken(NewToken):
    created: Time
    sha256: Sha256
    """Of the secret, which is too random to need a slow hash."""

    def public(self, account: str) -> Token:
        return Token(name=self.name, expires=self.expires, account=account, created=self.created)


def issue(account: str, new: NewToken) -> tuple[StoredToken, IssuedToken]:
    """The secret names its account, so that it can be sent without a user name."""
    secret, now = f"graphium_{secrets.token_hex(16)}_{account}", int(time.time() * 1000)
    stored = StoredToken(name=new.name, expires=new.expires, created=now, sha256=hash_of(secret))
    return stored, IssuedToken(**dict(stored.public(account)), secret=secret)


def account_named_by(secret: str) -> str | None:
    """Return None unless the secret has the form of a token."""
    match = _TOKEN.fullmatch(secret)
    return match[1] if match else None


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
