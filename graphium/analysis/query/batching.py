"""Short queries that run at the same time, and share their round trips to the shards."""

import asyncio
from collections import defaultdict
from dataclasses import replace
from typing import TypeVar

from graphium.analysis.query.dialect import parse
from graphium.analysis.query.engine import Fetching, Found, Object, Wanted, expansion
from graphium.analysis.query.limits import Limits, QueryBudget
from graphium.analysis.query.postings import Triples
from graphium.errors import TooLarge

T = TypeVar("T")

SHORT_CHARACTERS, SHORT_MEGABYTES = 4000, 0.1
"""A short query and its answer are small enough to be worked on in the event loop."""


class Batcher:
    """Has one fetch under way. What queries want meanwhile is merged into the next."""

    def __init__(self, triples: Triples, limits: Limits) -> None:
        self._triples = triples
        self._limits = replace(limits, megabytes=min(limits.megabytes, SHORT_MEGABYTES))
        self._waiting: list[tuple[Wanted, asyncio.Future[Found]]] = []
        self._sender: asyncio.Task[None] | None = None

    async def ask(self, query: str) -> Object | None:
        """Return None if the query is not short. It must then run alone, and delay no other."""
        if len(query) > SHORT_CHARACTERS:
            return None
        triples, budget, answer = self._triples, QueryBudget(self._limits), {}
        try:
            for key, argument, name, steps in parse(query, self._limits):
                uid = await self._complete(triples.finding(argument, name))
                roots = [] if uid is None else [uid]
                answer[key] = await self._complete(expansion(triples, roots, steps, budget))
        except TooLarge:
            if budget.seconds:
                return None
            raise budget.overdue() from None
        return answer

    async def _complete(self, work: Fetching[T]) -> T:
        try:
            wanted = next(work)
            while True:
                found: asyncio.Future[Found] = asyncio.get_running_loop().create_future()
                self._waiting.append((wanted, found))
                self._sender = self._sender or asyncio.create_task(self._send())
                wanted = work.send(await found)
        except StopIteration as end:
            result: T = end.value
            return result

    async def _send(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            merged = defaultdict[str, set[int]](set)
            for wanted, _ in batch:
                for predicate, uids in wanted.items():
                    merged[predicate].update(uids)
            fetching = asyncio.to_thread(self._triples.fetch, merged, QueryBudget(self._limits))
            (outcome,) = await asyncio.gather(fetching, return_exceptions=True)
            for _, found in batch:
                if found.cancelled():
                    continue
                if isinstance(outcome, BaseException):
                    found.set_exception(outcome)
                else:
                    found.set_result(outcome)
            await asyncio.sleep(0)  # lets those queries ask for their next level
        self._sender = None
