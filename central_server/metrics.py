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
from central_server.catalog.snapshot import GraphSnapshot
from central_server.central import Central
from central_server.fleet.status import read_status
from graphium.fleet.messages import Phase
from graphium.fleet.state import Kind
from graphium.fleet.status import FleetStatus, GroupStatus, MemberStatus
from graphium.models.api import Job, JobState
from graphium.models.updates import UpdateRun, UpdateStatus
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
            fleets = [read_status(connection, graph) for graph in graphs]
            totals, running = counters.read(connection), jobs.running(connection)
        now, names = time.time(), [graph.name for graph in graphs]
        return [
            *_members(fleets),
            *_rollouts(fleets, now),
            *_updates(fleets, now),
            _ended_updates(names, totals),
            *_jobs(names, totals, running),
            _holds(names, totals),
            *_histories(names, totals),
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
    held_back = Gauge(
        "graphium_versions_held_back", "The versions that the checks hold back.", labels=["graph"]
    )
    holding = Gauge(
        "graphium_holding_seconds", "How long the running hold has lasted.", labels=["graph"]
    )
    for fleet in fleets:
        states, activation = Counter(fleet.states.values()), fleet.activation
        for state in State:
            if state is not State.DELETED:
                versions.add_metric([fleet.graph, state], states[state])
        diverged.add_metric([fleet.graph], fleet.diverged)
        held_back.add_metric([fleet.graph], len(fleet.held_back))
        since = activation.since if activation and activation.phase is Phase.HOLD else now
        holding.add_metric([fleet.graph], now - since)
    return [versions, diverged, held_back, holding]


def _updates(fleets: list[FleetStatus], now: float) -> Iterator[Metric]:
    def ended(run: UpdateRun | None) -> float:
        return run.time / 1000 if run else 0

    def unfinished(status: UpdateStatus) -> float:
        return now - status.unfinished_since / 1000 if status.unfinished_since else 0

    measures: list[tuple[str, str, Callable[[UpdateStatus], float]]] = [
        ("failing", "1 while the last update has failed.", lambda status: status.failing),
        ("success_timestamp_seconds", "The last success.", lambda s: ended(s.last_success)),
        ("failure_timestamp_seconds", "The last failure.", lambda s: ended(s.last_failure)),
        ("unfinished_seconds", "The time since a start that no end has followed.", unfinished),
    ]
    for name, meaning, measure in measures:
        gauge = Gauge(f"graphium_update_{name}", meaning, labels=["graph"])
        for fleet in fleets:
            gauge.add_metric([fleet.graph], measure(fleet.updates or UpdateStatus()))
        yield gauge


def _ended_updates(graphs: list[str], totals: Mapping[tuple[str, str], float]) -> Metric:
    ended = CounterMetricFamily(
        "graphium_updates", "The updates that have ended.", labels=["graph", "result"]
    )
    for graph in [counters.NO_GRAPH, *graphs]:
        for result in (JobState.DONE, JobState.FAILED):
            count = totals[graph, counters.ended(counters.UPDATE, result)]
            ended.add_metric([graph, result], count)
    return ended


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
