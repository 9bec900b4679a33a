"""The inner loops of the search, compiled by numba.

They run without the interpreter's lock, so other threads go on meanwhile, and their work grows
with the states that they visit, not with the graph. They share one file because numba's cache
notices a change only in the file of the function that was called.
"""

import numpy as np
from numpy.typing import NDArray

from graphium.graph.columnar.arrays import Floats
from graphium.routing.turns import States
from graphium.util.jit import compiled


@compiled
def a_star(
    offsets: NDArray[np.int64],
    heads: States,
    costs: NDArray[np.float32],
    least_per_cm: float,
    entries: NDArray[np.int32],
    goal: NDArray[np.int32],
    seeds: States,
    seed_costs: Floats,
    targets: States,
    target_costs: Floats,
    to_each: bool,
    best: Floats,
    parents: States,
) -> States:
    """Label states with the cost of entering them and the state before, and return those labelled.

    Seeds are distinct, and their parent is -1 unless a cheaper way to them is found.
    """

    def estimate(state: int) -> float:
        x = float(entries[state, 0] - goal[0])
        y = float(entries[state, 1] - goal[1])
        z = float(entries[state, 2] - goal[2])
        return least_per_cm * float(np.sqrt(x * x + y * y + z * z))

    estimates = np.array([estimate(target) for target in targets])
    # The queue is a binary heap in two arrays, which takes a third less time than `heapq`.
    bounds, queued, size = np.empty(len(seeds)), np.empty(len(seeds), np.int32), len(seeds)
    visited = list(seeds)
    for n, seed in enumerate(seeds):
        best[seed], parents[seed] = seed_costs[n], -1
        _push(bounds, queued, n, seed_costs[n] + estimate(seed), seed)

    while size:
        # No path that is still unknown enters target n for less than bounds[0] - estimates[n].
        known, possible = np.inf, np.inf
        for n in range(len(targets)):
            known = min(known, best[targets[n]] + target_costs[n])
            if bounds[0] - estimates[n] < best[targets[n]]:
                possible = min(possible, bounds[0] - estimates[n] + target_costs[n])
        if possible == np.inf or (known <= possible and not to_each):
            break

        state, size = queued[0], size - 1
        _drop_first(bounds, queued, size)
        while size + offsets[state + 1] - offsets[state] > len(bounds):
            bounds, queued = np.concatenate((bounds, bounds)), np.concatenate((queued, queued))
        cost = best[state] + costs[state]
        for link in range(offsets[state], offsets[state + 1]):
            head = heads[link]
            if cost < best[head]:
                if best[head] == np.inf:
                    visited.append(head)
                best[head], parents[head] = cost, state
                _push(bounds, queued, size, cost + estimate(head), head)
                size += 1
    return np.array(visited)


@compiled
def _push(bounds: Floats, queued: States, size: int, bound: float, state: int) -> None:
    at = size
    while at and bounds[(at - 1) >> 1] > bound:
        above = (at - 1) >> 1
        bounds[at], queued[at], at = bounds[above], queued[above], above
    bounds[at], queued[at] = bound, state


@compiled
def _drop_first(bounds: Floats, queued: States, last: int) -> None:
    at, below = 0, 1
    while below < last:
        below += bounds[below + 1] < bounds[below]
        if bounds[below] >= bounds[last]:
            break
        bounds[at], queued[at] = bounds[below], queued[below]
        at, below = below, 2 * below + 1
    bounds[at], queued[at] = bounds[last], queued[last]


@compiled
def trace(parents: States, target: int) -> list[int]:
    """Return the states from a seed to a target."""
    states = [target]
    while parents[states[-1]] >= 0:
        states.append(parents[states[-1]])
    states.reverse()
    return states


@compiled
def flood(offsets: NDArray[np.int64], heads: States, start: int, limit: int) -> list[int] | None:
    """Return the states that `start` leads to, or None if there are `limit` of them or more."""
    found, seen = [start], {start}
    done = 0
    while done < len(found):
        if len(found) >= limit:
            return None
        for link in range(offsets[found[done]], offsets[found[done] + 1]):
            if heads[link] not in seen:
                seen.add(heads[link])
                found.append(heads[link])
        done += 1
    return found
