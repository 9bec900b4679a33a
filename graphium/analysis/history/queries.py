"""Running an analyser on views, here or on a Dask cluster."""

import pickle
from collections.abc import Iterator, Sequence
from functools import partial
from time import perf_counter
from typing import cast

import orjson

from graphium.analysis.cluster import WorkerLost
from graphium.analysis.history.analysers import ANALYSERS, Analyser, Answer, built_in
from graphium.analysis.history.graph import TemporalGraph, View, Window
from graphium.analysis.history.partitioned import PartitionedGraph
from graphium.analysis.history.router import routing
from graphium.analysis.tasks import sharing
from graphium.errors import InvalidInput, TooLarge
from graphium.util.times import parse_duration, time_text

Graph = TemporalGraph | PartitionedGraph

MAX_TIMES = 1_000_000
MAX_WINDOWS = 20

_BLOCKS, _MAX_BLOCK = 32, 500
"""On a cluster, a user's own analyser gets the times in blocks."""


def time_range(start: int, end: int, step: int) -> list[int]:
    """Return start, start + step and so on, and last `end` itself."""
    if end < start:
        raise InvalidInput(f"the end {time_text(end)} is before the start {time_text(start)}")
    if step <= 0:
        raise InvalidInput("the step must be at least 1 ms")
    if (end - start) // step >= MAX_TIMES:
        raise TooLarge(f"a range may have at most {MAX_TIMES:,} times: choose a longer step")
    return [*range(start, end, step), end]


def times_asked(graph: Graph, start: int | None, end: int | None, step: int) -> list[int]:
    """Return a range, of which an end that is not given is the graph's first or last event."""
    if start is None or end is None:
        if not len(graph.span):
            raise InvalidInput("there are no events, so the range needs a start and an end")
        start = int(graph.span[0]) if start is None else start
        end = int(graph.span[-1]) if end is None else end
    return time_range(start, end, step)


def parse_windows(text: str | None) -> list[Window]:
    """Read durations between commas, where `none` stands for no window."""
    words = [word.strip() for word in (text or "none").split(",")]
    if len(words) > MAX_WINDOWS:
        raise TooLarge(f"a query may have at most {MAX_WINDOWS} windows")
    return [None if word.lower() == "none" else parse_duration(word) for word in words]


def analyse(
    graph: Graph,
    times: Sequence[int],
    windows: Sequence[Window] = (None,),
    analyser: Analyser | str = "components",
    scheduler: str | None = None,
) -> Iterator[Answer]:
    """Yield an answer for each time and window, in their order. All are in milliseconds."""
    analyser = built_in(analyser) if isinstance(analyser, str) else analyser
    if not windows or any(window is not None and window < 0 for window in windows):
        raise InvalidInput("give one window or more, each None or at least 0")
    if isinstance(graph, TemporalGraph) and scheduler is not None:
        with routing(scheduler) as router:
            router.add(0, graph.events)
            yield from analyse(router.commit(), times, windows, analyser)
    elif isinstance(graph, TemporalGraph) or analyser in ANALYSERS.values():
        yield from _answers(graph, times, windows, analyser)
    else:
        size = min(len(times) // _BLOCKS + 1, _MAX_BLOCK)
        blocks = (times[start : start + size] for start in range(0, len(times), size))
        # A worker unpickles what it gets from another in its event loop, where no client can start.
        packed, check = pickle.dumps(graph), graph.partitions.check
        with sharing(packed, scheduler=graph.partitions.scheduler, check=check) as run:
            for answers in run(partial(_block, windows, analyser), blocks):
                yield from answers


def _answers(
    graph: Graph, times: Sequence[int], windows: Sequence[Window], analyser: Analyser
) -> Iterator[Answer]:
    is_ours = analyser in ANALYSERS.values()
    for time in map(int, times):
        began = perf_counter()
        for view in cast(Iterator[View], graph.views(time, windows)):
            cut = perf_counter()
            fields = analyser(view) if is_ours else _own_answer(analyser, view)
            yield {
                "time": time,
                "windowsize": view.window,
                **fields,
                "viewTime": round((cut - began) * 1000, 3),
                "concatTime": round((perf_counter() - cut) * 1000, 3),
            }
            began = perf_counter()


def _own_answer(analyser: Analyser, view: View) -> Answer:
    if not view.vertex_count:
        return {"total": 0}
    try:
        options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        answer = orjson.loads(orjson.dumps(analyser(view), option=options))
    except WorkerLost:
        raise
    except Exception as error:
        raise InvalidInput(
            f"your analyser failed at {time_text(view.time)}: {type(error).__name__}: {error}"
        ) from error
    if not isinstance(answer, dict) or answer.keys() & {"time", "windowsize"}:
        raise InvalidInput("your analyser must return a dict, without `time` and `windowsize`")
    return answer


def _block(
    windows: Sequence[Window], analyser: Analyser, graph: bytes, times: Sequence[int]
) -> list[Answer]:
    return list(_answers(pickle.loads(graph), times, windows, analyser))
