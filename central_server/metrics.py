"""The central's metrics for Prometheus. They come from the catalog, so all replicas agree."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.utils import floatToGoString

from central_server.catalog import counters, jobs
from central_server.catalog.snapshot import GraphSnapshot, load_members
from central_server.central import Central
from graphium.fleet.messages import Phase
from graphium.fleet.state import Kind
from graphium.fleet.status import FleetStatus, GroupStatus, MemberStatus, describe
from graphium.models.api import Job, JobState
from graphium.models.versions import State

_GRAPHS_JOBS = (jobs.IMPORT, jobs.ATTACH, jobs.VIEW, jobs.LAYER, *Kind)
_SERVERS_JOBS = (jobs.IMPORT, jobs.BACKUP, jobs.RESTORE)


def _is_behind(group: GroupStatus, member: MemberStatus) -> bool:
    holds_all = set(group.published) <= set(member.ready)
    return not (member.up_to_date and holds_all) or any(each.behind for each in member.consumers)


def _is_failing(group: GroupStatus, member: MemberStatus) -> bool:
    return bool(member.errors or member.fault) or any(each.error for each in member.consumers)


_MEMBERS: dict[str, tuple[str, Callable[[GroupStatus, MemberStatus], bool]]] = {
    "graphium_members": ("The members of a group.", lambda group, member: True),
    "graphium_members_behind": ("Members that lack the newest plan or a version.", _is_behind),
    "graphium_members_failing": ("Members that report an error.", _is_failing),
    "graphium_members_silent": ("Members that are overdue.", lambda group, member: member.silent),
}


async def collect_metrics(central: Central) -> list[Metric]:
    def read(graphs: list[GraphSnapshot]) -> list[Metric]:
        with central.catalog.read() as connection:
            members = {graph.name: load_members(connection, graph.name) for graph in graphs}
            totals, running = counters.read(connection), jobs.running(connection)
        now = time.time()
        fleets = [
            describe(g.name, g.fleet, g.retained, members[g.name], now, g.protocols) for g in graphs
        ]
        return [
            *_members(fleets),
            *_rollouts(fleets, now),
            *_jobs(list(members), totals, running),
            _holds(list(members), totals),
            *_histories(list(members), totals),
        ]

    return await asyncio.to_thread(read, await central.graphs.all())


def _members(fleets: list[FleetStatus]) -> Iterator[Metric]:
    for name, (meaning, counts) in _MEMBERS.items():
        gauge = Gauge(name, meaning, labels=["graph", "group"])
        for fleet in fleets:
            for group in fleet.groups:
                count = sum(counts(group, member) for member in group.members)
                gauge.add_metric([fleet.graph, group.name], count)
        yield gauge


def _rollouts(fleets: list[FleetStatus], now: float) -> list[Metric]:
    versions = Gauge("graphium_versions", "The versions in a state.", labels=["graph", "state"])
    diverged = Gauge("graphium_diverged", "1 while a graph needs a repair.", labels=["graph"])
    holding = Gauge(
        "graphium_holding_seconds", "How long the running hold has lasted.", labels=["graph"]
    )
    for fleet in fleets:
        states, activation = Counter(fleet.states.values()), fleet.activation
        for state in State:
            if state is not State.DELETED:
                versions.add_metric([fleet.graph, state], states[state])
        diverged.add_metric([fleet.graph], fleet.diverged)
        since = activation.since if activation and activation.phase is Phase.HOLD else now
        holding.add_metric([fleet.graph], now - since)
    return [versions, diverged, holding]


def _jobs(
    graphs: list[str], totals: Mapping[tuple[str, str], float], running: list[Job]
) -> list[Metric]:
    """Totals show from zero on, since Prometheus sees no increase in a series that is new."""
    ended = CounterMetricFamily(
        "graphium_jobs", "The jobs that have ended.", labels=["graph", "kind", "result"]
    )
    busy = Gauge("graphium_jobs_running", "The jobs that are running.", labels=["graph", "kind"])
    counts = Counter((j.graph if j.graph in graphs else counters.NO_GRAPH, j.kind) for j in running)
    for graph in [counters.NO_GRAPH, *graphs]:
        for kind in _GRAPHS_JOBS if graph else _SERVERS_JOBS:
            busy.add_metric([graph, kind], counts[graph, kind])
            for result in (JobState.DONE, JobState.FAILED):
                ended.add_metric([graph, kind, result], totals[graph, counters.ended(kind, result)])
    return [ended, busy]


def _histories(graphs: list[str], totals: Mapping[tuple[str, str], float]) -> Iterator[Metric]:
    for name, meaning, counted in (
        ("events", "The events ingested to answer questions on history.", counters.HISTORY_EVENTS),
        ("views", "The views of history that were analysed.", counters.HISTORY_VIEWS),
    ):
        counter = CounterMetricFamily(f"graphium_history_{name}", meaning, labels=["graph"])
        for graph in graphs:
            counter.add_metric([graph], totals[graph, counted])
        yield counter


def _holds(graphs: list[str], totals: Mapping[tuple[str, str], float]) -> Metric:
    holds = HistogramMetricFamily(
        "graphium_hold_duration_seconds",
        "The time from asking members to hold until the decision.",
        labels=["graph"],
    )
    for graph in graphs:
        buckets = [
            (floatToGoString(limit), totals[graph, counters.holds_within(limit)])  # type: ignore[no-untyped-call]
            for limit in counters.HOLD_BUCKETS
        ]
        holds.add_metric([graph], buckets, totals[graph, counters.HOLD_SECONDS])
    return holds
