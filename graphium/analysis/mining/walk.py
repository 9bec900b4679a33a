"""One task: all embeddings that start at some of the items.

The walk is depth-first by batches, so it holds one batch for each size, whatever the total.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import is_jitted

from graphium.analysis.mining import kernels
from graphium.analysis.mining.graph import Embedding, Graph, Numbers
from graphium.analysis.mining.growth import Growth, Shape
from graphium.analysis.mining.kernels import LABEL, PARENT, STEP
from graphium.analysis.mining.patterns import Pattern
from graphium.errors import TooLarge
from graphium.graph.columnar.arrays import Floats

BATCH = 1 << 13

Function = Callable[[Embedding], Any]


@dataclass(frozen=True)
class WalkSpec:
    graph: Graph
    growth: Growth
    size: int | None
    """The most items. Without it, the filter has to end the walk."""
    least: int = 1
    """Smaller embeddings grow, but do not count."""
    filter: Function | None = None
    process: Function | None = None
    patterns: frozenset[Pattern] | None = None
    """A further filter: the only patterns that pass."""
    lists_embeddings: bool = False
    counts_items: bool = False


class TaskTotals(NamedTuple):
    """What a task found. It depends on the job and the task alone, so a task can be repeated."""

    shapes: list[bytes]
    counts: list[int]
    sums: list[float]
    embeddings: list[Numbers]
    """In blocks, each with a row of items for embeddings of one size."""
    items: Numbers
    item_counts: Numbers


class _Batch(NamedTuple):
    shapes: Numbers
    items: Numbers
    others: Numbers

    def where(self, values: Floats) -> "_Batch":
        rows = np.flatnonzero(values)
        return self if len(rows) == len(values) else _Batch(*(part.take(rows, 0) for part in self))


def walk(job: WalkSpec, roots: slice) -> TaskTotals:
    return _Walk(job).totals(np.arange(*roots.indices(len(job.growth.lists.labels))))


def unpacked(shape: bytes) -> Shape:
    """Return one of the shapes in a task's totals."""
    pairs = np.frombuffer(shape, np.int64).reshape(-1, 2).tolist()
    return [pair for pair in reversed(pairs) if pair[0] >= 0]


class _Walk:
    def __init__(self, job: WalkSpec) -> None:
        self._job, self._lists = job, job.growth.lists
        items, self._sides = self._lists.owned.shape
        self._longest = int(np.diff(self._lists.offsets).max(initial=0))
        self._thickest = max(map(len, job.growth.bundles), default=0)
        self._steps = np.zeros(items, np.int64)
        self._buckets = np.zeros(kernels.BUCKETS, np.int64)
        # The shape of a single item is its label plus one.
        self._used = len(job.growth.labels) + 1
        self._shapes = np.zeros((self._used, 4), np.int64)
        self._shapes[:, LABEL] = np.arange(-1, self._used - 1)
        self._counts, self._sums = np.zeros(self._used, np.int64), np.zeros(self._used)
        self._is_wanted: dict[int, bool] = {}
        self._embeddings: list[Numbers] = []
        self._item_counts = np.zeros(items * job.counts_items, np.int64)
        self._only_counts = not (
            job.filter or job.process or job.lists_embeddings or job.counts_items
        ) and (job.patterns is None)

    def totals(self, roots: Numbers) -> TaskTotals:
        nothing = np.zeros((1, 1), np.int64)
        empty = _Batch(nothing[0], np.zeros((1, 0), np.int64), nothing)
        for start in range(0, len(roots), BATCH):
            some = roots[start : start + BATCH]
            children = np.stack([np.zeros_like(some), some, self._lists.labels[some] + 1])
            self._visit(empty, children, len(some))
        found, items = np.flatnonzero(self._counts), np.flatnonzero(self._item_counts)
        counts, sums = self._counts[found].tolist(), self._sums[found].tolist()
        return TaskTotals(
            self._packed(found), counts, sums, self._embeddings, items, self._item_counts[items]
        )

    def _visit(self, parents: _Batch, children: Numbers, count: int) -> None:
        job, size = self._job, parents.items.shape[1] + 1
        batch = self._spelled_out(parents, children, count)
        if job.patterns is not None:
            batch = batch.where(self._wanted(batch.shapes, job.patterns))
        if job.filter:
            batch = batch.where(self._ask(job.filter, batch))
        if size >= job.least:
            self._count(batch)
        if size != job.size and len(batch.shapes):
            self._extend(batch)

    def _extend(self, parents: _Batch) -> None:
        size = parents.items.shape[1]
        if size == self._job.growth.largest:
            raise TooLarge(
                f"embeddings reach {size} {'edges' if self._sides == 2 else 'vertices'}, "
                "which is the most for this graph: give a size"
            )
        only_counts = self._only_counts and size + 1 == self._job.size
        room = BATCH + size * self._sides * self._longest
        children, start = np.empty((3, room), np.int64), 0
        while start < len(parents.shapes):
            if (lacking := self._used + room - len(self._shapes)) > 0:
                self._shapes, self._counts, self._sums = (
                    _longer(table, lacking + self._used + BATCH // 8)
                    for table in (self._shapes, self._counts, self._sums)
                )
            counts = self._counts if only_counts else self._counts[:0]
            start, count, self._used = kernels.extend(
                self._lists,
                parents.items,
                parents.shapes,
                start,
                BATCH,
                self._steps,
                self._buckets,
                self._shapes,
                self._used,
                children,
                counts,
            )
            if count:
                self._visit(parents, children, count)

    def _spelled_out(self, parents: _Batch, children: Numbers, count: int) -> _Batch:
        size = parents.items.shape[1]
        more = 2 if self._sides == 2 else size * self._thickest
        items = np.empty((count, size + 1), np.int64)
        is_asked = self._job.filter or self._job.process
        width = 1 + parents.others[:, 0].max() + more if is_asked else 0
        others = np.empty((count, width), np.int64)
        kernels.spell_out(
            self._job.graph,
            self._lists,
            children,
            self._shapes,
            parents.items,
            parents.others,
            items,
            others,
        )
        return _Batch(children[2, :count], items, others)

    def _wanted(self, shapes: Numbers, patterns: frozenset[Pattern]) -> Floats:
        distinct, places = np.unique(shapes, return_inverse=True)
        for shape, packed in zip(distinct.tolist(), self._packed(distinct), strict=True):
            if shape not in self._is_wanted:
                pattern = self._job.growth.pattern(unpacked(packed))
                self._is_wanted[shape] = pattern.canonical() in patterns
        return np.array([self._is_wanted[shape] for shape in distinct.tolist()], float)[places]

    def _ask(self, function: Function, batch: _Batch) -> Floats:
        values = np.zeros(len(batch.shapes))
        ask = _ask_compiled if is_jitted(function) else _ask
        ask(function, self._job.graph, self._sides == 2, batch.items, batch.others, values)
        return values

    def _count(self, batch: _Batch) -> None:
        if self._job.process:
            values = self._ask(self._job.process, batch)
            np.add.at(self._sums, batch.shapes, values)
            if not (self._job.lists_embeddings or self._job.counts_items):
                np.add.at(self._counts, batch.shapes, (values != 0).astype(np.int64))
                return
            batch = batch.where(values)
        np.add.at(self._counts, batch.shapes, 1)
        if self._job.counts_items:
            np.add.at(self._item_counts, batch.items.ravel(), 1)
        if self._job.lists_embeddings and len(batch.items):
            self._embeddings.append(batch.items)

    def _packed(self, shapes: Numbers) -> list[bytes]:
        """Return the labels and steps of each shape, last item first, as all tasks spell them."""
        columns = []
        while shapes.any():
            columns.append(self._shapes[shapes, LABEL : STEP + 1])
            shapes = self._shapes[shapes, PARENT]
        return list(map(bytes, np.hstack(columns))) if columns else []


def _longer(table: np.ndarray, rows: int) -> np.ndarray:
    longer = np.zeros((len(table) + rows, *table.shape[1:]), table.dtype)
    longer[: len(table)] = table
    return longer


def _ask(
    function: Function, graph: Graph, by_edge: bool, items: Numbers, others: Numbers, values: Floats
) -> None:
    for row in range(len(values)):
        own, induced = items[row], others[row, 1 : 1 + others[row, 0]]
        value = function(Embedding(induced if by_edge else own, own if by_edge else induced, graph))
        if value:
            values[row] = value


# Compiled anew around each function, so there is nothing to keep on disk.
_ask_compiled: Any = numba.njit(_ask, nogil=True)
