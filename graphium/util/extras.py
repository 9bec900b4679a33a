"""Parts of Graphium whose libraries are installed only on request."""

from collections.abc import Iterator
from contextlib import contextmanager

from graphium.errors import InvalidInput


@contextmanager
def needing(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import into the command that installs it."""
    try:
        yield
    except ImportError:
        raise InvalidInput(
            f"{feature} needs an extra: run pip install '.[{extra}]' in Graphium's folder"
        ) from None
