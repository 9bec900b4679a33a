"""The temporal graph: all events, indexed so that the graph of any time can be cut out.

1. A vertex or edge exists at t if its last addition or deletion up to t is an addition.
2. With a window w, that addition must also lie in [t - w, t].
3. Adding an edge adds both its ends.
4. Deleting a vertex deletes its edges, and adding it again does not bring them back.
5. In the same millisecond a deletion beats an addition, and the greatest value of a property wins.

The index is made of sorted values alone, so the order in which events came leaves no trace.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.history.events import Event, Op, property_of, table_of, together
from graphium.graph.columnar.arrays import Ints, Mask, run_starts

Window = int | None
Result = TypeVar("Result")

# A moment is a time's place among all distinct times. A stamp is a vertex's or edge's number above
# 32 bits and a moment below them, so that one sort or search orders by both.
_NEVER = 2**31 - 1


class _Intervals(NamedTuple):
    """From each addition until the next event for the same vertex or edge, in order of `since`."""

    since: Ints
    until: Ints
    numbers: Ints

    def alive(self, firsts: Ints, stop: int) -> list[Ints]:
        """Return, for each first moment, what was added from then on and lasts until `stop`."""
        starts = self.since.searchsorted(firsts.astype(np.int32))
        start, end = starts.min(), self.since.searchsorted(np.int32(stop))
        rows = (self.until[start:end] >= stop).nonzero()[0]
        found = self.numbers[start:end].take(rows)
        return [found[cut:] for cut in rows.searchsorted(starts - start).tolist()]


class Counts(NamedTuple):
    """How many events there are of each op, and how many vertices and edges they name."""

    events: Ints
    vertices: int
    edges: int


class TemporalGraph:
    """Vertices are numbered in the order of their names, and edges by their ends and keys."""

    def __init__(self, *events: pa.Table | Iterable[Event]) -> None:
        tables = [each if isinstance(each, pa.Table) else table_of(each) for each in events or [()]]
        self.events = table = together(tables)
        op = table["op"].to_numpy()
        self._is_edge = is_edge = op >= Op.ADD_EDGE
        times, self._moments = np.unique(table["time"].to_numpy(), return_inverse=True)
        self.times: Ints = times
        """The distinct times of events, rising."""
        self.span: Ints = times[[0, -1]] if len(times) else times
        """The first and the last of them, if there are any."""

        edge_events = table.select(["dst", "key"]).filter(is_edge)
        named = pa.chunked_array(table["src"].chunks + edge_events["dst"].chunks, table["src"].type)
        self.names, vertices = numbered(named)
        src, dst = vertices[: len(op)], vertices[len(op) :]
        ends, self.keys, edges = _numbered_edges(src[is_edge] << 32 | dst, edge_events["key"])
        self.sources, self.targets = (ends >> 32).astype(np.int32), ends.astype(np.int32)

        self._subjects = src.copy()
        self._subjects[is_edge] = edges
        self._properties: dict[tuple[str, bool], tuple[Ints, pa.Array]] = {}
        self._vertices, self._edges = self._index(op)

    def plus(self, events: pa.Table | Iterable[Event]) -> "TemporalGraph":
        """Return the graph with some more events, which may be of any time."""
        return TemporalGraph(self.events, events)

    @property
    def counts(self) -> Counts:
        events = np.bincount(self.events["op"], minlength=len(Op))
        return Counts(events, len(self.names), len(self.keys))

    def moments_until(self, time: int) -> int:
        return int(self.times.searchsorted(time, "right"))

    def view(self, time: int, window: Window = None) -> "View":
        return next(self.views(time, [window]))

    def views(self, time: int, windows: Sequence[Window]) -> Iterator["View"]:
        """Yield a view for each window. One pass over the intervals serves them all."""
        earliest = np.iinfo(np.int64).min
        firsts = self.times.searchsorted([earliest if w is None else time - w for w in windows])
        stop = self.moments_until(time)
        found = self._vertices.alive(firsts, stop), self._edges.alive(firsts, stop)
        for window, vertices, edges in zip(windows, *found, strict=True):
            yield View(self, time, window, np.sort(vertices), edges)

    def values(self, name: str, numbers: Ints, time: int, *, of_edges: bool) -> pa.Array:
        """Return a property of some vertices or edges at a time, with null where it is not set."""
        if (name, of_edges) not in self._properties:
            if (values := property_of(self.events, name)) is None:
                return pa.nulls(len(numbers))
            rows = np.flatnonzero(np.asarray(values.is_valid()) & (self._is_edge == of_edges))
            table = pa.table({"stamp": self._stamps(rows), "value": values.take(rows)})
            table = table.sort_by([("stamp", "ascending"), ("value", "ascending")])
            self._properties[name, of_edges] = (
                table["stamp"].to_numpy(),
                table["value"].combine_chunks(),
            )
        stamps, values = self._properties[name, of_edges]
        if not len(stamps):
            return pa.nulls(len(numbers), values.type)
        rows = stamps.searchsorted(numbers.astype(np.int64) << 32 | self.moments_until(time)) - 1
        return values.take(pa.array(rows, mask=(rows < 0) | (stamps[rows] >> 32 != numbers)))

    def added(self, time: int, count: int) -> Ints:
        """Return when the newest so many edges that exist at a time were last added, rising."""
        stop, (since, until, _) = self.moments_until(time), self._edges
        moments = since[(since < stop) & (until >= stop)]
        return np.asarray(self.times[moments[len(moments) - count :]])

    def _stamps(self, rows: Ints | Mask) -> Ints:
        return self._subjects[rows] << 32 | self._moments[rows]

    def _index(self, op: Ints) -> tuple[_Intervals, _Intervals]:
        added, deleted = self._stamps(op == Op.ADD_EDGE), self._stamps(op == Op.DELETE_VERTEX)
        numbers, moments = added >> 32, added & _NEVER
        touched = [
            ends.astype(np.int64).take(numbers) << 32 | moments
            for ends in (self.sources, self.targets)
        ]
        vertices = _intervals(
            np.concatenate([self._stamps(op == Op.ADD_VERTEX), *touched]), deleted
        )
        edges = _intervals(added, self._stamps(op == Op.DELETE_EDGE))
        if len(deleted):
            deleted = np.append(np.sort(deleted), -1)
            for ends in (self.sources, self.targets):
                end = ends[edges.numbers].astype(np.int64)
                following = deleted[deleted[:-1].searchsorted(end << 32 | edges.since)]
                death = np.where(following >> 32 == end, following & _NEVER, _NEVER)
                edges.until[:] = np.minimum(edges.until, death)
        return vertices, edges


@dataclass(frozen=True, eq=False)
class View:
    """The graph of one time and window: what an analyser is given.

    Its vertices are numbered from 0 in the order of their names. Edge i is `src[i]`→`dst[i]`.
    """

    _graph: TemporalGraph
    time: int
    window: int | None
    _vertices: Ints
    _edges: Ints

    @property
    def vertex_count(self) -> int:
        return len(self._vertices)

    @property
    def edge_count(self) -> int:
        return len(self._edges)

    @cached_property
    def names(self) -> pa.Array:
        """Of the vertices."""
        return self._graph.names.take(self._vertices)

    @cached_property
    def keys(self) -> pa.Array:
        """Of the edges. On roads they are the ids of segments."""
        return self._graph.keys.take(self._edges)

    @cached_property
    def src(self) -> Ints:
        return self._placed(self._graph.sources)

    @cached_property
    def dst(self) -> Ints:
        return self._placed(self._graph.targets)

    def vertex_property(self, name: str) -> pa.Array:
        """Return each vertex's last value up to the view's time, or null."""
        return self._graph.values(name, self._vertices, self.time, of_edges=False)

    def edge_property(self, name: str) -> pa.Array:
        """Return each edge's last value up to the view's time, or null."""
        return self._graph.values(name, self._edges, self.time, of_edges=True)

    def arcs(self) -> tuple[Ints, Ints]:
        """Return the tails and heads of the edges, a road's in each direction that is open."""
        return arcs_of(self)

    # The built-in analysers ask for edges only through the next three, which suit partitions too.

    def each(self, step: Callable[["View"], Result]) -> list[Result]:
        """Return what a function makes of each part of the view."""
        return [step(self)]

    def summed(self, step: Callable[..., Ints], *values: Ints) -> Ints:
        """Add up what a function gives for the vertices of each part, from their `values`."""
        return step(self, *values)

    def links(self) -> tuple[Ints, Ints]:
        """Return pairs of vertices that make the same components as the edges."""
        return self.src, self.dst

    @cached_property
    def inflow(self) -> Any:
        """A sparse matrix with the number of arcs to each row's vertex from each column's."""
        from scipy.sparse import csr_array

        tails, heads = self.arcs()
        shape = self.vertex_count, self.vertex_count
        return csr_array((np.ones(len(tails), np.int64), (heads, tails)), shape=shape)

    @property
    def added(self) -> Ints:
        """When each edge was last added. Edges are in that order, and then by ends and key."""
        return self._graph.added(self.time, self.edge_count)

    def property_by_name(self, name: str, vertices: pa.Array) -> pa.Array:
        """Return a property of some vertices, which need not be in this view."""
        numbers = pc.index_in(vertices, self._graph.names).fill_null(-1).to_numpy()
        return self._graph.values(name, numbers, self.time, of_edges=False)

    def _placed(self, ends: Ints) -> Ints:
        return np.asarray(self._places.take(ends.take(self._edges)))

    @cached_property
    def _places(self) -> Ints:
        places = np.empty(len(self._graph.names), np.int32)
        places[self._vertices] = np.arange(self.vertex_count, dtype=np.int32)
        return places


def arcs_of(view: Any) -> tuple[Ints, Ints]:
    tow, bkw = view.edge_property("access_tow"), view.edge_property("access_bkw")
    if not (pa.types.is_integer(tow.type) and pa.types.is_integer(bkw.type)):
        return view.src, view.dst
    along, against = tow.fill_null(1).to_numpy() != 0, bkw.fill_null(0).to_numpy() != 0
    return (
        np.concatenate([view.src[along], view.dst[against]]),
        np.concatenate([view.dst[along], view.src[against]]),
    )


def numbered(values: pa.ChunkedArray) -> tuple[pa.Array, Ints]:
    """Return the distinct values in order, with any null last, and each value's place there."""
    coded = values.combine_chunks().dictionary_encode(null_encoding="encode")
    order = pc.sort_indices(coded.dictionary).to_numpy()
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return coded.dictionary.take(order), places.take(coded.indices.to_numpy())


def _numbered_edges(ends: Ints, keys: pa.ChunkedArray) -> tuple[Ints, pa.Array, Ints]:
    """Return the ends and keys of the distinct edges, and the number of each one that is given."""
    pairs, numbers = np.unique(ends, return_inverse=True)
    if keys.null_count == len(keys):
        return pairs, pa.nulls(len(pairs), keys.type), numbers
    distinct_keys, key_numbers = numbered(keys)
    edges, numbers = np.unique(numbers << 32 | key_numbers, return_inverse=True)
    return pairs[edges >> 32], distinct_keys.take(edges & _NEVER), numbers


def _intervals(additions: Ints, deletions: Ints) -> _Intervals:
    marked = np.concatenate([additions, deletions])
    marked <<= 1
    marked[len(additions) :] |= 1  # so that a deletion comes last in its moment
    marked.sort()
    numbers, low = (marked >> 33).astype(np.int32), marked.astype(np.uint32)
    since = (low >> 1).view(np.int32)
    until = np.roll(since, -1)
    until[np.roll(run_starts(numbers), -1)] = _NEVER
    rows = np.flatnonzero((low & 1 == 0) & (since < until))
    rows |= since.take(rows).astype(np.int64) << 32
    rows.sort()
    rows &= _NEVER
    return _Intervals(since.take(rows), until.take(rows), numbers.take(rows))
