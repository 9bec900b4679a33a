"""The trace in an HTTP request."""

import numpy as np

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Floats
from graphium.matching.replies import TraceRequest, check_count
from graphium.matching.trace import Trace
from graphium.routing.request import check_ranges
from graphium.util.time_parsing import notation_of
from graphium.util.times import parse_time, zone_at


def trace_of(request: TraceRequest) -> Trace:
    check_count(count := len(request.points))
    check_ranges(request.points)
    for name in ("times", "accuracies", "headings"):
        if (values := getattr(request, name)) is not None and len(values) != count:
            raise InvalidInput(f"there are {count:,} points, but {len(values):,} {name}")
    lons, lats = np.array(request.points).T.copy()
    accuracies = np.array([each or None for each in request.accuracies or [0] * count], float)
    headings = np.array(request.headings or [None] * count, float) % 360
    return Trace(lons, lats, _times(request), accuracies, headings)


def _times(request: TraceRequest) -> Floats | None:
    if request.times is None:
        return None
    notation = notation_of(request.times)
    times = (
        parse_time(time, lambda: zone_at(*request.points[0]), notation=notation)
        for time in request.times
    )
    return np.fromiter(times, np.float64)
