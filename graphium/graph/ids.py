"""Segment ids that last from one version of a map to the next.

An id is `way id × 2^20 + slot`. The slot is a hash of the segment's first and last node, so
the id survives any edit to the way's tags, to the shape in between, or to its other segments.
Users store these ids: the hash must never change.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, is_among

SLOT_BITS = 20
SLOTS = 1 << SLOT_BITS
MAX_WAY_ID = (1 << (63 - SLOT_BITS)) - 1
"""The largest way id, of either sign, whose segment ids fit 64 bits."""
_IDS_PER_BLOCK = 1 << 14


def segment_ids(
    way_ids: Ints, start_nodes: Ints, end_nodes: Ints, interior: Callable[[int], list[int]]
) -> NDArray[np.int64]:
    """Return a distinct id for each segment. A way must have fewer than `SLOTS` segments.

    Where segments of a way hash to one slot, they are put in the order of their interior node
    ids, which `interior` returns for a position in the arrays. The first keeps the slot and
    the others take the next free ones, so a collision never moves a segment that is not in it.
    """
    ids = way_ids.astype(np.int64) * SLOTS
    for first in range(0, len(ids), _IDS_PER_BLOCK):
        block = slice(first, first + _IDS_PER_BLOCK)
        ids[block] += _slots(start_nodes[block], end_nodes[block])
    hashed = np.sort(ids, kind="stable")
    contested = hashed[1:][hashed[1:] == hashed[:-1]]
    if len(contested) == 0:
        return ids

    rivals = sorted(
        (int(ids[at]), interior(at), int(start_nodes[at]), int(end_nodes[at]), at)
        for at in np.flatnonzero(is_among(ids, contested)).tolist()
    )
    taken = set(hashed[is_among(hashed >> SLOT_BITS, contested >> SLOT_BITS)].tolist())
    previous = free = None
    for wanted, *_, at in rivals:
        if wanted != previous or free is None:
            previous = free = wanted
            continue
        while free in taken:
            free = wanted - wanted % SLOTS + (free + 1) % SLOTS
        taken.add(free)
        ids[at] = free
    return ids


def _slots(start_nodes: Ints, end_nodes: Ints) -> NDArray[np.int64]:
    mixed = _mix(_mix(start_nodes.astype(np.uint64)) + end_nodes.astype(np.uint64))
    return (mixed >> np.uint64(64 - SLOT_BITS)).astype(np.int64)


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return the first output of the SplitMix64 generator for each seed."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
