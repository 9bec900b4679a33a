"""A stream dealt out to the workers of a Dask cluster, each of which keeps its own summary.

Summaries are actors and not results of tasks: Dask may repeat a task, and a second toggle undoes
the first. Workers need no access to the stream's file.
"""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, cycle
from typing import Any

from graphium.analysis.cluster import WorkerLost, awaited, calling
from graphium.analysis.components.streams import Pairs, Updates
from graphium.analysis.components.summary import Summary, Words
from graphium.graph.columnar.arrays import Mask

_WORDS_AT_ONCE = 1 << 21


class _Share:
    """What one worker holds."""

    def __init__(self, make: Callable[[], Summary]) -> None:
        self._summary = make()

    def toggle(self, pairs: Pairs, deleted: Mask | None) -> None:
        self._summary.toggle(pairs, deleted)

    def part(self, start: int) -> tuple[Words, int]:
        return self._summary.words()[start : start + _WORDS_AT_ONCE], self._summary.updates


class Spread:
    def __init__(self, client: Any, make: Callable[[], Summary]) -> None:
        self._client, self._make = client, make
        start = partial(client.submit, _Share, make, actor=True, pure=False)
        with calling(client):
            started = [start(workers=[w], allow_other_workers=True) for w in client.nthreads()]
            self._shares = [awaited(client, future) for future in started]
        self._dealt = [0] * len(started)
        self._turns = cycle(range(len(started)))

    def after(self, blocks: Iterable[Pairs | Updates]) -> Summary:
        """Deal out more updates, and return the merger of all so far."""
        running: deque[Any] = deque()
        for (pairs, deleted), turn in zip(map(Updates.of, blocks), self._turns, strict=False):
            self._dealt[turn] += len(pairs)
            with calling(self._client):
                running.append((self._shares[turn].toggle(pairs, deleted), self._shares[turn]))
                if len(running) > 2 * len(self._shares):
                    awaited(self._client, *running.popleft())
        merged = self._make()
        with calling(self._client):
            for call in running:
                awaited(self._client, *call)
            for share, dealt in zip(self._shares, self._dealt, strict=True):
                _collect(self._client, share, dealt, merged)
        return merged


def _collect(client: Any, share: Any, dealt: int, merged: Summary) -> None:
    for start in count(0, _WORDS_AT_ONCE):
        words, updates = awaited(client, share.part(start), share)
        if updates != dealt:  # Dask replaces a lost actor with an empty one
            raise WorkerLost("another has taken its place")
        merged.absorb(words, start)
        if len(words) < _WORDS_AT_ONCE:
            merged.updates += updates
            return
