"""Sending events to their partitions, and finding the partitions of a running ingestion.

An ingestion that others may attach to holds an empty task, whose key tells its name and partitions.
The scheduler forgets that task when the ingestion ends, however it ends.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import pyarrow as pa

from graphium.analysis.cluster import connected
from graphium.analysis.history.events import Op, table_of, together
from graphium.analysis.history.partitioned import PartitionedGraph, owners
from graphium.analysis.history.partitions import Commit, Partition, Partitions
from graphium.errors import Conflict, Gone, InvalidInput, NotFound

_ROWS_AT_ONCE = 100_000
_MARK = "graphium-history"


class Router:
    """It keeps no event. What it has sent shows in views from the next `commit` on."""

    def __init__(self, partitions: Partitions) -> None:
        self.partitions = partitions
        self._columns: dict[int, pa.Table] = {}
        """For each source a table without rows."""
        self._commits = 0
        partitions.all(Partition.begin)

    def add(self, source: int, events: pa.Table) -> None:
        known = self._columns.get(source, table_of([]))
        self._columns[source] = together([known, events.schema.empty_table()])
        count = len(self.partitions)
        for start in range(0, len(events), _ROWS_AT_ONCE):
            block = events.slice(start, _ROWS_AT_ONCE)
            homes = owners(block["src"].combine_chunks(), count)
            is_for_all = block["op"].to_numpy() == Op.DELETE_VERTEX
            shares = [((homes == number) | is_for_all).nonzero()[0] for number in range(count)]
            self.partitions.each(Partition.add, [(source, block.take(rows)) for rows in shares])

    def clear(self, source: int) -> None:
        if self._columns.pop(source, None) is not None:
            self.partitions.all(Partition.clear, source)

    def commit(
        self, reached: float = float("inf"), follows_clock: bool = False
    ) -> PartitionedGraph:
        self._commits += 1
        columns = together([table_of([]), *self._columns.values()])
        self.partitions.all(Partition.index, Commit(self._commits, reached, follows_clock), columns)
        return PartitionedGraph(self.partitions)


@contextmanager
def routing(scheduler: str, name: str | None = None) -> Iterator[Router]:
    """Make a partition on each worker. With a name, other processes can attach to them."""
    if name is not None and not re.fullmatch(r"[\w.-]{1,100}", name):
        raise InvalidInput("an ingestion's name may have only letters, digits, . - and _")
    with connected(scheduler) as client:
        if name in _shared(client):
            raise Conflict(f"an ingestion called {name} is running already: choose another name")
        workers, token = list(client.nthreads()), uuid4().hex
        router = Router(Partitions(client, _keys(token, len(workers)), workers))
        key = f"{_MARK}:{name}:{token}:{len(workers)}"
        mark = client.submit(int, key=key) if name else None
        if mark is not None:
            mark.result()
        yield router


class Shared:
    """An ingestion that runs in another process."""

    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name
        running = _shared(client)
        if name not in running:
            others = f"These are: {', '.join(sorted(running))}" if running else "See --share"
            raise NotFound(f"no ingestion called {name[:100]} is running on this cluster. {others}")
        self._keys = running[name]
        self._partitions = Partitions(client, self._keys)

    def graph(self) -> PartitionedGraph:
        """Return the graph as it is now."""
        graph = PartitionedGraph(self._partitions)
        if _shared(self._client).get(self._name) != self._keys:
            raise Gone(f"the ingestion {self._name} has ended")
        return graph


def _keys(token: str, count: int) -> list[str]:
    return [f"partition-{token}-{number}" for number in range(count)]


def _shared(client: Any) -> dict[str, list[str]]:
    """Return the keys of the partitions of each ingestion that has a name."""
    marks = (str(key).split(":") for keys in client.has_what().values() for key in keys)
    return {mark[1]: _keys(mark[2], int(mark[3])) for mark in marks if mark[0] == _MARK}
