"""The inner loops, compiled by numba. They check no bounds, and free the interpreter's lock.

A *key* is two vertices in one word. An edge's *id* is the key that has the lower one on top.
While a key waits for its sketch, it has the bit `DELETED` if it is said to be a deletion.
"""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import register_jitable

from graphium.analysis.components.streams import Pairs
from graphium.analysis.components.summary import Words
from graphium.graph.columnar.arrays import Ints, Mask
from graphium.util.jit import compiled

HALF, LOW = np.uint64(32), np.uint64(2**32 - 1)
DELETED = np.uint64(2**31)
TALLY, CHECK = np.uint64(2**64 - 2**52), np.uint64(2**52 - 1)
"""The bits of a bucket's second word that hold a sum of weights, and an XOR of checksums."""
SALT = np.uint64(0x9E3779B97F4A7C15)
_ODD, _ZERO = np.uint64(2**52), np.uint64(0)
_ONE, _TOP_BIT = np.uint64(1), np.uint64(2**63)


def checksum(ids: Words, salt: np.uint64) -> Words:
    """Hash one id or many, with two rounds of the SplitMix64 finaliser."""
    mixed = ids
    for _ in range(2):
        mixed = mixed + salt
        mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        mixed = mixed ^ (mixed >> np.uint64(31))
    return mixed


def weight(checks: Words) -> Words:
    """Return what an edge adds to the tally at its lower end, and takes away at its higher."""
    return checks & TALLY | _ODD


register_jitable(checksum)
register_jitable(weight)


@compiled
def balance(pairs: Pairs, deleted: Mask, total: Words) -> None:
    """Add the checksums of insertions to `total[0]`, and subtract those of deletions."""
    for row in range(len(pairs)):
        one, other = pairs[row, 0], pairs[row, 1]
        if one != other:
            check = checksum(min(one, other) << HALF | max(one, other), SALT)
            total[0] += _ZERO - check if deleted[row] else check


@compiled
def group(keys: Words, shift: int, first: int, bounds: Ints, grouped: Words) -> None:
    """Sort keys by `(key >> shift) - first`. Group g gets the place `bounds[g]:bounds[g + 1]`.

    `bounds` comes as zeros, two more than there are groups.
    """
    down, base = np.uint64(shift), np.uint64(first)
    counts, ends = bounds[2:], bounds[1:]
    for key in keys:
        counts[(key >> down) - base] += 1
    for number in range(1, len(bounds)):
        bounds[number] += bounds[number - 1]
    for key in keys:
        slot = (key >> down) - base
        grouped[np.uint64(ends[slot])] = key
        ends[slot] += 1


@compiled
def sketch(keys: Words, buckets: Words, salt: np.uint64, factors: Words) -> None:
    """Toggle each key's edge in the sketch of its top vertex, in one bucket of every column.

    The checksum is as good as random, so one multiplication makes a column's hash of it.
    """
    floor = _TOP_BIT >> np.uint64(buckets.shape[2] - 1)
    for marked in keys:
        key = marked & ~DELETED
        edge = min(key, (key << HALF) | (key >> HALF))
        check, vertex = checksum(edge, salt), key >> HALF
        tally = weight(check) if (key == edge) == (key == marked) else _ZERO - weight(check)
        for column in range(len(factors)):
            hashed = (check * factors[column]) | floor
            depth: int = leading_zeros(hashed)  # type: ignore[call-arg]
            buckets[vertex, column, depth, 0] ^= edge
            word = buckets[vertex, column, depth, 1]
            buckets[vertex, column, depth, 1] = (word ^ (check & CHECK)) + tally


@compiled
def flip(pairs: Pairs, bits: Words) -> None:
    """Toggle edges in a triangle of bits, whose row for a vertex has the vertices below it."""
    for row in range(len(pairs)):
        one, other = np.uint64(pairs[row, 0]), np.uint64(pairs[row, 1])
        low, high = min(one, other), max(one, other)
        if low != high:
            bit = (high * (high - _ONE) >> _ONE) + low
            bits[bit >> np.uint64(6)] ^= _ONE << (bit & np.uint64(63))
