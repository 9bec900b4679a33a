"""The shapes of a few segments: projecting a point onto them, and cutting them."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.geometry.distance import eastward, metres_per_unit, step_lengths
from graphium.graph.schema import UNITS_PER_DEGREE


class Position(NamedTuple):
    """A longitude and a latitude in the graph's whole units."""

    lon: int
    lat: int


@dataclass(frozen=True)
class Lines:
    """Line i is the segment in `rows[i]`, with the points `offsets[i]` to `offsets[i + 1] - 1`."""

    rows: Ints
    ids: Ints
    lengths_cm: Ints
    offsets: Ints
    lons: Ints
    lats: Ints
    metres: Floats
    """A running distance through all the points, which stands still between two lines."""

    def distances(self, position: Position) -> Floats:
        """Return the metres from a position to each line."""
        return np.minimum.reduceat(self._to_steps(position)[0], self.offsets[:-1])

    def distances_to_ends(self, position: Position) -> tuple[Floats, Floats]:
        """Return the metres from a position to the first point of each line, and to the last."""
        distances = np.hypot(*self._around(position))
        return distances[self.offsets[:-1]], distances[self.offsets[1:] - 1]

    def nearest_share(self, line: int, position: Position) -> float:
        """Return how far along a line, from 0 to 1, it comes nearest to a position."""
        first, last = self.offsets[line], self.offsets[line + 1] - 1
        distances, fractions = self._to_steps(position)
        step = first + distances[first:last].argmin()
        along = np.interp(fractions[step], [0, 1], self.metres[step : step + 2])
        length = self.metres[last] - self.metres[first]
        return float((along - self.metres[first]) / length) if length else 0.0

    def position(self, line: int, share: float) -> Position:
        """Return the position at a share of a line's length."""
        points = slice(*self.offsets[line : line + 2])
        lons, along = self.lons[points], float(self._along(line, share))
        unwrapped = lons[0] + np.append(0, eastward(lons[:-1], lons[1:]).cumsum())
        lon = round(np.interp(along, self.metres[points], unwrapped))
        lat = round(np.interp(along, self.metres[points], self.lats[points]))
        return Position(lon if abs(lon) <= 180 * UNITS_PER_DEGREE else int(eastward(0, lon)), lat)

    def follow(self, lines: Ints, starts: Floats, ends: Floats) -> Ints:
        """Return the points, one per row, along lines from one share of each to another."""
        first, last = self.offsets[lines], self.offsets[lines + 1] - 1
        low = self._along(lines, np.minimum(starts, ends))
        high = self._along(lines, np.maximum(starts, ends))
        # Take the steps that each stretch touches, and then move its outer points inward.
        first = np.clip(self.metres.searchsorted(low, "right") - 1, first, last - 1)
        last = np.clip(self.metres.searchsorted(high, "left"), first + 1, last)
        counts = last - first + 1
        begins = counts.cumsum() - counts
        steps = np.arange(counts.sum()) - begins.repeat(counts)
        forward = (starts <= ends).repeat(counts)
        points = np.where(forward, first.repeat(counts) + steps, last.repeat(counts) - steps)
        shape = np.column_stack([self.lons[points], self.lats[points]])
        for n in np.flatnonzero(np.abs(ends - starts) < 1).tolist():
            shape[begins[n]] = self.position(lines[n], starts[n])
            shape[begins[n] + counts[n] - 1] = self.position(lines[n], ends[n])
        return shape

    def _along(self, line: int | Ints, share: float | Floats) -> Floats:
        first, last = self.metres[self.offsets[line]], self.metres[self.offsets[line + 1] - 1]
        return np.asarray((1 - share) * first + share * last)

    def _around(self, position: Position) -> tuple[Floats, Floats]:
        """Return the metres east and north from a position to each point."""
        east_scale, north_scale = metres_per_unit(np.array(position.lat))
        north = self.lats - float(position.lat)
        return eastward(position.lon, self.lons) * east_scale, north * north_scale

    def _to_steps(self, position: Position) -> tuple[Floats, Floats]:
        """Return the metres to each step from point to point, and where on the step that is."""
        x, y = self._around(position)
        east_scale = metres_per_unit(np.array(position.lat))[0]
        dx, dy = eastward(self.lons[:-1], self.lons[1:]) * east_scale, np.diff(y)
        x, y = x[:-1], y[:-1]
        fractions = np.clip(-(x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-12), 0, 1)
        distances = np.hypot(x + fractions * dx, y + fractions * dy)
        distances[self.offsets[1:-1] - 1] = np.inf
        return distances, fractions


class Shapes:
    """Picks lines out of a table without copying it, at a cost that its size does not change."""

    def __init__(self, table: pa.Table) -> None:
        self._first_rows, self._columns = [], []
        row = 0
        for batch in table.select(["id", "length_cm", "lons", "lats"]).to_batches():
            ids, lengths, lons, lats = batch.columns
            views = ids, lengths, lons.offsets, lons.values, lats.offsets, lats.values
            self._first_rows.append(row)
            self._columns.append([view.to_numpy() for view in views])
            row += len(batch)

    def lines(self, rows: Ints) -> Lines:
        """Return the lines in one or more rows."""
        picked = []
        for row in rows.tolist():
            batch = bisect_right(self._first_rows, row) - 1
            ids, lengths, lon_offsets, all_lons, lat_offsets, all_lats = self._columns[batch]
            at = row - self._first_rows[batch]
            picked.append(
                (
                    ids[at],
                    lengths[at],
                    all_lons[lon_offsets[at] : lon_offsets[at + 1]],
                    all_lats[lat_offsets[at] : lat_offsets[at + 1]],
                )
            )
        line_ids, line_lengths, line_lons, line_lats = zip(*picked, strict=True)
        offsets = np.cumsum([0, *map(len, line_lons)])
        lons, lats = np.concatenate(line_lons), np.concatenate(line_lats)
        steps = step_lengths(lons, lats)
        steps[offsets[1:-1] - 1] = 0
        metres = np.append(0, steps.cumsum())
        return Lines(rows, np.array(line_ids), np.array(line_lengths), offsets, lons, lats, metres)


def to_wkt(points: Ints) -> str:
    """Return a line as WKT without repeated points, unless that would leave only one."""
    points = points[np.append(True, (points[1:] != points[:-1]).any(axis=1))]
    degrees = points.repeat(2 if len(points) == 1 else 1, axis=0) / UNITS_PER_DEGREE
    return str(shapely.to_wkt(shapely.linestrings(degrees), rounding_precision=7))
