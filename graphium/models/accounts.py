"""Accounts, their roles and their passwords."""

import hashlib
import hmac
import secrets
from enum import StrEnum
from typing import Annotated

from pydantic import ConfigDict, Field, SecretStr

from graphium.errors import Forbidden
from graphium.models.base import Model, Name

ADMIN = "admin"
Password = Annotated[SecretStr, Field(min_length=1, max_length=1000)]

_SCRYPT_COST = 2**14


class Role(StrEnum):
    """Every role can read. An operator can do everything."""

    READER = "reader"
    SUBSCRIBER = "subscriber"
    EDITOR = "editor"
    OPERATOR = "operator"


class Account(Model):
    model_config = ConfigDict(extra="forbid")  # a misspelt "graphs" must not grant them all

    name: Name
    role: Role
    graphs: list[Name] | None = None
    """The graphs and views that it may use, or None for all. A graph includes its views."""

    def require(self, role: Role) -> None:
        if role is not Role.READER and self.role not in (role, Role.OPERATOR):
            raise Forbidden(f"this needs the role {role}, and {self.name} has the role {self.role}")

    def covers(self, *graphs: str) -> bool:
        """Tell whether any of the names was granted."""
        return self.graphs is None or any(graph in self.graphs for graph in graphs)


class NewAccount(Account):
    password: Password


class StoredAccount(Account):
    password_hash: Annotated[
        str, Field(pattern=r"^scrypt\$[0-9]{1,5}\$[0-9a-f]{32}\$[0-9a-f]{64}$")
    ]

    @classmethod
    def of(cls, account: Account, password: str) -> "StoredAccount":
        hashed = _hash(password, _SCRYPT_COST, secrets.token_hex(16))
        return cls(
            name=account.name, role=account.role, graphs=account.graphs, password_hash=hashed
        )

    def accepts(self, password: str) -> bool:
        """Check a password. This takes tens of milliseconds, on purpose."""
        _, cost, salt, _ = self.password_hash.split("$")
        return hmac.compare_digest(_hash(password, int(cost), salt), self.password_hash)

    def public(self) -> Account:
        return Account(name=self.name, role=self.role, graphs=self.graphs)


def new_password() -> str:
    """Return a password that needs no quoting in a URL or a shell."""
    return secrets.token_hex(16)


def _hash(password: str, cost: int, salt: str) -> str:
    key = hashlib.scrypt(
        password.encode(), salt=bytes.fromhex(salt), n=cost, r=8, p=1, maxmem=2**27, dklen=32
    )
    return f"scrypt${cost}${salt}${key.hex()}"
