"""What is connected to what: the components, and the areas behind restricted roads.

A route uses roads below `Use.THROUGH` only at the start and the end of a leg. An ordinary street
behind a private gate could then never be reached, so it counts as private too. Behind a gate that
is private only at times or for some vehicles, it gets a rule that says the same.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Ints, Mask, components, sorted_with_order
from graphium.graph.columnar.lists import offsets_of
from graphium.routing.building.states import StateColumns
from graphium.routing.building.ways_in import rules_by_ways_in
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.connectivity import Connectivity, reached, strong_components
from graphium.routing.topology.turns import Links, TurnsBothWays

MAIN_STATES = 2000
"""Through roads that form a component of this many states are a network in their own right."""
ESTATE_STATES = 50_000
"""Where only private roads join them to a longer network, they need this many."""

Uses = NDArray[np.uint8]


class Areas(NamedTuple):
    roads: StateColumns
    component: NDArray[np.int32]
    is_in_large: Mask
    """Whether a state is in a strong component of at least `MAIN_STATES`, by roads of any use."""


class _Connections(NamedTuple):
    """For each state, the use of its best ways from and to a main network."""

    worse: Uses
    better: Uses

    def most(self, roads: StateColumns) -> Uses:
        """Return the most use that each state's connections leave it.

        A main road that leaves the map has no way back, or only an odd one. So one restricted side
        is enough only for a minor road, such as a car park with a gate at its exit.
        """
        most = np.where(roads.classes & int(RoadClass.MINOR), self.worse, self.better)
        most[self.worse == int(Use.CLOSED)] = Use.THROUGH
        return most


def find_areas(
    turns: TurnsBothWays,
    turn_use: Uses,
    turn_rule: NDArray[np.int32],
    roads: StateColumns,
    rules: RuleTable,
) -> Areas:
    """Lower the uses behind restricted roads, mark the main networks, and find the components."""
    least = rules.least_uses()
    worst = _lowered(roads.use, roads.rule, least)
    worst_links = _link_uses(turns.onward, _lowered(turn_use, turn_rule, least), worst)
    blocks = _Blocks(turns.onward, worst_links, roads)
    at_best = at_worst = blocks.connections(worst_links)
    if can_restrict := least.min() < Use.THROUGH:
        at_best = blocks.connections(_link_uses(turns.onward, turn_use, roads.use))
    use, rule = np.minimum(roads.use, at_best.most(roads)), roads.rule.copy()
    if can_restrict:
        most = np.minimum(worst, at_worst.most(roads))
        rule = rules_by_ways_in(turns, turn_use, turn_rule, roads, rules, most, most < use)
    classes = roads.classes & ~np.uint16(RoadClass.MAIN)
    classes[at_worst.worse == int(Use.THROUGH)] |= int(RoadClass.MAIN)
    for values in (use, rule, classes):
        turns.copy_to_via_states(values)
    roads = roads._replace(use=use, rule=rule, classes=classes)
    return Areas(roads, blocks.weak_components(), blocks.are_in_large())


def _lowered(uses: Uses, rules: NDArray[np.int32], least: Uses) -> Uses:
    lowered, ruled = uses.copy(), np.flatnonzero(rules != 0)
    lowered[ruled] = np.minimum(uses[ruled], least[rules[ruled]])
    return lowered


def _link_uses(links: Links, turn_use: Uses, use: Uses) -> Uses:
    """Return the least of each link's own use and those of its two states."""
    of_tails = use.repeat(np.diff(links.offsets))
    return np.asarray(np.minimum(turn_use, np.minimum(of_tails, use[links.heads])))


class _Blocks:
    """A *block* is a strong component of roads that are always through, or else a single state.

    They are far fewer than the states, so all further work is done on them.
    """

    def __init__(self, links: Links, worst: Uses, roads: StateColumns) -> None:
        self._of_state = blocks = strong_components(links.only(worst == int(Use.THROUGH)))
        self._sizes, self._lengths = np.bincount(blocks), np.bincount(blocks, roads.centimetres)
        self._count = len(self._sizes)
        self._has_major = np.zeros(self._count, bool)
        self._has_major[blocks[roads.classes & int(RoadClass.MAJOR) != 0]] = True

        tails, heads = blocks.repeat(np.diff(links.offsets)), blocks[links.heads]
        self._between = np.flatnonzero(tails != heads)
        self._tails, self._heads = tails, heads = tails[self._between], heads[self._between]
        self._sides = [self._sorted(tails, heads), self._sorted(heads, tails)]
        self._strong = self._strong_components(np.ones(len(tails), bool))

    def weak_components(self) -> NDArray[np.int32]:
        return components(self._tails, self._heads, self._count).astype(np.int32)[self._of_state]

    def are_in_large(self) -> Mask:
        is_large = np.bincount(self._strong, self._sizes) >= MAIN_STATES
        return np.asarray(is_large[self._strong][self._of_state])

    def connections(self, link_uses: Uses) -> _Connections:
        uses = link_uses[self._between]
        at_least = {
            use: [links.only(uses[order] >= int(use)) for links, order in self._sides]
            for use in (Use.PRIVATE, Use.LOCAL, Use.THROUGH)
        }
        through = self._strong_components(uses == int(Use.THROUGH))
        mains = np.flatnonzero(self._are_main(through, at_least[Use.LOCAL]))
        best = np.zeros((2, self._count), np.uint8)
        for use, sides in at_least.items():
            for of_side, links in zip(best, sides, strict=True):
                of_side[reached(links, mains)] = use
        return _Connections(best.min(axis=0)[self._of_state], best.max(axis=0)[self._of_state])

    def _are_main(self, through: Ints, public: list[Links]) -> Mask:
        """Mark each component's longest network, and those that are large or have a major road.

        A network is a strong component of through roads, and `through` gives that of each block.
        """
        sizes = np.bincount(through, self._sizes)[through]
        lengths = np.bincount(through, self._lengths)[through] * (sizes > 1)
        longest = np.zeros(self._count)
        np.maximum.at(longest, self._strong, lengths)
        is_main = ((lengths == longest[self._strong]) & (sizes > 1)) | (sizes >= ESTATE_STATES)
        is_important = (sizes >= MAIN_STATES) | (np.bincount(through, self._has_major)[through] > 0)
        is_public = np.zeros(self._count, bool)
        for links in public:
            is_public[reached(links, np.flatnonzero(is_main))] = True
        return np.asarray(is_main | (is_important & is_public & (sizes > 1)))

    def _strong_components(self, kept: Mask) -> Ints:
        return Connectivity(self._tails[kept], self._heads[kept], np.arange(self._count)).labels

    def _sorted(self, tails: Ints, heads: Ints) -> tuple[Links, Ints]:
        order = sorted_with_order(tails.astype(np.int64))[1]
        offsets = np.asarray(offsets_of(np.bincount(tails, minlength=self._count)), np.int64)
        return Links(offsets, heads[order].astype(np.int32)), order
