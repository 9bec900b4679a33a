"""Matching a trace to the roads."""

from collections.abc import Iterable
from datetime import datetime

from graphium.client.connection import VERSION, Calls, body_of, path
from graphium.matching.replies import MatchedPath, MatchReply, TraceRequest
from graphium.models.versions import CURRENT
from graphium.routing.request import Mode


class Matches(Calls):
    def match(
        self,
        graph: str,
        points: Iterable[tuple[float, float]],
        version: str = CURRENT,
        *,
        times: Iterable[datetime | str | float] | None = None,
        accuracies: Iterable[float | None] | None = None,
        headings: Iterable[float | None] | None = None,
        mode: Mode | str = Mode.CAR,
        split_gaps: bool = True,
    ) -> list[MatchedPath]:
        """Return the unbroken parts in which some points, as (lon, lat), follow the roads.

        Accuracies are in metres and headings in degrees. None and NaN mean that one is unknown.
        """
        fields = {
            "points": points,
            "times": None if times is None else list(map(str, times)),
            "accuracies": _known(accuracies),
            "headings": _known(headings),
        }
        route, gaps = path(f"matching/{VERSION}/match", graph, version), ("ignore", "split")
        body = body_of(TraceRequest, fields)
        reply = self._http.send("POST", route, body, mode=mode, gaps=gaps[split_gaps])
        return self._http.parse(MatchReply, reply).matchings


def _known(values: Iterable[float | None] | None) -> list[float | None] | None:
    return None if values is None else [v if v == v else None for v in values]
