"""The routes that find routes, on the central and on satellites."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from graphium.errors import InvalidInput
from graphium.models.accounts import Role
from graphium.models.versions import CURRENT
from graphium.routing.request import MAX_POINTS, Criterion, Mode, check_points, parse_point
from graphium.routing.route import RouteReply
from graphium.server.routers import Routers
from graphium.server.versions import VersionSource, layer_store_of
from graphium.util.times import parse_time, zone_at
from graphium.web.authorization import guarded
from graphium.web.errors import problem
from graphium.web.route_parameters import choice, require_known, time_asked
from graphium.web.routes.metadata import VERSION

# The values of each parameter, its default first.
_CHOICES: dict[str, Sequence[str]] = {
    "mode": list(Mode),
    "criteria": list(Criterion),
    "output": ["overview", "path"],
    "algo": ["bidirectional_dijkstra", "dijkstra"],
}


def routing_routes(source: VersionSource, routers: Routers) -> APIRouter:
    router = guarded(Role.READER, "Routing")

    async def find_route(request: Request) -> Response:
        """The shortest or fastest route through some points, on one version or the current one.

        Where there is no route, `geometry` is null and `length` is 0.
        """
        query, graph = request.query_params, request.path_params["graph"]
        require_known(query, ["coords", *_CHOICES, "time"])
        named_version = request.path_params.get("version")
        points = [parse_point(text) for text in query.get("coords", "").split(";") if text.strip()]
        if not points:
            raise InvalidInput("coords is missing: give it as lon,lat;lon,lat")
        check_points(points)
        chosen = {name: choice(query, name, values) for name, values in _CHOICES.items()}
        moment = None
        if text := query.get("time"):
            zone = partial(zone_at, *points[0])
            moment = await asyncio.to_thread(parse_time, time_asked(text), zone)

        version = await source.version(graph, named_version or CURRENT)
        unpacked = (await source.segments(version)).unpacked
        mode, criterion = Mode(chosen["mode"]), Criterion(chosen["criteria"])
        layers = await layer_store_of(source, version)
        route = await routers.route(graph, unpacked, points, mode, criterion, layers, moment)
        reply = RouteReply(route=route.replace(graph_name=graph, graph_version=named_version))
        brief = chosen["output"] == "overview" and route.geometry is not None
        body = reply.model_dump_json(exclude={"route": {"segments"}} if brief else None)
        return Response(body, headers=version.headers, media_type="application/json")

    async def answer(request: Request) -> Response:
        try:
            return await find_route(request)
        except InvalidInput as error:  # Graphium's clients look for the message in `error`
            return JSONResponse(problem(error).model_dump() | {"error": {"msg": str(error)}}, 400)

    for name, path in (("route_on_current", "/graphs/{graph}"), ("route_on_version", VERSION)):
        router.get(
            f"/routing{path}/route",
            name=name,
            description=find_route.__doc__,
            response_model=RouteReply,
            openapi_extra={"parameters": _parameters(path)},
        )(answer)
    return router


def _parameters(path: str) -> list[dict[str, Any]]:
    text = {"type": "string"}
    points = f"2 to {MAX_POINTS} points, as lon,lat;lon,lat"
    when = "For closures and speeds. Without an offset, local at the first point. Default now"
    return [
        *(
            {"name": name, "in": "path", "required": True, "schema": text}
            for name in ("graph", "version")
            if f"{{{name}}}" in path
        ),
        {"name": "coords", "in": "query", "required": True, "schema": text, "description": points},
        *(
            {"name": name, "in": "query", "schema": text | {"enum": values, "default": values[0]}}
            for name, values in _CHOICES.items()
        ),
        {"name": "time", "in": "query", "schema": text, "description": when},
    ]
