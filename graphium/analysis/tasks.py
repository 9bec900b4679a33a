"""Independent tasks on one shared value, run by threads or by a Dask cluster."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any, Protocol, TypeVar

from graphium.analysis.cluster import CHECK_SECONDS, connected
from graphium.errors import InvalidInput, Unavailable

Shared = TypeVar("Shared")
Shared_co = TypeVar("Shared_co", covariant=True)
Task = TypeVar("Task")
Result = TypeVar("Result")

_Start = Callable[[Callable[..., Any], Any], Callable[[], Any]]
"""Starts some work on a task, and returns a function that waits for the result."""


class Mapper(Protocol[Shared_co]):
    def __call__(
        self, work: Callable[[Shared_co, Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        """Yield `work(shared, task)` for each task, in their order. A task may run twice."""


@contextmanager
def sharing(
    shared: Shared,
    threads: int = 1,
    scheduler: str | None = None,
    ahead: int = 4,
    check: Callable[[], object] = int,
) -> Iterator[Mapper[Shared]]:
    """Yield a way to run tasks. On a cluster, its workers' threads count and `threads` does not.

    Each thread may be `ahead` of the reader by so many results. More of them take more memory,
    and keep the other threads busy during a long task. While a cluster gives no result, `check` is
    called now and then, and may raise an error to end the wait.
    """
    if threads < 1:
        raise InvalidInput("there must be at least one thread")
    if scheduler is not None:
        with connected(scheduler) as client, _on_cluster(client, shared, check) as start:
            yield partial(_in_order, start, ahead * sum(client.nthreads().values()))
    elif threads == 1:
        yield lambda work, tasks: (work(shared, task) for task in tasks)
    else:
        with ThreadPool(threads) as pool:  # unlike an executor, it does not hold up Ctrl-C
            yield partial(
                _in_order,
                lambda work, task: pool.apply_async(work, (shared, task)).get,
                ahead * threads,
            )


def _in_order(
    start: _Start, ahead: int, work: Callable[..., Any], tasks: Iterable[Any]
) -> Iterator[Any]:
    running: deque[Callable[[], Any]] = deque()
    for task in tasks:
        running.append(start(work, task))
        if len(running) > ahead:
            yield running.popleft()()
    while running:
        yield running.popleft()()


class _Sealed:
    """Dask takes lists and dicts apart on the way, and named tuples in them lose their class."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _on_worker(work: Callable[..., object], shared: _Sealed, task: _Sealed) -> _Sealed:
    return _Sealed(work(shared.value, task.value))


@contextmanager
def _on_cluster(client: Any, shared: object, check: Callable[[], object]) -> Iterator[_Start]:
    """The shared value is the result of a task. Scattered, it would die with its workers."""
    import cloudpickle
    from distributed import KilledWorker

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = client.submit(pickle.loads, cloudpickle.dumps(_Sealed(shared)), pure=False)

    def start(work: Callable[..., Any], task: Any) -> Callable[[], Any]:
        future = client.submit(_on_worker, work, sent, _Sealed(task), pure=False)
        return partial(result, future)

    def result(future: Any) -> Any:
        while True:
            with suppress(TimeoutError):
                return future.result(CHECK_SECONDS).value
            check()

    try:
        yield start
    except (CancelledError, KilledWorker) as error:
        raise Unavailable(f"the cluster lost the work with its workers: {error}") from None
