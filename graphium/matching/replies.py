"""A trace and its matchings, in the shape of the HTTP request and reply."""

from typing import Annotated

import numpy as np
from pydantic import Field

from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.arrays import Floats
from graphium.matching.trace import Trace
from graphium.models.base import Model
from graphium.routing.request import check_ranges
from graphium.util.time_parsing import notation_of
from graphium.util.times import parse_time, zone_at

MAX_POINTS = 100_000
"""In one request."""

Number = Annotated[float, Field(allow_inf_nan=False)]


class TraceRequest(Model, extra="forbid"):
    """Points as longitude and latitude, in the order of travel. Other lists have one for each."""

    points: list[tuple[float, float]]
    times: list[int | Number | str] | None = None
    """Text, or numbers since 1970. Without an offset, local at the first point."""
    accuracies: list[Annotated[Number, Field(ge=0)] | None] | None = None
    """The standard deviation of each position, in metres."""
    headings: list[Annotated[Number, Field(ge=0, le=360)] | None] | None = None
    """Degrees clockwise from north."""

    def trace(self) -> Trace:
        check_count(count := len(self.points))
        check_ranges(self.points)
        for name in ("times", "accuracies", "headings"):
            if (values := getattr(self, name)) is not None and len(values) != count:
                raise InvalidInput(f"there are {count:,} points, but {len(values):,} {name}")
        lons, lats = np.array(self.points).T.copy()
        accuracies = np.array([each or None for each in self.accuracies or [0] * count], float)
        headings = np.array(self.headings or [None] * count, float) % 360
        return Trace(lons, lats, self._times(), accuracies, headings)

    def _times(self) -> Floats | None:
        if self.times is None:
            return None
        notation = notation_of(self.times)
        times = (
            parse_time(time, lambda: zone_at(*self.points[0]), notation=notation)
            for time in self.times
        )
        return np.fromiter(times, np.float64)


class MatchedFix(Model):
    """Where one of the trace's points meets the road."""

    index: int
    """The point's position in the request, from 0."""
    segment_id: int
    direction_tow: bool
    share: float
    """Of the segment's length, from its first point."""
    lon: float
    lat: float
    distance: float
    """Metres from the point."""


class Passage(Model):
    """One travel along a segment, or along the stretch of it between two shares."""

    segment_id: int
    direction_tow: bool
    start_share: float
    end_share: float
    length: float
    entered: int | None
    """Milliseconds since 1970, or None for a trace without times."""
    left: int | None


class MatchedPath(Model):
    """One unbroken part of a trace."""

    confidence: float
    length: float
    geometry: str
    """A WKT line."""
    passages: list[Passage]
    fixes: list[MatchedFix]


class MatchReply(Model):
    matchings: list[MatchedPath]


def check_count(count: int) -> None:
    if count < 2:
        raise InvalidInput(f"a trace needs at least 2 points, not {count}")
    if count > MAX_POINTS:
        raise TooLarge(f"a trace may have at most {MAX_POINTS:,} points, not {count:,}")
