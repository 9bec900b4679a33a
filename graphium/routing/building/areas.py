"""What is connected to what: the components, and the areas behind restricted roads.

A route uses roads below `Use.THROUGH` only at the start and the end of a leg. An ordinary street
behind a private gate could then never be reached, so it counts as private too. Behind a gate that
is private only at times or for some vehicles, it gets a rule that says the same.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, Mask, components
from graphium.routing.building.states import StateColumns
from graphium.routing.building.ways_in import rules_by_ways_in
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.connectivity import Connectivity, strong_components
from graphium.routing.topology.turns import Links, Turns

MAIN_STATES = 2000
"""Through roads that form a component of this many states are a network in their own right."""
ESTATE_STATES = 50_000
"""Where only private roads join them to a longer network, they need this many."""

Uses = NDArray[np.uint8]


class Areas(NamedTuple):
    roads: StateColumns
    component: NDArray[np.int32]


class _Connections(NamedTuple):
    """For each state, the use of its best ways from and to a main network."""

    worse: Uses
    better: Uses
    component: NDArray[np.int32]

    def most(self, roads: StateColumns) -> Uses:
        """Return the most use that each state's connections leave it.

        A main road that leaves the map has no way back, or only an odd one. So one restricted side
        is enough only for a minor road, such as a car park with a gate at its exit.
        """
        most = np.where(roads.classes & RoadClass.MINOR, self.worse, self.better)
        most[self.worse == Use.CLOSED] = Use.THROUGH
        return most


def find_areas(
    turns: Turns,
    turn_use: Uses,
    turn_rule: NDArray[np.int32],
    roads: StateColumns,
    rules: RuleTable,
) -> Areas:
    """Lower the uses behind restricted roads, mark the main networks, and find the components."""
    at_best = at_worst = _connections(turns.onward, turn_use, roads)
    use, rule, least = np.minimum(roads.use, at_best.most(roads)), roads.rule, rules.least_uses()
    if least.min() < Use.THROUGH:
        worst = roads._replace(use=np.minimum(roads.use, least[rule]))
        at_worst = _connections(turns.onward, np.minimum(turn_use, least[turn_rule]), worst)
        most = np.minimum(worst.use, at_worst.most(roads))
        rule = rules_by_ways_in(turns, turn_use, turn_rule, roads, rules, most, most < use)
    classes = roads.classes & ~np.uint16(RoadClass.MAIN)
    classes[at_worst.worse == Use.THROUGH] |= int(RoadClass.MAIN)
    for values in (use, rule, classes):
        turns.copy_to_via_states(values)
    return Areas(roads._replace(use=use, rule=rule, classes=classes), at_best.component)


def _connections(links: Links, turn_use: Uses, roads: StateColumns) -> _Connections:
    """A *block* is a strong component of through roads, or else a single state.

    All but the first step work on the blocks, which are far fewer than the states.
    """
    tails: Ints = links.tails()
    heads: Ints = links.heads
    link_use = np.minimum(turn_use, np.minimum(roads.use[tails], roads.use[heads]))
    blocks = strong_components(links.only(link_use == Use.THROUGH))
    count = int(blocks.max(initial=-1)) + 1
    tails, heads = blocks[tails], blocks[heads]
    between = tails != heads
    tails, heads, link_use = tails[between], heads[between], link_use[between]
    at_least = {
        use: Connectivity(tails[link_use >= use], heads[link_use >= use], np.arange(count))
        for use in (Use.PRIVATE, Use.LOCAL, Use.THROUGH)
    }
    mains = np.flatnonzero(_are_main(blocks, at_least[Use.PRIVATE], at_least[Use.LOCAL], roads))
    best = np.zeros((2, count), np.uint8)
    for use, connectivity in at_least.items():
        for backward in (False, True):
            best[int(backward), connectivity.reached(mains, backward)] = use
    component = components(tails, heads, count)[blocks].astype(np.int32)
    return _Connections(best.min(axis=0)[blocks], best.max(axis=0)[blocks], component)


def _are_main(
    blocks: Ints, by_any: Connectivity, by_public: Connectivity, roads: StateColumns
) -> Mask:
    """Mark each component's longest block, and those that are large or have a major road."""
    sizes = np.bincount(blocks)
    lengths = np.bincount(blocks, roads.centimetres) * (sizes > 1)
    longest = np.zeros(len(sizes))
    np.maximum.at(longest, by_any.labels, lengths)
    is_main = ((lengths == longest[by_any.labels]) & (sizes > 1)) | (sizes >= ESTATE_STATES)
    is_public, is_important = np.zeros(len(sizes), bool), sizes >= MAIN_STATES
    for backward in (False, True):
        is_public[by_public.reached(np.flatnonzero(is_main), backward)] = True
    is_important[blocks[roads.classes & RoadClass.MAJOR != 0]] = True
    return np.asarray(is_main | (is_important & is_public & (sizes > 1)))
