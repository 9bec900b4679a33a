"""What all sources of events have in common."""

from abc import ABC, abstractmethod

import pyarrow as pa

from graphium.analysis.history.event_times import EventTimes
from graphium.analysis.history.events import table_of, together


class Source(ABC):
    is_feed = False
    """More is expected, so a view that is ahead of it has to wait."""
    follows_clock = False
    """It may tell of the future, so its live graph is that of now and not of its last event."""

    def __init__(self) -> None:
        self.events = table_of([])
        """All so far. A change makes a new table."""
        self.times = EventTimes()
        self.remark: str | None = None
        """What its user should know about how it was read."""

    @abstractmethod
    def poll(self) -> None:
        """Take in all that there is now."""

    def close(self) -> None:  # noqa: B027
        """Let go of any connection."""

    def _add(self, events: pa.Table) -> None:
        if len(events):
            self.events = together([self.events, events])
