"""What the rules say of a road. Nothing here is slow to import."""

from enum import IntEnum, IntFlag

SECONDS_FOR_A_CM = 0.036
"""At 1 km/h."""


class Use(IntEnum):
    """What a road or a node may serve for. Of two uses that both apply, the lower holds."""

    CLOSED = 0
    PRIVATE = 1
    """Only to reach or leave a waypoint."""
    LOCAL = 2
    """Likewise: roads for local traffic, and for motor vehicles tracks, aisles and driveways."""
    THROUGH = 3


class RoadClass(IntFlag):
    FERRY = 1
    """Ferries and shuttle trains."""
    MOTORWAY = 2
    TOLL = 4
    TUNNEL = 8
    LINK = 16
    ROUNDABOUT = 32
    MINOR = 64
    """Service roads and tracks."""
    MAJOR = 128
    """Motorways, and trunk, primary and secondary roads, with their links."""
    PATH = 256
    """Ways that are not built for motor vehicles."""
    ROUGH = 512
    """Too rough for the mode to use as a last resort."""
    MAIN = 1024
    """Through roads that join a main network both ways, for every vehicle at every time."""
