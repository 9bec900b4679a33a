"""A pattern's support: the fewest distinct vertices that any of its positions can be put on.

It takes one witness for each vertex and position, which is far less than all embeddings.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from graphium.analysis.mining.graph import Numbers
from graphium.analysis.mining.growth import Growth, Lists
from graphium.analysis.mining.kernels import first_slot
from graphium.analysis.mining.patterns import Pattern
from graphium.graph.columnar.arrays import Mask
from graphium.util.jit import compiled

_OPEN, _WITNESSED, _RULED_OUT = range(3)


class _Plan(NamedTuple):
    labels: Numbers
    degrees: Numbers
    needs: Numbers
    """For each two positions 0, or the row of `fits` for the edges between them."""
    fits: Mask
    """Which of the graph's bundles hold those edges."""
    orders: Numbers
    """For each position an order of all that starts at it, and in which each touches an earlier."""
    anchors: Numbers
    """Those earlier ones."""


def support(growth: Growth, pattern: Pattern, least: int) -> int:
    """Return the support in a graph that grows by vertex, or 0 if it is below `least`."""
    size = len(pattern.labels)
    states = np.zeros((size, len(growth.lists.labels)), np.int8)
    scratch = np.zeros((2, size), np.int64)
    return _support(growth.lists, _plan(growth, pattern), least, states, *scratch)


def _plan(growth: Growth, pattern: Pattern) -> _Plan:
    links, size = pattern.links(), len(pattern.labels)
    needed = sorted({(), *(bundle for own in links for bundle in own.values())})
    held = [Counter(bundle) for bundle in growth.bundles]
    orders = [_order(links, first) for first in range(size)]
    return _Plan(
        labels=np.array([growth.labels.index((label,)) for label in pattern.labels]),
        degrees=np.array([len(own) for own in links]),
        needs=np.array([[needed.index(own.get(at, ())) for at in range(size)] for own in links]),
        fits=np.array([[need <= bundle for bundle in held] for need in map(Counter, needed)]),
        orders=np.array(orders),
        anchors=np.array(
            [[next(old for old in order if old in links[new]) for new in order] for order in orders]
        ),
    )


def _order(links: list[dict[int, tuple[int, ...]]], first: int) -> list[int]:
    """Take the position with the most conditions next, so that a search fails early."""
    order = [first]
    while rest := [at for at in range(len(links)) if at not in order]:
        order.append(max(rest, key=lambda at: (len(links[at].keys() & order), len(links[at]))))
    return order


@compiled
def _support(
    lists: Lists, plan: _Plan, least: int, states: np.ndarray, images: Numbers, slots: Numbers
) -> int:
    offsets, members, links = lists.offsets, lists.members, lists.links
    labels, degrees, needs, fits, orders, anchors = plan
    size, vertices = states.shape
    for position in range(size):
        for vertex in range(vertices):
            degree = offsets[vertex + 1] - offsets[vertex]
            if lists.labels[vertex] != labels[position] or degree < degrees[position]:
                states[position, vertex] = _RULED_OUT

    fewest = vertices
    for first in range(size):
        possible = witnessed = 0
        for vertex in range(vertices):
            possible += states[first, vertex] != _RULED_OUT
        for vertex in range(vertices):
            if possible < least or witnessed == fewest:
                break
            if states[first, vertex] != _OPEN:
                witnessed += states[first, vertex] == _WITNESSED
                continue
            images[first], depth, slots[1] = vertex, 1, offsets[vertex]
            while 0 < depth < size:
                position, anchor = orders[first, depth], anchors[first, depth]
                slot = slots[depth]
                if slot == offsets[images[anchor] + 1]:
                    depth -= 1
                    continue
                slots[depth], image = slot + 1, members[slot]
                holds = states[position, image] != _RULED_OUT
                holds &= fits[needs[position, anchor], links[slot]]
                for before in range(depth):
                    if not holds:
                        break
                    old = orders[first, before]
                    holds = images[old] != image
                    if holds and old != anchor and needs[position, old]:
                        end = offsets[image + 1]
                        slot = first_slot(members, offsets[image], end, images[old])
                        holds = slot < end and members[slot] == images[old]
                        holds = holds and fits[needs[position, old], links[slot]]
                if holds:
                    images[position], depth = image, depth + 1
                    if depth < size:
                        slots[depth] = offsets[images[anchors[first, depth]]]
            if depth:
                witnessed += 1
                for position in range(size):
                    states[position, images[position]] = _WITNESSED
            else:
                states[first, vertex] = _RULED_OUT
                possible -= 1
        if witnessed < least:
            return 0
        fewest = witnessed
    return int(fewest)
