"""Matching the traces of whole files, in tasks that any number of threads may share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput
from graphium.graph.columnar.batches import replaced
from graphium.matching.files.gathering import NamedTrace, Traces
from graphium.matching.fixes import GAP_SECONDS, has_coarse_times
from graphium.matching.matcher import Matcher
from graphium.matching.rows import Matched, Rows
from graphium.matching.speeds import LONGEST_INTERVAL, Observed, Speeds, passage_speeds
from graphium.matching.trace import MatchOptions, Trace
from graphium.util.progress import Progress

MOST_FIXES = 100_000
"""A trace that has so many fixes without a gap is cut, which bounds the memory for matching it."""
_FIXES_IN_A_TASK = 5000

Task = list[NamedTrace]


class Product(StrEnum):
    """What the rows are."""

    PASSAGES = "passages"
    FIXES = "fixes"
    SPEEDS = "speeds"


class Done(NamedTuple):
    """What came of one task."""

    fixes: int
    matched: int
    matchings: int
    rows: pa.RecordBatch | None
    speeds: list[Observed]


@dataclass(frozen=True)
class Job:
    rows: Rows
    options: MatchOptions
    product: Product

    def run(self, task: Task) -> Done:
        matcher = Matcher(self.rows.router)
        found = [
            Matched(name, trace, matching)
            for name, trace in task
            if not (self.product is Product.SPEEDS and has_coarse_times(trace))
            for matching in matcher.match(trace, self.options)
        ]
        fixes, matched = sum(len(t.lons) for _, t in task), sum(len(m.fixes) for _, _, m in found)
        done = Done(fixes, matched, len(found), None, [])
        if self.product is Product.SPEEDS:
            network = self.rows.router.network(self.options.mode)
            speeds = [
                passage_speeds(m, t.times, network) for _, t, m in found if t.times is not None
            ]
            return done._replace(speeds=speeds)
        describe = self.rows.fixes if self.product is Product.FIXES else self.rows.passages
        return done._replace(rows=describe(found)) if found else done


class Run:
    """One job on some traces. Its counts are complete once all batches have been taken."""

    def __init__(self, job: Job, traces: Traces, progress: Progress) -> None:
        self._job, self._traces, self._progress = job, traces, progress
        self.matched = self.matchings = self.rows = 0

    def batches(
        self, each: Callable[[Iterator[Task]], Iterable[Done]], least_passages: int = 1
    ) -> Iterator[pa.RecordBatch]:
        """Yield one batch or more, given a function that runs the job's tasks in their order."""
        running, overall, fixes = Speeds(), Speeds(), 0
        self._progress("matching", 0)
        for done in each(_tasks(self._traces, self._job.options.split_gaps)):
            if (rows := done.rows) is not None:
                self.rows += len(rows)
                yield replaced(rows, "matching", pc.add(rows["matching"], self.matchings + 1))
            for observed in done.speeds:
                running.add(observed.arcs, observed.running)
                overall.add(observed.arcs, observed.overall)
            self.matched, self.matchings = (
                self.matched + done.matched,
                self.matchings + done.matchings,
            )
            self._progress("matching", (fixes := fixes + done.fixes) / self._traces.rows)
        if not self.matchings:
            raise InvalidInput(f"nothing could be matched: {self._why_unmatched()}")
        if self._job.product is Product.SPEEDS:
            yield from self._speeds(running, overall, least_passages)

    def _speeds(
        self, running: Speeds, overall: Speeds, least_passages: int
    ) -> Iterator[pa.RecordBatch]:
        arcs, medians, passages = running.medians()
        if not len(arcs):
            raise InvalidInput(
                "the traces tell no speed: none clearly follows half of a segment, with fixes that "
                f"are at most {LONGEST_INTERVAL} s apart"
            )
        if not (kept := passages >= least_passages).any():
            most = passages.max()
            raise InvalidInput(f"no segment has {least_passages} passages: the most is {most}")
        self.rows = int(kept.sum())
        observed = Observed(arcs[kept], medians[kept], overall.medians()[1][kept])
        return self._job.rows.speeds(observed, passages[kept], self._job.options.mode)

    def _why_unmatched(self) -> str:
        long = (trace for _, trace in self._traces if len(trace.lons) > 1)
        if (trace := next(long, None)) is None:
            return "no trace has two fixes. If the wrong column names them, give --vehicle-column"
        graph, middle = self._job.rows.router.graph, len(trace.lons) // 2
        lon, lat = float(trace.lons[middle]), float(trace.lats[middle])

        def has_roads(lon: float, lat: float) -> bool:
            box = max(lon - 0.02, -180), lat - 0.02, min(lon + 0.02, 180), lat + 0.02
            return abs(lat) < 89 and len(graph.within(*box)) > 0

        if has_roads(lon, lat):
            return "the fixes follow no road, or their times are far apart"
        if has_roads(lat, lon):
            return "longitude and latitude are swapped"
        return f"the map has no road near fixes such as {lon:g},{lat:g}"


def _tasks(traces: Iterable[NamedTrace], split_gaps: bool) -> Iterator[Task]:
    task, size = [], 0
    for name, trace in traces:
        for piece in _pieces(trace, split_gaps):
            task.append(NamedTrace(name, piece))
            if (size := size + len(piece.lons)) >= _FIXES_IN_A_TASK:
                yield task
                task, size = [], 0
    if task:
        yield task


def _pieces(trace: Trace, split_gaps: bool) -> Iterator[Trace]:
    """Cut a trace where the matcher would, so that one vehicle can keep many threads busy."""
    gaps: list[int] = []
    if split_gaps and trace.times is not None:
        gaps = (np.flatnonzero(np.diff(trace.times) > 1000 * GAP_SECONDS[1]) + 1).tolist()
    for begin, end in pairwise([0, *gaps, len(trace.lons)]):
        for first in range(begin, end, MOST_FIXES):
            part = slice(first, min(first + MOST_FIXES, end))
            yield Trace._make(None if values is None else values[part] for values in trace)
