"""The way to a Dask cluster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from graphium.errors import InvalidInput, Unreachable
from graphium.util.extras import needing


@contextmanager
def connected(scheduler: str) -> Iterator[Any]:
    """Yield a `distributed.Client` of a scheduler that has at least one worker."""
    with needing("analysis", "A Dask cluster"):
        from distributed import Client
    logging.getLogger("distributed").setLevel(logging.WARNING)  # or it shows each lost connection
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except ValueError:
        raise InvalidInput("a scheduler's address looks like tcp://host:8786") from None
    except OSError:
        raise Unreachable(f"no Dask scheduler answers at {scheduler}") from None
    with client:
        if not client.nthreads():
            raise Unreachable(f"the Dask scheduler at {scheduler} has no workers")
        yield client
