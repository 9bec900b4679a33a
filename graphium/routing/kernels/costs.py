"""What holds on a state or a link at a moment, and what it costs to travel there."""

from math import inf

import numpy as np

from graphium.graph.columnar.arrays import Ints
from graphium.routing.kernels.arrays import ARRIVING, BETWEEN, Context
from graphium.routing.kernels.penalties import (
    GATE_METRES,
    GATE_SECONDS,
    LAST_RESORT,
    LOCAL_PENALTY,
    MINOR_PENALTY,
    PRIVATE_PENALTY,
)
from graphium.routing.rules.kinds import SECONDS_FOR_A_CM, RoadClass, Use
from graphium.routing.topology.turns import States
from graphium.util.jit import inlined

CLOSED, PRIVATE, LOCAL, THROUGH = map(int, Use)

ALTERNATIVE_FACTOR = 1.5
_MINOR, _ROUGH, _MAIN = map(int, (RoadClass.MINOR, RoadClass.ROUGH, RoadClass.MAIN))


@inlined
def first_from(rising: Ints | States, value: int) -> int:
    low, high = 0, len(rising)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if rising[middle] < value else (low, middle)
    return low


@inlined
def link_between(c: Context, tail: int, head: int) -> int:
    link: int = c.roads.offsets[tail]
    while c.roads.heads[link] != head:
        link += 1
    return link


@inlined
def unknown_rule(c: Context, state: int) -> int:
    """Return a rule of a state or of its links that has not been evaluated, or else 0."""
    if c.periods.firsts[c.roads.rule[state]] < 0:
        return int(c.roads.rule[state])
    for link in range(c.roads.offsets[state], c.roads.offsets[state + 1]):
        if c.periods.firsts[c.roads.turn_rule[link]] < 0:
            return int(c.roads.turn_rule[link])
    return 0


@inlined
def _period(c: Context, rule: int, moment: float) -> int:
    period: int = c.periods.firsts[rule]
    while c.periods.ends[period] <= moment:
        period += 1
    return period


@inlined
def use_at(c: Context, state: int, moment: float) -> int:
    if c.exclude and c.roads.classes[state] & c.exclude:
        return CLOSED
    return int(min(c.roads.use[state], c.periods.uses[_period(c, c.roads.rule[state], moment)]))


@inlined
def turn_use_at(c: Context, link: int, moment: float) -> int:
    period = _period(c, c.roads.turn_rule[link], moment)
    return int(min(c.roads.turn_use[link], c.periods.uses[period]))


@inlined
def layer_seconds(c: Context, state: int, moment: float) -> float:
    speeds, seconds = c.speeds, c.speeds.first[state]
    at = first_from(speeds.states, state)
    if at < len(speeds.states) and speeds.states[at] == state:
        for change in range(speeds.offsets[at], speeds.offsets[at + 1]):
            if speeds.begins[change] > moment:
                break
            seconds = speeds.values[change]
    return np.float64(seconds)


@inlined
def whole_costs(c: Context, state: int, moment: float) -> tuple[float, float]:
    """Return the weight and the seconds of a whole state."""
    roads, seconds = c.roads, layer_seconds(c, state, moment)
    rule = roads.rule[state]
    if rule:
        top_speed = c.periods.top_speeds[_period(c, rule, moment)]
        seconds = max(seconds, SECONDS_FOR_A_CM * roads.centimetres[state] / top_speed)
    if c.by_length:
        weight = 0.01 * roads.centimetres[state] * roads.factor[state]
    else:
        weight = seconds * roads.factor[state] + roads.delay[state]
    return weight, seconds + roads.delay[state]


@inlined
def open_until(
    c: Context, state: int, start: float, end: float, moment: float, seconds: float
) -> float:
    """Return the share at which a closure stops one who sets out at `start`, or else infinity."""
    closed, share = c.closed, inf
    if len(closed.arcs):
        arc = c.roads.arcs[state]
        for n in range(first_from(closed.arcs, arc), len(closed.arcs)):
            if closed.arcs[n] != arc:
                break
            low, high = max(closed.shares[n, 0], start), min(closed.shares[n, 1], end)
            is_met = low < high or (low == high and closed.shares[n, 0] == closed.shares[n, 1])
            comes = moment + 1000 * seconds * (low - start)
            if is_met and closed.begins[n] <= comes < closed.ends[n]:
                share = min(share, low)
    return share


@inlined
def is_turn_closed(c: Context, tail: int, head: int, moment: float) -> bool:
    closed = c.closed
    if len(closed.turns):
        key = int(c.roads.arcs[tail]) * 2**32 + c.roads.arcs[head]
        for n in range(first_from(closed.turns, key), len(closed.turns)):
            if closed.turns[n] != key:
                break
            if closed.turn_begins[n] <= moment < closed.turn_ends[n]:
                return True
    return False


@inlined
def _is_main(c: Context, state: int, link: int) -> bool:
    """Tell whether a state is a main road, and a turn onto or off it is always open."""
    roads, classes = c.roads, c.roads.classes[state]
    is_open = roads.turn_use[link] == THROUGH and roads.turn_rule[link] == 0
    return bool(is_open and classes & _MAIN != 0 and classes & c.exclude == 0)


@inlined
def leads_to_main(c: Context, state: int) -> bool:
    for link in range(c.roads.offsets[state], c.roads.offsets[state + 1]):
        if _is_main(c, c.roads.heads[link], link):
            return True
    return False


@inlined
def follows_main(c: Context, state: int) -> bool:
    for back in range(c.roads.back_offsets[state], c.roads.back_offsets[state + 1]):
        tail = c.roads.tails[back]
        if c.roads.classes[tail] & _MAIN and _is_main(c, tail, link_between(c, tail, state)):
            return True
    return False


@inlined
def penalty_of(c: Context, state: int, use: int, phase: int) -> float:
    """Return what a state weighs in addition for its use. Infinity means that it is barred."""
    if use == THROUGH:
        return inf if phase == ARRIVING else 0.0
    usual = 0.01 * c.roads.centimetres[state] if c.by_length else c.roads.seconds[state]
    return _times(use, phase, int(c.roads.classes[state]), usual)


@inlined
def turn_penalty(c: Context, use: int, phase: int) -> float:
    if use == THROUGH:
        return 0.0
    return _times(use, phase, 0, GATE_METRES if c.by_length else GATE_SECONDS)


@inlined
def _times(use: int, phase: int, classes: int, usual: float) -> float:
    if phase == BETWEEN and classes & _ROUGH:
        return inf
    if use == LOCAL:
        at_an_end = MINOR_PENALTY if classes & _MINOR else LOCAL_PENALTY
        return usual * (LAST_RESORT if phase == BETWEEN else at_an_end)
    return usual * PRIVATE_PENALTY if use == PRIVATE and phase != BETWEEN else inf


@inlined
def travel(
    c: Context, state: int, phase: int, start: float, end: float, elapsed: float
) -> tuple[float, float, float, int]:
    """Return the weight, penalty and seconds from one share to a later one, and the new phase.

    The weight is infinite where the way is closed.
    """
    if start == end:
        return 0.0, 0.0, 0.0, phase
    moment = c.departure + 1000 * elapsed
    use = use_at(c, state, moment)
    weight, seconds = whole_costs(c, state, moment)
    if use == CLOSED or open_until(c, state, start, end, moment, seconds) < inf:
        weight = inf
    elif len(c.avoided):
        at = first_from(c.avoided, c.roads.arcs[state])
        if at < len(c.avoided) and c.avoided[at] == c.roads.arcs[state]:
            weight *= ALTERNATIVE_FACTOR
    share, penalty = end - start, penalty_of(c, state, use, phase)
    return weight * share, penalty * share, seconds * share, BETWEEN if use == THROUGH else phase
