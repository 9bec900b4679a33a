"""A* over states and phases, under the conditions of the moment at which each is entered."""

from math import inf, sqrt

import numpy as np

from graphium.routing.kernels.arrays import (
    ARRIVING,
    BETWEEN,
    DONE,
    LEAVING,
    TIME_WINDOW_EXCEEDED,
    Context,
    Goal,
    Labels,
    Shortcuts,
)
from graphium.routing.kernels.costs import (
    THROUGH,
    follows_main,
    is_turn_closed,
    leads_to_main,
    travel,
    turn_penalty,
    turn_use_at,
    unknown_rule,
)
from graphium.routing.kernels.penalties import LAST_RESORT
from graphium.routing.kernels.queue import find_label, improve, pop, push
from graphium.util.jit import inlined, without_allocation

_TIE_METRES_PER_SECOND = 1e-6
"""Of two equally short paths, that with the quicker turns wins."""
_TOWARDS = 3e-5
"""A landmark gives the same key to all the states behind it. This much prefers the nearer ones."""
_POPS_PER_CHECK = 32


@inlined
def _estimate(c: Context, goal: Goal, state: int) -> float:
    """Return what a path from a state to any target weighs at least, besides its `lower_bound`."""
    if not goal.is_guided:
        return 0.0
    roads = c.roads
    x = float(roads.entries[state, 0] - goal.position[0])
    y = float(roads.entries[state, 1] - goal.position[1])
    z = float(roads.entries[state, 2] - goal.position[2])
    least = direct = roads.least_per_cm * sqrt(x * x + y * y + z * z)
    for n in range(roads.landmarks.shape[1]):
        least = max(least, goal.landmarks[n] - roads.landmarks[state, n])
    return (least + _TOWARDS * direct) * c.least_ratio


@inlined
def _offer(
    c: Context, goal: Goal, labels: Labels, parent: int, state: int, phase: int, weight: float
) -> int:
    """Queue a state if this way to it is the best so far, and return its label or else -1."""
    label = improve(labels, state, phase, parent, weight)
    if label >= 0:
        near = find_label(goal.bound_offsets, state, phase) if goal.bound_offsets.sizes[0] else -1
        bound_offset = goal.bound_offsets.records[near].weight if near >= 0 else 0.0
        push(labels, label, weight + _estimate(c, goal, state) + bound_offset)
    return label


@inlined
def expand(c: Context, goal: Goal, labels: Labels, label: int, start: float) -> None:
    """Travel a label's state from a share to its end, and label what comes next."""
    roads, record = c.roads, labels.records[label]
    state, elapsed = record.state, record.elapsed
    weight, penalty, seconds, phase = travel(c, state, record.phase, start, 1.0, elapsed)
    weight, elapsed = record.weight + weight + penalty, elapsed + seconds
    if weight == inf:
        return
    moment = c.departure + 1000 * elapsed
    metres = record.metres + 0.01 * roads.centimetres[state] * (1 - start)
    if phase == LEAVING and leads_to_main(c, state):
        phase = BETWEEN
    may_arrive = goal.may_arrive and phase == BETWEEN
    for link in range(roads.offsets[state], roads.offsets[state + 1]):
        head, turn = roads.heads[link], roads.turn_seconds[link]
        # An arrival begins at the last junction with a main road.
        if is_turn_closed(c, state, head, moment) or (phase == ARRIVING and follows_main(c, head)):
            continue
        use = turn_use_at(c, link, moment)
        turned = weight + turn * (_TIE_METRES_PER_SECOND if c.by_length else 1.0)
        is_arrival = may_arrive and (roads.use[head] < THROUGH or roads.rule[head] != 0)
        for onward in range(phase, (ARRIVING if is_arrival else phase) + 1):
            total = turned + turn_penalty(c, use, onward)
            better = _offer(c, goal, labels, label, head, onward, total)
            if better >= 0:
                labels.records[better].elapsed = elapsed + turn
                labels.records[better].metres = metres


@inlined
def _with_shortcuts(shortcuts: Shortcuts, record: np.record) -> int:
    """Return a label's node if that has shortcuts, or else -1."""
    if not shortcuts.region.sizes[0] or record.parent < 0:
        return -1
    node = find_label(shortcuts.region, record.state, record.phase)
    return node if node >= 0 and shortcuts.nodes[node].first >= 0 else -1


@inlined
def _take_shortcuts(c: Context, goal: Goal, labels: Labels, label: int, node: int) -> None:
    shortcuts, record = goal.shortcuts, labels.records[label]
    first = shortcuts.nodes[node].first
    for n in range(first, first + shortcuts.nodes[node].count):
        head, weight = shortcuts.heads[n], record.weight + shortcuts.weights[n]
        if weight < shortcuts.best[head]:
            shortcuts.best[head], onward = weight, shortcuts.region.records[head]
            better = _offer(c, goal, labels, label, onward.state, onward.phase, weight)
            if better >= 0:
                labels.records[better].elapsed = record.elapsed + shortcuts.others[n, 0]
                labels.records[better].metres = record.metres + shortcuts.others[n, 1]


@without_allocation
def _arrive(
    c: Context, seeds: np.ndarray, goal: Goal, labels: Labels, group: int, arrivals: np.ndarray
) -> bool:
    """Note the best known way to a group of targets, and tell whether none can be better."""
    best, least = arrivals[group], inf
    best.weight = inf
    for number in range(goal.groups[group], goal.groups[group + 1]):
        target = goal.targets[number]
        state, lower_bound = target.state, target.lower_bound
        for way in range(len(seeds) + target.last_phase + 1):
            is_seed = way < len(seeds)
            label = way if is_seed else find_label(labels, state, way - len(seeds))
            start = seeds[way].share if is_seed else 0.0
            if label < 0 or labels.records[label].state != state or start > target.share:
                continue
            record = labels.records[label]
            if record.phase > target.last_phase:
                continue
            weight, penalty, seconds, _ = travel(
                c, state, record.phase, start, target.share, record.elapsed
            )
            if weight == inf and not is_seed and record.position < 0:
                lower_bound = inf
            # A segment is no short cut to or from a stop that lies on it and on no through road.
            is_needed = is_seed and (record.phase == LEAVING or target.last_phase == ARRIVING)
            weight += record.weight + (0.0 if is_needed else penalty)
            if weight < best.weight:
                best.target, best.label = number, label
                last = 0.01 * c.roads.centimetres[state] * (target.share - start)
                best.metres = record.metres + last
                best.weight, best.elapsed = weight, record.elapsed + seconds
        least = min(least, lower_bound)
    return bool(not labels.sizes[1] or labels.keys[0] + least >= best.weight)


@without_allocation
def search(c: Context, seeds: np.ndarray, goal: Goal, labels: Labels, arrivals: np.ndarray) -> int:
    """Label states from the seeds on, or go on doing so, until each group has its arrival.

    Without groups, label all that can be entered within `goal.most_seconds`.
    """
    if not labels.sizes[0]:
        goal.shortcuts.best[: goal.shortcuts.region.sizes[0]] = inf
        for seed in seeds:
            label = improve(labels, seed.state, seed.phase, -1, seed.weight)
            labels.records[label].elapsed, labels.records[label].metres = seed.elapsed, 0.0
            push(labels, label, -inf)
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
            pop(labels)
            continue
        if c.departure + 1000 * record.elapsed >= c.until:
            return TIME_WINDOW_EXCEEDED
        node = _with_shortcuts(goal.shortcuts, record)
        rule = unknown_rule(c, record.state) if node < 0 else 0
        if rule:
            return rule
        pop(labels)
        if node >= 0:
            _take_shortcuts(c, goal, labels, label, node)
        else:
            expand(c, goal, labels, label, seeds[label].share if label < len(seeds) else 0.0)
