"""Replacing a few stretches of a long array, at the speed of copying it."""

from typing import NamedTuple, Self

import numpy as np

from graphium.graph.columnar.arrays import Ints


class Splice(NamedTuple):
    """`old[starts[i]:stops[i]]` gives way to `new[bounds[i]:bounds[i + 1]]`. Stretches rise."""

    starts: Ints
    stops: Ints
    bounds: Ints

    def __call__(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        starts, stops, bounds = (each.tolist() for each in self)
        kept = zip([0, *stops], [*starts, len(old)], strict=True)
        pieces = [old[:0]] * (2 * len(starts) + 1)
        pieces[::2] = [old[first:stop] for first, stop in kept]
        pieces[1::2] = [new[bounds[n] : bounds[n + 1]] for n in range(len(starts))]
        return np.concatenate(pieces, dtype=old.dtype, casting="same_kind")

    def of_items(self, old_offsets: Ints, new_offsets: Ints) -> Self:
        """Given that this replaces lists, return the splice that replaces their items."""
        return type(self)(
            old_offsets[self.starts], old_offsets[self.stops], new_offsets[self.bounds]
        )

    def new_positions(self, count: int) -> Ints:
        """Return where each old value ends up. That holds in a stretch too, if its length stays."""
        shifts = np.append(0, np.cumsum(np.diff(self.bounds) - (self.stops - self.starts)))
        positions = shifts.astype(np.int32).repeat(np.diff(self.stops, prepend=0, append=count))
        positions += np.arange(count, dtype=np.int32)
        return positions
