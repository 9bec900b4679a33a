"""Matched stretches: an interval on the old roads' axis, spread evenly over one on the new."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints, Mask, least, runs
from graphium.graph.columnar.lists import spread
from graphium.graph.lineage.axis import METRE, LinearAxis, distance

JUNCTION_SHIFT = 12 * METRE
"""How far a junction may move along a road and still be taken for the same."""

_PRECISION = METRE // 4


@dataclass(frozen=True)
class Stretches:
    """`start` lies before `end`. `new_end` lies before `new_start` if the direction flipped."""

    start: Ints
    end: Ints
    new_start: Ints
    new_end: Ints
    by: Ints
    """How each was matched: the higher, the weaker the evidence."""

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        """Return all the stretches, in the order of the old axis."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        whole = cls(*map(np.concatenate, columns))
        return whole[np.argsort(whole.start, kind="stable")]

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: Ints | Mask) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    @property
    def flipped(self) -> Mask:
        return self.new_end < self.new_start

    @property
    def new_low(self) -> Ints:
        return np.minimum(self.new_start, self.new_end)

    def inverse(self) -> Self:
        """Return the same stretches, leading from the new roads to the old."""
        return type(self)(
            self.new_low,
            np.maximum(self.new_start, self.new_end),
            np.where(self.flipped, self.end, self.start),
            np.where(self.flipped, self.start, self.end),
            self.by,
        )

    def onward(self, along: Ints) -> Ints:
        """Return the new place of one old place in each stretch."""
        share = (along - self.start) / (self.end - self.start)
        ahead = np.rint(share * (self.new_end - self.new_start)).astype(np.int64)
        return np.asarray(self.new_start + ahead)

    def containing(self, marks: Ints) -> tuple[Ints, Ints]:
        """Return the stretch and the value of each of some rising marks that lies inside one."""
        firsts = np.searchsorted(marks, self.start, "right")
        owners, at = spread(firsts, np.searchsorted(marks, self.end) - firsts)
        return owners, marks[at]

    def divided(self, owners: Ints, at: Ints, new_at: Ints) -> Self:
        """Cut stretches at places inside them, which are given in rising order for each."""
        parents = np.repeat(np.arange(len(self)), np.bincount(owners, minlength=len(self)) + 1)
        parts, before = self[parents], owners + np.arange(len(owners))
        parts.end[before] = parts.start[before + 1] = at
        parts.new_end[before] = parts.new_start[before + 1] = new_at
        return parts[(parts.start < parts.end) & (parts.new_start != parts.new_end)]


def deviation(stretches: Stretches, old: LinearAxis, new: LinearAxis) -> Floats:
    """Return the most metres that each stretch moves any of its points."""
    worst = np.zeros(len(stretches))
    for each, here, there in ((stretches, old, new), (stretches.inverse(), new, old)):
        owners, at = each.containing(here.along)
        owners = np.append(owners, np.tile(np.arange(len(each)), 2))
        at = np.concatenate([at, each.start, each.end])
        moved = distance(here.located(at), there.located(each[owners].onward(at)))
        np.maximum.at(worst, owners, moved)
    return worst


def within_segments(stretches: Stretches, old: LinearAxis, new: LinearAxis) -> Stretches:
    """Cut stretches where a segment ends, in either version."""
    # Junctions that nearly agree are made to agree, or a record would spill on to the next road.
    owners, at = stretches.containing(old.starts)
    holders = stretches[owners]
    estimate = holders.onward(at)
    new_at, inverse = _nearest(new.starts, estimate), holders.inverse()
    agree = (inverse.start < new_at) & (new_at < inverse.end)
    agree &= (abs(new_at - estimate) <= JUNCTION_SHIFT) & (
        _nearest(old.starts, inverse.onward(new_at)) == at
    )
    stretches = stretches.divided(owners[agree], at[agree], new_at[agree])

    for axis in (old, new):
        owners, at = stretches.containing(axis.starts)
        stretches = stretches.divided(owners, at, stretches[owners].onward(at)).inverse()
    return Stretches.joined(stretches)


def simplified(stretches: Stretches, old: LinearAxis, new: LinearAxis) -> Stretches:
    """Join neighbours on the same two segments, where that moves no place noticeably."""
    joins = (
        (stretches.end[:-1] == stretches.start[1:])
        & (stretches.new_end[:-1] == stretches.new_start[1:])
        & (np.diff(old.segment_at(stretches.start)) == 0)
        & (np.diff(new.segment_at(stretches.new_low)) == 0)
    )
    done = []
    while True:  # as Douglas and Peucker do, for all lines at once
        firsts, lasts = runs(joins, len(stretches))
        owners = np.repeat(np.arange(len(firsts)), lasts - firsts + 1)
        whole = Stretches(
            stretches.start[firsts],
            stretches.end[lasts],
            stretches.new_start[firsts],
            stretches.new_end[lasts],
            np.maximum.reduceat(stretches.by, firsts),
        )
        error = abs(whole[owners].onward(stretches.end) - stretches.new_end).astype(float)
        worst = -least(owners, -error, len(whole))
        done.append(whole[worst <= _PRECISION])
        rough = (worst > _PRECISION)[owners]
        if not rough.any():
            return Stretches.joined(*done)
        joins = (np.append(joins, False) & (error < worst[owners]))[rough][:-1]
        stretches = stretches[rough]


def _nearest(rising: Ints, values: Ints) -> Ints:
    after = np.searchsorted(rising, values)
    low, high = rising.take(after - 1, mode="clip"), rising.take(after, mode="clip")
    return np.where(values - low <= high - values, low, high)
