"""A route, in the shape of the HTTP reply."""

from graphium.models.base import Model


class RouteSegment(Model):
    """One passage along a segment, or along a part of it."""

    id: int
    link_direction_forward: bool


class Waypoint(Model):
    """Where a requested point meets the road, and how many metres away that is."""

    lon: float
    lat: float
    distance: float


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


class RouteReply(Model):
    route: Route
