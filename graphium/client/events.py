"""Following a server's versions as they change."""

import random
import time
from collections.abc import Iterator

import httpx
from httpx_sse import EventSource, ServerSentEvent

from graphium.client.connection import Calls
from graphium.errors import TooManyRequests, Unavailable, Unreachable
from graphium.events import (
    KEEP_ALIVE_SECONDS,
    CurrentEvent,
    Event,
    LayerEvent,
    Offers,
    VersionEvent,
    applied,
    changes,
)
from graphium.models.api import Problem
from graphium.models.base import check_name
from graphium.net.http import reaching

_KINDS: dict[str, type[Event]] = {
    "version": VersionEvent,
    "current": CurrentEvent,
    "layer": LayerEvent,
}
_FIRST_PAUSE, _MAX_PAUSE = 0.1, 5.0


class Events(Calls):
    def watch(self, graph: str | None = None, *, layers: bool = False) -> Iterator[Event]:
        """Yield the present versions and `current` of one graph or of all, then every change.

        It rides out any outage after the first contact, and then yields what changed meanwhile.
        It ends only by raising, as when the account is removed. `layers` adds writes to layers.
        """
        known: Offers | None = None
        pause = _FIRST_PAUSE
        while True:
            try:
                for offers in self._offers(graph and check_name(graph), layers):
                    yield from changes(known or {}, offers)
                    known, pause = offers, _FIRST_PAUSE
                raise Unreachable(f"{self._http.root} has ended its events")
            except (Unreachable, Unavailable, TooManyRequests):
                if known is None:
                    raise
            time.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, _MAX_PAUSE)

    def _offers(self, graph: str | None, layers: bool) -> Iterator[Offers]:
        """Yield the whole state after each event of one connection, once it is complete."""
        offers: Offers = {}
        ready = False
        silence = httpx.Timeout(3 * KEEP_ALIVE_SECONDS, connect=10)
        query = {name: value for name, value in (("graph", graph), ("layers", layers)) if value}
        with self._http.stream("GET", "events", params=query, timeout=silence) as response:
            for message in EventSource(response).iter_sse():
                if event := self._parse(message):
                    offers = applied(offers, event)
                if ready := ready or message.event == "ready":
                    yield offers

    def _parse(self, message: ServerSentEvent) -> Event | None:
        with reaching(self._http.root):
            if message.event == "problem":
                raise Problem.model_validate_json(message.data).error()
            kind = _KINDS.get(message.event)
            return kind.model_validate_json(message.data) if kind else None
