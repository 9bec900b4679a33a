"""The route that Prometheus scrapes. All but the requests is read afresh for each scrape."""

import asyncio
import shutil
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge

from graphium.errors import NotFound, Unavailable
from graphium.models.accounts import Account, Role
from graphium.server.versions import VersionSource
from graphium.web.authorization import Caller, guarded
from graphium.web.request_metrics import RequestMetrics

CollectMetrics = Callable[[], Awaitable[list[Metric]]]
"""What one kind of server adds. Only an account that was granted a `graph` label sees it."""


def metrics_routes(
    source: VersionSource,
    requests: RequestMetrics,
    data: Path,
    collect_metrics: CollectMetrics | None,
) -> APIRouter:
    router = guarded(Role.READER, "Status")
    release = Gauge("graphium_release_info", "The release of Graphium.", labels=["release"])
    release.add_metric([version("graphium-server")], 1)

    @router.get("/metrics", response_class=PlainTextResponse)
    async def get_metrics(account: Caller) -> PlainTextResponse:
        """This server's metrics, in Prometheus's text format."""
        metrics = [release, await _readiness(source), *_disk(data)]
        with suppress(Unavailable):  # without its catalog, a server still tells the rest
            found = await _current(source) + (await collect_metrics() if collect_metrics else [])
            metrics += _granted(found, account, await source.names())
        text = await asyncio.to_thread(generate_latest, _Scrape(metrics, requests))
        return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router


class _Scrape:
    def __init__(self, metrics: list[Metric], requests: RequestMetrics) -> None:
        self._metrics, self._requests = metrics, requests

    def collect(self) -> Iterable[Metric]:
        return [*self._metrics, *self._requests.collect()]


async def _readiness(source: VersionSource) -> Metric:
    ready = False
    with suppress(NotFound, Unavailable):
        await source.require_ready()
        ready = True
    return Gauge("graphium_ready", "1 while the route `ready` answers 200.", ready)


def _disk(data: Path) -> list[Metric]:
    usage = shutil.disk_usage(data)
    return [
        Gauge("graphium_disk_free_bytes", "The room on the data folder's disk.", usage.free),
        Gauge("graphium_disk_size_bytes", "The size of the data folder's disk.", usage.total),
    ]


async def _current(source: VersionSource) -> list[Metric]:
    info = Gauge(
        "graphium_current_info",
        "The version that reads of `current` get.",
        labels=["graph", "version"],
    )
    age = Gauge(
        "graphium_current_age_seconds", "The time since that version's validFrom.", labels=["graph"]
    )
    for graph, offer in (await source.offers()).items():
        if offer.current:
            with suppress(NotFound):  # it has just gone
                metadata = (await source.version(graph, offer.current)).metadata
                info.add_metric([graph, offer.current], 1)
                age.add_metric([graph], time.time() - metadata.valid_from / 1000)
    return [info, age]


def _granted(metrics: list[Metric], account: Account, graphs: dict[str, str]) -> list[Metric]:
    def covered(name: str) -> bool:
        return account.covers(name, graphs.get(name, name))

    for metric in metrics:
        metric.samples = [each for each in metric.samples if covered(each.labels.get("graph", ""))]
    return metrics
