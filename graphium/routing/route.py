"""A route, in the shape of the HTTP reply."""

from graphium.models.base import Model
from graphium.routing.vehicles import Vehicle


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
