"""Putting a graph's rows in order of id, through a file rather than in memory."""

import mmap
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import IO

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.arrays import Ints, distinct
from graphium.graph.columnar.batches import ids_of, joined
from graphium.graph.schema import BATCH_ROWS

_RUN_BYTES = 32 * 2**20


class SortedRuns:
    """Batches of one schema, kept as sorted runs in a scratch file and merged on reading."""

    def __init__(self, batches: Iterable[pa.RecordBatch], scratch: IO[bytes]) -> None:
        places = []
        for run in _runs(batches):
            self._schema = run.schema
            places.append((scratch.tell(), scratch.write(_by_id(run).serialize())))
        scratch.flush()
        self._map = mmap.mmap(scratch.fileno(), 0, access=mmap.ACCESS_READ)
        self._messages = [pa.py_buffer(self._map).slice(*place) for place in places]

    def merged(self, rising_ids: Ints) -> Iterator[pa.RecordBatch]:
        """Yield all rows in order, given all their ids. Rows that share an id stay in one batch.

        The ids may also be a sample, in which each id is as common as among the rows.
        """
        runs, cuts = [], []
        rows = max(1, min(BATCH_ROWS, len(rising_ids) * _RUN_BYTES // len(self._map)))
        firsts = distinct(rising_ids[::rows])
        for message in self._messages:
            runs.append(run := pa.ipc.read_record_batch(message, self._schema))
            cuts.append(np.append(np.searchsorted(ids_of(run), firsts), len(run)))
            self._release_pages()
        for starts, ends in pairwise(np.transpose(cuts)):
            sharing = np.flatnonzero(starts < ends)
            yield _by_id(joined([runs[n][starts[n] : ends[n]] for n in sharing]))
            self._release_pages()

    def _release_pages(self) -> None:
        """Keep the file out of the resident set. A page that is read again comes back."""
        self._map.madvise(mmap.MADV_DONTNEED)


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        size += batch.get_total_buffer_size()
        if size >= _RUN_BYTES:
            yield joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield joined(waiting)


def _by_id(batch: pa.RecordBatch) -> pa.RecordBatch:
    ids = ids_of(batch)
    return batch if (ids[:-1] <= ids[1:]).all() else batch.take(np.argsort(ids, kind="stable"))
