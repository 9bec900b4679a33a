"""Finding the lines that meet a box, with a packed tree of their bounding boxes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.geometry.distance import HALF_TURN, TURN
from graphium.graph.geometry.polylines import Box, Boxes
from graphium.graph.schema import UNITS_PER_DEGREE

FAN_OUT = 32
_BLOCK = 1024 * FAN_OUT


def boxes_of(west: float, south: float, east: float, north: float) -> list[Box]:
    """Turn a box in degrees into those that make it up on either side of the antimeridian.

    It crosses there if `west` is greater than `east`, or if one of them lies beyond ±180°.
    """
    if not all(map(math.isfinite, (west, south, east, north))):
        raise InvalidInput("a box takes four finite numbers: west, south, east, north")
    if south > north:
        raise InvalidInput(f"the box's south, {south}, lies north of its north, {north}")
    if south > 90 or north < -90:
        return []
    low, high = round(max(south, -90) * UNITS_PER_DEGREE), round(min(north, 90) * UNITS_PER_DEGREE)
    left, right = (round(math.remainder(lon, 360) * UNITS_PER_DEGREE) for lon in (west, east))
    right = left + (right - left) % TURN
    if east - west >= 360 or (left == right and (east - west) % 360 > 180):
        return [(-HALF_TURN, low, HALF_TURN, high)]
    return [
        (max(left + shift, -HALF_TURN), low, min(right + shift, HALF_TURN), high)
        for shift in (-TURN, 0, TURN)
        if left + shift <= HALF_TURN and right + shift >= -HALF_TURN
    ]


def overlapping(boxes: Boxes, box: Box) -> Mask:
    west, south, east, north = boxes.T
    return np.asarray((west <= box[2]) & (south <= box[3]) & (east >= box[0]) & (north >= box[1]))


def level_sizes(lines: int) -> list[int]:
    """Return the number of boxes on each level of a tree, from the leaves up."""
    sizes = [lines]
    while sizes[-1] > FAN_OUT * FAN_OUT:
        sizes.append(-(-sizes[-1] // FAN_OUT))
    return sizes


@dataclass(frozen=True)
class Tree:
    """A packed R-tree. Box i of a level covers the i-th `FAN_OUT` boxes of the level below."""

    positions: NDArray[np.uint64]
    """The line of each leaf."""

    levels: list[Boxes]
    """From the leaves up, as long as `level_sizes` says."""

    def fill(self, bounds: Boxes) -> None:
        """Build the tree of these boxes in its own arrays, with no other memory to speak of."""
        for block in _blocks(len(bounds)):
            numbers = np.arange(block.start, block.stop, dtype=np.uint64)
            self.positions[block] = _z_order(bounds[block], 64 - len(bounds).bit_length()) | numbers
        self.positions.sort()
        for block in _blocks(len(bounds)):
            self.positions[block] &= np.uint64(2 ** len(bounds).bit_length() - 1)
            self.levels[0][block] = bounds.take(self.positions[block].view(np.int64), axis=0)
        for below, above in zip(self.levels, self.levels[1:], strict=False):
            starts = np.arange(0, len(below), FAN_OUT)
            above[:, :2] = np.minimum.reduceat(below[:, :2], starts)
            above[:, 2:] = np.maximum.reduceat(below[:, 2:], starts)

    def leaves(self, box: Box) -> Ints:
        """Return the leaves whose box overlaps `box`."""
        nodes = np.flatnonzero(overlapping(self.levels[-1], box))
        for level in reversed(self.levels[:-1]):
            nodes = (nodes[:, None] * FAN_OUT + np.arange(FAN_OUT)).ravel()
            nodes = nodes[: np.searchsorted(nodes, len(level))]
            nodes = nodes[overlapping(level.take(nodes, axis=0), box)]
        return nodes

    def search(self, box: Box) -> tuple[Ints, Ints]:
        """Return the lines whose own box lies in `box`, and those whose box just overlaps it."""
        nodes = self.leaves(box)
        west, south, east, north = self.levels[0].take(nodes, axis=0).T
        inside = (west >= box[0]) & (south >= box[1]) & (east <= box[2]) & (north <= box[3])
        positions = self.positions[nodes].view(np.int64)
        return positions[inside], positions[~inside]


def _blocks(count: int) -> Iterator[slice]:
    return (slice(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK))


def _z_order(boxes: Boxes, bits: int) -> NDArray[np.uint64]:
    """Return keys that keep nearby boxes together, in the highest `bits` of 64."""
    centres = ((boxes[:, :2].astype(np.int64) + boxes[:, 2:]) // 2 + 2**31).view(np.uint64)
    for shift in (16, 8, 4, 2, 1):
        centres = (centres | centres << np.uint64(shift)) & np.uint64(2**64 // (2**shift + 1))
    keys = centres[:, 0] << np.uint64(1) | centres[:, 1]
    return np.asarray(keys & np.uint64(2**64 - 2 ** (64 - bits)))
