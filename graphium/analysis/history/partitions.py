"""The partitions of a history, one on each worker of a Dask cluster, and calling them.

They are actors, which live as long as some client holds them. Dask replaces a lost one with an
empty one, so a partition refuses all work unless an ingestion has begun with it.
"""

import pickle
from collections.abc import Callable, Sequence
from itertools import repeat
from time import monotonic
from typing import Any, NamedTuple

import pyarrow as pa

from graphium.analysis.cluster import WorkerLost, awaited, calling
from graphium.analysis.history.events import together
from graphium.analysis.history.graph import Result, TemporalGraph, View, Window
from graphium.errors import GraphiumError

_IDLE_SECONDS = 3600


class Commit(NamedTuple):
    """What an ingestion tells the partitions when they are to index what it has sent."""

    number: int
    reached: float
    """The time up to which all its feeds have come."""
    follows_clock: bool


class Partition:
    """It holds the events whose `src` it owns, and every deletion of a vertex.

    So it has each of its edges whole. A vertex exists if it does so in any partition.
    """

    def __init__(self) -> None:
        self.graph = TemporalGraph()
        self.commit: Commit | None = None
        self._tables: dict[int, list[pa.Table]] = {}
        """Of each source."""
        self._views: dict[str, tuple[View, float]] = {}

    def run(self, call: bytes) -> bytes:
        """Dask would take lists and named tuples apart on the way, so all travels as bytes."""
        function, arguments = pickle.loads(call)
        try:
            if self.commit is None and function is not Partition.begin:
                raise WorkerLost("another has taken its place")
            return pickle.dumps(function(self, *arguments))
        except GraphiumError as error:
            return pickle.dumps(error)
        except Exception as error:  # raised here, it would look like the loss of this worker
            return pickle.dumps(GraphiumError(f"a Dask worker failed: {error!r}"))

    def begin(self) -> None:
        self.commit = Commit(0, float("-inf"), False)

    def add(self, source: int, events: pa.Table) -> None:
        self._tables.setdefault(source, []).append(events)

    def clear(self, source: int) -> None:
        self._tables.pop(source, None)

    def index(self, commit: Commit, columns: pa.Table) -> None:
        """`columns` has no rows, but the types that the events of all partitions have together."""
        self.graph = TemporalGraph()
        self._tables = {source: [together(tables)] for source, tables in self._tables.items()}
        pa.default_memory_pool().release_unused()
        tables = [table for (table,) in self._tables.values()]
        if len(tables) != 1 or tables[0].schema != columns.schema:
            tables.insert(0, columns)
        self.graph, self.commit = TemporalGraph(*tables), commit
        pa.default_memory_pool().release_unused()

    def open(self, key: str, time: int, window: Window) -> tuple[Commit | None, pa.Array, int]:
        """Keep a view as it is now, whatever is ingested later. A killed client's views expire."""
        oldest = monotonic() - _IDLE_SECONDS
        self._views = {other: kept for other, kept in self._views.items() if kept[1] > oldest}
        view = self.graph.view(time, window)
        self._views[key] = view, monotonic()
        return self.commit, view.names, view.edge_count

    def on_view(self, key: str, step: Callable[..., Result], *arguments: object) -> Result:
        if key not in self._views:
            raise GraphiumError("the cluster has dropped a view that lay unused for an hour")
        view, _ = self._views[key]
        self._views[key] = view, monotonic()
        return step(view, *arguments)

    def close(self, key: str) -> None:
        self._views.pop(key, None)


class Partitions:
    """A task can unpickle it, and then calls the partitions from its worker."""

    def __init__(self, client: Any, keys: Sequence[str], workers: Sequence[str] = ()) -> None:
        """A key that the cluster knows gives the partition that is there, and else a new one."""
        self._client = client
        places = [{"workers": [each], "allow_other_workers": True} for each in workers]
        with calling(self._client):
            self._held = [
                client.submit(Partition, key=key, actor=True, **place)
                for key, place in zip(keys, places or repeat({}), strict=False)
            ]
            self._actors = [awaited(client, future) for future in self._held]

    def __len__(self) -> int:
        return len(self._actors)

    def __getstate__(self) -> list[Any]:
        return self._actors

    def __setstate__(self, actors: list[Any]) -> None:
        from distributed import get_client

        self._client, self._actors = get_client(), actors

    @property
    def scheduler(self) -> str:
        return str(self._client.scheduler.address)

    def check(self) -> None:
        """Raise an error if a partition has been lost."""
        self.all(id)

    def all(self, function: Callable[..., Result], *arguments: object) -> list[Result]:
        return self.each(function, [arguments] * len(self))

    def each(
        self, function: Callable[..., Result], arguments: Sequence[Sequence[object]]
    ) -> list[Result]:
        """Call a function with each partition and its own arguments, on all workers at once."""
        with calling(self._client):
            calls = [
                (actor.run(pickle.dumps((function, own))), actor)
                for actor, own in zip(self._actors, arguments, strict=True)
            ]
            results = [pickle.loads(awaited(self._client, *call)) for call in calls]
        for result in results:
            if isinstance(result, GraphiumError):
                raise result
        return results
