"""Listing the turns that each mode may take."""

import numpy as np
import pyarrow as pa

from graphium.graph.columnar.lists import grouped, ranges
from graphium.graph.schema import CONNECTION
from graphium.osm.network import Network
from graphium.osm.restrictions import Restrictions


def connections(
    network: Network, restrictions: Restrictions, start: int, stop: int
) -> pa.LargeListArray:
    """Return the turns out of a run of segments.

    1. A mode may turn from a leg that it may travel onto another, unless a barrier stops it.
    2. Restrictions take turns away.
    3. It may turn back only where it has no other way on, or where a sign tells it to.
    """
    legs = np.arange(2 * start, 2 * stop, dtype=np.int32)
    nodes = network.origins.take(legs ^ 1).astype(np.intp)
    first_exits = network.exit_offsets[nodes]
    counts = network.exit_offsets[nodes + 1] - first_exits  # at least 1: the way back
    offsets, positions = ranges(first_exits, counts)
    arrivals, exits = np.repeat(legs, counts), network.exits.take(positions)
    u_turns = np.flatnonzero(exits == arrivals ^ 1)

    modes = np.repeat(network.access.take(legs), counts) & network.access.take(exits)

    at, banned = restrictions.banned.among(arrivals, exits)
    modes[at] &= ~banned

    could_turn_back = modes[u_turns]
    modes &= np.repeat(network.passes[nodes], counts)
    modes[u_turns] = 0
    can_go_on = np.bitwise_or.reduceat(modes, offsets[:-1])
    at, commanded = restrictions.commanded.among(legs, legs ^ 1)
    can_go_on[at] &= ~commanded
    modes[u_turns] = could_turn_back & ~can_go_on

    allowed = np.flatnonzero(modes != 0)
    arrivals, exits = arrivals[allowed], exits[allowed]
    fields = [
        network.segments.ids.take(exits >> 1),
        arrivals & 1 == 1,
        exits & 1 == 1,
        modes[allowed].astype(np.int32),
    ]
    turns = pa.StructArray.from_arrays(fields, fields=list(CONNECTION))
    return grouped((arrivals >> 1) - start, turns, stop - start)
