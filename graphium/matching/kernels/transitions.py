"""The cheapest way from a candidate of one fix to those of a later fix."""

from math import inf

from graphium.graph.columnar.arrays import Floats
from graphium.matching.kernels.arrays import Candidates, Fixes, LocalGraph, Workspace
from graphium.matching.kernels.limits import LONGEST_JUMP, TOP_SPEED
from graphium.matching.kernels.positions import between
from graphium.matching.model import CostModel
from graphium.routing.kernels.arrays import Labels
from graphium.routing.kernels.queue import find_label, improve, pop, push
from graphium.routing.rules.kinds import Use
from graphium.util.jit import inlined, without_allocation

AHEAD, TURNED = 0, 1
"""The labels with which a search begins: on the candidate's arc, and on the opposite one."""

_PRIVATE, _LOCAL = int(Use.PRIVATE), int(Use.LOCAL)
_JUNCTION_METRES = 30  # a file that is not from OSM may give one id to nodes that lie apart
_USUAL_WAY = 5.0
_MOST_SPEED_RATIO = 2.5  # nobody is likely to be more times as fast as a road lets one expect


@inlined
def _turn_cost(roads: LocalGraph, tail: int, head: int, model: CostModel) -> float:
    entry: float = max(roads.entry[head] - roads.entry[tail], 0.0)
    links, state, onward = roads.links, roads.states[tail], roads.states[head]
    is_u_turn = head == tail ^ 1
    if state >= 0 and onward >= 0:
        for link in range(links.offsets[state], links.offsets[state + 1]):
            if links.arcs[links.heads[link]] == links.arcs[onward]:
                use, wait = links.use[link], links.seconds[link] * model.speed / model.travel_metres
                gate = model.private if use == _PRIVATE else model.local if use == _LOCAL else 0.0
                turn: float = model.u_turn if is_u_turn else min(wait, model.local * 2)
                return max(entry, gate - roads.entry[tail]) + turn
        if not is_u_turn:
            return entry + model.banned_turn
    return entry + (model.u_turn if is_u_turn else 0.0)


@inlined
def _scales(
    fixes: Fixes, before: int, fix: int, model: CostModel
) -> tuple[float, float, float, float]:
    """Return the metres and seconds between fixes, a metre's cost, and that of a straight road."""
    straight = between(fixes.points, before, fixes.points, fix)
    seconds = fixes.clock[fix] - fixes.clock[before]
    per_metre = 1 / (model.detour_metres + model.detour_share * model.speed * seconds)
    usual = straight * per_metre + min(model.speed * seconds, straight) / model.travel_metres
    return straight, seconds, per_metre, usual


@without_allocation
def search(
    roads: LocalGraph,
    fixes: Fixes,
    before: int,
    fix: int,
    arc: int,
    along: float,
    prior: float,
    most: float,
    model: CostModel,
    work: Workspace,
) -> bool:
    """Label the arcs by which a fix may be reached at a cost, and tell whether it is in reach.

    A label tells of the start of its arc, so the first two have negative metres. The search gives
    up where one from another candidate did much better, counting each one's `prior` cost.
    """
    labels, stamp = work.labels, before * len(fixes.lons) + fix
    straight, seconds, per_metre, usual = _scales(fixes, before, fix, model)
    radius = model.radius * fixes.accuracies[fix]
    farthest = TOP_SPEED * seconds + radius + model.radius * fixes.accuracies[before]
    if straight > min(farthest, LONGEST_JUMP):
        return False
    if prior == -inf:  # A way that is looked for again is then sure to be found.
        farthest = inf
    labels.sizes[:] = 0
    for seed in range(2):
        own, behind = arc ^ seed, roads.metres[arc] - along if seed else along
        turn = _turn_cost(roads, arc, own, model) if seed else 0.0
        weight = turn - behind * (roads.rate[own] + per_metre)
        record = labels.records[improve(labels, own, 0, -1, weight)]
        record.metres, record.elapsed = -behind, -behind * roads.pace[own]
        push(labels, seed, -inf)
    while labels.sizes[1]:
        label = labels.queue[0]
        pop(labels)
        record = labels.records[label]
        tail = record.state
        if label > TURNED:
            if work.stamps[tail] != stamp or prior + record.weight < work.least[tail]:
                work.stamps[tail], work.least[tail] = stamp, prior + record.weight
            elif prior + record.weight > work.least[tail] + model.clear_margin:
                continue
        length, junction = roads.metres[tail], roads.junction[tail]
        weight = record.weight + length * (roads.rate[tail] + per_metre)
        left = max(between(roads.ends, tail, fixes.points, fix) - radius, 0.0)
        least = left * (roads.least_rate + per_metre) - usual
        if weight + least > most or record.metres + length + left > farthest:
            continue
        for n in range(roads.exit_offsets[junction], roads.exit_offsets[junction + 1]):
            head = roads.exits[n]
            entered = weight + _turn_cost(roads, tail, head, model)
            if between(roads.ends, tail, roads.ends, head ^ 1) > _JUNCTION_METRES:
                continue
            onward = improve(labels, head, 0, label, entered) if entered + least <= most else -1
            if onward >= 0:
                labels.records[onward].metres = record.metres + length
                labels.records[onward].elapsed = record.elapsed + length * roads.pace[tail]
                push(labels, onward, entered + least)
    return True


@without_allocation
def arrival(
    roads: LocalGraph,
    fixes: Fixes,
    before: int,
    fix: int,
    candidates: Candidates,
    target: int,
    model: CostModel,
    labels: Labels,
) -> tuple[float, int]:
    """Return the cost at which the last search reached a candidate, and the label of its arc."""
    straight, seconds, per_metre, usual = _scales(fixes, before, fix, model)
    arc, along, accuracy = candidates.arcs[target], candidates.along[target], fixes.accuracies[fix]
    least, best = inf, -1
    for label in (AHEAD, TURNED, find_label(labels, arc, 0)):
        if label < 0 or labels.records[label].state != arc:
            continue
        record, rate = labels.records[label], roads.rate[arc] + per_metre
        metres, cost = record.metres + along, record.weight + along * rate - usual
        if metres < 0:  # The traveller stood still, and the fix drifted back.
            cost += (metres / accuracy) ** 2 / 4 - metres * rate
        cost += 2 * max(straight - max(metres, 0.0), 0.0) * per_metre
        needed = record.elapsed + (along - 2 * accuracy) * roads.pace[arc]
        cost += max(needed - _MOST_SPEED_RATIO * seconds, 0.0) / (seconds / 2 + 2)
        if cost < least:
            least, best = cost, label
    return least, best


@without_allocation
def find_ways(
    roads: LocalGraph,
    fixes: Fixes,
    before: int,
    fix: int,
    candidates: Candidates,
    prior: Floats,
    limits: tuple[float, float, float],
    model: CostModel,
    work: Workspace,
) -> bool:
    """Fill `work.ways`, with infinity for those that exceed the limits, unless all must.

    These are the best cost of reaching the fix so far, the beam above it, and the most for a way.
    """
    (best, beam, most_cost), offsets = limits, candidates.offsets
    first, stop, cheapest, closest = offsets[before], offsets[before + 1], offsets[before], inf
    for source in range(first, stop):
        cheapest = source if prior[source] < prior[cheapest] else cheapest
    for target in range(offsets[fix], offsets[fix + 1]):
        closest = min(closest, candidates.costs[target])
    if first == stop or prior[cheapest] + closest > best + beam:
        return False
    # The cheapest goes first, with a short search for a way that limits all the others.
    for n in range(first - 1, stop):
        source = cheapest if n < first else n
        most = min(best + beam - prior[source] - closest, _USUAL_WAY if n < first else most_cost)
        arc, along = candidates.arcs[source], candidates.along[source]
        is_reached = most >= 0 and search(
            roads, fixes, before, fix, arc, along, prior[source], most, model, work
        )
        for target in range(offsets[fix], offsets[fix + 1]):
            way = inf
            if is_reached:
                way, _ = arrival(roads, fixes, before, fix, candidates, target, model, work.labels)
            cost = prior[source] + way + candidates.costs[target]
            if way > most or cost > best + beam:
                way = inf
            else:
                best = min(best, cost)
            if n == cheapest:  # What the short search found is now at the limit, and may be missed.
                way = min(way, work.ways[source - first, target - offsets[fix]])
            work.ways[source - first, target - offsets[fix]] = way
    return True
