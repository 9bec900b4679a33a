"""The way to a Dask cluster, and to the actors on its workers."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from graphium.errors import GraphiumError, InvalidInput, Unreachable
from graphium.util.extras import needing

CHECK_SECONDS = 2
"""How often a wait is interrupted, to see whether it is in vain."""


class WorkerLost(Unreachable):
    """Unlike the outage of a feed, it cannot be ridden out."""

    def __str__(self) -> str:
        return f"a Dask worker was lost with its part of the data: start again ({self.args[0]})"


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


@contextmanager
def calling(client: Any) -> Iterator[None]:
    """Actors use the current client, and report a lost worker by errors of many kinds."""
    try:
        with client.as_current():
            yield
    except GraphiumError:
        raise
    except Exception as error:
        raise WorkerLost(f"{type(error).__name__}: {error}") from error


def awaited(client: Any, future: Any, actor: Any = None) -> Any:
    """Return the result of a task or an actor's call. Dask would wait for a worker that is gone."""
    while True:
        with suppress(TimeoutError):
            return future.result(CHECK_SECONDS)
        workers = client.nthreads()
        if not workers or (actor is not None and actor._address not in workers):
            raise WorkerLost("it has left the cluster")
