"""A stored graph through time: gathering its versions, and bounding the work on them.

The routes import this when they are first asked, since it brings the analysis with it.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from cachetools import LRUCache
from xxhash import xxh3_128_hexdigest

from central_server.catalog import counters
from central_server.catalog.snapshot import GraphSnapshot
from central_server.central import Central
from central_server.versions.left_out import history_versions
from graphium.analysis.history import served
from graphium.analysis.history.analysers import built_in
from graphium.analysis.history.one_road import Road
from graphium.analysis.history.queries import parse_windows, time_range
from graphium.analysis.history.stored import Stored, change_times, end_of_today
from graphium.errors import InvalidInput, NotFound, TooLarge
from graphium.layers.records import PLACED
from graphium.models.layers import CLOSURES
from graphium.routing.request import Mode
from graphium.server.budget import Priority
from graphium.util.times import parse_duration, parse_time

T = TypeVar("T")

MAX_ANSWERS = 5_000
MAX_WORK = 500_000_000
"""Answers times segments."""
MAX_CHANGES_VIEWED = 200
"""Of closures, apart from the last before each version."""

_WORK_IN_A_THREAD = 1_000_000
_BYTES_KEPT = 32 << 20


@dataclass(frozen=True)
class Span:
    """The versions that make up a history, in the order in which they hold."""

    graph: GraphSnapshot
    view: str
    versions: list[str]
    tag: str
    """Changes whenever the history may have."""

    @property
    def segments(self) -> int:
        return max(self.graph.contents[self.view, name].segments_count for name in self.versions)


class Histories:
    def __init__(self, central: Central) -> None:
        self._central = central
        self._answers: LRUCache[object, bytes] = LRUCache(_BYTES_KEPT, len)

    async def span(self, view: str, last: str | None) -> Span:
        graph = await self._central.graphs.get(view)
        if last is not None:
            graph.part(view, last := graph.resolve(last))
        known = await self._central.catalog.ask(history_versions, graph)
        names = [each.version for each in known if not each.left_out or each.version == last]
        names = names if last is None else names[: names.index(last) + 1]
        if not names:
            others = " but those that were refused or rolled back" if known else ""
            raise NotFound(f"graph {view} has no versions{others}")
        store = await self._central.layers.records(graph)
        parts = [(graph.versions[name].valid_from, graph.part(view, name).digest) for name in names]
        closures = store.cursor(CLOSURES)  # which may recur, and then add to each day's history
        tag = xxh3_128_hexdigest(repr([parts, closures, closures and end_of_today()]).encode())
        return Span(graph, view, names, tag)

    async def answers(self, span: Span, asked: dict[str, str | None]) -> bytes:
        versions = await self._stored(span)
        question = await asyncio.to_thread(_question, versions, span.segments, **asked)
        key = span.tag, question
        if (body := self._answers.get(key)) is None:
            views = len(question.times) * len(question.windows)
            body, events = await self._run(span, views, partial(served.answers, versions, question))
            catalog = self._central.catalog
            await catalog.commit(counters.count_history, span.graph.name, events, views)
            self._answers[key] = body
        return body

    async def cut_offs(
        self, span: Span, mode: Mode, tracks: bool, start: str | None, end: str | None
    ) -> bytes:
        first, last = (parse_time(text) if text else None for text in (start, end))
        if first is not None and last is not None and last < first:
            raise InvalidInput("the end is before the start")
        key = span.tag, mode, tracks, first, last
        if (body := self._answers.get(key)) is None:
            versions, limit = await self._stored(span), _most_answers(span.segments)
            work = partial(served.cut_offs, versions, mode, tracks, (first, last), limit)
            body = await self._run(span, sum(len(each.closures) for each in versions), work)
            if len(body) <= _BYTES_KEPT:
                self._answers[key] = body
        return body

    async def intervals(self, span: Span) -> bytes:
        return await self._run(span, 0, partial(served.intervals_file, await self._stored(span)))

    async def road(self, span: Span, text: str) -> list[dict[str, Any]]:
        road = Road.parse(text)
        return await asyncio.to_thread(served.changes_of, await self._stored(span), road)

    async def _stored(self, span: Span) -> list[Stored]:
        central, graph, found = self._central, span.graph, []
        await central.copies.require_room([graph.part(span.view, name) for name in span.versions])
        has_closures = CLOSURES in (await central.layers.records(graph)).names
        for name in span.versions:
            closures = PLACED.empty_table()
            if has_closures:
                store = await central.layers.placed(graph, span.view, name, Priority.READER)
                if CLOSURES in store.names:
                    closures = await asyncio.to_thread(store.rows, CLOSURES)
            copy = await central.copy_path(graph.part(span.view, name), Priority.READER)
            found.append(Stored(graph.versions[name].valid_from, copy, closures))
        return found

    async def _run(self, span: Span, views: int, work: Callable[[], T]) -> T:
        is_large = span.segments * (views + len(span.versions)) > _WORK_IN_A_THREAD
        return await self._central.derived.budget.run(Priority.READER, is_large, work)


def _most_answers(segments: int) -> int:
    return min(MAX_ANSWERS, MAX_WORK // max(segments, 1))


def _question(versions: list[Stored], segments: int, **asked: str | None) -> served.Question:
    windows, analyser = parse_windows(asked["windows"]), built_in(asked["analyser"] or "components")
    at, start, end = (parse_time(asked[n]) if asked[n] else None for n in ("at", "start", "end"))
    limit = max(1, _most_answers(segments) // len(windows))
    if at is not None:
        if asked["start"] or asked["end"] or asked["step"]:
            raise InvalidInput("give either at, or start, end and step")
        return served.Question((at,), tuple(windows), analyser.__name__)

    changes = change_times(versions)
    start = min(changes[0], changes[0] if end is None else end) if start is None else start
    end = max(changes[-1], start) if end is None else end
    if asked["step"]:
        times = time_range(start, end, parse_duration(asked["step"]))
    else:
        ends = time_range(start, end, max(1, end - start))
        times = sorted({*ends, *(time for time in changes if start < time < end)})
        begins = {version.since for version in versions if start <= version.since <= end}
        times = served.thinned(times, begins, min(limit, MAX_CHANGES_VIEWED + 2 * len(begins)))
    if len(times) > limit:
        raise TooLarge(
            f"this server views this graph at {limit:,} times at most, with these windows: "
            "choose a longer step, or use `graphium history`"
        )
    return served.Question(tuple(times), tuple(windows), analyser.__name__)
