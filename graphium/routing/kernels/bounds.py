"""Short searches around a stop, which save long ones."""

from math import inf

import numpy as np

from graphium.routing.kernels.arrays import (
    ARRIVING,
    BETWEEN,
    DONE,
    LEAVING,
    Context,
    Labels,
)
from graphium.routing.kernels.costs import (
    THROUGH,
    follows_main,
    leads_to_main,
    link_between,
    penalty_of,
    turn_penalty,
    turn_use_at,
    unknown_rule,
    use_at,
)
from graphium.routing.kernels.queue import improve, pop, push
from graphium.util.jit import inlined, without_allocation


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
    label = improve(labels, state, phase, 0, weight)
    if label >= 0:
        push(labels, label, weight)


@without_allocation
def backward_bounds(
    c: Context,
    target: np.ndarray,
    first_phase: int,
    most: int,
    labels: Labels,
    bound_offsets: Labels,
) -> int:
    """Label up to `most` states with the least penalty from them to one target.

    Every other state pays at least as much as the last of them. That much is added to the target's
    lower bound, and what the nearer ones pay less is their offset. Without this, a search would
    try the whole network before it paid a penalty that it cannot avoid.
    """
    roads, goal = c.roads, target[0]
    state, share = goal.state, goal.share
    labels.sizes[:] = 0
    least, greatest = _uses_at_any_time(c, roads.use[state], roads.rule[state])
    for phase in range(first_phase, goal.last_phase + 1):
        for use in range(least, greatest + 1):
            weight = share * penalty_of(c, state, use, phase) if share else 0.0
            _queue_by_weight(labels, state, phase, weight)
    paid, own = 0.0, labels.keys[0] if labels.sizes[1] else inf
    for _ in range(most):
        if not labels.sizes[1]:
            break
        record = labels.records[labels.queue[0]]
        head, onward, paid = record.state, record.phase, record.weight
        pop(labels)
        last_phase = BETWEEN if onward == ARRIVING and follows_main(c, head) else onward
        for back in range(roads.back_offsets[head], roads.back_offsets[head + 1]):
            tail = roads.tails[back]
            rule = unknown_rule(c, tail)
            if rule:
                return rule
            if roads.classes[tail] & c.exclude:
                continue
            link = link_between(c, tail, head)
            _, use = _uses_at_any_time(c, roads.turn_use[link], roads.turn_rule[link])
            turned = paid + turn_penalty(c, use, onward)
            least, greatest = _uses_at_any_time(c, roads.use[tail], roads.rule[tail])
            for use in range(least, greatest + 1):
                for phase in range(first_phase, last_phase + 1):
                    has_left = use == THROUGH or (phase == LEAVING and leads_to_main(c, tail))
                    after = BETWEEN if has_left else phase
                    weight = turned + penalty_of(c, tail, use, phase)
                    if (after == LEAVING) == (onward == LEAVING):
                        _queue_by_weight(labels, tail, phase, weight)
    for record in labels.records[: labels.sizes[0]]:
        if record.weight < paid:
            improve(bound_offsets, record.state, record.phase, 0, record.weight - paid)
    usual = 0.01 * roads.centimetres[state] if c.by_length else roads.seconds[state]
    last = share * usual * roads.factor[state] * c.least_ratio
    goal.lower_bound, goal.last = paid + last, last + (own if own < inf else 0.0)
    return DONE


@without_allocation
def count_reachable(
    c: Context, start: int, backward: bool, moment: float, most: int, labels: Labels
) -> int:
    """Label about `most` of the states that one leads to at a moment, or that lead to it."""
    roads = c.roads
    offsets, others = (
        (roads.back_offsets, roads.tails) if backward else (roads.offsets, roads.heads)
    )
    labels.sizes[:] = 0
    done = improve(labels, start, BETWEEN, 0, 0.0)
    while done < labels.sizes[0] < most:
        state, done = labels.records[done].state, done + 1
        for other in others[offsets[state] : offsets[state + 1]]:
            rule = unknown_rule(c, state) or unknown_rule(c, other)
            if rule:
                return rule
            link = link_between(c, other, state) if backward else link_between(c, state, other)
            if use_at(c, other, moment) and turn_use_at(c, link, moment):
                improve(labels, other, BETWEEN, 0, 0.0)
    return DONE
