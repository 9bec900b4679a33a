"""What the router finds, as arcs and numbers.

An arc is twice a segment's row, plus one for the direction "tow".
"""

from typing import NamedTuple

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
    """Metres or seconds with the turn, raised on roads that the mode dislikes."""
    live: Mask
    """Whether the layer `speeds` gave the seconds."""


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
