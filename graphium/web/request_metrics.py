"""Counting a server's requests, over all its workers."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric
from prometheus_client.metrics import disable_created_metrics
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import Scope

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}
_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


@contextmanager
def shared_counts() -> Iterator[None]:
    """Have the workers that start in this block count in mapped files, which each can add up.

    Those are not in the data folder: on a full disk, writing to one would kill its process.
    """
    with TemporaryDirectory(prefix="graphium-metrics-") as folder:
        os.environ[_FOLDER] = folder
        yield


class RequestMetrics:
    """Labels come from our routes and replies, so no client can make up new ones."""

    def __init__(self, shared: bool) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        own = CollectorRegistry()
        self._all = MultiProcessCollector(None) if shared else own  # type: ignore[no-untyped-call]
        self._seconds = Histogram(
            "graphium_http_request_duration_seconds",
            "The time until a reply began.",
            ["method", "route", "status"],
            buckets=_SECONDS,
            registry=own,
        )
        self._bytes = Counter(
            "graphium_http_response_bytes",
            "The bytes sent in the bodies of replies.",
            ["method", "route"],
            registry=own,
        )
        # Looking up labels in the library would cost more than the counting.
        self._series: dict[tuple[str, str, int], tuple[Histogram, Counter]] = {}

    def count(self, scope: Scope, status: int, seconds: float) -> Counter:
        """Count a reply that begins, and return the counter for its bytes."""
        method = scope["method"] if scope["method"] in _METHODS else "other"
        route = scope["route"].path if "route" in scope else "none"
        key = method, route, status
        if key not in self._series:
            self._series[key] = self._seconds.labels(*key), self._bytes.labels(method, route)
        durations, sent = self._series[key]
        durations.observe(seconds)
        return sent

    def collect(self) -> Iterable[Metric]:
        return self._all.collect()
