"""Keeping a graph up with its sources, and telling when there is something to view."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from math import inf

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge

from graphium.analysis.cluster import WorkerLost
from graphium.analysis.history.events import Op
from graphium.analysis.history.graph import TemporalGraph
from graphium.analysis.history.partitioned import PartitionedGraph
from graphium.analysis.history.router import Router, Shared
from graphium.analysis.history.source import Source
from graphium.errors import Unavailable, Unreachable
from graphium.util.times import EARLIEST, time_text


class Ingestion:
    """It is also a collector for Prometheus. `note` gets what the user should know meanwhile."""

    def __init__(
        self,
        sources: Sequence[Source],
        pause: float,
        note: Callable[[str], None],
        router: Router | None = None,
    ) -> None:
        self.graph: TemporalGraph | PartitionedGraph = TemporalGraph()
        self._sources, self._pause, self._note, self._router = sources, pause, note, router
        for number, source in enumerate(sources):
            if router:
                source.send_to(router, number)
        self._changes: list[int] | None = None
        self._reached, self._follows_clock = -inf, any(each.follows_clock for each in sources)
        self._seconds = self._polled = 0.0
        self._failures, self._last_failure = 0, ""

    def poll(self) -> None:
        """Once the sources have answered, an outage is ridden out. A malformed event never is."""
        began, failure = time.perf_counter(), ""
        for source in self._sources:
            try:
                source.poll()
            except (Unreachable, Unavailable) as error:
                if not self._polled or isinstance(error, WorkerLost):
                    raise
                self._failures, failure = self._failures + 1, str(error)
            if source.remark and not self._polled:
                self._note(source.remark)
        if failure and not self._last_failure:
            self._note(f"{failure}; trying again")
        if (changes := [source.changes for source in self._sources]) != self._changes:
            newest = [source.newest for source in self._sources if source.is_feed]
            self._reached = min((-inf if each is None else each for each in newest), default=inf)
            self.graph, self._changes = self._indexed(), changes
        elif self._router:
            self._router.partitions.check()
        self._last_failure, self._polled = failure, self._polled if failure else time.time()
        self._seconds += time.perf_counter() - began

    def _indexed(self) -> TemporalGraph | PartitionedGraph:
        if self._router:
            return self._router.commit(self._reached, self._follows_clock)
        return TemporalGraph(*(source.events for source in self._sources))

    def live(self) -> Iterator[list[int]]:
        """Yield the time of the newest graph, at once and after each change, for ever."""
        shown = None
        for turn in count():
            times = self.graph.span
            if self._follows_clock:
                now = time.time_ns() // 1_000_000
            else:
                now = int(times.max(initial=EARLIEST))
            if len(times) and (state := (self.graph, self.graph.moments_until(now))) != shown:
                shown = state
                yield [now]
            elif not turn:
                self._note("waiting for the first event")
            time.sleep(self._pause)
            self.poll()

    def reaching(self, times: Sequence[int]) -> Iterator[Sequence[int]]:
        """Yield some rising times in runs, each once every feed has an event that is as late."""
        awaited = None
        while times:
            if ready := bisect_right(times, self._reached):
                yield times[:ready]
                times = times[ready:]
                continue
            if awaited != times[0]:
                awaited = times[0]
                self._note(f"waiting for events up to {time_text(awaited)} (see --no-wait)")
            time.sleep(self._pause)
            self.poll()

    def collect(self) -> Iterator[Metric]:
        counts, span, name = self.graph.counts, self.graph.span, "graphium_history_{}".format
        events = Counter(name("events"), "The events that have been ingested.", labels=["op"])
        for op, number in zip(Op, counts.events, strict=True):
            events.add_metric([op.name.lower()], number)
        yield events
        yield Counter(name("ingest_seconds"), "The time spent reading and indexing.", self._seconds)
        yield Counter(name("poll_failures"), "How often a source gave no answer.", self._failures)
        yield Gauge(name("poll_timestamp_seconds"), "When all sources last answered.", self._polled)
        yield Gauge(name("vertices"), "The vertices that any event names.", counts.vertices)
        yield Gauge(name("edges"), "The edges that any event names.", counts.edges)
        for which, at in (("first", 0), ("last", -1)) if len(span) else ():
            meaning = f"The time of the {which} event."
            yield Gauge(name(f"{which}_event_timestamp_seconds"), meaning, span[at] / 1000)


class Attachment(Ingestion):
    """It follows an ingestion that another process runs on a cluster."""

    def __init__(self, shared: Shared, pause: float, note: Callable[[str], None]) -> None:
        super().__init__([], pause, note)
        self._shared, self._commit = shared, 0

    def poll(self) -> None:
        for turn in count():
            if (graph := self._shared.graph()).commit.number:
                break
            if not turn:
                self._note("waiting for the ingestion to read its sources")
            time.sleep(self._pause)
        if graph.commit.number != self._commit:
            self.graph, (self._commit, self._reached, self._follows_clock) = graph, graph.commit
        self._polled = time.time()
