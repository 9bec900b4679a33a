"""What the readers of traces take and give."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.util.time_parsing import TimeUnit


@dataclass(frozen=True)
class Reading:
    """What a table may not say for itself."""

    vehicle_column: str | None = None
    time_column: str | None = None
    time_unit: TimeUnit | None = None
    zone: tzinfo | None = None
    """That of times without an offset. By default it is the zone of a file's first fix."""
    encoding: str | None = None


class TraceName(NamedTuple):
    text: str
    scope: str = ""
    """Tells apart traces that have one name. A vehicle has none, and so spans files."""


class FixBlock(NamedTuple):
    """Some rows of a file, in its order. What a row lacks is NaN."""

    names: list[TraceName]
    traces: Ints
    """Positions in `names`."""
    lons: Floats
    lats: Floats
    times: Floats
    latest_times: Floats
    """Later than `times` for a local time that occurs twice, and otherwise the same."""
    accuracies: Floats
    headings: Floats
    share_read: float
