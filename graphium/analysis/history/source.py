"""What all sources of events have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from math import inf

import pyarrow as pa
import pyarrow.compute as pc

from graphium.analysis.history.event_times import EventTimes
from graphium.analysis.history.events import table_of, together
from graphium.analysis.history.router import Router

PIECE_ROWS = 50_000
"""About how many records are read at a time, if they go to a cluster."""


class Source(ABC):
    is_feed = False
    """More is expected, so a view that is ahead of it has to wait."""
    follows_clock = False
    """It may tell of the future, so its live graph is that of now and not of its last event."""

    def __init__(self) -> None:
        self.events = table_of([])
        """All so far, unless they go to a cluster."""
        self.newest: int | None = None
        """The latest time among them."""
        self.changes = 0
        self._route: tuple[Router, int] | None = None
        self.times = EventTimes()
        self.remark: str | None = None
        """What its user should know about how it was read."""

    @abstractmethod
    def poll(self) -> None:
        """Take in all that there is now."""

    def close(self) -> None:  # noqa: B027
        """Let go of any connection."""

    def send_to(self, router: Router, number: int) -> None:
        """From now on, pass events on in pieces, and keep none."""
        self._route = router, number

    @property
    def _piece_rows(self) -> float:
        return PIECE_ROWS if self._route else inf

    def _add(self, events: pa.Table) -> None:
        if not len(events):
            return
        if self._route:
            self._route[0].add(self._route[1], events)
        else:
            self.events = together([self.events, events]) if len(self.events) else events
        latest = pc.max(events["time"]).as_py()
        self.newest = latest if self.newest is None else max(self.newest, latest)
        self.changes += 1

    def _replace(self, pieces: Iterable[pa.Table]) -> None:
        if self._route:
            self._route[0].clear(self._route[1])
        self.events, self.newest = table_of([]), None
        self.changes += 1
        for events in pieces:
            self._add(events)
