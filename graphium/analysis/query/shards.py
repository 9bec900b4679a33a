"""Posting lists on Dask workers: a shard on each, holding the predicates that hash to it.

A query calls each shard at most once for each of its levels, however many entities it finds.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from operator import getitem
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from distributed import Client, Future, KilledWorker
from xxhash import xxh3_64_intdigest

from graphium.analysis.query.engine import Lists, Wanted
from graphium.analysis.query.limits import QueryBudget
from graphium.analysis.query.postings import Postings, Triples
from graphium.errors import Unavailable
from graphium.rdf.loading import Moved, assign_uids, posting_lists, with_uids
from graphium.rdf.reader import Statements, parse, read_blocks
from graphium.rdf.schema import XID
from graphium.util.progress import Progress, silent


def shard_of(predicate: str, shards: int) -> int:
    """A query may write a language in either case."""
    return xxh3_64_intdigest(predicate.lower().encode()) % shards


class Shard:
    """An actor, which is called directly and not through the scheduler."""

    def __init__(self, *pieces: pa.Table) -> None:
        self._postings = Postings(posting_lists(pieces))
        pa.default_memory_pool().release_unused()

    def fetch(self, wanted: dict[str, list[int]]) -> dict[str, Lists]:
        return {name: self._postings.lists(name, uids) for name, uids in wanted.items()}


class Sharded(Triples):
    """The workers free their shards when this is dropped, or its client is closed."""

    def __init__(self, client: Client, pieces: dict[str, list[Future]]) -> None:
        """`pieces` has the rows of each worker's shard."""
        client.direct_to_workers = True
        self._client = client
        self._futures = [
            client.submit(Shard, *rows, actor=True, workers=[worker], allow_other_workers=True)
            for worker, rows in pieces.items()
        ]
        self._shards: list[Any] = client.gather(self._futures)

    @classmethod
    def load(cls, client: Client, paths: Sequence[Path], progress: Progress = silent) -> Self:
        """Load files that need not fit one machine. This process holds one block at a time."""
        with _on_cluster():
            workers = _workers(client)
            blocks = [
                client.submit(parse, client.scatter([block], hash=False)[0])
                for block in read_blocks(paths, progress)
            ]
            progress("assigning ids", None)
            owner = shard_of(XID, len(workers))
            near = {"workers": [workers[owner]], "allow_other_workers": True}
            assigned = client.submit(assign_uids, client.map(_xids, blocks), **near)
            moved = client.submit(getitem, assigned, 1).result()
            progress("building posting lists", None)
            cuts = client.map(_cut, blocks, moved=moved, shards=len(workers))
            pieces = {
                worker: [client.submit(getitem, cut, shard) for cut in cuts]
                for shard, worker in enumerate(workers)
            }
            pieces[workers[owner]].append(client.submit(getitem, assigned, 0))
            return cls(client, pieces)

    @classmethod
    def of(cls, client: Client, table: pa.Table) -> Self:
        """Spread a table that has been loaded already."""
        with _on_cluster():
            workers, pieces = _workers(client), defaultdict[str, list[Future]](list)
            for batch in table.to_batches(1 << 20):
                for worker, rows in zip(
                    workers, _split(pa.table(batch), len(workers)), strict=True
                ):
                    pieces[worker] += client.scatter([rows], workers=[worker], hash=False)
            return cls(client, pieces)

    def fetch(self, wanted: Wanted, budget: QueryBudget) -> dict[str, Lists]:
        batches: defaultdict[int, dict[str, list[int]]] = defaultdict(dict)
        for predicate, uids in wanted.items():
            batches[shard_of(predicate, len(self._shards))][predicate] = list(uids)
        found: dict[str, Lists] = {}
        with _on_cluster(), self._client.as_current():
            calls = [self._shards[shard].fetch(batch) for shard, batch in batches.items()]
            try:
                for call in calls:
                    found |= call.result(timeout=budget.seconds)
            except TimeoutError:
                raise budget.overdue() from None
        return found


@contextmanager
def _on_cluster() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, CancelledError, KilledWorker) as error:
        raise Unavailable(f"a shard was lost with its Dask worker: {error}") from error


def _workers(client: Client) -> list[str]:
    if not (workers := sorted(client.nthreads())):
        raise Unavailable("the Dask scheduler has no workers")
    return workers


def _xids(block: Statements) -> pa.Array:
    return block.xids


def _cut(block: Statements, moved: Moved, shards: int) -> list[pa.Table]:
    return list(_split(with_uids(block, moved), shards))


def _split(rows: pa.Table, shards: int) -> Iterator[pa.Table]:
    predicates = rows["predicate"].combine_chunks()
    homes = np.array([shard_of(name, shards) for name in predicates.dictionary.to_pylist()])
    return (rows.filter(homes[predicates.indices.to_numpy()] == shard) for shard in range(shards))
