"""Which segments a trace may have passed."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints, distinct
from graphium.graph.geometry.distance import metres_per_unit, unwrapped
from graphium.graph.geometry.rtree import boxes_of
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.matching.kernels.arrays import Fixes
from graphium.matching.kernels.limits import LONGEST_JUMP, MOST_OUTLIERS, TOP_SPEED
from graphium.matching.kernels.positions import overlaps
from graphium.matching.model import CostModel
from graphium.routing.topology.turns import Turns
from graphium.store.unpacked import Unpacked

_RUN_METRES, _RUNS_PER_QUERY = 250, 12
_DETOUR, _SPEED_RATIO, _MOST_MARGIN_METRES = 1.2, 1.3, 700


class Corridor(NamedTuple):
    rows: Ints
    """Rising."""
    near: Ints
    """Positions in `rows`."""
    ranges: Ints
    """For each fix, the start and the end of the part of `near` in which its candidates are."""


def corridor(graph: Unpacked, turns: Turns | None, fixes: Fixes, model: CostModel) -> Corridor:
    """Take every segment along the fixes, and the open ones by which a detour may lead."""
    steps = np.linalg.norm(np.diff(fixes.points, axis=0), axis=1)
    numbers = np.append(0, steps.cumsum()) // _RUN_METRES
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
    narrow, wide = (
        np.hstack(
            [np.minimum.reduceat(box[:, :2], firsts), np.maximum.reduceat(box[:, 2:], firsts)]
        )
        for box in _boxes(fixes, model)
    )
    queries = np.flatnonzero(np.diff(numbers[firsts] // _RUNS_PER_QUERY, prepend=-1))
    along, aside, counts = [], [], []
    for first, stop in pairwise([*queries.tolist(), len(firsts)]):
        whole = np.append(wide[first:stop, :2].min(axis=0), wide[first:stop, 2:].max(axis=0))
        rows, boxes = graph.near(boxes_of(*(whole / UNITS_PER_DEGREE).tolist()))
        is_along = overlaps(narrow[first:stop], boxes)
        along.append(rows[is_along.nonzero()[1]])
        counts.append(is_along.sum(axis=1))
        rows = rows[overlaps(wide[first:stop], boxes).any(axis=0) & ~is_along.any(axis=0)]
        aside.append(rows if turns is None else rows[turns.is_open(rows)])
    rows, bounds = distinct(*along, *aside), np.append(0, np.concatenate(counts).cumsum())
    ranges = np.column_stack([bounds[:-1], bounds[1:]])
    sizes = np.diff(firsts, append=len(numbers))
    return Corridor(rows, rows.searchsorted(np.concatenate(along)), ranges.repeat(sizes, axis=0))


def _boxes(fixes: Fixes, model: CostModel) -> tuple[Floats, Floats]:
    """Return a narrow and a wide box around each fix and the last from which it can be reached."""
    places = np.column_stack([unwrapped(fixes.lons), fixes.lats])
    radii, count = model.radius * fixes.accuracies, len(places)
    origins = np.arange(count)
    for back in range(min(MOST_OUTLIERS + 1, count - 1), 0, -1):
        metres = np.linalg.norm(fixes.points[back:] - fixes.points[:-back], axis=1)
        reach = (
            TOP_SPEED * (fixes.clock[back:] - fixes.clock[:-back]) + radii[back:] + radii[:-back]
        )
        joined = np.flatnonzero(metres <= np.minimum(reach, LONGEST_JUMP))
        origins[joined + back] = joined
    straight = np.linalg.norm(fixes.points - fixes.points[origins], axis=1)
    usual = model.speed * (fixes.clock - fixes.clock[origins])
    longest = np.maximum(_DETOUR * straight, _SPEED_RATIO * usual)
    aside = np.minimum(np.sqrt(longest**2 - straight**2) / 2, _MOST_MARGIN_METRES)
    spans = np.hstack([np.minimum(places, places[origins]), np.maximum(places, places[origins])])
    units = 1 / np.column_stack(metres_per_unit(fixes.lats)).clip(1e-6)
    outward = np.hstack([-units, units])
    return spans + outward * radii[:, None], spans + outward * (radii + aside)[:, None]
