"""Matching redrawn roads by where they lie.

Only what is still unmatched in both versions takes part, so a road that is gone cannot land on
a neighbour that was there before. The rest is cut into cells of a few metres, and:

1. Two cells are candidates if they lie side by side, point the same way, and may be one road.
2. They match if each is the other's nearest, and no other road is nearly as near to either.
3. A row of matches counts if it is long, or covers most of what was left of a segment.
4. Its ends are drawn out to the segments' ends, or to the next match, if those are close.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import shapely
from scipy.spatial import KDTree

from graphium.graph.columnar.arrays import Floats, Ints, Mask, least, runs
from graphium.graph.columnar.lists import spread
from graphium.graph.geometry.distance import metres_per_unit
from graphium.graph.lineage.axis import METRE, distance
from graphium.graph.lineage.by_nodes import GEOMETRY, Side
from graphium.graph.lineage.likeness import FURTHEST, reach
from graphium.graph.lineage.stretches import JUNCTION_SHIFT, Stretches

_CELL = 5 * METRE
_LEAST_COSINE = np.cos(np.radians(40))
_LONG = 25 * METRE
_MAX_PIECE = 200_000 * METRE
_CROWD = 200
"""Cells in a cube of 20 m: a kilometre of road."""
_BLOCK = 50_000 * _CELL


@dataclass(frozen=True)
class _Pieces:
    """The unmatched parts of segments."""

    side: Side
    start: Ints
    end: Ints
    segments: Ints
    boxes: shapely.STRtree

    @classmethod
    def of(cls, side: Side) -> Self:
        steps, axis = side.free, side.axis
        firsts, lasts = runs(np.diff(steps) == 1, len(steps))
        start, end = axis.along[steps[firsts]], axis.along[steps[lasts] + 1]
        usable = end - start <= _MAX_PIECE
        segments = axis.lines.owners[steps[firsts[usable]]]
        west, south, east, north = axis.lines.bounds()[segments].T.astype(float)
        wide, high = (FURTHEST / unit for unit in metres_per_unit(np.maximum(-south, north)))
        boxes = shapely.box(west - wide, south - high, east + wide, north + high)
        return cls(side, start[usable], end[usable], segments, shapely.STRtree(boxes))

    def near(self, other: Self, pieces: Ints) -> Ints:
        return np.asarray(np.unique(self.boxes.query(other.boxes.geometries[pieces])[1]))


@dataclass(frozen=True)
class _Cells:
    pieces: Ints
    along: Floats
    half: Floats
    """Half the length, in units of the axis."""
    centres: Floats
    headings: Floats

    @classmethod
    def of(cls, all_pieces: _Pieces, chosen: Ints) -> Self:
        start, lengths = all_pieces.start[chosen], (all_pieces.end - all_pieces.start)[chosen]
        counts = np.maximum(-(-lengths // _CELL), 2)
        owners, numbers = spread(np.zeros_like(counts), counts)
        half = (lengths / counts / 2)[owners]
        along = start[owners] + (2 * numbers + 1) * half
        back, ahead = (all_pieces.side.axis.located(along + way * half * 0.99) for way in (-1, 1))
        headings = (ahead - back) / np.maximum(distance(ahead, back), 1e-9)[:, None]
        return cls(chosen[owners], along, half, (ahead + back) / 2, headings)


def same_course(old_side: Side, new_side: Side) -> Stretches:
    old, new = _Pieces.of(old_side), _Pieces.of(new_side)
    found = [_matched_cells(old, new, block) for block in _blocks(old, new)]
    pieces, new_pieces, along, new_along, half, sign = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(along)
    pieces, new_pieces, along, new_along, half, sign = (
        column[order] for column in (pieces, new_pieces, along, new_along, half, sign)
    )

    step, new_step = np.diff(along), np.diff(new_along) * sign[1:]
    goes_on = (np.diff(pieces) == 0) & (np.diff(new_pieces) == 0) & (np.diff(sign) == 0)
    goes_on &= (step <= 2 * _LONG) & (new_step > -_CELL) & (abs(new_step - step) <= _LONG)
    firsts, lasts = runs(goes_on, len(along))
    low, high = new.start[new_pieces[firsts]], new.end[new_pieces[firsts]]
    rows = Stretches(
        _whole(along[firsts] - half[firsts]),
        _whole(along[lasts] + half[lasts]),
        np.clip(_whole(new_along[firsts] - (sign * half)[firsts]), low, high),
        np.clip(_whole(new_along[lasts] + (sign * half)[lasts]), low, high),
        np.full(len(firsts), GEOMETRY),
    )
    covered = np.minimum(
        (lasts - firsts + 1) * 2 * half[firsts], abs(rows.new_end - rows.new_start)
    )
    shorter = np.minimum((old.end - old.start)[pieces[firsts]], high - low)
    counts = (covered >= np.minimum(_LONG, 0.6 * shorter)) & (rows.flipped == (sign[firsts] < 0))
    rows = _drawn_out(rows[counts & (rows.start < rows.end)], old)
    rows = _drawn_out(rows.inverse(), new).inverse()
    return _following(rows, _whole(along), _whole(new_along))


def _blocks(old: _Pieces, new: _Pieces) -> Iterator[Ints]:
    """Yield the old pieces that have a new one near, a limited length and area at a time."""
    pieces = old.near(new, np.arange(len(new.start)))
    west, south = shapely.bounds(old.boxes.geometries[pieces]).T[:2]
    pieces = pieces[np.lexsort((west, south // 1e6))]
    blocks = np.cumsum((old.end - old.start)[pieces]) // _BLOCK
    yield from np.split(pieces, np.flatnonzero(np.diff(blocks)) + 1)


def _matched_cells(old: _Pieces, new: _Pieces, block: Ints) -> tuple[np.ndarray, ...]:
    """Return the piece and place of matched cells in both versions, half their length, and sign."""
    nearby = new.near(old, block)
    before, after = _Cells.of(old, old.near(new, nearby)), _Cells.of(new, nearby)
    at, new_at, metres = _neighbours(before, after)
    cosine = np.einsum("ij,ij->i", before.headings[at], after.headings[new_at])
    aligned = abs(cosine) >= _LEAST_COSINE
    at, new_at, cosine, metres = at[aligned], new_at[aligned], cosine[aligned], metres[aligned]
    allowed = reach(
        old.side.traits[old.segments[before.pieces[at]]],
        new.side.traits[new.segments[after.pieces[new_at]]],
        cosine < 0,
    )
    possible = allowed > 0
    at, new_at = at[possible], new_at[possible]
    cosine, metres, allowed = cosine[possible], metres[possible], allowed[possible]

    best, feet = _sole_nearest(before, after, at, new_at, metres, allowed)
    best_back, feet_back = _sole_nearest(after, before, new_at, at, metres, allowed)
    cells = np.flatnonzero((best >= 0) & np.isin(before.pieces, block))
    pair = best[cells]
    back = best_back[new_at[pair]]
    mutual = (back >= 0) & (before.pieces[at[back]] == before.pieces[cells])
    mutual &= abs(feet_back[back] - before.along[cells]) <= _LONG
    cells, pair = cells[mutual], pair[mutual]
    return (
        *(before.pieces[cells], after.pieces[new_at[pair]], before.along[cells], feet[pair]),
        *(before.half[cells], np.sign(cosine[pair])),
    )


def _neighbours(old: _Cells, new: _Cells) -> tuple[Ints, Ints, Floats]:
    """Return the cells within reach of each other, and how far apart they are.

    Cells in a heap of roads are left out: they could match nothing, and make countless pairs.
    """
    before, after = _uncrowded(old), _uncrowded(new)
    old_tree = KDTree(old.centres[before], balanced_tree=False)
    new_tree = KDTree(new.centres[after], balanced_tree=False)
    pairs = old_tree.sparse_distance_matrix(new_tree, FURTHEST, output_type="ndarray")
    return before[pairs["i"]], after[pairs["j"]], pairs["v"]


def _uncrowded(cells: _Cells) -> Ints:
    cubes = (cells.centres // FURTHEST).astype(np.int64) @ np.array([1 << 42, 1 << 21, 1])
    _, owners, counts = np.unique(cubes, return_inverse=True, return_counts=True)
    return np.flatnonzero(counts[owners] <= _CROWD)


def _sole_nearest(
    here: _Cells, there: _Cells, at: Ints, there_at: Ints, metres: Floats, allowed: Floats
) -> tuple[Ints, Floats]:
    """Return for each cell its pair without a rival, or -1, and for each pair where it lands."""
    offsets = here.centres[at] - there.centres[there_at]
    ahead = np.einsum("ij,ij->i", offsets, there.headings[there_at]) * METRE
    beyond = np.maximum(abs(ahead) - there.half[there_at], 0)
    aside = np.sqrt(np.maximum(metres**2 - (ahead / METRE) ** 2, 0) + (beyond / METRE) ** 2)
    feet = there.along[there_at] + ahead
    # On the outside of a bend, the cells leave a gap that widens with the distance.
    aside[beyond > METRE * (0.5 + aside / 3)] = np.inf

    nearest = least(at, aside, len(here.along))[at]
    best = np.full(len(here.along), -1)
    winners = np.flatnonzero((aside == nearest) & (aside <= allowed))
    best[at[winners]] = winners
    elsewhere = there.pieces[there_at] != there.pieces[there_at[best[at]]]
    elsewhere |= abs(feet - feet[best[at]]) > _LONG
    best[at[elsewhere & (beyond == 0) & (aside < 2 * nearest + 2)]] = -1
    return best, feet


def _drawn_out(rows: Stretches, here: _Pieces) -> Stretches:
    """Close the small gaps, and remove the overlaps, that stretches leave on one version's axis."""
    rows = Stretches.joined(rows)
    rows = rows[_is_beyond_the_last(rows)]
    pieces = np.searchsorted(here.start, rows.start, "right") - 1
    low, high = here.start[pieces], here.end[pieces]
    shared = np.diff(pieces) == 0
    gaps = rows.start[1:] - rows.end[:-1]
    middles = rows.end[:-1] + gaps // 2
    low[1:][shared] = np.where(gaps <= JUNCTION_SHIFT, middles, rows.start[1:])[shared]
    high[:-1][shared] = np.where(gaps <= JUNCTION_SHIFT, middles, rows.end[:-1])[shared]
    slack = JUNCTION_SHIFT + _CELL
    start = np.where(rows.start - low <= slack, low, rows.start)
    end = np.where(high - rows.end <= slack, high, rows.end)
    return replace(rows, start=start, end=end)[start < end]


def _is_beyond_the_last(rows: Stretches) -> Mask:
    """Mark the stretches that do not lie wholly within an earlier one."""
    return np.asarray(rows.end > np.append(-1, np.maximum.accumulate(rows.end)[:-1]))


def _following(rows: Stretches, along: Ints, new_along: Ints) -> Stretches:
    """Cut stretches at their matched cells, so that places between their ends stay in place."""
    owners, at = rows.containing(along)
    new_at, holders = new_along[np.searchsorted(along, at)], rows[owners]
    ahead = np.where(holders.flipped, -1, 1) * (new_at - holders.new_start)
    lengths = abs(rows.new_end - rows.new_start)
    margins = [at - holders.start, holders.end - at, ahead, lengths[owners] - ahead]
    inside = np.flatnonzero(np.min(margins, axis=0) > _LONG)[::4]
    progress = ((np.cumsum(lengths) - lengths)[owners] + ahead)[inside]
    inside = inside[progress > np.append(-1, np.maximum.accumulate(progress)[:-1])]
    return rows.divided(owners[inside], at[inside], new_at[inside])


def _whole(along: Floats) -> Ints:
    return np.rint(along).astype(np.int64)
