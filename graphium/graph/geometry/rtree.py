"""Finding the lines that meet a box, with a packed tree of their bounding boxes.

Coordinates are in the table's units. A box is west, south, east, north, borders included.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints, Mask
from graphium.graph.columnar.lists import any_in_lists, unnest
from graphium.graph.geometry.distance import HALF_TURN, eastward
from graphium.graph.schema import UNITS_PER_DEGREE

Box = tuple[int, int, int, int]
Boxes = NDArray[np.int32]
"""A box in each row."""

FAN_OUT = 32
_TURN = 2 * HALF_TURN
_BLOCK = 1024 * FAN_OUT


@dataclass(frozen=True)
class Lines:
    """Lines of two points or more. Line i has the points `offsets[i]` up to `offsets[i + 1]`."""

    offsets: Ints
    lons: Ints
    lats: Ints

    @classmethod
    def of(cls, batch: pa.RecordBatch) -> Self:
        offsets, lons = unnest(batch.column("lons"))
        return cls(offsets, lons.to_numpy(), unnest(batch.column("lats"))[1].to_numpy())

    def bounds(self) -> Boxes:
        """Return each line's box. One that may cross the antimeridian gets every longitude."""
        boxes = np.empty((len(self.offsets) - 1, 4), np.int32)
        for side, extreme in enumerate((np.minimum, np.minimum, np.maximum, np.maximum)):
            boxes[:, side] = extreme.reduceat((self.lons, self.lats)[side % 2], self.offsets[:-1])
        crossing = np.subtract(boxes[:, 2], boxes[:, 0], dtype=np.int64) >= HALF_TURN
        boxes[crossing, 0], boxes[crossing, 2] = -HALF_TURN, HALF_TURN
        return boxes

    def steps(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Return the step from each point to the next of its line, as x0, y0, x1, y1.

        A last point steps to itself. Steps go the short way round, so x1 may lie beyond ±180°.
        """
        following = np.arange(1, len(self.lons) + 1)
        following[self.offsets[1:] - 1] -= 1
        x0, y0 = self.lons.astype(np.int64), self.lats.astype(np.int64)
        return x0, y0, x0 + eastward(x0, x0[following]), y0[following]

    def meet(self, box: Box) -> Mask:
        """Tell exactly which lines have a point in common with a box."""
        x0, y0, x1, y1 = self.steps()
        hits = np.zeros(len(x0), bool)
        # The box is cut to each step's own, which also keeps the products below within 64 bits.
        south = np.maximum(np.minimum(y0, y1), box[1])
        north = np.minimum(np.maximum(y0, y1), box[3])
        for shift in (-_TURN, 0, _TURN):
            west = np.maximum(np.minimum(x0, x1), box[0] + shift)
            east = np.minimum(np.maximum(x0, x1), box[2] + shift)
            near = np.flatnonzero((west <= east) & (south <= north))
            if len(near):
                x, y = x0[near], y0[near]
                ups = (x1[near] - x) * (np.stack([south[near], north[near]]) - y)
                overs = (y1[near] - y) * (np.stack([west[near], east[near]]) - x)
                # The step misses only if all four corners lie on one side of it.
                hits[near] |= (ups.min(0) <= overs.max(0)) & (overs.min(0) <= ups.max(0))
        return any_in_lists(self.offsets, hits)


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
    right = left + (right - left) % _TURN
    if east - west >= 360 or (left == right and (east - west) % 360 > 180):
        return [(-HALF_TURN, low, HALF_TURN, high)]
    return [
        (max(left + shift, -HALF_TURN), low, min(right + shift, HALF_TURN), high)
        for shift in (-_TURN, 0, _TURN)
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
