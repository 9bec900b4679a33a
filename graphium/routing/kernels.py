"""The inner loops of the search, compiled by numba.

They run without the interpreter's lock, and their work grows with the states that they visit,
not with the graph. They share one file because numba's cache notices a change only in the file
of the function that was called.

A kernel that meets a rule which has not been evaluated returns its number, and is called again.
"""

from math import inf, sqrt

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.routing.context import ARRIVING, BETWEEN, LEAVING, Context, Goal, Labels
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.turns import States
from graphium.util.jit import inlined, without_allocation

DONE, OUTLASTED = 0, -1

# How many times over a road below THROUGH is counted, besides its weight.
LOCAL_SURCHARGE, MINOR_SURCHARGE, PRIVATE_SURCHARGE = 3.0, 7.0, 11.0
LAST_RESORT = 1e6
GATE_METRES, GATE_SECONDS = 30.0, 5.0
"""A node below THROUGH is surcharged as this much road."""
DISLIKE = 1.5
_TIE_METRES_PER_SECOND = 1e-6
_POPS_PER_CHECK = 32
_CLOSED, _PRIVATE, _LOCAL, _THROUGH = map(int, Use)
_MINOR = int(RoadClass.MINOR)


# Labels and their queue


@inlined
def _find(labels: Labels, state: int, phase: int) -> int:
    label: int = labels.slots[phase, state]
    if label < labels.sizes[0]:
        record = labels.records[label]
        if record.state == state and record.phase == phase and record.parent >= 0:
            return label
    return -1


@inlined
def _add(labels: Labels, state: int, phase: int, parent: int, weight: float) -> int:
    """Return the label if this way to it is the best so far, or else -1. A seed has no parent."""
    if weight == inf:
        return -1
    label = _find(labels, state, phase) if parent >= 0 else -1
    if label < 0:
        label = labels.sizes[0]
        labels.sizes[0] += 1
        record = labels.records[label]
        record.state, record.phase, record.position = state, phase, -1
        if parent >= 0:
            labels.slots[phase, state] = label
    elif labels.records[label].weight <= weight:
        return -1
    labels.records[label].parent, labels.records[label].weight = parent, weight
    return label


@inlined
def _place(labels: Labels, at: int, label: int, key: float) -> None:
    labels.keys[at], labels.queue[at], labels.records[label].position = key, label, at


@inlined
def _push(labels: Labels, label: int, key: float) -> None:
    at = labels.records[label].position
    if at < 0:
        at = labels.sizes[1]
        labels.sizes[1] += 1
    while at:
        above = (at - 1) >> 1
        if labels.keys[above] <= key:
            break
        _place(labels, at, labels.queue[above], labels.keys[above])
        at = above
    _place(labels, at, label, key)


@inlined
def _pop(labels: Labels) -> None:
    first, last, keys = labels.queue[0], labels.sizes[1] - 1, labels.keys
    labels.sizes[1] = last
    at, below = 0, 1
    while below < last:
        below += keys[below + 1] < keys[below]
        if keys[below] >= keys[last]:
            break
        _place(labels, at, labels.queue[below], keys[below])
        at, below = below, 2 * below + 1
    _place(labels, at, labels.queue[last], keys[last])
    labels.records[first].position = -1


# What holds on a state or a link at a moment


@inlined
def _first_from(rising: Ints | States, value: int) -> int:
    low, high = 0, len(rising)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if rising[middle] < value else (low, middle)
    return low


@inlined
def _link(c: Context, tail: int, head: int) -> int:
    link: int = c.roads.offsets[tail]
    while c.roads.heads[link] != head:
        link += 1
    return link


@inlined
def _unknown_rule(c: Context, state: int) -> int:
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
def _use(c: Context, state: int, moment: float) -> int:
    if c.exclude and c.roads.classes[state] & c.exclude:
        return _CLOSED
    return int(min(c.roads.use[state], c.periods.uses[_period(c, c.roads.rule[state], moment)]))


@inlined
def _turn_use(c: Context, link: int, moment: float) -> int:
    period = _period(c, c.roads.turn_rule[link], moment)
    return int(min(c.roads.turn_use[link], c.periods.uses[period]))


@inlined
def _layer_seconds(c: Context, state: int, moment: float) -> float:
    speeds, seconds = c.speeds, c.speeds.first[state]
    at = _first_from(speeds.states, state)
    if at < len(speeds.states) and speeds.states[at] == state:
        for change in range(speeds.offsets[at], speeds.offsets[at + 1]):
            if speeds.begins[change] > moment:
                break
            seconds = speeds.values[change]
    return np.float64(seconds)


@inlined
def _costs(c: Context, state: int, moment: float) -> tuple[float, float]:
    """Return the weight and the seconds of a whole state."""
    roads, seconds = c.roads, _layer_seconds(c, state, moment)
    rule = roads.rule[state]
    if rule:
        top_speed = c.periods.top_speeds[_period(c, rule, moment)]
        seconds = max(seconds, 0.036 * roads.centimetres[state] / top_speed)
    if c.by_length:
        weight = 0.01 * roads.centimetres[state] * roads.factor[state]
    else:
        weight = seconds * roads.factor[state] + roads.delay[state]
    return weight, seconds + roads.delay[state]


@inlined
def _open_until(
    c: Context, state: int, start: float, end: float, moment: float, seconds: float
) -> float:
    """Return the share at which a closure stops one who sets out at `start`, or else infinity."""
    closed, share = c.closed, inf
    if len(closed.arcs):
        arc = c.roads.arcs[state]
        for n in range(_first_from(closed.arcs, arc), len(closed.arcs)):
            if closed.arcs[n] != arc:
                break
            low, high = max(closed.shares[n, 0], start), min(closed.shares[n, 1], end)
            is_met = low < high or (low == high and closed.shares[n, 0] == closed.shares[n, 1])
            comes = moment + 1000 * seconds * (low - start)
            leaves = moment + 1000 * seconds * (high - start)
            if is_met and closed.begins[n] <= leaves and comes < closed.ends[n]:
                share = min(share, low)
    return share


@inlined
def _is_turn_closed(c: Context, tail: int, head: int, moment: float) -> bool:
    closed = c.closed
    if len(closed.turns):
        key = int(c.roads.arcs[tail]) * 2**32 + c.roads.arcs[head]
        for n in range(_first_from(closed.turns, key), len(closed.turns)):
            if closed.turns[n] != key:
                break
            if closed.turn_begins[n] <= moment < closed.turn_ends[n]:
                return True
    return False


@inlined
def _surcharge(c: Context, state: int, use: int, phase: int) -> float:
    """Return what a state weighs in addition for its use. Infinity means that it is barred."""
    if use == _THROUGH:
        return inf if phase == ARRIVING else 0.0
    usual = 0.01 * c.roads.centimetres[state] if c.by_length else c.roads.seconds[state]
    return _times(use, phase, bool(c.roads.classes[state] & _MINOR), usual)


@inlined
def _turn_surcharge(c: Context, use: int, phase: int) -> float:
    if use == _THROUGH:
        return 0.0
    return _times(use, phase, False, GATE_METRES if c.by_length else GATE_SECONDS)


@inlined
def _times(use: int, phase: int, is_minor: bool, usual: float) -> float:
    if use == _LOCAL:
        at_an_end = MINOR_SURCHARGE if is_minor else LOCAL_SURCHARGE
        return usual * (LAST_RESORT if phase == BETWEEN else at_an_end)
    return usual * PRIVATE_SURCHARGE if use == _PRIVATE and phase != BETWEEN else inf


@inlined
def _travel(
    c: Context, state: int, phase: int, start: float, end: float, elapsed: float
) -> tuple[float, float, float, int]:
    """Return the weight, surcharge and seconds from one share to a later one, and the new phase.

    The weight is infinite where the way is closed.
    """
    if start == end:
        return 0.0, 0.0, 0.0, phase
    moment = c.departure + 1000 * elapsed
    use = _use(c, state, moment)
    weight, seconds = _costs(c, state, moment)
    if use == _CLOSED or _open_until(c, state, start, end, moment, seconds) < inf:
        weight = inf
    elif len(c.disliked):
        at = _first_from(c.disliked, c.roads.arcs[state])
        if at < len(c.disliked) and c.disliked[at] == c.roads.arcs[state]:
            weight *= DISLIKE
    share, surcharge = end - start, _surcharge(c, state, use, phase)
    return weight * share, surcharge * share, seconds * share, BETWEEN if use == _THROUGH else phase


# The search


@inlined
def _estimate(c: Context, goal: Goal, state: int) -> float:
    if not goal.least_per_cm:
        return 0.0
    x = float(c.roads.entries[state, 0] - goal.position[0])
    y = float(c.roads.entries[state, 1] - goal.position[1])
    z = float(c.roads.entries[state, 2] - goal.position[2])
    return goal.least_per_cm * sqrt(x * x + y * y + z * z)


@inlined
def _expand(c: Context, goal: Goal, labels: Labels, label: int, start: float) -> None:
    roads, record = c.roads, labels.records[label]
    state, elapsed = record.state, record.elapsed
    weight, surcharge, seconds, phase = _travel(c, state, record.phase, start, 1.0, elapsed)
    weight, elapsed = record.weight + weight + surcharge, elapsed + seconds
    if weight == inf:
        return
    moment = c.departure + 1000 * elapsed
    for link in range(roads.offsets[state], roads.offsets[state + 1]):
        head, turn = roads.heads[link], roads.turn_seconds[link]
        if _is_turn_closed(c, state, head, moment):
            continue
        use, last_phase = _turn_use(c, link, moment), phase
        if (
            goal.may_arrive
            and phase == BETWEEN
            and (roads.use[head] < _THROUGH or roads.rule[head])
        ):
            last_phase = ARRIVING
        for onward in range(phase, last_phase + 1):
            total = weight + turn * (_TIE_METRES_PER_SECOND if c.by_length else 1.0)
            total += _turn_surcharge(c, use, onward)
            better = _add(labels, head, onward, label, total)
            if better >= 0:
                labels.records[better].elapsed = elapsed + turn
                key = total + _estimate(c, goal, head)
                near = _find(goal.discounts, head, onward) if goal.discounts.sizes[0] else -1
                if near >= 0:
                    key += goal.discounts.records[near].weight
                _push(labels, better, key)


@without_allocation
def _arrive(
    c: Context, seeds: np.ndarray, goal: Goal, labels: Labels, group: int, arrivals: np.ndarray
) -> bool:
    """Note the best known way to a group of targets, and tell whether none can be better."""
    best, least = arrivals[group], inf
    best.weight = inf
    for number in range(goal.groups[group], goal.groups[group + 1]):
        target = goal.targets[number]
        state, floor = target.state, target.floor
        for way in range(len(seeds) + target.last_phase + 1):
            is_seed = way < len(seeds)
            label = way if is_seed else _find(labels, state, way - len(seeds))
            start = seeds[way].share if is_seed else 0.0
            if label < 0 or labels.records[label].state != state or start > target.share:
                continue
            record = labels.records[label]
            weight, surcharge, seconds, _ = _travel(
                c, state, record.phase, start, target.share, record.elapsed
            )
            if weight == inf and not is_seed and record.position < 0:
                floor = inf
            # Between two stops on one segment, that segment is no short cut.
            weight += record.weight + (0.0 if is_seed else surcharge)
            if weight < best.weight:
                best.target, best.label = number, label
                best.weight, best.elapsed = weight, record.elapsed + seconds
        least = min(least, floor - _estimate(c, goal, state))
    return bool(not labels.sizes[1] or labels.keys[0] + least >= best.weight)


@without_allocation
def search(c: Context, seeds: np.ndarray, goal: Goal, labels: Labels, arrivals: np.ndarray) -> int:
    """Label states from the seeds on, or go on doing so, until each group has its arrival.

    Without groups, label all that can be entered within `goal.most_seconds`.
    """
    if not labels.sizes[0]:
        for seed in seeds:
            label = _add(labels, seed.state, seed.phase, -1, seed.weight)
            labels.records[label].elapsed = seed.elapsed
            _push(labels, label, -inf)
    waiting, pops = 0, 0
    while True:
        if pops % _POPS_PER_CHECK == 0 or not labels.sizes[1]:
            while waiting < len(arrivals) and _arrive(c, seeds, goal, labels, waiting, arrivals):
                waiting += 1
                if waiting == len(arrivals):
                    return DONE
        if not labels.sizes[1] or labels.keys[0] > goal.most_key[0]:
            return DONE
        label, pops = labels.queue[0], pops + 1
        record = labels.records[label]
        if record.elapsed > goal.most_seconds:
            # The way round is too long, so a last resort would only serve as a short cut.
            goal.most_key[0] = min(goal.most_key[0], record.weight + LAST_RESORT / 2)
            _pop(labels)
            continue
        if c.departure + 1000 * record.elapsed >= c.until:
            return OUTLASTED
        rule = _unknown_rule(c, record.state)
        if rule:
            return rule
        _pop(labels)
        _expand(c, goal, labels, label, seeds[label].share if label < len(seeds) else 0.0)


# Looking at the surroundings of a stop


@inlined
def _uses_at_any_time(c: Context, use: int, rule: int) -> tuple[int, int]:
    period = c.periods.firsts[rule]
    least = most = c.periods.uses[period]
    while c.periods.ends[period] < inf:
        period += 1
        least, most = min(least, c.periods.uses[period]), max(most, c.periods.uses[period])
    return min(use, least), min(use, most)


@inlined
def _queue_by_weight(labels: Labels, state: int, phase: int, weight: float) -> None:
    label = _add(labels, state, phase, 0, weight)
    if label >= 0:
        _push(labels, label, weight)


@without_allocation
def look_back(
    c: Context, target: np.ndarray, first_phase: int, most: int, labels: Labels, discounts: Labels
) -> int:
    """Label up to `most` states with the least surcharge from them to one target.

    Every other state pays at least as much as the last of them. That much is added to the target's
    floor, and what the nearer ones pay less is their discount. Without this, a search would try
    the whole network before it paid a surcharge that it cannot avoid.
    """
    roads, goal = c.roads, target[0]
    state, share = goal.state, goal.share
    labels.sizes[:] = 0
    least, greatest = _uses_at_any_time(c, roads.use[state], roads.rule[state])
    for phase in range(first_phase, goal.last_phase + 1):
        for use in range(least, greatest + 1):
            weight = share * _surcharge(c, state, use, phase) if share else 0.0
            _queue_by_weight(labels, state, phase, weight)
    paid = 0.0
    for _ in range(most):
        if not labels.sizes[1]:
            break
        record = labels.records[labels.queue[0]]
        head, onward, paid = record.state, record.phase, record.weight
        _pop(labels)
        for back in range(roads.back_offsets[head], roads.back_offsets[head + 1]):
            tail = roads.tails[back]
            rule = _unknown_rule(c, tail)
            if rule:
                return rule
            if roads.classes[tail] & c.exclude:
                continue
            link = _link(c, tail, head)
            _, use = _uses_at_any_time(c, roads.turn_use[link], roads.turn_rule[link])
            turned = paid + _turn_surcharge(c, use, onward)
            least, greatest = _uses_at_any_time(c, roads.use[tail], roads.rule[tail])
            for use in range(least, greatest + 1):
                for phase in range(first_phase, onward + 1):
                    after = BETWEEN if use == _THROUGH else phase
                    weight = turned + _surcharge(c, tail, use, phase)
                    if (after == LEAVING) == (onward == LEAVING):
                        _queue_by_weight(labels, tail, phase, weight)
    for record in labels.records[: labels.sizes[0]]:
        if record.weight < paid:
            _add(discounts, record.state, record.phase, 0, record.weight - paid)
    goal.floor += paid
    return DONE


@without_allocation
def flood(c: Context, start: int, backward: bool, moment: float, most: int, labels: Labels) -> int:
    """Label about `most` of the states that one leads to at a moment, or that lead to it."""
    roads = c.roads
    offsets, others = (
        (roads.back_offsets, roads.tails) if backward else (roads.offsets, roads.heads)
    )
    labels.sizes[:] = 0
    done = _add(labels, start, BETWEEN, 0, 0.0)
    while done < labels.sizes[0] < most:
        state, done = labels.records[done].state, done + 1
        for other in others[offsets[state] : offsets[state + 1]]:
            rule = _unknown_rule(c, state) or _unknown_rule(c, other)
            if rule:
                return rule
            link = _link(c, other, state) if backward else _link(c, state, other)
            if _use(c, other, moment) and _turn_use(c, link, moment):
                _add(labels, other, BETWEEN, 0, 0.0)
    return DONE


# Reading the labels


@without_allocation
def trace(labels: Labels, label: int, path: NDArray[np.int32]) -> int:
    """Write the labels from one back to its seed, and return their number."""
    count = 0
    while label >= 0:
        path[count], count = label, count + 1
        label = labels.records[label].parent
    return count


@without_allocation
def measure(c: Context, states: States, shares: Floats, elapsed: float, found: Floats) -> None:
    """Travel a path that was found, which has a start and an end share for each state.

    Write four rows: weights, seconds, turn seconds, and 1 where the layer gave the speed.
    """
    for n, state in enumerate(states):
        moment, share = c.departure + 1000 * elapsed, shares[1, n] - shares[0, n]
        weight, seconds = _costs(c, state, moment)
        turn = c.roads.turn_seconds[_link(c, state, states[n + 1])] if n + 1 < len(states) else 0.0
        found[0, n] = weight * share + (0.0 if c.by_length else turn)
        found[1, n], found[2, n] = seconds * share, turn
        found[3, n] = _layer_seconds(c, state, moment) != c.roads.seconds[state]
        elapsed = elapsed + seconds * share + turn


@without_allocation
def furthest(c: Context, records: np.ndarray, starts: Floats, limit: float, found: Floats) -> None:
    """Write two rows: the share that each label's traveller reaches within a limit, and when."""
    for n, record in enumerate(records):
        state, start, elapsed = record.state, starts[n], record.elapsed
        moment = c.departure + 1000 * elapsed
        _, seconds = _costs(c, state, moment)
        end = min(1.0, start + (limit - elapsed) / seconds) if seconds else 1.0
        end = min(end, _open_until(c, state, start, end, moment, seconds))
        if _surcharge(c, state, _use(c, state, moment), record.phase) == inf:
            end = start
        found[0, n], found[1, n] = end, elapsed + seconds * (end - start)
