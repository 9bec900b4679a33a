"""How components are to be found, and what is said of them."""

import secrets
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from graphium.models.base import Model


class Method(StrEnum):
    EXACT = "exact"
    SKETCH = "sketch"


@dataclass(frozen=True)
class SketchOptions:
    """Sketches merge if they have the same seed and columns."""

    seed: int = field(default_factory=lambda: secrets.randbits(63))
    columns: int | None = None
    """The samplers of each vertex. By default there are 18, and more from 10,000 vertices."""
    batch: int = 256
    """How many updates wait for each vertex, on average, before its sketch takes them."""
    threads: int = 1
    disk: Path | None = None
    """A folder in which to keep the sketches and the waiting updates, instead of memory."""


class Component(Model):
    size: int
    length: float | None = None
    """In metres, for roads."""
    members: list[int] | list[str]
    """Vertices or segment ids, rising."""


class Components(Model):
    components: int
    singletons: int
    method: Method
    largest: list[Component]


class StreamComponents(Components):
    vertices: int
    updates: int
    """How many had been read at the time of this query."""
    warning: str | None = None


class RoadComponents(Components):
    """`components`, `singletons` and `largest` are about the weak ones, unless `strong` is set."""

    mode: str
    segments: int
    """Those that are open to the mode."""
    strong: bool
    weak_components: int
    strong_components: int


class Fate(StrEnum):
    """What closures or an update do to a segment."""

    CUT_OFF = "cut off"
    NO_WAY_IN = "no way in"
    NO_WAY_OUT = "no way out"
    CLOSED = "closed"
    JOINED = "joined"


class CutOffSummary(Model):
    closed: int = 0
    """Segments that are closed, in whole or in part."""
    closed_turns: int = 0
    cut_off: int = 0
    """Segments that are still open, but have lost their way in, their way out or both."""
    cut_off_length: float = 0
    """In metres."""
    joined: int | None = None
    """Segments that an update connects to a main network. Closures have no such figure."""
    joined_length: float | None = None


class Cause(StrEnum):
    CLOSURES = "closures"
    UPDATE = "update"
    BOTH = "closures and update"


class CutOffStreet(Model):
    """The segments of a street that were cut off from one time until before another."""

    street: str
    since: int
    until: int | None
    """None if they still are at the end."""
    began_earlier: bool = False
    """Whether `since` is only the start that was asked for."""
    closed: list[tuple[int, int | None]]
    """The parts of the period in which they were closed themselves."""
    cause: Cause
    segments: int
    length: float
    """In metres."""
    way_ids: list[int]
