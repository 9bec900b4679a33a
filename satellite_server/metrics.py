"""What a satellite adds to the metrics that both servers have."""

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily as Gauge

from satellite_server.subscriptions import Subscriptions


async def collect_metrics(subscriptions: Subscriptions) -> list[Metric]:
    lost = Gauge(
        "graphium_contact_lost",
        "1 while the central does not answer this satellite, or refuses it.",
        labels=["graph"],
    )
    for entry in subscriptions.all():
        lost.add_metric([entry.subscription.graph], entry.problem is not None)
    return [lost]
