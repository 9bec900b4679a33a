"""What a route is asked for: its points, its mode and what makes it the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from graphium.errors import InvalidInput, TooLarge
from graphium.models.modes import Mode as Mode

MAX_POINTS = 50
"""In a `Route`."""
MAX_LOCATIONS = 500
"""In an `Itinerary`."""
MAX_CELLS = 250_000
"""In a `Table`."""
SNAP_METRES = 1000
"""How far a point may be from a road, unless it states a radius."""
MAX_RADIUS_METRES = 20_000


class Criterion(StrEnum):
    LENGTH = "length"
    MIN_DURATION = "min_duration"
    CURRENT_DURATION = "current_duration"


class Point(NamedTuple):
    """A position in WGS84 degrees."""

    lon: float
    lat: float


@dataclass(frozen=True)
class Location:
    """A point, and which roads it may be moved to."""

    lon: float
    lat: float
    radius: float | None = None
    """The most metres to the road, of which up to `MAX_RADIUS_METRES` count."""
    bearing: tuple[float, float] | None = None
    """The direction of travel in degrees clockwise from north, and by how many it may differ."""
    curb: bool = False
    """Whether the point must lie on the side of the road on which the traveller drives."""
    opposite: bool = False
    """Whether it must lie on the other side."""
    connected: bool = False
    """Whether to move it off a cut-off road even if it lies right on that road."""
    any_road: bool = False
    """Whether to take the nearest road even if it is cut off, a tunnel or a ferry."""


Where = Location | tuple[float, float]


def as_location(where: Where) -> Location:
    return where if isinstance(where, Location) else Location(*where)


def parse_point(text: str) -> Point:
    """Read "LON,LAT"."""
    try:
        lon, lat = map(float, text.split(","))
    except ValueError:
        raise InvalidInput(
            f"{text[:60]!r} is not a point: write longitude,latitude as in 14.51,35.9"
        ) from None
    return Point(lon, lat)


def check_points(points: Sequence[Where], most: int = MAX_POINTS) -> None:
    """Refuse too few points for a route, too many, and those that are not on the Earth."""
    if len(points) < 2:
        raise InvalidInput(f"a route needs at least 2 points, not {len(points)}")
    if len(points) > most:
        raise TooLarge(f"a route may have at most {most} points, not {len(points)}")
    check_ranges(points)


def check_ranges(points: Sequence[Where]) -> None:
    for number, point in enumerate(map(as_location, points), 1):
        if not (abs(point.lon) <= 180 and abs(point.lat) <= 90):
            raise InvalidInput(
                f"point {number} ({point.lon},{point.lat}) is out of range: the longitude comes "
                "first, from -180 to 180, and then the latitude, from -90 to 90"
            )
