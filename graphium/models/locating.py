"""What servers and clients say about finding the roads of records."""

from enum import StrEnum

from graphium.models.base import Model
from graphium.models.layers import Candidate, Stretch

DEFAULT_DISTANCE, MAX_DISTANCE = 30.0, 200.0
"""The metres that a point or line may be from its road."""


class Roads(StrEnum):
    """The roads on which points and lines are placed: those that are open to a mode, or all."""

    CAR = "car"
    TRUCK = "truck"
    BUS = "bus"
    BIKE = "bike"
    PEDESTRIAN = "pedestrian"
    PEDESTRIAN_BARRIERFREE = "pedestrian_barrierfree"
    ALL = "all"


class Landing(Model):
    """Where one record would be placed, or why it would not."""

    source: str
    """Its place in the file, such as "line 7"."""
    stretches: tuple[Stretch, ...] = ()
    street: str | None = None
    distance: float | None = None
    """From a point or line to the road, in metres."""
    reason: str | None = None
    candidates: list[Candidate] | None = None


class Preview(Model):
    """What a write would do. It has changed nothing."""

    layer: str
    version: str
    encoding: str | None = None
    records: list[Landing]
