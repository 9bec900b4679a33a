"""A server's queries, which run in threads while other requests go on."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from functools import cache, partial
from threading import Thread
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, finalize

import orjson
import pyarrow as pa

from graphium.analysis.cluster import connected
from graphium.analysis.query.batching import Batcher
from graphium.analysis.query.dialect import ask
from graphium.analysis.query.engine import PostingSource
from graphium.analysis.query.graphql import QueryResult, execute
from graphium.analysis.query.limits import Limits, QueryBudget
from graphium.analysis.query.postings import Postings, Triples
from graphium.analysis.query.roads import RoadSource
from graphium.errors import Unavailable
from graphium.layers.lsm import EMPTY, LayerStore
from graphium.server import lineages
from graphium.server.budget import Priority
from graphium.server.settings import ServerSettings
from graphium.server.streets import streets
from graphium.server.versions import Version, VersionSource
from graphium.server.worker import Worker
from graphium.store.unpacked import Copy, Unpacked

T = TypeVar("T")

_AT_ONCE = 4
"""Enough for short queries to pass long ones. More would only starve the event loop."""


class _Rdf(NamedTuple):
    triples: Triples
    batcher: Batcher | None
    """Only shards have round trips to share."""


class QueryRunner:
    def __init__(self, versions: VersionSource, worker: Worker, settings: ServerSettings) -> None:
        self._versions, self._worker = versions, worker
        self._limits = Limits(
            settings.query_depth, settings.query_megabytes, settings.query_seconds
        )
        self._scheduler = settings.query_scheduler
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._rdf: WeakKeyDictionary[Copy, _Rdf] = WeakKeyDictionary()

    async def graphql(
        self, version: Version, query: str, variables: dict[str, Any] | None, operation: str | None
    ) -> QueryResult:
        roads = self._roads(version, (await self._versions.segments(version)).unpacked)
        name = version.metadata.version
        work = partial(execute, roads, name, query, variables, operation, self._limits)
        return await self._run(work)

    async def dialect(self, version: Version, query: str) -> bytes:
        copy = (await self._versions.segments(version)).copy
        if isinstance(copy, Unpacked):
            return await self._ask(self._roads(version, copy), query)
        if (rdf := self._rdf.get(copy)) is None:
            opening = partial(asyncio.to_thread, self._open_rdf, copy.table)
            rdf = self._rdf[copy] = await self._worker.single_flight(copy, opening)
        try:
            if rdf.batcher and (answer := await rdf.batcher.ask(query)):
                return orjson.dumps(answer)
            return await self._ask(rdf.triples, query)
        except Unavailable:  # a shard is lost, so the next query spreads them anew
            if self._rdf.get(copy) is rdf:
                del self._rdf[copy]
            raise

    async def _ask(self, source: PostingSource, query: str) -> bytes:
        return await self._run(lambda: orjson.dumps(ask(source, query, self._limits)))

    async def _run(self, work: Callable[[], T]) -> T:
        async with self._slots:
            return await asyncio.to_thread(work)

    def _open_rdf(self, table: pa.Table) -> _Rdf:
        if self._scheduler is None:
            return _Rdf(Postings(table), None)
        with ExitStack() as stack:
            client = stack.enter_context(connected(self._scheduler))
            from graphium.analysis.query.shards import Sharded

            sharded = Sharded.of(client, table)
            # Closing waits for the scheduler, which the thread that drops the shards must not.
            finalize(sharded, Thread(target=stack.pop_all().close).start).atexit = False
            return _Rdf(sharded, Batcher(sharded, self._limits))

    def _roads(self, version: Version, graph: Unpacked) -> RoadSource:
        versions, loop = self._versions, asyncio.get_running_loop()

        def wait(work: Coroutine[Any, Any, T], budget: QueryBudget, what: str) -> T:
            """The work goes on if the query gives up."""
            try:
                return asyncio.run_coroutine_threadsafe(work, loop).result(budget.seconds)
            except TimeoutError:
                raise Unavailable(f"the server is still computing {what}: ask again") from None

        @cache
        def layer_store(budget: QueryBudget) -> LayerStore:
            if not version.has_layers:
                return EMPTY
            return wait(versions.layer_store(version), budget, "layers")

        async def trace(name: str) -> pa.Table:
            other = await versions.version(version.metadata.graph_name, name)
            old, new = (each.require_manifest().graph_part for each in (version, other))
            return await versions.derived.get(lineages.lineage(old, new), Priority.READER)

        @cache
        def lineage(name: str, budget: QueryBudget) -> pa.Table:
            return wait(trace(name), budget, "the lineage")

        def street_index(budget: QueryBudget) -> pa.Table:
            recipe = streets(version.require_manifest().graph_part)
            return wait(versions.derived.get(recipe, Priority.READER), budget, "the street index")

        return RoadSource(graph, layer_store, lineage, street_index)
