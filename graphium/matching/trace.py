"""What is matched: the fixes of one traveller."""

from dataclasses import dataclass
from typing import NamedTuple

from graphium.graph.columnar.arrays import Floats
from graphium.routing.request import Mode


class Trace(NamedTuple):
    """Fixes in the order in which they were taken."""

    lons: Floats
    lats: Floats
    times: Floats | None = None
    """Milliseconds since the epoch. They may repeat, but not fall."""
    accuracies: Floats | None = None
    """The standard deviation of each fix in metres, or NaN where it is unknown."""
    headings: Floats | None = None
    """Degrees clockwise from north, or NaN where they are unknown."""


@dataclass(frozen=True)
class MatchOptions:
    mode: Mode = Mode.CAR
    split_gaps: bool = True
    """Whether a long time without a fix ends a matching."""
    most_metres: float = 5_000_000
    """A longer trace is refused, which bounds the work of a request."""
