"""Who travels and when, and what makes a route the best."""

from dataclasses import dataclass, field

from graphium.routing.request import Criterion, Mode
from graphium.routing.vehicles import Vehicle


@dataclass(frozen=True)
class RouteOptions:
    mode: Mode = Mode.CAR
    criterion: Criterion = Criterion.LENGTH
    vehicle: Vehicle = field(default_factory=Vehicle)
    departure: float | None = None
    """In milliseconds since 1970. None is now."""
    exclude: int = 0
    """The flags of `RoadClass` to keep off."""
    close: tuple[int, ...] = ()
    """The ids of segments that count as closed, besides those of the layer `closures`."""
    continue_straight: bool = False
    """Whether turning back at a via point is forbidden."""
    timed: bool = True
    """Whether conditional tags count. Without them, a route on a version is always the same."""
