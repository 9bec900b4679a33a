"""The lines of segments: their boxes, and cutting them.

Coordinates are in the table's units. A share is a part of a line's length, from its first point.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.columnar.lists import any_in_lists, ranges, rows_of, unnest
from graphium.graph.geometry.distance import (
    HALF_TURN,
    TURN,
    eastward,
    step_lengths,
    unwrapped,
)


class Position(NamedTuple):
    """A longitude and a latitude in the graph's whole units."""

    lon: int
    lat: int


Box = tuple[int, int, int, int]
"""West, south, east and north, borders included."""
Boxes = NDArray[np.int32]
"""A box in each row."""


@dataclass(frozen=True)
class Polylines:
    """Lines of two points or more. Line i has the points `offsets[i]` up to `offsets[i + 1]`."""

    offsets: Ints
    lons: Ints
    lats: Ints

    @classmethod
    def of(cls, batch: pa.RecordBatch) -> Self:
        offsets, lons = unnest(batch.column("lons"))
        return cls(offsets, lons.to_numpy(), unnest(batch.column("lats"))[1].to_numpy())

    @cached_property
    def owners(self) -> Ints:
        """The line of each point."""
        return rows_of(self.offsets)

    @cached_property
    def step_metres(self) -> Floats:
        """From each point to the next. From one line to the next it is 0."""
        metres = step_lengths(self.lons, self.lats)
        metres[self.offsets[1:-1] - 1] = 0
        return metres

    @cached_property
    def metres(self) -> Floats:
        """A running distance through all the points, which stands still between two lines."""
        return np.append(0, self.step_metres.cumsum())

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
        for shift in (-TURN, 0, TURN):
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

    def position(self, line: int, share: float) -> Position:
        """Return the position at a share of a line's length."""
        points = slice(*self.offsets[line : line + 2])
        lons, along = self.lons[points], float(self._along(line, share))
        lon = round(np.interp(along, self.metres[points], unwrapped(lons)))
        lat = round(np.interp(along, self.metres[points], self.lats[points]))
        return Position(lon if abs(lon) <= HALF_TURN else int(eastward(0, lon)), lat)

    def touched(self, lines: Ints, starts: Floats, ends: Floats) -> tuple[Ints, Ints]:
        """Return the offsets and the points of the steps from one share of lines to another."""
        first, last = self.offsets[lines], self.offsets[lines + 1] - 1
        low = self._along(lines, np.minimum(starts, ends))
        high = self._along(lines, np.maximum(starts, ends))
        first = np.clip(self.metres.searchsorted(low, "right") - 1, first, last - 1)
        last = np.clip(self.metres.searchsorted(high, "left"), first + 1, last)
        counts = last - first + 1
        offsets, steps = ranges(np.zeros_like(counts), counts)
        forward = (starts <= ends).repeat(counts)
        return offsets, np.where(forward, first.repeat(counts) + steps, last.repeat(counts) - steps)

    def follow(self, lines: Ints, starts: Floats, ends: Floats) -> Ints:
        """Return the points, one per row, along lines from one share of each to another."""
        offsets, points = self.touched(lines, starts, ends)
        shape = np.column_stack([self.lons[points], self.lats[points]])
        for n in np.flatnonzero(np.abs(ends - starts) < 1).tolist():
            shape[offsets[n]] = self.position(lines[n], starts[n])
            shape[offsets[n + 1] - 1] = self.position(lines[n], ends[n])
        return shape

    def clamped(self, points: Floats, starts: Floats, ends: Floats) -> Floats:
        """Cut each line to the stretch between two shares, given its points in some projection.

        The points outside a stretch slide along the line to its ends, so the offsets still hold.
        """
        along = self.metres + self.owners  # a gap keeps each line from running into the next
        first, last = self._ends(along)
        low, high = ((first + share * (last - first))[self.owners] for share in (starts, ends))
        slid = np.clip(along, low, high)
        return np.stack([np.interp(slid, along, axis) for axis in points.T], axis=1)

    def _ends(self, values: Floats) -> tuple[Floats, Floats]:
        return values[self.offsets[:-1]], values[self.offsets[1:] - 1]

    def _along(self, line: int | Ints, share: float | Floats) -> Floats:
        first, last = self.metres[self.offsets[line]], self.metres[self.offsets[line + 1] - 1]
        return np.asarray((1 - share) * first + share * last)
