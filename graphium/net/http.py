"""What every caller of a Graphium server shares: its address, and turning replies into errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address

import httpx
from pydantic import ValidationError

from graphium.errors import InvalidInput, Unreachable, named
from graphium.models.api import Problem

_EXAMPLE = "http://localhost:8080/graphium/api"


def api_root(url: str) -> str:
    """Check a server's URL. One without a path means a central's usual one."""
    try:
        parsed = httpx.URL(url.strip())
        valid = parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        valid = False
    # These messages leave the URL out, as it may hold a password.
    if not valid:
        raise InvalidInput(f"the server's URL must look like {_EXAMPLE}")
    if parsed.userinfo or parsed.query or parsed.fragment:
        raise InvalidInput("the server's URL must have no account or query: give these separately")
    path = parsed.path.rstrip("/") or "/graphium"
    return str(parsed.copy_with(path=path if path.endswith("/api") else f"{path}/api"))


def uses_environment(url: str) -> bool:
    """Proxy variables are not meant for this machine, but httpx would send its requests there."""
    parsed = httpx.URL(url)
    try:
        local = parsed.host == "localhost" or ip_address(parsed.host).is_loopback
    except ValueError:
        local = False
    return not local or parsed.scheme == "https"  # for which they may also name certificates


@contextmanager
def reaching(root: str) -> Iterator[None]:
    """Turn a failed connection or an unreadable reply into Unreachable."""
    try:
        yield
    except httpx.HTTPError as error:
        cause = "no answer in time" if isinstance(error, httpx.TimeoutException) else str(error)
        raise Unreachable(f"cannot reach {root}: {cause or 'the connection was cut'}") from None
    except ValidationError:
        raise Unreachable(f"{root} does not answer like a Graphium server") from None


def require_success(response: httpx.Response, root: str) -> None:
    """Raise the error that a reply names. Its body must have been read."""
    if response.is_success:
        return
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}"
        raise Unreachable(f"{root} answered {status}, and not as a Graphium server does") from None
    raise problem.error() if named(problem.exception) else Unreachable(f"{root}: {problem.message}")
