"""Secrets that come as files, as Docker and Kubernetes hand them out."""

import os
from pathlib import Path

from graphium.errors import InvalidInput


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
