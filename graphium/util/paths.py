"""The files that a user names. Fetching those that are URLs is for `graphium.net.downloads`."""

import os
import re
from pathlib import Path

from graphium.errors import InvalidInput

Location = str | os.PathLike[str]


def is_url(location: Location) -> bool:
    return isinstance(location, str) and location.lower().startswith(("http://", "https://"))


def server_of(location: str) -> str:
    """Return a URL's scheme, host and port, since any other part may hold a token. A path stays."""
    return re.sub(r"(?is)^(https?://)(?:[^/?#]*@)?([^/?#]*).*", r"\1\2", location)


def require_readable(path: Location) -> None:
    if other := re.match(r"(?i)[a-z][a-z0-9+]+://", str(path)):  # the rest may hold a password
        raise InvalidInput(f"cannot read a URL that starts with {other[0]}: download it first")
    try:
        Path(path).open("rb").close()
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None


def secret_from_file(variable: str) -> str | None:
    """Return the text of the file that VARIABLE_FILE names, without its last line break."""
    naming = f"{variable}_FILE"
    if not (path := os.environ.get(naming)):
        return None
    if os.environ.get(variable):
        raise InvalidInput(f"set {variable} or {naming}, not both")
    # These messages leave the path out, as it may be the secret itself by mistake.
    try:
        secret = Path(path).read_text(encoding="utf-8-sig").rstrip("\n")
    except OSError as error:
        raise InvalidInput(f"cannot read the file that {naming} names: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"the file that {naming} names is not UTF-8 text") from None
    if not secret:
        raise InvalidInput(f"the file that {naming} names is empty")
    return secret
