"""What matching finds.

An arc is twice a segment's row, plus one for "tow". Shares count in the direction of travel.
"""

from typing import NamedTuple

from graphium.graph.columnar.arrays import Floats, Ints


class Matching(NamedTuple):
    """One unbroken part of a trace. It explains at least two fixes."""

    # For each fix that it explains. Outliers are in no matching.
    fixes: Ints
    """Positions in the trace, rising."""
    steps: Ints
    """Positions in `arcs`. Neither these fall, nor the shares within one step."""
    shares: Floats
    distances: Floats
    """Metres from the fix to where it meets the road."""
    lons: Floats
    lats: Floats
    alternatives: Ints
    """How many arcs outside the matching would explain the fix about as well."""
    confidences: Floats
    """From 0 to 1, like the confidence of the whole."""

    # For each step. Only the first, the last and those around a U-turn cover less than an arc.
    arcs: Ints
    starts: Floats
    ends: Floats
    metres: Floats
    """The length from the start to the end."""
    entered: Floats
    left: Floats
    """Milliseconds since the epoch, or NaN for a trace without times."""

    confidence: float
    """From 0 to 1: low where other roads fit about as well, or where these fit badly."""


class Stretches(NamedTuple):
    """Parts of arcs, in the order of a line."""

    arcs: Ints
    starts: Floats
    ends: Floats


class LineMatch(NamedTuple):
    stretches: Stretches
    """Empty if the line follows no road. Undirected lines too get the arcs in their own order."""
    distance: float
    """The most metres between the line and the stretches, where it follows them."""
    off_road: float
    """The share of the line's length that follows no road."""
    runner_up: Stretches | None
    """Other roads that fit the line, or a part of it, about as well."""
