"""An itinerary as a line and as a `Route`."""

import numpy as np
import shapely
from pydantic import TypeAdapter

from graphium.graph.columnar.arrays import Floats, Ints
from graphium.graph.schema import UNITS_PER_DEGREE
from graphium.routing.line_reader import LineReader
from graphium.routing.replies import Route, RouteSegment, Waypoint
from graphium.routing.results import Itinerary, joined

_SEGMENTS = TypeAdapter(tuple[RouteSegment, ...])


def describe(itinerary: Itinerary, reader: LineReader, segment_ids: Ints) -> Route:
    waypoints = tuple(
        Waypoint(lon=stop.lon, lat=stop.lat, distance=round(stop.distance, 2))
        for stop in itinerary.stops
    )
    if (legs := itinerary.legs) is None:
        return Route(waypoints=waypoints)
    arcs, starts, ends, *_ = joined(legs)
    segments = zip(segment_ids[arcs // 2].tolist(), (arcs % 2 == 1).tolist(), strict=True)
    points = line_along(reader, arcs, starts, ends) / UNITS_PER_DEGREE
    return Route(
        length=round(float(sum(leg.metres.sum() for leg in legs)), 2),
        duration=round(sum(leg.seconds.sum() + leg.turn_seconds.sum() for leg in legs)),
        geometry=str(shapely.to_wkt(shapely.linestrings(points), rounding_precision=7)),
        segments=_SEGMENTS.validate_python(
            [{"id": id_, "linkDirectionForward": tow} for id_, tow in segments]
        ),
        waypoints=waypoints,
        last_resort=any(stop.by_last_resort for stop in itinerary.stops),
    )


def line_along(reader: LineReader, arcs: Ints, starts: Floats, ends: Floats) -> Ints:
    """Return a point in each row, none of them repeated unless that would leave only one."""
    rows, line_of = np.unique(arcs // 2, return_inverse=True)  # rising rows are read fastest
    lines, _ = reader.read(rows)
    shares = np.where(arcs % 2 == 1, [starts, ends], [1 - starts, 1 - ends])
    points = lines.follow(line_of, *shares)
    points = points[np.append(True, (points[1:] != points[:-1]).any(axis=1))]
    return np.asarray(points.repeat(2, axis=0) if len(points) == 1 else points)
