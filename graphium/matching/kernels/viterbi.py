"""The cheapest explanation of a trace, and the cheapest through each candidate.

Explanations are paths in a graph without cycles. Its nodes are the candidates, then one before
each fix for being on no road, then the beginning and the end.
"""

from math import inf

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.matching.kernels.arrays import Candidates, Fixes, LocalGraph, Workspace
from graphium.matching.kernels.limits import MOST_OUTLIERS
from graphium.matching.kernels.transitions import AHEAD, TURNED, arrival, find_ways, search
from graphium.matching.model import CostModel
from graphium.util.jit import with_folder


@with_folder
def viterbi(
    roads: LocalGraph,
    fixes: Fixes,
    candidates: Candidates,
    outliers: Floats,
    splits: Floats,
    model: CostModel,
    work: Workspace,
) -> tuple[Floats, Ints, Ints]:
    """Return for each node the least cost of a path through it, and its neighbours on that path.

    `outliers` sums the costs of leaving out the fixes before each, and `splits` has the cost of
    ending a matching at each.
    """
    offsets, count, off_road = candidates.offsets, len(fixes.lons), len(candidates.arcs)
    begin, end = off_road + count + 1, off_road + count + 2
    costs, rest = np.full(end + 1, inf), np.full(end + 1, inf)
    previous, following = np.full(end + 1, -1), np.full(end + 1, -1)
    costs[begin] = rest[end] = 0.0
    edges = [(begin, begin, 0.0)]

    def join(tail: int, head: int, cost: float) -> None:
        edges.append((tail, head, cost))
        if costs[tail] + cost < costs[head]:
            costs[head], previous[head] = costs[tail] + cost, tail

    join(begin, end, outliers[count])
    for fix in range(count):
        first, stop, best = offsets[fix], offsets[fix + 1], inf
        for target in range(first, stop):
            cost = candidates.costs[target] + roads.entry[candidates.arcs[target]]
            join(begin, target, outliers[fix] + cost)
            join(off_road + fix, target, cost)
            best = min(best, costs[target])
        for before in range(fix - 1, max(fix - 2 - MOST_OUTLIERS, -1), -1):
            left_out = outliers[fix] - outliers[before + 1]
            # Leaving fixes out must pay at once, or every fix would take several times as long.
            beam = model.beam if before == fix - 1 else 0.0
            limits = best - left_out, beam, 2 * splits[before]
            if not find_ways(roads, fixes, before, fix, candidates, costs, limits, model, work):
                continue
            for source in range(offsets[before], offsets[before + 1]):
                for target in range(first, stop):
                    way = work.ways[source - offsets[before], target - first]
                    if way < inf:
                        join(source, target, way + left_out + candidates.costs[target])
                        best = min(best, costs[target])
        join(off_road + fix, off_road + fix + 1, outliers[fix + 1] - outliers[fix])
        for target in range(first, stop):
            join(target, off_road + fix + 1, splits[fix])
            join(target, end, outliers[count] - outliers[fix + 1])
    for n in range(len(edges) - 1, 0, -1):
        tail, head, cost = edges[n]
        if cost + rest[head] < rest[tail]:
            rest[tail], following[tail] = cost + rest[head], head
    for node in range(end + 1):
        costs[node] += rest[node]
    return costs, previous, following


@with_folder
def follow(
    roads: LocalGraph,
    fixes: Fixes,
    candidates: Candidates,
    chain: Ints,
    owners: Ints,
    splits: Floats,
    model: CostModel,
    work: Workspace,
) -> tuple[list[tuple[int, float, float]], Ints]:
    """Return the steps through some candidates, in metres along arcs, and the step of each."""
    along, labels = candidates.along[chain[0]], work.labels
    steps, step_of = [(candidates.arcs[chain[0]], along, along)], np.zeros(len(chain), np.int64)
    for n in range(1, len(chain)):
        source, target, before, fix = chain[n - 1], chain[n], owners[n - 1], owners[n]
        (arc, start, end), along = steps.pop(), candidates.along[source]
        label, most = -1, 1.0
        while label < 0:  # A search for a cheap way is much shorter, and most ways are cheap.
            most = min(4 * most, 2 * splits[before])
            search(roads, fixes, before, fix, arc, along, -inf, most, model, work)
            way, label = arrival(roads, fixes, before, fix, candidates, target, model, labels)
            if most == 2 * splits[before]:
                break
            label = label if way <= most else -1
        path = [np.int64(label)]
        while labels.records[path[-1]].parent >= 0:
            path.append(np.int64(labels.records[path[-1]].parent))
        for passed in path[::-1]:
            if passed == TURNED:
                steps.append((arc, start, end))
                arc, start = arc ^ 1, roads.metres[arc] - end
                end = start
            elif passed != AHEAD:
                steps.append((arc, start, roads.metres[arc]))
                arc, start, end = np.int64(labels.records[passed].state), 0.0, 0.0
        step_of[n] = len(steps)
        steps.append((arc, start, max(end, candidates.along[target])))
    return steps, step_of
