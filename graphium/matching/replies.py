"""A trace and its matchings, in the shape of the HTTP request and reply."""

from typing import Annotated

from pydantic import Field

from graphium.errors import InvalidInput, TooLarge
from graphium.models.base import Model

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
