"""Shortcuts for many searches in one region, made by taking its states out one by one.

A *node* is a state in a phase. When one is taken out, each edge into it is replaced by edges to
wherever it leads. It keeps its own edges, so a search may still begin there. Nodes that depend on
the time have no edges and are never taken out, so a search treats them as it always does.
The replaced edges can be noted, so that later tables find the ways to their own targets.
"""

from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.routing.kernels.arrays import (
    ARRIVING,
    BETWEEN,
    DONE,
    Context,
    Goal,
    Labels,
    Shortcuts,
)
from graphium.routing.kernels.costs import THROUGH, first_from, unknown_rule
from graphium.routing.kernels.queue import find_label, improve
from graphium.routing.kernels.search import expand
from graphium.util.jit import inlined, without_allocation

_DONE, _EDGES, _TAILS = range(3)
_MOST_NEW_EDGES = (0, 2, 6, 15, 40, 100, 250, 600, 1500, 4000)
"""Each round takes out the nodes that add at most so many edges."""
_NEW_EDGES_PER_SEARCH = 40
"""Taking out a node pays if it adds no more than this for each search that is to follow."""
_PRUNED_FROM = 15

EDGE = np.dtype(
    [("tail", "i4"), ("head", "i4"), ("weight", "f8"), ("seconds", "f4"), ("metres", "f4")]
)


class Known(NamedTuple):
    """Shortcuts that were made for any targets, and edges to the present ones, by tail."""

    shortcuts: Shortcuts
    edges: np.ndarray
    tails: Ints


@inlined
def _changes(c: Context, begins: float, ends: float) -> bool:
    return c.departure < begins < c.until or c.departure < ends < c.until


@inlined
def _depends_on_time(c: Context, state: int) -> bool:
    roads, closed, periods, arc = c.roads, c.closed, c.periods, int(c.roads.arcs[state])
    changes = periods.ends[periods.firsts[roads.rule[state]]] < inf
    for link in range(roads.offsets[state], roads.offsets[state + 1]):
        changes |= periods.ends[periods.firsts[roads.turn_rule[link]]] < inf
    for n in range(first_from(closed.arcs, arc), first_from(closed.arcs, arc + 1)):
        changes |= _changes(c, closed.begins[n], closed.ends[n])
    for n in range(
        first_from(closed.turns, arc * 2**32), first_from(closed.turns, (arc + 1) * 2**32)
    ):
        changes |= _changes(c, closed.turn_begins[n], closed.turn_ends[n])
    return bool(
        changes or first_from(c.speeds.states, state) < first_from(c.speeds.states, state + 1)
    )


@inlined
def _node(shortcuts: Shortcuts, state: int, phase: int) -> int:
    """Return a node of the region, to which it is added if it is new."""
    node = improve(shortcuts.region, state, phase, 0, 0.0)
    if node < 0:
        return find_label(shortcuts.region, state, phase)
    record = shortcuts.nodes[node]
    record.first, record.count, record.room, record.is_kept = -1, 0, 0, True
    record.last_in, record.ins, record.mark = -1, 0, 0
    return node


@inlined
def _note_tail(shortcuts: Shortcuts, tail: int, head: int) -> None:
    entry, record = shortcuts.sizes[_TAILS], shortcuts.nodes[head]
    shortcuts.tails[entry, 0], shortcuts.tails[entry, 1] = tail, record.last_in
    record.last_in, record.ins, shortcuts.sizes[_TAILS] = entry, record.ins + 1, entry + 1


@inlined
def _has_room(s: Shortcuts, edges: int) -> bool:
    return bool(max(s.sizes[_EDGES], s.sizes[_TAILS]) + edges <= len(s.heads))


@inlined
def _edges(s: Shortcuts, first: int, count: int) -> tuple[NDArray[np.uint32], Floats]:
    return s.heads[first : first + count], s.weights[first : first + count]


@inlined
def _set(s: Shortcuts, edge: int, head: int, weight: float, seconds: float, metres: float) -> None:
    s.heads[edge], s.weights[edge] = head, weight
    s.others[edge, 0], s.others[edge, 1] = seconds, metres


@inlined
def _move(s: Shortcuts, edge: int, to: int) -> None:
    _set(s, to, s.heads[edge], s.weights[edge], s.others[edge, 0], s.others[edge, 1])


@inlined
def _link(s: Shortcuts, tail: int, to: np.record, costs: tuple[float, float, float]) -> None:
    """Add an edge to a label's node. The tail's other edges must be the latest."""
    head, record = _node(s, to.state, to.phase), s.nodes[tail]
    if head != tail:
        _set(s, s.sizes[_EDGES], head, costs[0], costs[1], costs[2])
        s.sizes[_EDGES] += 1
        record.count = record.room = record.count + 1
        _note_tail(s, tail, head)


@inlined
def _copy_edges(s: Shortcuts, node: int, known: Known, twin: int) -> bool:
    """Give a node the edges that are known for it, and tell whether there was room."""
    old, record = known.shortcuts, s.nodes[node]
    first, count = old.nodes[twin].first, old.nodes[twin].count
    direct = known.edges[first_from(known.tails, twin) : first_from(known.tails, twin + 1)]
    most = count + len(direct)
    if s.region.sizes[0] + most > len(s.nodes) or not _has_room(s, most):
        return False
    record.first, record.is_kept = s.sizes[_EDGES], False
    for n in range(first, first + count):
        costs = old.weights[n], old.others[n, 0], old.others[n, 1]
        _link(s, node, old.region.records[old.heads[n]], costs)
    for edge in direct:
        _link(s, node, old.region.records[edge.head], (edge.weight, edge.seconds, edge.metres))
    return True


@without_allocation
def collect(
    c: Context,
    seeds: np.ndarray,
    goal: Goal,
    known: Known,
    ball: tuple[Floats, float],
    labels: Labels,
) -> int:
    """Give edges to the nodes that seeds lead to within a ball, or go on doing so."""
    shortcuts, roads = goal.shortcuts, c.roads
    region, sizes = shortcuts.region, shortcuts.sizes
    centre, radius = ball
    for seed in seeds:
        for head in roads.heads[roads.offsets[seed.state] : roads.offsets[seed.state + 1]]:
            for phase in range(seed.phase, ARRIVING + 1):
                if region.sizes[0] < len(shortcuts.nodes):
                    _node(shortcuts, head, phase)
    while sizes[_DONE] < region.sizes[0]:
        node = sizes[_DONE]
        state, phase = region.records[node].state, region.records[node].phase
        twin = (
            find_label(known.shortcuts.region, state, phase) if len(known.shortcuts.nodes) else -1
        )
        if twin >= 0 and known.shortcuts.nodes[twin].first >= 0:
            if not _copy_edges(shortcuts, node, known, twin):
                break
            sizes[_DONE] += 1
            continue
        most = 2 * (roads.offsets[state + 1] - roads.offsets[state])
        if region.sizes[0] + most > len(shortcuts.nodes) or not _has_room(shortcuts, most):
            break
        rule = unknown_rule(c, state)
        if rule:
            return rule
        sizes[_DONE] += 1
        squared = 0.0
        for axis in range(3):
            squared += (roads.entries[state, axis] - centre[axis]) ** 2
        if squared > radius**2:
            continue
        if _depends_on_time(c, state):
            for head in roads.heads[roads.offsets[state] : roads.offsets[state + 1]]:
                _node(shortcuts, head, max(phase, BETWEEN))
                if roads.use[state] < THROUGH or roads.rule[state]:
                    _node(shortcuts, head, phase)
            continue
        labels.sizes[:] = 0
        start = improve(labels, state, phase, -1, 0.0)
        labels.records[start].elapsed = labels.records[start].metres = 0.0
        expand(c, goal, labels, start, 0.0)
        record = shortcuts.nodes[node]
        record.first, record.is_kept = sizes[_EDGES], False
        for label in labels.records[1 : labels.sizes[0]]:
            _link(shortcuts, node, label, (label.weight, label.elapsed, label.metres))
    return DONE


@inlined
def _bypass(s: Shortcuts, tail: int, node: int, replaced: np.ndarray) -> bool:
    """Replace the edge from a tail to a node by edges to wherever that node leads.

    Tell whether it was noted, as the first of `replaced`.
    """
    before, gone = s.nodes[tail], s.nodes[node]
    first, count, at = before.first, before.count - 1, 0
    while at <= count and s.heads[first + at] != node:
        at += 1
    if at > count:  # it has been pruned
        return False
    if count + gone.count > before.room:
        first, before.room = s.sizes[_EDGES], 2 * (count + gone.count)
        for n in range(before.count):
            _move(s, before.first + n, first + n)
        before.first, s.sizes[_EDGES] = first, first + before.room
    at += first
    weight, seconds, metres = s.weights[at], s.others[at, 0], s.others[at, 1]
    if len(replaced):
        note = replaced[0]
        note.tail, note.head, note.weight = tail, node, weight
        note.seconds, note.metres = seconds, metres
    _move(s, first + count, at)
    heads, weights = _edges(s, first, count)
    for n in range(count):
        s.best[heads[n]], s.nodes[heads[n]].mark = weights[n], first + n
    heads, weights = _edges(s, gone.first, gone.count)
    for n in range(len(heads)):
        head, total = heads[n], weight + weights[n]
        if total >= s.best[head] or head == tail:
            continue
        at, edge = s.nodes[head].mark, gone.first + n
        if isnan(s.best[head]):
            at, count = first + count, count + 1
            _note_tail(s, tail, head)
        _set(s, at, head, total, seconds + s.others[edge, 0], metres + s.others[edge, 1])
    for head in s.heads[first : first + count]:
        s.best[head] = nan
    before.count = count
    return len(replaced) > 0


@inlined
def _prune(s: Shortcuts, node: int) -> None:
    """Drop each edge of a node that is heavier than a way round by two edges."""
    record = s.nodes[node]
    heads, weights = _edges(s, record.first, record.count)
    for n in range(len(heads)):
        s.best[heads[n]] = weights[n]
    for n in range(len(heads)):
        middle, weight = s.nodes[heads[n]], weights[n]
        if s.best[heads[n]] == weight and middle.count:
            onward, further = _edges(s, middle.first, middle.count)
            for m in range(len(onward)):
                known, total = s.best[onward[m]], weight + further[m]
                s.best[onward[m]] = total if total < known else known
    record.count = 0
    for n in range(len(heads)):
        head = heads[n]
        if s.best[head] < weights[n]:
            s.nodes[head].ins -= 1
        else:
            _move(s, record.first + n, record.first + record.count)
            record.count += 1
        s.best[head] = nan


@without_allocation
def contract(s: Shortcuts, targets: np.ndarray, searches: int, replaced: np.ndarray) -> int:
    """Take out all nodes but the targets, while that pays and there is room for the edges.

    Note each replaced `EDGE`, and return their number. Either give no room for them, or as much
    as the shortcuts have for edges.
    """
    noted = 0
    s.best[: s.region.sizes[0]] = nan  # Each step notes one node's edges here for a while.
    for target in targets:
        for phase in range(ARRIVING + 1):
            kept = find_label(s.region, target.state, phase)
            if kept >= 0:
                s.nodes[kept].is_kept = True
    for most in _MOST_NEW_EDGES:
        if most > _NEW_EDGES_PER_SEARCH * searches:
            break
        for node in range(s.region.sizes[0]):
            record = s.nodes[node]
            if record.ins >= 0 and most >= _PRUNED_FROM:
                _prune(s, node)
            if record.is_kept or record.ins < 0 or (record.ins - 1) * (record.count - 1) > most + 1:
                continue
            entry = record.last_in
            while entry >= 0:
                tail, entry = s.tails[entry, 0], s.tails[entry, 1]
                if s.nodes[tail].ins >= 0:
                    if not _has_room(s, 2 * (s.nodes[tail].count + record.count)):
                        return noted
                    noted += _bypass(s, tail, node, replaced[noted:])
            record.ins = -1
            for head in s.heads[record.first : record.first + record.count]:
                s.nodes[head].ins -= 1
    return noted
