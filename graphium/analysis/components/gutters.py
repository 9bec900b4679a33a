"""Buffering by vertex, so that a sketch is fetched once for many of its updates.

Updates wait in a gutter for each range of vertices. A full gutter is sorted by vertex and handed
on. So memory is read in order, as is a disk, and threads seldom want the same sketch.
"""

import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np

from graphium.analysis.components.kernels import DELETED, group
from graphium.analysis.components.streams import Updates
from graphium.analysis.components.summary import Words, zeros
from graphium.graph.columnar.arrays import Ints

_RANGE_BITS = 5


class Gutters:
    """Any number of threads may add and flush. `take` never runs twice at once for a vertex."""

    def __init__(
        self, vertices: int, batch: int, disk: Path | None, take: Callable[[Words], None]
    ) -> None:
        self._shift = max((vertices - 1).bit_length() - _RANGE_BITS, 0)
        self.count = ((vertices - 1) >> self._shift) + 1
        self._take = take
        self._keys = zeros((self.count, batch << self._shift), disk)
        self._filled = [0] * self.count
        # With one lock for both, a thread would queue behind another instead of passing it.
        self._filling = [threading.Lock() for _ in range(self.count)]
        self._taking = [threading.Lock() for _ in range(self.count)]

    def add(self, updates: Updates) -> None:
        """Note each edge for both of its ends. A loop is left out."""
        is_edge = updates.pairs[:, 0] != updates.pairs[:, 1]
        one_way = updates.pairs.view(np.uint64).ravel()[is_edge]
        keys = np.concatenate([one_way, one_way << np.uint64(32) | one_way >> np.uint64(32)])
        if updates.deleted is not None:
            keys.reshape(2, -1)[:] |= updates.deleted[is_edge] * DELETED
        keys, bounds = _grouped(keys, 32 + self._shift, 0, self.count)
        for gutter in np.flatnonzero(np.diff(bounds)).tolist():
            self._pour(gutter, keys[bounds[gutter] : bounds[gutter + 1]])

    def flush(self, gutter: int) -> None:
        if self._filled[gutter]:
            self._pour(gutter, np.empty(0, np.uint64), to_keep=False)

    def _pour(self, gutter: int, keys: Words, to_keep: bool = True) -> None:
        with self._filling[gutter]:
            waiting, filled = self._keys[gutter], self._filled[gutter]
            if to_keep and filled + len(keys) <= len(waiting):
                waiting[filled : filled + len(keys)] = keys
                self._filled[gutter] += len(keys)
                return
            keys, self._filled[gutter] = np.concatenate([waiting[:filled], keys]), 0
        keys, _ = _grouped(keys, 32, gutter << self._shift, 1 << self._shift)
        with self._taking[gutter]:
            self._take(keys)


def _grouped(keys: Words, shift: int, first: int, count: int) -> tuple[Words, Ints]:
    grouped, bounds = np.empty_like(keys), np.zeros(count + 2, np.int64)
    group(keys, shift, first, bounds, grouped)
    return grouped, bounds[:-1]
