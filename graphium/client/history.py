"""A stored graph through time."""

from collections.abc import Sequence
from typing import Any

from graphium.analysis.components.report import CutOffStreet
from graphium.client.connection import Calls, path
from graphium.routing.request import Mode
from graphium.util.times import for_query

_HISTORY = "history/graphs/{}"

Moment = int | str
"""Milliseconds, or text such as "2016-08-01" for a time and "1d" for a duration."""


class Histories(Calls):
    """With a `version`, the history stops at that one, which then goes on holding."""

    def history(
        self,
        graph: str,
        version: str | None = None,
        *,
        at: Moment | None = None,
        start: Moment | None = None,
        end: Moment | None = None,
        step: Moment | None = None,
        windows: Sequence[Moment | None] = (None,),
        analyser: str = "components",
    ) -> list[dict[str, Any]]:
        """Return an answer for each time and window. By default the times are those of changes."""
        query = {"at": for_query(at), "start": for_query(start), "end": for_query(end)}
        query |= {"step": None if step is None else str(step), "version": version}
        query |= {"windows": ",".join(map(str, windows)), "analyser": analyser}
        return self._http.get(list[dict[str, Any]], path(_HISTORY, graph), **query)

    def cut_off_history(
        self,
        graph: str,
        version: str | None = None,
        *,
        mode: Mode | str = Mode.CAR,
        tracks: bool = True,
        start: Moment | None = None,
        end: Moment | None = None,
    ) -> list[CutOffStreet]:
        """Return the streets that versions and closures have cut off, once for each period."""
        query = {"start": for_query(start), "end": for_query(end), "version": version}
        route = path(_HISTORY + "/cutoff", graph)
        return self._http.get(list[CutOffStreet], route, mode=mode, tracks=tracks, **query)

    def road_history(
        self, graph: str, road: int | str, version: str | None = None
    ) -> list[dict[str, Any]]:
        """Return the changes of a segment, or of a way that is given as "way/123"."""
        route = path(_HISTORY + "/road", graph)
        return self._http.get(list[dict[str, Any]], route, id=road, version=version)

    def spells(
        self, graph: str, version: str | None = None, unless: str | None = None
    ) -> tuple[str, bytes] | None:
        """Return a tag and the Parquet of every segment's states, unless that tag still holds."""
        route = path(_HISTORY + "/spells", graph)
        reply = self._http.send("GET", route, version=version, unless=unless)
        return (reply.headers["Graphium-History"], reply.content) if reply.content else None
