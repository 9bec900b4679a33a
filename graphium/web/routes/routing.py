"""Routes, tables, nearest roads and isochrones, on the central and on satellites."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import QueryParams

from graphium.errors import InvalidInput
from graphium.layers.lsm import LayerStore
from graphium.models.accounts import Role
from graphium.models.versions import CURRENT
from graphium.osrm.guidance.directions import find_route
from graphium.routing.options import RouteOptions
from graphium.routing.parameters import (
    EXCLUDABLE,
    MAX_ISOCHRONES,
    mode_of,
    parse_exclude,
    parse_flag,
    parse_minutes,
    parse_vehicle,
)
from graphium.routing.replies import (
    MAX_NEAREST,
    NearestReply,
    RouteReply,
    TableRequest,
    TravelTable,
    check_number,
)
from graphium.routing.request import (
    MAX_POINTS,
    Criterion,
    Mode,
    Point,
    Where,
    check_points,
    check_ranges,
    parse_point,
)
from graphium.server.routers import Routers
from graphium.server.versions import VersionSource
from graphium.web.authorization import guarded
from graphium.web.errors import problem
from graphium.web.route_parameters import (
    Parameter,
    choice,
    described,
    described_path,
    described_vehicle_and_time,
    require_known,
    route_options,
)
from graphium.web.routes.metadata import VERSION
from graphium.web.routes.segments import parse_ids

if TYPE_CHECKING:
    from graphium.routing.router import Router

_Handler = Callable[..., Awaitable[Response]]

# The values of a parameter, its default first.
_SHORTEST_FIRST = list(Criterion)
_FASTEST_FIRST = [Criterion.CURRENT_DURATION, Criterion.MIN_DURATION, Criterion.LENGTH]
_DURATIONS = _FASTEST_FIRST[:2]
_OUTPUTS = ["overview", "path"]
_ALGORITHMS = ["bidirectional_dijkstra", "dijkstra"]


def _described_choice(name: str, description: str, values: Sequence[str]) -> Parameter:
    return described(name, description, enum=list(values), default=values[0])


_TRAVELLER = [
    _described_choice("mode", "Who travels", list(Mode)),
    *described_vehicle_and_time(),
    described("exclude", f"Roads to keep off, of {','.join(EXCLUDABLE)}"),
]
_ONE_POINT = described("coords", "A point, as lon,lat", required=True)
_ROUTE = [
    described("coords", f"2 to {MAX_POINTS} points, as lon,lat;lon,lat", required=True),
    _described_choice("criteria", "What makes a route the best", _SHORTEST_FIRST),
    _described_choice("output", "With path, the reply lists the segments", _OUTPUTS),
    _described_choice("algo", "Both give the same search", _ALGORITHMS),
    described("steps", "Whether to list the manoeuvres", type="boolean", default=False),
    described("close", "Segments to treat as closed, by their ids, as 1,2"),
]
_TABLE = [_described_choice("criteria", "What makes a route the best", _FASTEST_FIRST)]
_NEAREST = [
    _ONE_POINT,
    described("number", "How many", type="integer", minimum=1, maximum=MAX_NEAREST, default=1),
]
_ISOCHRONE = [
    _ONE_POINT,
    described("minutes", f"Up to {MAX_ISOCHRONES} limits, as 5,10,15", required=True),
    _described_choice("criteria", "Whether the layer speeds counts", _DURATIONS),
]


class _GeoJson(JSONResponse):
    media_type = "application/geo+json"


def routing_routes(source: VersionSource, routers: Routers) -> APIRouter:
    api = guarded(Role.READER, "Routing")

    def serve(method: str, own: list[Parameter], **reply: Any) -> Callable[[_Handler], None]:
        """Serve a handler under its name, for the current version and for a named one."""

        def add(handler: _Handler) -> None:
            name, parameters = handler.__name__, [*own, *_TRAVELLER]
            for which, path in (("current", "/graphs/{graph}"), ("version", VERSION)):
                api.add_api_route(
                    f"/routing{path}/{name}",
                    _checked(handler, [parameter["name"] for parameter in parameters]),
                    methods=[method],
                    name=f"{name}_on_{which}",
                    openapi_extra={"parameters": [*described_path(path), *parameters]},
                    **reply,
                )

        return add

    async def answer(
        request: Request,
        mode: Mode,
        work: "Callable[[Router, LayerStore], str | bytes]",
        media_type: str = "application/json",
    ) -> Response:
        names = request.path_params
        version = await source.version(names["graph"], names.get("version", CURRENT))
        return Response(await routers.run(version, mode, work), 200, version.headers, media_type)

    @serve("GET", _ROUTE, response_model=RouteReply)
    async def route(request: Request) -> Response:
        """The shortest or fastest route through some points, on one version or the current one.

        Where there is no route, `geometry` is null and `length` is 0.
        """
        query, names = request.query_params, request.path_params
        check_points(points := _points(query, "lon,lat;lon,lat"))
        options = await _options(query, points[0], _SHORTEST_FIRST)
        options = replace(options, close=tuple(parse_ids(query.getlist("close"), "close")))
        choice(query, "algo", _ALGORITHMS)
        is_brief = choice(query, "output", _OUTPUTS) == "overview"
        steps = parse_flag("steps", query.get("steps"))

        def work(router: "Router", layers: LayerStore) -> str:
            found = find_route(router, points, options, layers, steps=steps)
            found = found.replace(graph_name=names["graph"], graph_version=names.get("version"))
            left_out = {"segments": is_brief and found.geometry is not None, "steps": not steps}
            exclude = {"route": {name for name in left_out if left_out[name]}}
            return RouteReply(route=found).model_dump_json(exclude=exclude)

        return await answer(request, options.mode, work)

    @serve("POST", _TABLE, response_model=TravelTable)
    async def table(request: Request, asked: TableRequest) -> Response:
        """The seconds and metres from each source to each destination, or null for no route."""
        asked.check()
        options = await _options(request.query_params, asked.sources[0], _FASTEST_FIRST)

        def work(router: "Router", layers: LayerStore) -> str:
            from graphium.routing.lookups import travel_table

            return travel_table(router, asked, options, layers).model_dump_json()

        return await answer(request, options.mode, work)

    @serve("GET", _NEAREST, response_model=NearestReply)
    async def nearest(request: Request) -> Response:
        """The segments nearest to a point that a traveller may use, the nearest first."""
        query = request.query_params
        point, number = _one_point(query), _number(query)
        options = await _options(query, point, _SHORTEST_FIRST)

        def work(router: "Router", layers: LayerStore) -> str:
            from graphium.routing.lookups import nearest_roads

            roads = nearest_roads(router, point, number, options, layers)
            return NearestReply(roads=roads).model_dump_json()

        return await answer(request, options.mode, work)

    @serve("GET", _ISOCHRONE, response_model=dict[str, Any], response_class=_GeoJson)
    async def isochrone(request: Request) -> Response:
        """The areas that can be reached from a point in some minutes, the largest first."""
        query = request.query_params
        start, minutes = _one_point(query), parse_minutes(query.get("minutes", ""))
        options = await _options(query, start, _DURATIONS)

        def work(router: "Router", layers: LayerStore) -> bytes:
            from graphium.routing.isochrones.polygons import isochrones

            return orjson.dumps(isochrones(router, start, minutes, options, layers))

        return await answer(request, options.mode, work, _GeoJson.media_type)

    return api


def _checked(handler: _Handler, names: list[str]) -> _Handler:
    """Refuse unknown parameters, and put the cause of a refusal where Java's clients look too."""

    @wraps(handler)
    async def handle(request: Request, **body: Any) -> Response:
        try:
            require_known(request.query_params, names)
            return await handler(request, **body)
        except InvalidInput as error:
            return JSONResponse(problem(error).model_dump() | {"error": {"msg": str(error)}}, 400)

    return handle


async def _options(query: QueryParams, start: Where, criteria: Sequence[str]) -> RouteOptions:
    mode = mode_of(query.get("mode"), parse_vehicle(query))
    options = await route_options(
        query, start, mode, Criterion(choice(query, "criteria", criteria))
    )
    return replace(options, exclude=parse_exclude(query.get("exclude", "")))


def _points(query: QueryParams, form: str) -> list[Point]:
    points = [parse_point(text) for text in query.get("coords", "").split(";") if text.strip()]
    if not points:
        raise InvalidInput(f"coords is missing: give it as {form}")
    return points


def _one_point(query: QueryParams) -> Point:
    if len(points := _points(query, "lon,lat")) > 1:
        raise InvalidInput(f"coords takes one point here, not {len(points)}")
    check_ranges(points)
    return points[0]


def _number(query: QueryParams) -> int:
    text = query.get("number") or "1"
    try:
        number = int(text)
    except ValueError:
        raise InvalidInput(f"number must be a whole number, not {text[:30]!r}") from None
    check_number(number)
    return number
