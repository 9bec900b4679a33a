"""Matching roads by the nodes that two versions have in common."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints, Mask, is_among, least, runs
from graphium.graph.columnar.lists import equal_pairs
from graphium.graph.lineage.axis import METRE, NO_NODE, LinearAxis, distance
from graphium.graph.lineage.likeness import Traits, reach
from graphium.graph.lineage.stretches import Stretches, deviation

UNCHANGED, NODES, POINTS, ENDS, GEOMETRY = range(5)

_NODE_MOVE = 100.0
_LONE_NODE_MOVE = 1000.0
"""In metres, for a node whose neighbour stayed."""
_WAY_MOVE = 100.0
_MAX_RIVALS = 8


@dataclass(frozen=True)
class Side:
    """One version's part in the matching."""

    axis: LinearAxis
    traits: Traits
    keys: Ints
    """For each point, the spot where it was in the old version."""
    is_free: Mask
    """For each point, whether the step from it has yet to be matched. Matching clears it."""

    @property
    def free(self) -> Ints:
        return self.axis.steps[self.is_free[self.axis.steps]]


def former_spots(old: LinearAxis, new: LinearAxis) -> Ints | None:
    """Return where each new point was before, or None if the versions number nodes differently.

    A node has moved only if it stayed near, and neither took another's spot nor left it its own.
    """
    order = np.argsort(old.nodes, kind="stable")
    known = old.nodes[order]
    here = np.flatnonzero(is_among(new.nodes, known) & (new.nodes != NO_NODE))
    there = order[np.searchsorted(known, new.nodes[here])]
    moved = old.spots[there] != new.spots[here]
    is_near = np.zeros(len(new.nodes), bool)
    is_near[here[~moved]] = True
    here, there = here[moved], there[moved]

    swapped = is_among(new.spots[here], np.sort(old.spots))
    swapped |= is_among(old.spots[there], np.sort(new.spots))
    if swapped.sum() > is_near.sum() + (~swapped).sum() // 10:
        return None
    metres = np.where(swapped, np.inf, distance(old.cartesian(there), new.cartesian(here)))
    is_near[here] = metres <= _NODE_MOVE
    held = np.append(new.steps[is_near[new.steps + 1]], new.steps[is_near[new.steps]] + 1)
    is_held = is_among(new.nodes[here], np.sort(new.nodes[held]))
    same = metres <= np.where(is_held, _LONE_NODE_MOVE, _NODE_MOVE)
    spots = new.spots.copy()
    spots[here[same]] = old.spots[there[same]]
    return spots


def same_steps(old: Side, new: Side) -> Stretches:
    """Match steps that join the same two points.

    Roads may lie on top of each other, so the clues are tried from the strongest to none, and
    each settles only the steps that it leaves without a rival.
    """
    found = []
    for clue in _CLUES:
        before, after = old.free, new.free
        starts, ends = np.append(after, after + 1), np.append(after + 1, after)
        at, new_at = _all_pairs(
            _hashed(old.keys[before], old.keys[before + 1], *clue(old, before, before + 1)),
            _hashed(new.keys[starts], new.keys[ends], *clue(new, starts, ends)),
            limit=1,
        )
        before, starts, ends = before[at], starts[new_at], ends[new_at]
        old.is_free[before] = new.is_free[np.minimum(starts, ends)] = False
        nodes, along, new_along = old.axis.nodes[before], old.axis.along, new.axis.along
        by = np.where((nodes == new.axis.nodes[starts]) & (nodes != NO_NODE), NODES, POINTS)
        found.append(
            Stretches(along[before], along[before + 1], new_along[starts], new_along[ends], by)
        )
    return Stretches.joined(*found)


def same_ends(old: Side, new: Side, *, in_one_way: bool) -> Stretches:
    """Match what was drawn anew between two points that are still there."""
    keys, new_keys = (
        _hashed(side.keys, side.traits.way[side.axis.lines.owners] * in_one_way)
        for side in (old, new)
    )
    first, last = _between_anchors(old, keys, new_keys[np.append(new.free, new.free + 1)])
    low, high = _between_anchors(new, new_keys, keys[np.append(old.free, old.free + 1)])
    starts, ends = np.append(low, high), np.append(high, low)
    at, new_at = _all_pairs(
        _hashed(keys[first], keys[last]), _hashed(new_keys[starts], new_keys[ends])
    )
    first, last, starts, ends = first[at], last[at], starts[new_at], ends[new_at]
    along, new_along = old.axis.along, new.axis.along
    found = Stretches(
        along[first], along[last], new_along[starts], new_along[ends], np.full(len(at), ENDS)
    )

    traits = old.traits[old.axis.lines.owners[first]], new.traits[new.axis.lines.owners[starts]]
    allowed = reach(*traits, found.flipped)
    if in_one_way:
        leeway = np.minimum((found.end - found.start) / METRE / 2, _WAY_MOVE)
        allowed = np.where(allowed > 0, np.maximum(allowed, leeway), 0)
    moved = np.where(allowed > 0, deviation(found, old.axis, new.axis), np.inf)
    sure = (moved <= allowed) & _is_clear(at, moved) & _is_clear(new_at % max(len(low), 1), moved)
    found = found[sure]
    for side, each in ((old, found), (new, found.inverse())):
        edges = np.zeros(len(side.keys) + 1, np.int64)
        np.add.at(edges, np.searchsorted(side.axis.along, each.start), 1)
        np.add.at(edges, np.searchsorted(side.axis.along, each.end), -1)
        side.is_free[np.cumsum(edges)[:-1] > 0] = False
    return found


def _nodes(side: Side, starts: Ints, ends: Ints) -> list[Ints]:
    return [side.axis.nodes[starts], side.axis.nodes[ends]]


def _way(side: Side, starts: Ints, ends: Ints) -> list[Ints]:
    return [side.traits.way[side.axis.lines.owners[starts]]]


def _course(side: Side, starts: Ints, ends: Ints) -> list[Ints]:
    return [ends - starts]


def _level(side: Side, starts: Ints, ends: Ints) -> list[Ints]:
    owners = side.axis.lines.owners[starts]
    return [side.traits.structure[owners], side.traits.layer[owners]]


def _look(side: Side, starts: Ints, ends: Ints) -> list[Ints]:
    traits = side.traits[side.axis.lines.owners[starts]]
    return [traits.structure, traits.layer, traits.kind, traits.name, traits.flow * (ends - starts)]


_Clue = Callable[[Side, Ints, Ints], list[Ints]]


def _all_of(*clues: _Clue) -> _Clue:
    return lambda side, starts, ends: [part for clue in clues for part in clue(side, starts, ends)]


_CLUES = [
    _all_of(_nodes, _way, _course),
    _all_of(_way, _course),
    _all_of(_look, _course),
    _way,
    _look,
    _nodes,
    _level,
    _all_of(),
]


def _between_anchors(side: Side, keys: Ints, other_keys: Ints) -> tuple[Ints, Ints]:
    """Return the first and last point of each unmatched run from one shared point to the next."""
    steps, along, anchors = side.free, side.axis.along, np.sort(other_keys)
    starts_at_one, ends_at_one = is_among(keys[steps], anchors), is_among(keys[steps + 1], anchors)
    goes_on = (along[steps[:-1] + 1] == along[steps[1:]]) & ~ends_at_one[:-1]
    firsts, lasts = runs(goes_on, len(steps))
    anchored = starts_at_one[firsts] & ends_at_one[lasts]
    return steps[firsts[anchored]], steps[lasts[anchored]] + 1


def _is_clear(groups: Ints, metres: Floats) -> Mask:
    """Mark in each group the nearest candidate, if all others are much further."""
    count = int(groups.max(initial=0)) + 1
    close = metres <= 2 * least(groups, metres, count)[groups] + 1
    return np.asarray(close & (np.bincount(groups[close], minlength=count)[groups] == 1))


def _hashed(*columns: Ints) -> Ints:
    bits = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        bits = (bits + column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        bits ^= bits >> np.uint64(29)
    return bits.view(np.int64)


def _rare(keys: Ints, limit: int) -> Ints:
    """Return the positions of the keys that occur at most so often, by rising key."""
    order = np.argsort(keys)
    firsts, lasts = runs(keys[order[1:]] == keys[order[:-1]], len(keys))
    counts = lasts - firsts + 1
    return order[np.repeat(counts <= limit, counts)]


def _all_pairs(old: Ints, new: Ints, limit: int = _MAX_RIVALS) -> tuple[Ints, Ints]:
    before, after = _rare(old, limit), _rare(new, limit)
    at, new_at = equal_pairs(old[before], new[after])
    return before[at], after[new_at]
