"""Accounts, their roles and their passwords."""

import hashlib
import hmac
import secrets
from enum import StrEnum
from typing import Annotated, Self

from pydantic import ConfigDict, Field, SecretStr, model_validator

from graphium.errors import Conflict, Forbidden, InvalidInput, NotFound, TooLarge
from graphium.models.base import Model, Name
from graphium.models.tokens import MAX_TOKENS, StoredToken, Token, hash_of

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
    layers: list[Name] | None = Field(None, exclude_if=lambda layers: layers is None)
    """The only layers that an editor may write, or None for all. It may read them all."""

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        if self.layers is not None and self.role is not Role.EDITOR:
            raise ValueError("only an editor can be limited to some layers")
        return self

    def require_layers(self, *layers: str) -> None:
        for layer in layers:
            if self.layers is not None and layer not in self.layers:
                granted = ", ".join(self.layers) or "none"
                raise Forbidden(f"{self.name} may not write the layer {layer}, only: {granted}")

    def require(self, role: Role) -> None:
        if role is not Role.READER and self.role not in (role, Role.OPERATOR):
            raise Forbidden(f"this needs the role {role}, and {self.name} has the role {self.role}")

    def covers(self, *graphs: str) -> bool:
        """Tell whether any of the names was granted."""
        return self.graphs is None or any(graph in self.graphs for graph in graphs)

    def public(self) -> "Account":
        return Account(name=self.name, role=self.role, graphs=self.graphs, layers=self.layers)


class NewAccount(Account):
    password: Password


class StoredAccount(Account):
    password_hash: Annotated[
        str, Field(pattern=r"^scrypt\$[0-9]{1,5}\$[0-9a-f]{32}\$[0-9a-f]{64}$")
    ]
    tokens: list[StoredToken] = Field([], exclude_if=lambda tokens: not tokens)

    @classmethod
    def of(cls, account: Account, password: str) -> "StoredAccount":
        hashed = _hash(password, _SCRYPT_COST, secrets.token_hex(16))
        return cls(**dict(account.public()), password_hash=hashed)

    def accepts(self, password: str) -> bool:
        """Check a password. This takes tens of milliseconds, on purpose."""
        _, cost, salt, _ = self.password_hash.split("$")
        return hmac.compare_digest(_hash(password, int(cost), salt), self.password_hash)

    def credentials(self) -> set[str]:
        """Return a hash for the password, and for each token that still holds."""
        tokens = {token.sha256 for token in self.tokens if not token.has_expired}
        return tokens | {hash_of(self.password_hash)}

    def public_tokens(self) -> list[Token]:
        return [token.public(self.name) for token in self.tokens]

    def with_token(self, token: StoredToken) -> Self:
        if token.has_expired:
            raise InvalidInput("the token's expiry lies in the past")
        if any(each.name == token.name for each in self.tokens):
            raise Conflict(f"the account {self.name} has a token {token.name} already")
        if len(self.tokens) >= MAX_TOKENS:
            raise TooLarge(f"an account may have at most {MAX_TOKENS:,} tokens")
        return self.replace(tokens=[*self.tokens, token])

    def without_token(self, name: str) -> Self:
        if all(each.name != name for each in self.tokens):
            raise NotFound(f"the account {self.name} has no token {name}")
        return self.replace(tokens=[each for each in self.tokens if each.name != name])

    def in_place_of(self, old: "StoredAccount | None") -> Self:
        """Tokens outlive a new password, so that changing it cuts off no program."""
        return self.replace(tokens=old.tokens) if old else self


def new_password() -> str:
    """Return a password that needs no quoting in a URL or a shell."""
    return secrets.token_hex(16)


def _hash(password: str, cost: int, salt: str) -> str:
    key = hashlib.scrypt(
        password.encode(), salt=bytes.fromhex(salt), n=cost, r=8, p=1, maxmem=2**27, dklen=32
    )
    return f"scrypt${cost}${salt}${key.hex()}"
