"""Routes, tables of travel times and nearest roads, in the shape of the HTTP replies."""

from graphium.errors import InvalidInput, TooLarge
from graphium.models.base import Model
from graphium.routing.request import MAX_CELLS, check_ranges
from graphium.routing.vehicles import Vehicle

MAX_TABLE_POINTS = 10_000
"""On each side of a table."""
MAX_NEAREST = 100


class RouteSegment(Model):
    """One passage along a segment, or along a part of it."""

    id: int
    link_direction_forward: bool


class Waypoint(Model):
    """Where a requested point meets the road, and how many metres away that is."""

    lon: float
    lat: float
    distance: float


class Step(Model):
    """A manoeuvre at a position, and the way from there to the next one."""

    instruction: str
    """What to do, in English."""
    leg: int
    """The number of the waypoint that was passed last, from 0."""
    type: str
    """This, `modifier` and `exit` are those of OSRM's manoeuvres."""
    modifier: str | None
    exit: int | None
    name: str | None
    """Of the road that follows."""
    ref: str | None
    lon: float
    lat: float
    length: float
    duration: float


class Route(Model):
    """The best way through some points. Where there is none, `geometry` is None."""

    weight: None = None
    length: float = 0
    """Metres."""
    duration: int = 0
    """Seconds."""
    runtime_in_ms: int = 0
    graph_name: str | None = None
    graph_version: str | None = None
    geometry: str | None = None
    """A WKT line from the first waypoint to the last."""
    segments: tuple[RouteSegment, ...] = ()
    waypoints: tuple[Waypoint, ...] = ()
    last_resort: bool = False
    """Whether it passes through local or private roads, since no other route exists."""
    vehicle: Vehicle | None = None
    """The one that the route is for, with the mode's defaults filled in."""
    steps: tuple[Step, ...] = ()


class RouteReply(Model):
    route: Route


class TableRequest(Model, extra="forbid"):
    """Points as longitude and latitude. Without destinations, the sources are those too."""

    sources: list[tuple[float, float]]
    destinations: list[tuple[float, float]] | None = None

    @property
    def ends(self) -> list[tuple[float, float]]:
        return self.sources if self.destinations is None else self.destinations

    def check(self) -> None:
        for side, points in (("sources", self.sources), ("destinations", self.ends)):
            if not points:
                raise InvalidInput(f"a table needs one or more {side}")
            if len(points) > MAX_TABLE_POINTS:
                most = f"{MAX_TABLE_POINTS:,} {side}"
                raise TooLarge(f"a table may have at most {most}, not {len(points):,}")
            try:
                check_ranges(points)
            except InvalidInput as error:
                raise InvalidInput(f"{side}: {error}") from None
        if (cells := len(self.sources) * len(self.ends)) > MAX_CELLS:
            raise TooLarge(f"a table may have at most {MAX_CELLS:,} cells, not {cells:,}")


class TravelTable(Model):
    """The best routes from each source (a row) to each destination. None means no route."""

    sources: list[Waypoint]
    destinations: list[Waypoint]
    durations: list[list[int | None]]
    """Seconds."""
    lengths: list[list[float | None]]
    """Metres."""


class NearbyRoad(Waypoint):
    """The position on a segment that is nearest to a point."""

    segment_id: int
    share: float
    """Of the segment's length, from its first point."""
    name: str | None


class NearestReply(Model):
    roads: list[NearbyRoad]


def check_number(number: int) -> None:
    if not 1 <= number <= MAX_NEAREST:
        raise InvalidInput(f"number must be from 1 to {MAX_NEAREST}, not {number}")
