"""The roads that can be reached from a location in some time."""

import numpy as np

from graphium.routing.request import Location, Mode
from graphium.routing.results import Reach
from graphium.routing.searching.snapping import Snapper
from graphium.routing.searching.stops import seeds_at, snap_all, snap_to_connected


def find_reach(snapper: Snapper, location: Location, seconds: float, mode: Mode) -> Reach:
    turns = snapper.search.network.turns
    (snap,) = snap_all(snapper, [location], mode)
    snap = snap_to_connected(snapper, location, snap, to_reach=False, to_leave=True)
    states, stretches = snapper.search.reachable(seeds_at(turns, snap), seconds)
    arcs, (starts, ends, entered, _) = turns.arcs[states].astype(np.int64), stretches
    # An arc may have been entered in several states and phases, of which the earliest counts.
    order = np.lexsort((entered, starts, arcs))
    order = order[(starts < ends)[order]]
    is_first = (np.diff(arcs[order], prepend=-1) != 0) | (np.diff(starts[order], prepend=-1) != 0)
    return Reach(snap.stop(), arcs[order[is_first]], *stretches[:, order[is_first]])
