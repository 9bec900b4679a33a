"""What OSRM's service `match` is asked, read from the text of a URL."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphium.errors import OsrmError
from graphium.graph.columnar.arrays import Floats
from graphium.matching.trace import Trace
from graphium.osrm.parsing.common_options import CommonOptions
from graphium.osrm.parsing.requests import Query, RouteRequest
from graphium.osrm.parsing.values import elements, flag, whole_number, word
from graphium.routing.request import MAX_RADIUS_METRES

MAX_FIXES = 5000

_ANY_BEARING = 90
"""A bearing that may be off by so many degrees says too little to be a heading."""
_LAST_SECOND = 2**32 - 1


@dataclass(frozen=True)
class MatchRequest:
    route: RouteRequest
    """How each matching is described."""
    has_waypoints: bool
    times: Floats | None
    split_gaps: bool
    tidy: bool

    @classmethod
    def parse(cls, query: Query, count: int) -> Self:
        if count < 2:
            raise OsrmError("a trace needs at least 2 coordinates", "InvalidOptions")
        return cls(
            route=RouteRequest.parse(query, count),
            has_waypoints=query.get("waypoints", "").strip().lower() not in ("", "all"),
            times=_times(query, count) if query.get("timestamps") else None,
            split_gaps=word(query, "gaps", ("split", "ignore")) == "split",
            tidy=flag(query, "tidy", default=False),
        )

    def trace(self, common: CommonOptions) -> Trace:
        locations = common.locations
        if common.exclude or any(each.curb or each.opposite for each in locations):
            message = "match finds the roads that were taken: leave out exclude and approaches"
            raise OsrmError(message, "NotImplemented")
        radiuses = np.array([each.radius for each in locations], np.float64)
        bearings = np.array([each.bearing or (0, 180) for each in locations], np.float64)
        return Trace(
            np.array([each.lon for each in locations], np.float64),
            np.array([each.lat for each in locations], np.float64),
            self.times,
            np.where((radiuses > 0) & (radiuses < MAX_RADIUS_METRES), radiuses, np.nan),
            np.where(bearings[:, 1] <= _ANY_BEARING, bearings[:, 0] % 360, np.nan),
        )


def _times(query: Query, count: int) -> Floats:
    texts = elements(query, "timestamps", count)
    seconds = np.array([whole_number("each of timestamps", text) for text in texts], np.float64)
    if seconds.max() > _LAST_SECOND:
        message = f"timestamps are seconds since 1970, and {seconds.max():.0f} is too many"
        raise OsrmError(message, "InvalidQuery")
    for number in np.flatnonzero(np.diff(seconds) < 0)[:1]:
        message = f"timestamps must not fall, but they do at coordinate {number + 1}"
        raise OsrmError(message, "InvalidValue")
    return seconds * 1000
