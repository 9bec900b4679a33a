"""What is connected to what: the islands, and the areas behind restricted roads.

A route uses roads below `Use.THROUGH` only at the start and the end of a leg. An ordinary street
behind a private gate could then never be reached, so it counts as private too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, Mask, components
from graphium.routing.building.states import Roads
from graphium.routing.connectivity import Connectivity, strong_components
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.turns import Links

MAIN_STATES = 2000
"""Through roads that form a component of this many states are a network in their own right."""


class Areas(NamedTuple):
    use: NDArray[np.uint8]
    island: NDArray[np.int32]


def find_areas(links: Links, turn_use: NDArray[np.uint8], roads: Roads) -> Areas:
    """Return the use and the weak component of each state.

    A *block* is a strong component of through roads, or else a single state. All but the first
    step work on the blocks, which are far fewer than the states.
    """
    tails: Ints = links.tails()
    heads: Ints = links.heads
    link_use = np.minimum(turn_use, np.minimum(roads.use[tails], roads.use[heads]))
    blocks = strong_components(links.only(link_use == Use.THROUGH))
    count = int(blocks.max(initial=-1)) + 1
    tails, heads = blocks[tails], blocks[heads]
    between = tails != heads
    tails, heads, link_use = tails[between], heads[between], link_use[between]

    def at_least(use: Use) -> Connectivity:
        return Connectivity(tails[link_use >= use], heads[link_use >= use], np.arange(count))

    mains = np.flatnonzero(_are_main(blocks, at_least(Use.PRIVATE).labels, roads))
    way_in, way_out = best = np.zeros((2, count), np.uint8)
    for use in (Use.PRIVATE, Use.LOCAL, Use.THROUGH):
        for backward in (False, True):
            best[int(backward), at_least(use).reached(mains, backward)] = use

    # A main road that leaves the map has no way back, or only an odd one. So one restricted side
    # is enough only for a minor road, such as a car park with a gate at its exit.
    either, both = np.minimum(way_in, way_out)[blocks], np.maximum(way_in, way_out)[blocks]
    most = np.where(roads.classes & RoadClass.MINOR, either, both)
    lowered = np.where(either == Use.CLOSED, roads.use, np.minimum(roads.use, most))
    return Areas(lowered, components(tails, heads, count)[blocks].astype(np.int32))


def _are_main(blocks: Ints, labels: Ints, roads: Roads) -> Mask:
    """Mark the blocks that are large, have a major road, or are their component's longest."""
    sizes = np.bincount(blocks)
    lengths = np.bincount(blocks, roads.centimetres) * (sizes > 1)
    longest = np.zeros(len(sizes))
    np.maximum.at(longest, labels, lengths)
    is_main = (sizes >= MAIN_STATES) | (lengths == longest[labels])
    is_main[blocks[roads.classes & RoadClass.MAJOR != 0]] = True
    return np.asarray(is_main & (sizes > 1))
