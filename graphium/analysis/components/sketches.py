"""GraphZeppelin's linear sketches, whose size depends on the vertices alone.

Each vertex has columns of buckets. An edge falls into one bucket of each column, the same at both
of its ends: the first for half of all edges, the second for a quarter, and so on. A bucket is the
XOR of its edges' ids, and the XOR of their checksums. Summed over a set of vertices, the edges
within cancel out. Of those that leave, one is usually alone in a bucket, as its checksum shows.

A bucket also has a tally, to which an insertion adds the edge's weight, and from which a deletion
subtracts it. So the tally of an edge that is alone shows whether it was really inserted.
"""

import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import cycle

import numpy as np

from graphium.analysis.components.gutters import Gutters
from graphium.analysis.components.kernels import CHECK, HALF, LOW, TALLY, checksum, sketch, weight
from graphium.analysis.components.labels import Labels, joined, singletons
from graphium.analysis.components.report import SketchOptions
from graphium.analysis.components.streams import Updates
from graphium.analysis.components.summary import Summary, Words, zeros
from graphium.errors import GraphiumError, InvalidInput
from graphium.graph.columnar.arrays import Ints


class OutOfSamples(GraphiumError):
    """Edges leave some component, but no column singles one out."""


class Sketches(Summary):
    def __init__(self, vertices: int, options: SketchOptions | None = None) -> None:
        options = options or SketchOptions()
        columns, depth = _shape(vertices, options)
        if min(columns, options.batch, options.threads) < 1 or options.seed < 0:
            raise InvalidInput("columns, batch and threads must be at least 1, and the seed 0")
        super().__init__(vertices, options.seed, columns)
        randoms = np.random.SeedSequence(options.seed).generate_state(columns + 1, np.uint64)
        self._seed, self._salt, factors = options.seed, randoms[0], randoms[1:] | np.uint64(1)
        self._buckets = zeros((vertices, columns, depth, 2), options.disk)
        take = partial(sketch, buckets=self._buckets, salt=self._salt, factors=factors)
        self._gutters = Gutters(vertices, options.batch, options.disk, take)
        self._threads = options.threads
        self._pool = ThreadPoolExecutor(options.threads) if options.threads > 1 else None
        self._running: deque[Future[None]] = deque()
        self.surplus: int | None = None
        """The id of an edge that `labels` has used, although it was deleted and not inserted."""
        self.is_balanced = True
        """Whether all tallies that `labels` has seen were those of the edges that it found."""

    @staticmethod
    def bytes_for(vertices: int, options: SketchOptions) -> int:
        return vertices * (16 * math.prod(_shape(vertices, options)) + 8 * options.batch)

    def labels(self) -> Labels:
        """Run Borůvka's algorithm, a column to a round, until no edge leaves any component.

        A column may serve again. It is then less likely to give an edge, but never a false one.
        """
        self.flush()
        self.surplus, self.is_balanced = None, True
        labels, columns = singletons(self.vertices), self._buckets.shape[1]
        growing: Ints = np.arange(self.vertices)
        idle_rounds, turns = 0, cycle(range(columns))
        while idle_rounds < columns:
            growing, ids = self._sample(next(turns), labels, growing)
            if not len(growing):
                return labels
            before, labels = labels, joined(labels, (ids >> HALF).view(int), (ids & LOW).view(int))
            idle_rounds = idle_rounds + 1 if labels is before else 0
        raise OutOfSamples(
            f"the sketches with the seed {self._seed} ran out of samples, so there is no answer: "
            "try another seed, or more columns"
        )

    def flush(self) -> None:
        """Apply all updates that are waiting."""
        while self._running:
            self._running.popleft().result()
        each = self._pool.map if self._pool else map
        list(each(self._gutters.flush, range(self._gutters.count)))

    def words(self) -> Words:
        self.flush()
        return self._buckets.ravel()

    def absorb(self, words: Words, start: int) -> None:
        own = self.words()[start : start + len(words)].reshape(-1, 2)
        ids, seconds = words.reshape(-1, 2).T
        own[:, 0] ^= ids
        own[:, 1] = (own[:, 1] ^ seconds & CHECK) + (seconds & TALLY)

    def _toggle(self, updates: Updates) -> None:
        if self._pool is None:
            self._gutters.add(updates)
            return
        self._running.append(self._pool.submit(self._gutters.add, updates))
        if len(self._running) > 2 * self._threads:
            self._running.popleft().result()

    def _sample(self, column: int, labels: Labels, vertices: Ints) -> tuple[Ints, Words]:
        """Return those of the vertices whose components have edges out, and ids of such edges."""
        vertices = vertices[np.argsort(labels[vertices], kind="stable")]
        _, starts, sizes = np.unique(labels[vertices], return_index=True, return_counts=True)
        buckets = self._buckets[vertices, column]
        sums = np.bitwise_xor.reduceat(buckets, starts)
        ids, checks = sums[..., 0], sums[..., 1] & CHECK
        tallies = np.add.reduceat(buckets[..., 1] & TALLY, starts)
        is_used = (ids | checks) != 0
        self.is_balanced &= not tallies[~is_used].any()
        owners, ids = labels[vertices[starts]][is_used.nonzero()[0]], ids[is_used]
        hashes = checksum(ids, self._salt)
        is_alone = hashes & CHECK == checks[is_used]
        ids, tallies, weights = ids[is_alone], tallies[is_used][is_alone], weight(hashes[is_alone])
        weights = np.where(labels[ids >> HALF] == owners[is_alone], weights, -weights)
        self.is_balanced &= bool((tallies == weights).all())
        self.surplus = next(map(int, ids[tallies == -weights]), self.surplus)
        return vertices[is_used.any(axis=1).repeat(sizes)], ids


def _shape(vertices: int, options: SketchOptions) -> tuple[int, int]:
    """Return the columns of a vertex, and the buckets of a column."""
    rounds = math.ceil(math.log(max(vertices, 1), 5 / 3))
    depth = (vertices * (vertices - 1) // 2).bit_length() + 1
    return max(18, rounds) if options.columns is None else options.columns, max(8, depth)
