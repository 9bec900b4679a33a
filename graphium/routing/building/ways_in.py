"""Rules for the streets that lie behind roads and gates with rules.

A *way in* is the set of rules that a traveller passes between a main network and a state.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Mask
from graphium.routing.building.states import StateColumns
from graphium.routing.rules.kinds import Use
from graphium.routing.rules.table import RuleTable
from graphium.routing.topology.turns import TurnsBothWays

_MOST_WAYS = 16
"""A state keeps so many ways in, those with the fewest rules."""

_Way = frozenset[int]


def rules_by_ways_in(
    turns: TurnsBothWays,
    turn_use: NDArray[np.uint8],
    turn_rule: NDArray[np.int32],
    roads: StateColumns,
    rules: RuleTable,
    least: NDArray[np.uint8],
    is_behind: Mask,
) -> NDArray[np.int32]:
    """Return the rule of each state. `least` is the use that it has whatever the rules say."""
    restricts = rules.least_uses() < Use.THROUGH

    @cache
    def passed(use: int, rule: int) -> _Way:
        return frozenset({rules.always(Use(use)), rule if restricts[rule] else 0} - {0})

    behind = np.flatnonzero(is_behind).tolist()
    onward: defaultdict[int, list[tuple[int, _Way]]] = defaultdict(list)
    seen, waiting, offsets = set(behind), list(behind), turns.onward.offsets
    while waiting:
        head = waiting.pop()
        for tail in turns.backward.of(head).tolist():
            link = offsets[tail] + turns.onward.of(tail).tolist().index(head)
            way = passed(roads.use[tail], int(roads.rule[tail]))
            onward[tail].append((head, way | passed(turn_use[link], int(turn_rule[link]))))
            if tail not in seen and least[tail] < Use.THROUGH:
                seen.add(tail)
                waiting.append(tail)

    ways, found = _ways(onward, onward.keys() - seen), roads.rule.copy()
    with_ways = cache(rules.behind)
    for state in behind:
        if state in ways:
            found[state] = with_ways(int(found[state]), frozenset(ways[state]))
    return found


def _ways(
    onward: defaultdict[int, list[tuple[int, _Way]]], starts: Iterable[int]
) -> dict[int, list[_Way]]:
    """Return the ways from some states to the others, less those that hold another way's rules."""
    ways: dict[int, list[_Way]] = {}
    waiting = deque((start, _Way()) for start in sorted(starts))
    while waiting:
        tail, before = waiting.popleft()
        for head, step in onward[tail]:
            way, known = before | step, ways.setdefault(head, [])
            if not any(other <= way for other in known):
                kept = sorted([*(other for other in known if not way <= other), way], key=len)
                known[:] = kept[:_MOST_WAYS]
                if way in known:
                    waiting.append((head, way))
    return ways
