"""Other good routes, found by searching again with a penalty on the roads already offered."""

from collections.abc import Callable

import numpy as np

from graphium.graph.columnar.arrays import Ints, Mask
from graphium.routing.results import Itinerary, Leg

MOST_SHARED = 0.75
"""Of its length, with any route before it."""
MOST_SLOWER = 1.25
"""Times the best route's duration."""
_LEAST_BYPASSED = 0.1
"""Of the best route's length. To leave it for less is a detour, and no other way to go."""


def alternatives(find: Callable[[Ints], Itinerary], best: list[Leg], wanted: int) -> list[Leg]:
    """Return up to `wanted` routes, given a search that avoids some arcs.

    As in OSRM, a route with via points has none.
    """
    if len(best) > 1:
        return []
    offered, avoided = list(best), best[0].arcs
    for _ in range(wanted):
        leg = _without_detours(find, best[0], avoided)
        if leg is None or _seconds(leg) > MOST_SLOWER * _seconds(best[0]):
            break
        shared = max(leg.metres[np.isin(leg.arcs, other.arcs)].sum() for other in offered)
        if shared <= MOST_SHARED * leg.metres.sum():
            offered.append(leg)
        avoided = np.union1d(avoided, leg.arcs)
    return sorted(offered[1:], key=_seconds)


def _without_detours(find: Callable[[Ints], Itinerary], best: Leg, avoided: Ints) -> Leg | None:
    """The penalty also leads off the main road for a block or two. A second search mends that."""
    leg = _leg(find(avoided))
    if leg is None or np.isin(leg.arcs, avoided).all():
        return None
    bypassed = ~np.isin(best.arcs, leg.arcs)
    for_long = _in_long_runs(bypassed, best)
    if (for_long == bypassed).all():
        return leg
    return _leg(find(np.setdiff1d(avoided, best.arcs[~for_long])))


def _leg(itinerary: Itinerary) -> Leg | None:
    return itinerary.legs[0] if itinerary.legs else None


def _in_long_runs(marked: Mask, leg: Leg) -> Mask:
    runs = (~marked).cumsum()
    metres = np.bincount(runs, leg.metres * marked)
    return np.asarray(marked & (metres[runs] >= _LEAST_BYPASSED * leg.metres.sum()))


def _seconds(leg: Leg) -> float:
    return float(leg.seconds.sum() + leg.turn_seconds.sum())
