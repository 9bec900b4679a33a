"""Keeping a graph up with its sources, and telling when there is something to view."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge

from graphium.analysis.history.events import Op
from graphium.analysis.history.graph import TemporalGraph
from graphium.analysis.history.source import Source
from graphium.errors import Unavailable, Unreachable
from graphium.util.times import EARLIEST, time_text


class Ingestion:
    """It is also a collector for Prometheus. `note` gets what the user should know meanwhile."""

    def __init__(self, sources: Sequence[Source], pause: float, note: Callable[[str], None]):
        self.graph = TemporalGraph()
        self._sources, self._pause, self._note = sources, pause, note
        self._taken: list[pa.Table | None] = [None] * len(sources)
        self._seconds = self._polled = 0.0
        self._failures, self._last_failure = 0, ""

    def poll(self) -> None:
        """Once the sources have answered, an outage is ridden out. A malformed event never is."""
        began, failure = time.perf_counter(), ""
        for source in self._sources:
            try:
                source.poll()
            except (Unreachable, Unavailable) as error:
                if not self._polled:
                    raise
                self._failures, failure = self._failures + 1, str(error)
            if source.remark and not self._polled:
                self._note(source.remark)
        if failure and not self._last_failure:
            self._note(f"{failure}; trying again")
        tables = [source.events for source in self._sources]
        if any(new is not old for new, old in zip(tables, self._taken, strict=True)):
            self.graph, self._taken = TemporalGraph(*tables), tables
        self._last_failure, self._polled = failure, self._polled if failure else time.time()
        self._seconds += time.perf_counter() - began

    def live(self) -> Iterator[list[int]]:
        """Yield the time of the newest graph, at once and after each change, for ever."""
        shown = None
        for turn in count():
            times = self.graph.times
            if any(source.follows_clock for source in self._sources):
                now = time.time_ns() // 1_000_000
            else:
                now = int(times.max(initial=EARLIEST))
            if len(times) and (state := (self.graph, times.searchsorted(now, "right"))) != shown:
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
            newest = [pc.max(s.events["time"]).as_py() for s in self._sources if s.is_feed]
            reached = min((-np.inf if each is None else each for each in newest), default=np.inf)
            if ready := bisect_right(times, reached):
                yield times[:ready]
                times = times[ready:]
                continue
            if awaited != times[0]:
                awaited = times[0]
                self._note(f"waiting for events up to {time_text(awaited)} (see --no-wait)")
            time.sleep(self._pause)
            self.poll()

    def collect(self) -> Iterator[Metric]:
        graph, name = self.graph, "graphium_history_{}".format
        events = Counter(name("events"), "The events that have been ingested.", labels=["op"])
        for op, number in zip(Op, np.bincount(graph.events["op"], minlength=len(Op)), strict=True):
            events.add_metric([op.name.lower()], number)
        yield events
        yield Counter(name("ingest_seconds"), "The time spent reading and indexing.", self._seconds)
        yield Counter(name("poll_failures"), "How often a source gave no answer.", self._failures)
        yield Gauge(name("poll_timestamp_seconds"), "When all sources last answered.", self._polled)
        yield Gauge(name("vertices"), "The vertices that any event names.", len(graph.names))
        yield Gauge(name("edges"), "The edges that any event names.", len(graph.keys))
        for which, at in (("first", 0), ("last", -1)) if len(graph.times) else ():
            meaning = f"The time of the {which} event."
            yield Gauge(name(f"{which}_event_timestamp_seconds"), meaning, graph.times[at] / 1000)
