"""Networks with random uses and timed rules, and a plain search that shares no code with ours."""

import heapq
import random
from dataclasses import replace
from math import inf

import numpy as np

from graphium.routing.building.areas import find_areas
from graphium.routing.building.states import StateColumns
from graphium.routing.request import Mode
from graphium.routing.router import Router
from graphium.routing.rules.kinds import RoadClass, Use
from graphium.routing.rules.restrictions import Clause, TripFilter
from graphium.routing.rules.table import RuleTable
from graphium.routing.vehicles import Vehicle

DEPARTURE = 1_800_000_000_000  # 09:00 where the random graphs lie
HOURS = ["09:00-09:01", "09:01-09:03", "09:02-09:30", "08:00-09:04"]


def restricted_router(table, seed):
    """Return a router for cars on which many roads and turns are local, private or timed."""
    router, chance = Router.of(table.to_batches()), np.random.default_rng(seed)
    network, rules = router.network(Mode.CAR), RuleTable()
    timed = [rules.ban(False, f"yes @ ({hours})", 13, 47.8) for hours in HOURS]
    for hours, use in zip(HOURS, [Use.PRIVATE, Use.LOCAL] * 2, strict=True):
        timed.append(rules.add([(Clause(TripFilter((hours,)), use),)], 13, 47.8))
    rows, links = network.turns.arcs // 2, len(network.turn_use)

    def drawn(like, count, usual, others, share):
        values = np.where(chance.random(count) < share, chance.choice(others, count), usual)
        return values.astype(like.dtype)

    below = [Use.LOCAL, Use.LOCAL, Use.PRIVATE]
    use = drawn(network.use, len(table), Use.THROUGH, below, 0.1)[rows]
    turn_use = drawn(network.use, links, Use.THROUGH, below, 0.03)
    network = replace(
        network,
        rules=rules,
        use=np.minimum(network.use, use),
        rule=drawn(network.rule, len(table), 0, timed, 0.05)[rows],
        turn_use=np.minimum(network.turn_use, turn_use),
        turn_rule=drawn(network.rule, links, 0, timed, 0.02),
    )
    roads = StateColumns(*(getattr(network, name) for name in StateColumns._fields))
    roads, *_ = find_areas(network.turns, network.turn_use, network.turn_rule, roads, rules)
    network = replace(network, **roads._asdict())
    return Router(router.graph, lambda mode: network)


def points_on_roads(router, count, seed):
    """Return points inside segments that no timed rule closes."""
    network, table = router.network(Mode.CAR), router.graph.table
    rows = np.unique(network.turns.arcs[network.rule == 0] // 2).tolist()
    points = [
        [np.mean(table[axis][row].as_py()[:2]) / 1e7 for axis in ("lons", "lats")]
        for row in random.Random(seed).choices(rows, k=count)
    ]
    return list(map(tuple, points))


class ReferenceSearch:
    """A trip goes through the stages "leaving", "between" and "arriving"."""

    def __init__(self, network, by_length):
        self.network, self.by_length = network, by_length
        self.steps = [
            network.rules.during(rule, Vehicle().for_mode("car"), DEPARTURE, DEPARTURE + 10**7)
            for rule in range(len(network.rules))
        ]
        is_main, onward = network.classes & RoadClass.MAIN != 0, network.turns.onward
        is_free = (network.turn_use == Use.THROUGH) & (network.turn_rule == 0)
        self._onto_main = is_free & is_main[onward.heads]
        self._after_main = set(onward.heads[is_free & is_main[onward.tails()]].tolist())

    def best(self, start, end):
        """Return the seconds and metres of the best route between two stops, or None."""
        starts, ends = self._places(start), self._places(end)
        first = ["between", "arriving"] if self._is_through(starts) else ["leaving"]
        may_arrive, base_count = not self._is_through(ends), self.network.turns.base_count
        queue = [
            (0.0, 0.0, 0.0, state, stage, share)
            for state, share in starts.items()
            for stage in first
            if state < base_count
        ]
        done, found = set(), [(inf, None, None)]
        while queue and queue[0][0] < min(found)[0]:
            weight, seconds, metres, state, stage, share = heapq.heappop(queue)
            if (state, stage, share) in done:
                continue
            done.add((state, stage, share))
            use = self._use(self.network.use[state], self.network.rule[state], seconds)
            own, penalty, own_seconds, own_metres = self._costs(state, use, stage)
            if ends.get(state, -1) >= share and (share or may_arrive or stage != "arriving"):
                part = ends[state] - share
                total = weight + part * (own if share else own + penalty)
                if total < inf:
                    found.append((total, seconds + part * own_seconds, metres + part * own_metres))
            if penalty < inf:
                part = 1 - share
                weight += part * (own + penalty)
                after = weight, seconds + part * own_seconds, metres + part * own_metres
                for entry in self._turns(state, "between" if use == Use.THROUGH else stage, *after):
                    heapq.heappush(queue, entry)
        return min(found)[1:] if len(found) > 1 else None

    def _places(self, stop):
        shares = {2 * stop.row + 1: stop.share, 2 * stop.row: 1 - stop.share}
        return {s: share for arc, share in shares.items() for s in self.network.turns.states(arc)}

    def _is_through(self, states):
        return any(self.network.use[state] == Use.THROUGH for state in states)

    def _use(self, use, rule, seconds):
        moment = DEPARTURE + 1000 * seconds
        return min(use, [step[1] for step in self.steps[rule] if step[0] <= moment][-1])

    def _costs(self, state, use, stage):
        network = self.network
        metres, seconds = float(network.centimetres[state]) / 100, float(network.seconds[state])
        delay, is_minor = float(network.delay[state]), network.classes[state] & RoadClass.MINOR
        if self.by_length:
            weight = metres * float(network.length_factor[state])
        else:
            weight = seconds * float(network.factor[state]) + delay
        times = (inf if stage == "arriving" else 0) if use == Use.THROUGH else None
        times = _times(use, stage, is_minor) if times is None else times
        return weight, times * (metres if self.by_length else seconds), seconds + delay, metres

    def _turns(self, state, stage, weight, seconds, metres):
        network, (offsets, heads) = self.network, self.network.turns.onward
        links = range(offsets[state], offsets[state + 1])
        if stage == "leaving" and self._onto_main[links].any():
            stage = "between"
        for link in links:
            if stage == "arriving" and heads[link] in self._after_main:
                continue
            use = self._use(network.turn_use[link], network.turn_rule[link], seconds)
            turn = float(network.turn_seconds[link])
            for then in ["between", "arriving"] if stage == "between" else [stage]:
                times = 0 if use == Use.THROUGH else _times(use, then, False)
                price = 30 * times + 1e-6 * turn if self.by_length else 5 * times + turn
                if price < inf:
                    yield weight + price, seconds + turn, metres, int(heads[link]), then, 0


def _times(use, stage, is_minor):
    if use == Use.LOCAL:
        return 1e6 if stage == "between" else 7 if is_minor else 3
    return 11 if use == Use.PRIVATE and stage != "between" else inf
