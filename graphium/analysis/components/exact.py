"""Summaries that know every edge: a list for sparse graphs, and a matrix for dense ones."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from graphium.analysis.components.kernels import HALF, LOW, flip
from graphium.analysis.components.labels import Labels, joined, singletons
from graphium.analysis.components.streams import Updates
from graphium.analysis.components.summary import Summary, Words, zeros

_LEAST_WAITING = 1 << 20
_WORDS_AT_ONCE = 1 << 14


class Exact(Summary):
    @abstractmethod
    def edges(self) -> Iterator[Words]:
        """Yield the ids of the edges, in blocks."""

    def labels(self) -> Labels:
        labels = singletons(self.vertices)
        for ids in self.edges():
            labels = joined(labels, (ids >> HALF).view(int), (ids & LOW).view(int))
        return labels


class EdgeList(Exact):
    def __init__(self, vertices: int) -> None:
        super().__init__(vertices)
        self._ids: Words = np.empty(0, np.uint64)
        self._waiting: list[Words] = []
        self._waiting_count = 0

    @staticmethod
    def bytes_for(updates: int) -> int:
        """Return the most that it needs, copies for sorting included."""
        return 48 * updates

    def edges(self) -> Iterator[Words]:
        yield self.words()

    def words(self) -> Words:
        if self._waiting:
            ids, counts = np.unique(np.concatenate([self._ids, *self._waiting]), return_counts=True)
            self._ids, self._waiting, self._waiting_count = ids[counts % 2 == 1], [], 0
        return self._ids

    def absorb(self, words: Words, start: int) -> None:
        self._waiting.append(words)
        self._waiting_count += len(words)
        if self._waiting_count > max(len(self._ids), _LEAST_WAITING):
            self.words()

    def _toggle(self, updates: Updates) -> None:
        low, high = np.minimum(*updates.pairs.T), np.maximum(*updates.pairs.T)
        self.absorb((low.astype(np.uint64) << HALF | high)[low != high], 0)


class BitMatrix(Exact):
    def __init__(self, vertices: int) -> None:
        super().__init__(vertices)
        self._bits = zeros((self.bytes_for(vertices) // 8,))

    @staticmethod
    def bytes_for(vertices: int) -> int:
        return 8 * (vertices * (vertices - 1) // 128 + 1)

    def edges(self) -> Iterator[Words]:
        row_starts = np.arange(-1, self.vertices - 1).clip(0).cumsum()
        for start in range(0, len(self._bits), _WORDS_AT_ONCE):
            block = self._bits[start : start + _WORDS_AT_ONCE].astype("<u8").view(np.uint8)
            bits = np.flatnonzero(np.unpackbits(block, bitorder="little").view(bool)) + 64 * start
            rows = row_starts.searchsorted(bits, "right") - 1
            yield ((bits - row_starts[rows]) << 32 | rows).view(np.uint64)

    def words(self) -> Words:
        return self._bits

    def absorb(self, words: Words, start: int) -> None:
        self._bits[start : start + len(words)] ^= words

    def _toggle(self, updates: Updates) -> None:
        flip(updates.pairs, self._bits)
