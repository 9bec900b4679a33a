"""Routes, tables of travel times, nearest roads and isochrones."""

from collections.abc import Iterable
from typing import Any, TypedDict, Unpack

from graphium.client.connection import VERSION, Calls, body_of, path
from graphium.errors import Conflict, InvalidInput
from graphium.models.versions import CURRENT
from graphium.routing.replies import (
    NearbyRoad,
    NearestReply,
    Route,
    RouteReply,
    TableRequest,
    TravelTable,
)
from graphium.routing.request import Criterion, Mode, parse_point
from graphium.util.times import for_query

Point = tuple[float, float] | str
Points = Iterable[Point]


class Restrictions(TypedDict, total=False):
    """The vehicle in metres and tonnes, by default the mode's, and the roads to keep off."""

    height: float | None
    width: float | None
    length: float | None
    weight: float | None
    axleload: float | None
    hazmat: bool | None
    exclude: str | Iterable[str] | None
    """Some of toll, motorway, ferry and tunnel."""


class Routes(Calls):
    """Points are (lon, lat) or "lon,lat", and the mode is by default a car.

    `time` is the departure: text, milliseconds, or by default now.
    """

    def route(
        self,
        graph: str,
        points: Points,
        version: str = CURRENT,
        *,
        mode: Mode | str | None = None,
        criteria: Criterion | str = Criterion.LENGTH,
        time: str | int | None = None,
        steps: bool = False,
        **restrictions: Unpack[Restrictions],
    ) -> Route:
        """Return the best route through some points. If there is none, it has no geometry."""
        query = _query(mode, time, restrictions) | {"criteria": criteria, "steps": steps or None}
        route = _path("route", graph, version)
        reply = self._http.send("GET", route, coords=_coords(points), output="path", **query)
        found = self._http.parse(RouteReply, reply).route
        if found.vehicle is None and (steps or any(restrictions.values())):
            raise Conflict(f"{self._http.root} knows no vehicles, exclude or steps: upgrade it")
        return found.replace(graph_version=reply.headers["Graphium-Version"])

    def table(
        self,
        graph: str,
        sources: Points,
        destinations: Points | None = None,
        version: str = CURRENT,
        *,
        mode: Mode | str | None = None,
        criteria: Criterion | str = Criterion.CURRENT_DURATION,
        time: str | int | None = None,
        **restrictions: Unpack[Restrictions],
    ) -> TravelTable:
        """Return the seconds and metres from each source to each destination, or each source."""
        ends = None if destinations is None else _pairs(destinations)
        body = body_of(TableRequest, {"sources": _pairs(sources), "destinations": ends})
        query = _query(mode, time, restrictions) | {"criteria": criteria}
        reply = self._http.send("POST", _path("table", graph, version), body, **query)
        return self._http.parse(TravelTable, reply)

    def nearest(
        self,
        graph: str,
        point: Point,
        version: str = CURRENT,
        *,
        number: int = 1,
        mode: Mode | str | None = None,
        time: str | int | None = None,
        **restrictions: Unpack[Restrictions],
    ) -> list[NearbyRoad]:
        """Return the nearest segments that a traveller may use, the nearest first."""
        query = _query(mode, time, restrictions) | {"coords": _coords([point]), "number": number}
        return self._http.get(NearestReply, _path("nearest", graph, version), **query).roads

    def isochrone(
        self,
        graph: str,
        point: Point,
        minutes: float | Iterable[float],
        version: str = CURRENT,
        *,
        mode: Mode | str | None = None,
        criteria: Criterion | str = Criterion.CURRENT_DURATION,
        time: str | int | None = None,
        **restrictions: Unpack[Restrictions],
    ) -> dict[str, Any]:
        """Return as GeoJSON the area that can be reached in each limit, the largest first."""
        query = _query(mode, time, restrictions) | {"criteria": criteria}
        query |= {"coords": _coords([point]), "minutes": _listed(minutes)}
        return self._http.get(dict[str, Any], _path("isochrone", graph, version), **query)


def _path(service: str, graph: str, version: str) -> str:
    return path(f"routing/{VERSION}/{service}", graph, version)


def _query(mode: str | None, time: str | int | None, restrictions: Restrictions) -> dict[str, Any]:
    exclude = _listed(restrictions.get("exclude") or "") or None
    return {"mode": mode, "time": for_query(time), **restrictions, "exclude": exclude}


def _coords(points: Points) -> str:
    return ";".join(f"{lon},{lat}" for lon, lat in _pairs(points))


def _pairs(points: Points) -> list[tuple[float, float]]:
    return list(map(_pair, points.split(";") if isinstance(points, str) else points))


def _pair(point: Point) -> tuple[float, float]:
    try:
        lon, lat = parse_point(point) if isinstance(point, str) else point
        return float(lon), float(lat)
    except (TypeError, ValueError):
        raise InvalidInput(
            f"{point!r:.60} is not a point: give (longitude, latitude), as in (14.51, 35.9)"
        ) from None


def _listed(values: float | str | Iterable[object]) -> str:
    is_several = isinstance(values, Iterable) and not isinstance(values, str)
    return ", ".join(map(str, values)) if is_several else str(values)  # type: ignore[arg-type]
