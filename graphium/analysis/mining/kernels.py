"""The inner loops of exploration. They allocate nothing.

An unsigned index spares the test for one that counts from the end.
"""

import numpy as np

from graphium.analysis.mining.graph import Graph, Numbers
from graphium.analysis.mining.growth import Lists
from graphium.util.jit import compiled

BUCKETS = 1 << 16
_SCATTER = 0x2545_F491_4F6C_DD1D
PARENT, LABEL, STEP, NEXT = range(4)
"""The columns of the table of shapes. `NEXT` chains those of a bucket, and row 0 is no shape."""


@compiled
def extend(
    lists: Lists,
    parents: Numbers,
    parent_shapes: Numbers,
    start: int,
    enough: int,
    steps: Numbers,
    buckets: Numbers,
    shapes: Numbers,
    used: int,
    children: Numbers,
    counts: Numbers,
) -> tuple[int, int, int]:
    """List the children of the parents from `start` on, until there are `enough`.

    `children` has three rows: the parent, the new item and the shape. Unless `counts` is empty,
    they are only counted there by shape, until there are `enough` new shapes. `steps` is all 0
    before and after. Returns the next parent, the children listed, and the rows of `shapes` used.

    An embedding is found only in the order that starts at its lowest item and always adds the
    lowest one that touches. So a new item must be higher than the first, and than all that were
    added since it began to touch.
    """
    owned, offsets, members, links, bits, labels, cliques = lists
    size, sides = parents.shape[1], owned.shape[1]
    row, count, most_used = start, 0, used + enough
    while True:
        is_done = row == len(parents) or count >= enough or used >= most_used
        same = 0  # Neighbouring parents mostly begin alike, and that part of `steps` can stay.
        while row > start and not is_done and parents[row, same] == parents[row - 1, same]:
            same += 1
        for marked in range(max(row - 1, start), row + (not is_done)):
            for position in range(same, size):
                for side in range(sides):
                    unit = (1 if marked == row else -1) << (position * sides + side) * bits
                    own = owned[parents[marked, position], side]
                    for slot in range(np.uint64(offsets[own]), np.uint64(offsets[own + 1])):
                        steps[np.uint64(members[slot])] += links[slot] * unit
        if is_done:
            return row, count, used

        floor, end = -1 if cliques else parents[row, 0], count
        for position in range(size - 1, size - 2 if cliques else -1, -1):
            for side in range(sides):
                earlier = 0 if cliques else (1 << (position * sides + side) * bits) - 1
                own = owned[parents[row, position], side]
                for entry in range(offsets[own + 1] - 1, offsets[own] - 1, -1):
                    item = members[np.uint64(entry)]
                    if item <= floor:
                        break
                    children[1, np.uint64(end)] = item
                    end += steps[np.uint64(item)] & earlier == 0
            floor = max(floor, parents[row, position])

        parent, at = parent_shapes[row], count
        while at < end:  # once for each run of new items that give the same shape
            first, step, label = at, steps[children[1, at]], labels[children[1, at]]
            while at < end:
                item = children[1, np.uint64(at)]
                if steps[np.uint64(item)] != step or labels[np.uint64(item)] != label:
                    break
                at += 1
            linked = 0 if cliques else size
            while linked < size and step >> linked * bits & (1 << bits) - 1:
                linked += 1
            if linked < size:
                continue
            mixed = ((parent * 1_000_003 + label) * 998_244_353 + step) * _SCATTER
            bucket = mixed >> 48 & BUCKETS - 1
            shape = buckets[bucket]
            while shape and (
                shapes[shape, STEP] != step
                or shapes[shape, PARENT] != parent
                or shapes[shape, LABEL] != label
            ):
                shape = shapes[shape, NEXT]
            if not shape:
                shape, used = used, used + 1
                shapes[shape, PARENT], shapes[shape, LABEL] = parent, label
                shapes[shape, STEP], shapes[shape, NEXT] = step, buckets[bucket]
                buckets[bucket] = shape
            if len(counts):
                counts[shape] += at - first
                continue
            for child in range(first, at):
                children[0, count], children[1, count] = row, children[1, child]
                children[2, count] = shape
                count += 1
        row += 1


@compiled
def spell_out(
    graph: Graph,
    lists: Lists,
    children: Numbers,
    shapes: Numbers,
    parents: Numbers,
    parent_others: Numbers,
    items: Numbers,
    others: Numbers,
) -> None:
    """Fill a row of `items` and of `others` for each child.

    The others are the edges that its vertices induce, or the vertices that its edges do. A row of
    them starts with their number, unless it has no room for anything.
    """
    size, bits, by_edge = parents.shape[1], lists.link_bits, lists.owned.shape[1] == 2
    ends, offsets, neighbours, incident = (
        graph.ends,
        graph.offsets,
        graph.neighbours,
        graph.incident,
    )
    for child in range(len(items)):
        row, item = children[0, child], children[1, child]
        for position in range(size):
            items[child, position] = parents[row, position]
        items[child, size] = item
        if not others.shape[1]:
            continue
        count = parent_others[row, 0]
        for at in range(1, count + 1):
            others[child, at] = parent_others[row, at]
        if by_edge:
            for side in range(2):
                is_new = True
                for at in range(1, count + 1):
                    is_new &= others[child, at] != ends[item, side]
                if is_new:
                    count += 1
                    others[child, count] = ends[item, side]
        else:
            step = shapes[children[2, child], STEP]
            for position in range(size):
                if step >> position * bits & (1 << bits) - 1:
                    old = parents[row, position]
                    slot = first_slot(neighbours, offsets[item], offsets[item + 1], old)
                    while slot < offsets[item + 1] and neighbours[slot] == old:
                        count += 1
                        others[child, count] = incident[slot]
                        slot += 1
        others[child, 0] = count


@compiled
def first_slot(members: Numbers, low: int, high: int, wanted: int) -> int:
    """Return where a sorted stretch of members first reaches a value, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        if members[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low
