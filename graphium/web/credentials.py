"""Reading from a request's headers who it claims to be."""

import base64
from dataclasses import dataclass, field
from enum import Enum, auto

from starlette.requests import cookie_parser

from graphium.errors import Unauthorized
from graphium.models.base import check_name
from graphium.models.tokens import account_named_by

Headers = dict[bytes, bytes]

WRONG_PASSWORD = "the user name or the password is wrong"
WRONG_TOKEN = "the token is wrong, has expired or was removed"

_MAX_HEADER_LENGTH = 8192


class Kind(Enum):
    PASSWORD = auto()
    TOKEN = auto()
    SESSION = auto()


@dataclass(frozen=True, slots=True)
class Claim:
    kind: Kind
    account: str
    """Empty for a session, which has it in the catalog."""
    secret: str = field(repr=False)


def claim_of(headers: Headers) -> Claim | None:
    """The header Authorization counts before a session's cookie."""
    if (header := headers.get(b"authorization")) is not None:
        return _of_authorization(header)
    secret = session_secret(headers)
    return Claim(Kind.SESSION, "", secret) if secret else None


def session_secret(headers: Headers) -> str | None:
    cookies = headers.get(b"cookie")
    return cookie_parser(cookies.decode("latin-1")).get(cookie_name(headers)) if cookies else None


def cookie_name(headers: Headers) -> str:
    """A browser shares cookies between the ports of a host, on which several centrals may run."""
    port = headers.get(b"host", b"").rpartition(b":")[2]
    return f"graphium-session-{port.decode()}" if port.isdigit() else "graphium-session"


def is_from_console(headers: Headers) -> bool:
    """The console has its own page for signing in, so the browser must not ask as well."""
    return b"x-requested-with" in headers or bool(session_secret(headers))


def _of_authorization(header: bytes) -> Claim:
    scheme, _, rest = header.partition(b" ")
    if scheme.lower() not in (b"basic", b"bearer") or len(header) > _MAX_HEADER_LENGTH:
        raise Unauthorized("send a name and password by HTTP Basic, or a token as Bearer")
    if scheme.lower() == b"bearer":
        if token := _of_token(rest.decode("latin-1")):
            return token
        raise Unauthorized("this is not a token of Graphium, which starts with graphium_")
    try:
        name, _, password = base64.b64decode(rest.strip(), validate=True).decode().partition(":")
        return _of_token(password) or Claim(Kind.PASSWORD, check_name(name), password)
    except ValueError:
        raise Unauthorized(WRONG_PASSWORD) from None


def _of_token(secret: str) -> Claim | None:
    account = account_named_by(secret.strip())
    return Claim(Kind.TOKEN, account, secret.strip()) if account else None
