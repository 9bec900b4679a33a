"""What the router finds, as arcs and numbers.

An arc is twice a segment's row, plus one for the direction "tow".
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphium.graph.columnar.arrays import Floats, Ints, Mask


class Stop(NamedTuple):
    """Where a location meets the road."""

    lon: float
    lat: float
    distance: float
    """Metres from the location."""
    row: int
    share: float
    """Of the segment's length, from its first point."""
    forward: bool
    """The direction in which the route leaves the stop, or else reaches it, or else may pass."""
    by_last_resort: bool = False
    """Whether the leg that ends here takes restricted roads that its stops are not behind."""


class Leg(NamedTuple):
    """The way from one stop to the next, with an entry for each arc, and at least one.

    Only a leg that goes nowhere has an arc that starts where it ends.
    """

    arcs: Ints
    starts: Floats
    """Shares of the arc, in the direction of travel."""
    ends: Floats
    metres: Floats
    seconds: Floats
    """Along the arc, with its signals and barriers."""
    turn_seconds: Floats
    """At the junction after the arc. The leg takes the sum of these and of `seconds`."""
    weights: Floats
    """Metres or seconds with the turn, raised on roads that the mode avoids."""
    live: Mask
    """Whether the layer `speeds` gave the seconds."""


def joined(legs: Sequence[Leg]) -> Leg:
    """Return consecutive legs as one, in which an arc that a via point cut is whole again."""
    legs = [leg for leg in legs if leg.starts[0] != leg.ends[0]] or legs[-1:]
    if len(legs) == 1:
        return legs[0]
    leg = Leg(*map(np.concatenate, zip(*legs, strict=True)))
    goes_on = (leg.arcs[1:] == leg.arcs[:-1]) & (leg.starts[1:] == leg.ends[:-1])
    firsts, lasts = np.flatnonzero(np.append(True, ~goes_on)), np.append(~goes_on, True)
    # Adding flags tells whether any is set.
    summed = Leg(*(np.add.reduceat(column, firsts, dtype=column.dtype) for column in leg))
    return summed._replace(arcs=leg.arcs[firsts], starts=leg.starts[firsts], ends=leg.ends[lasts])


class Itinerary(NamedTuple):
    stops: list[Stop]
    legs: list[Leg] | None
    """None if there is no route."""


class Table(NamedTuple):
    """The best routes from each source (a row) to each destination. NaN means that none exists."""

    sources: list[Stop]
    destinations: list[Stop]
    seconds: Floats
    metres: Floats | None
    """None unless distances were asked for."""


class Reach(NamedTuple):
    """The stretches of road that can be reached from a stop in some time. Arcs may repeat."""

    stop: Stop
    arcs: Ints
    starts: Floats
    """Shares of the arc, in the direction of travel."""
    ends: Floats
    entered: Floats
    """The seconds after which the start of the stretch is reached."""
    left: Floats
