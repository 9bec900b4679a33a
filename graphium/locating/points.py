"""Placing points, which may have a heading. A point that two roads fit is not placed."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import orjson
import pyarrow as pa

from graphium.graph.columnar.arrays import Floats, Ints, Mask, least, run_starts
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.locating import reasons
from graphium.locating.nearby import Fits, Surroundings, in_blocks, rows_near
from graphium.locating.outcomes import (
    Outcome,
    candidate,
    failures_of,
    pieces_of,
    streets_of,
    stretches_of,
)
from graphium.models.locating import Roads
from graphium.store.unpacked import Unpacked

AS_NEAR_TIMES, AS_NEAR_METRES = 1.5, 1.0
"""A second road fits about as well if its misfit is at most so many times the first's, and more."""
JUNCTION_METRES = 3.0
"""From this near to a junction, a point could as well lie beyond it."""
NEARER_METRES = 15.0
"""A point belongs to a road that does not count if that is nearer by so much."""

_FIRST_METRES = 20.0  # which settles most points
_MOST_CANDIDATES = 3
_PLACED, _FAR, _OTHER_ROAD, _OTHER_WAY, _UNCLEAR = range(5)


def locate_points(
    graph: Unpacked,
    records: Ints,
    degrees: Floats,
    headings: Floats,
    roads: Roads,
    most: float,
    whole: bool = False,
) -> Iterator[Outcome]:
    """Take a longitude and a latitude in each row, and the most metres to a road.

    With `whole`, a point stands for its whole segment.
    """
    everywhere = np.rint(degrees * UNITS_PER_DEGREE).astype(np.int64)
    widest = max(2 * most, 3 * _FIRST_METRES)
    texts = np.array(
        [
            *("", reasons.too_far(roads, most), reasons.on_other_road(roads)),
            *(reasons.AGAINST_HEADING, reasons.SEVERAL_FIT),
        ],
        object,
    )
    for block in in_blocks(everywhere):
        if not len(rows := rows_near(graph, everywhere[block], widest)):
            yield Outcome(failures=failures_of(records[block], texts[_FAR]))
            continue
        around = Surroundings(graph, rows, roads)
        for metres in (_FIRST_METRES, widest):
            fits = around.fits(everywhere[block], headings[block], metres)
            verdicts, best = _judge(fits, len(block), most)
            if metres < widest:
                unsettled = best.points[AS_NEAR_TIMES * best.misfits + AS_NEAR_METRES > metres]
                verdicts[unsettled] = _UNCLEAR
            yield Outcome(
                _pieces(records[block], best.take(verdicts[best.points] == _PLACED), whole)
            )
            has_failed = verdicts != _PLACED
            block = block[has_failed]
        if (by_distance := np.isin(verdicts, (_OTHER_ROAD, _OTHER_WAY))).any():
            fits = _nearest_first(fits, by_distance)
        candidates = _candidates(graph, fits, has_failed, whole)
        yield Outcome(failures=failures_of(records[block], texts[verdicts[has_failed]], candidates))


def _judge(fits: Fits, count: int, most: float) -> tuple[Ints, Fits]:
    """Return what becomes of each point, and the best fit of those that have one."""
    suitable = fits.take(fits.are_open & fits.are_ahead)
    is_best = run_starts(suitable.points)
    best = suitable.take(is_best)
    first = best.take(is_best.cumsum() - 1)

    at_node = (suitable.shares == 0) | (suitable.shares == 1)
    is_beyond_junction = (suitable.chains != first.chains) & (
        suitable.misfits < np.hypot(first.misfits, JUNCTION_METRES)
    )
    is_as_near = suitable.misfits <= AS_NEAR_TIMES * first.misfits + AS_NEAR_METRES
    is_rival = ~is_best & np.where(at_node, is_beyond_junction, is_as_near)

    chosen = least(best.points, best.distances, count)
    to_open = least(fits.points[fits.are_open], fits.distances[fits.are_open], count)
    to_any = least(fits.points, fits.distances, count)
    faults = {
        _OTHER_ROAD: (to_any <= most) & (to_open > to_any + NEARER_METRES),
        _FAR: to_open > most,
        _OTHER_WAY: chosen > np.minimum(most, to_open + NEARER_METRES),
        _UNCLEAR: np.bincount(suitable.points[is_rival], minlength=count) > 0,
    }
    return np.select(list(faults.values()), list(faults), _PLACED), best


def _pieces(records: Ints, fits: Fits, whole: bool) -> pa.Table:
    place = {} if whole else {"start": fits.shares, "end": fits.shares}
    return pieces_of(
        records[fits.points], fits.ids, fits.directions, distance=fits.distances, **place
    )


def _nearest_first(fits: Fits, chosen: Mask) -> Fits:
    """A point that is on an unsuitable road more likely belongs there than to one far away."""
    is_nearest = fits.distances == least(fits.points, fits.distances, len(chosen))[fits.points]
    return fits.take(np.lexsort((~(is_nearest & chosen[fits.points]), fits.points)))


def _candidates(graph: Unpacked, fits: Fits, has_failed: Mask, whole: bool) -> list[bytes]:
    """Return as JSON the best roads of each failed point. The nearest is always among them."""
    fits = fits.take(has_failed[fits.points])
    ranks = np.arange(len(fits.points)) - fits.points.searchsorted(fits.points)
    is_nearest = fits.distances == least(fits.points, fits.distances, len(has_failed))[fits.points]
    is_listed = (ranks < _MOST_CANDIDATES) & fits.are_open & fits.are_ahead
    fits = fits.take(is_listed | is_nearest)
    pieces = _pieces(np.arange(len(has_failed)), fits, whole)
    described = stretches_of(pieces), streets_of(graph, pieces), fits.distances.tolist()
    listed = [
        candidate([stretch], [street], metres)
        for stretch, street, metres in zip(*described, strict=True)
    ]
    cuts = [*fits.points.searchsorted(np.flatnonzero(has_failed)).tolist(), len(listed)]
    return [orjson.dumps(listed[start:stop]) for start, stop in pairwise(cuts)]
