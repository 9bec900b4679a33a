"""Where fixes meet roads."""

from math import atan2, cos, inf, isnan, radians, sqrt

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints, Mask
from graphium.graph.geometry.distance import HALF_TURN, TURN
from graphium.graph.geometry.polylines import Boxes
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.matching.kernels.arrays import Fixes
from graphium.matching.kernels.limits import MOST_CANDIDATES
from graphium.matching.model import CostModel
from graphium.routing.kernels.projection import project
from graphium.util.jit import inlined, with_folder

_UNITS_PER_METRE = UNITS_PER_DEGREE / 110_500


@inlined
def between(these: Floats, this: int, those: Floats, that: int) -> float:
    """Return the metres between two points, each a row of x, y and z."""
    x, y = these[this, 0] - those[that, 0], these[this, 1] - those[that, 1]
    z = these[this, 2] - those[that, 2]
    return sqrt(x * x + y * y + z * z)


@inlined
def _eastward(start: int, end: int) -> int:
    east = end - start
    return east - TURN if east > HALF_TURN else east + TURN if east < -HALF_TURN else east


@inlined
def _is_beyond(one: int, other: int, reach: float) -> bool:
    """Tell whether two offsets lie out of reach on the same side."""
    return min(one, other) > reach or max(one, other) < -reach


@with_folder
def choose_keys(points: Floats, spacings: Floats, is_key: Mask) -> None:
    """Mark the first fix, each that is far enough from the one marked before, and the last."""
    last = 0
    for n in range(len(points)):
        if n == 0 or n == len(points) - 1 or between(points, last, points, n) >= spacings[n]:
            is_key[n], last = True, n


@with_folder
def overlaps(areas: Floats, boxes: Boxes) -> Mask:
    """Tell for each area, which may go on past ±180°, which boxes it overlaps."""
    found = np.empty((len(areas), len(boxes)), np.bool_)
    for area in range(len(areas)):
        west, south, east, north = areas[area, 0], areas[area, 1], areas[area, 2], areas[area, 3]
        middle = ((west + east) / 2 + HALF_TURN) % TURN - HALF_TURN
        for n in range(len(boxes)):
            apart = abs((float(boxes[n, 0]) + boxes[n, 2]) / 2 - middle)
            widths = east - west + boxes[n, 2] - boxes[n, 0]
            is_level = (boxes[n, 1] <= north) & (boxes[n, 3] >= south)
            found[area, n] = is_level & (2 * min(apart, TURN - apart) <= widths)
    return found


@with_folder
def find_candidates(
    fixes: Fixes,
    near: Ints,
    ranges: Ints,
    boxes: Boxes,
    lines: tuple[Ints, Ints, Ints, Floats],
    entry: Floats,
    model: CostModel,
) -> tuple[Ints, Floats]:
    """Return the offsets of `Candidates`, and a row with the other fields of each.

    Each fix has a range of `near`, which lists the segments to try. A segment gives a candidate
    in both directions wherever it is nearer than just before and after, as at each hairpin.
    """
    offsets, lons, lats, metres = lines
    found = np.empty((len(fixes.lons) * MOST_CANDIDATES, 5))
    bounds, step = np.zeros(len(fixes.lons) + 1, np.int64), np.empty(2, np.int64)
    for fix in range(len(fixes.lons)):
        lon, lat, accuracy = fixes.lons[fix], fixes.lats[fix], fixes.accuracies[fix]
        radius, squeeze = model.radius * accuracy, cos(radians(lat / UNITS_PER_DEGREE))
        reach, first, count = radius * _UNITS_PER_METRE, bounds[fix], 0
        across = reach / squeeze
        for line in near[ranges[fix, 0] : ranges[fix, 1]]:
            if _is_beyond(boxes[line, 1] - lat, boxes[line, 3] - lat, reach):
                continue
            west, east = _eastward(lon, boxes[line, 0]), _eastward(lon, boxes[line, 2])
            if _is_beyond(west, east, across) and not boxes[line, 0] <= lon <= boxes[line, 2]:
                continue
            start, last, is_nearing = offsets[line], offsets[line + 1] - 1, True
            for n in range(start, last):
                if (
                    _is_beyond(lats[n] - lat, lats[n + 1] - lat, reach)
                    or _is_beyond(_eastward(lon, lons[n]), _eastward(lon, lons[n + 1]), across)
                    or (metres[n] == metres[n + 1] and n + 1 < last)
                ):
                    continue
                step[0], step[1] = n, n + 2
                nearest = project(step, lons, lats, lon, lat)
                distance, share = nearest[0, 0], nearest[1, 0]
                is_least = (share > 0 or is_nearing) and (share < 1 or n + 1 == last)
                is_nearing = share >= 1
                if not is_least or distance > radius:
                    continue
                at = metres[n] + share * (metres[n + 1] - metres[n])
                bearing = atan2(_eastward(lons[n], lons[n + 1]) * squeeze, lats[n + 1] - lats[n])
                agreement = cos(bearing - radians(fixes.headings[fix]))
                for tow in range(2):
                    cost = (distance / accuracy) ** 2 / 2
                    if not isnan(agreement):
                        cost += model.heading * min(1 - (2 * tow - 1) * agreement, 1.0)
                    arc, row = 2 * line + tow, first + count
                    rank = cost + entry[arc] / 2
                    if count == MOST_CANDIDATES:
                        row = first + found[first:row, 4].argmax()
                    elif rank < inf:
                        found[row, 4], count = inf, count + 1
                    if rank < found[row, 4]:
                        found[row, 0], found[row, 2] = arc, distance
                        found[row, 1] = at - metres[start] if tow else metres[last] - at
                        found[row, 3], found[row, 4] = cost, rank
        bounds[fix + 1] = first + count
    return bounds, found[: bounds[-1], :4]


@with_folder
def place_on_line(
    line: tuple[Ints, Ints, Floats], lons: Ints, lats: Ints, lows: Floats, highs: Floats
) -> Floats:
    """Return for each point the metres along a line, within its bounds, and the distance to it."""
    line_lons, line_lats, metres = line
    found, part, first = np.empty((2, len(lons))), np.empty(2, np.int64), 0
    for n in range(len(lons)):
        while first > 0 and metres[first] > lows[n]:
            first -= 1
        while first + 2 < len(metres) and metres[first + 1] <= lows[n]:
            first += 1
        last = first + 1
        while last + 1 < len(metres) and metres[last] < highs[n]:
            last += 1
        part[0], part[1] = first, last + 1
        nearest = project(part, line_lons, line_lats, lons[n], lats[n])
        at = metres[first] + nearest[1, 0] * (metres[last] - metres[first])
        found[0, n], found[1, n] = min(max(at, lows[n]), highs[n]), nearest[0, 0]
    return found
