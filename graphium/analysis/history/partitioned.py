"""A graph whose events lie in partitions, and its views.

Whoever analyses a view holds a few numbers for each of its vertices. Its edges stay on the workers,
unless an analyser asks for them.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from time import sleep
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from graphium.analysis.history.events import Op
from graphium.analysis.history.graph import Counts, Result, View, Window, arcs_of, numbered
from graphium.analysis.history.partitions import Commit, Partition, Partitions
from graphium.errors import Unavailable
from graphium.graph.columnar.arrays import Ints, components
from graphium.graph.columnar.strings import TEXT

_TRIES, _PAUSE = 100, 0.1


def owners(names: pa.Array, count: int) -> Ints:
    """Return each vertex's partition. It goes by the text, since 7 and "7" are one vertex."""
    coded = names.dictionary_encode()
    texts = coded.dictionary.cast(TEXT).cast(pa.large_binary()).to_pylist()
    places = np.fromiter((xxh3_64_intdigest(text) % count for text in texts), np.int64, len(texts))
    return np.asarray(places.take(coded.indices.to_numpy()))


class PartitionedGraph:
    """Its views show all that has been indexed when they are made, even after `commit`."""

    def __init__(self, partitions: Partitions) -> None:
        self.partitions = partitions
        found = _of_one_commit(partitions, _span)
        self.commit: Commit = found[0][0]
        times = np.concatenate([span for _, span in found])
        self.span: Ints = np.array([times.min(), times.max()]) if len(times) else times
        """The times of the first and the last event, if there are any."""

    def views(self, time: int, windows: Sequence[Window]) -> Iterator["PartitionedView"]:
        """Each view ends when the next is asked for."""
        for window in windows:
            key = uuid4().hex
            yield PartitionedView(self.partitions, key, time, window)
            self.partitions.all(Partition.close, key)

    def moments_until(self, time: int) -> int:
        return sum(self.partitions.all(_moments_until, time))

    @cached_property
    def counts(self) -> Counts:
        parts, names = zip(*self.partitions.all(_counts), strict=True)
        events = np.sum([part.events for part in parts], axis=0)
        events[Op.DELETE_VERTEX] = parts[0].events[Op.DELETE_VERTEX]
        vertices = pa.chunked_array([each.cast(TEXT) for each in names]).unique()
        return Counts(events, len(vertices), sum(part.edges for part in parts))


class PartitionedView:
    """It has the members of a `View`, with the same values in the same order."""

    def __init__(self, partitions: Partitions, key: str, time: int, window: Window) -> None:
        self._partitions, self._key, self.time, self.window = partitions, key, time, window
        opened = _of_one_commit(partitions, Partition.open, key, time, window)
        _, names, edge_counts = zip(*opened, strict=True)
        self.names, places = numbered(pa.chunked_array(names))
        self.vertex_count, self.edge_count = len(self.names), sum(edge_counts)
        self._places = np.split(places.astype(np.int32), np.cumsum(list(map(len, names)))[:-1])
        """Where the vertices of each part are among `names`."""

    def each(self, step: Callable[..., Result], *arguments: object) -> list[Result]:
        return self._partitions.all(Partition.on_view, self._key, step, *arguments)

    def summed(self, step: Callable[..., Ints], *values: Ints) -> Ints:
        calls = [(self._key, step, *(each[own] for each in values)) for own in self._places]
        parts = self._partitions.each(Partition.on_view, calls)
        total = np.zeros((self.vertex_count, *parts[0].shape[1:]), np.int64)
        for own, part in zip(self._places, parts, strict=True):
            total[own] += part
        return total

    def links(self) -> tuple[Ints, Ints]:
        return np.concatenate(self._places), self._placed(self.each(_representatives))

    @cached_property
    def keys(self) -> pa.Array:
        return self._edges["key"].combine_chunks()

    @cached_property
    def src(self) -> Ints:
        return np.array(self._edges["src"])

    @cached_property
    def dst(self) -> Ints:
        return np.array(self._edges["dst"])

    def vertex_property(self, name: str) -> pa.Array:
        """The owner of a vertex knows its properties, even if only others have its edges."""
        homes = owners(self.names, len(self._partitions))
        calls = [
            (self._key, View.property_by_name, name, self.names.filter(homes == number))
            for number in range(len(self._partitions))
        ]
        values = pa.concat_arrays(self._partitions.each(Partition.on_view, calls))
        return values.take(np.argsort(np.argsort(homes, kind="stable")))

    def edge_property(self, name: str) -> pa.Array:
        values = pa.concat_arrays(self.each(View.edge_property, name))
        return values.take(self._edges["row"].combine_chunks())

    def arcs(self) -> tuple[Ints, Ints]:
        return arcs_of(self)

    @cached_property
    def _edges(self) -> pa.Table:
        added, src, dst, keys = zip(
            *self.each(attrgetter("added", "src", "dst", "keys")), strict=True
        )
        order = {
            "added": np.concatenate(added),
            "src": self._placed(src),
            "dst": self._placed(dst),
            "key": pa.concat_arrays(keys),
        }
        table = pa.table(order | {"row": np.arange(self.edge_count)})
        return table.take(pc.sort_indices(table, [(name, "ascending") for name in order]))

    def _placed(self, vertices: Sequence[Ints]) -> Ints:
        """Turn each part's numbers of vertices into those of the whole view."""
        return np.concatenate([own[at] for own, at in zip(self._places, vertices, strict=True)])


def _of_one_commit(
    partitions: Partitions, function: Callable[..., Any], *arguments: object
) -> list[Any]:
    """Another process may be ingesting, and have reached only some partitions with a commit."""
    for _ in range(_TRIES):
        results = partitions.all(function, *arguments)
        if len({result[0] for result in results}) == 1:
            return results
        sleep(_PAUSE)
    raise Unavailable("the ingestion has stopped in the middle of a change: start it again")


def _span(partition: Partition) -> tuple[Commit | None, Ints]:
    return partition.commit, partition.graph.span


def _moments_until(partition: Partition, time: int) -> int:
    return partition.graph.moments_until(time)


def _counts(partition: Partition) -> tuple[Counts, pa.Array]:
    return partition.graph.counts, partition.graph.names


def _representatives(view: View) -> Ints:
    """Return for each vertex one that stands for its component within this part."""
    labels = components(view.src, view.dst, view.vertex_count)
    return np.asarray(np.unique(labels, return_index=True)[1][labels], np.int32)
