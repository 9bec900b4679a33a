"""OSRM's HTTP API, on the central and on satellites."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import QueryParams

from graphium.errors import InvalidInput, OsrmError, TooLarge
from graphium.layers.lsm import LayerStore
from graphium.models.accounts import Role
from graphium.models.versions import CURRENT
from graphium.osrm.matches import match
from graphium.osrm.parsing.common_options import CommonOptions
from graphium.osrm.parsing.match_request import MAX_FIXES, MatchRequest
from graphium.osrm.parsing.options import GENERAL_OPTIONS, OPTIONS
from graphium.osrm.parsing.requests import (
    PROFILES,
    NearestRequest,
    OsrmTableRequest,
    RouteRequest,
    parse_profile,
)
from graphium.osrm.services import Services, to_json
from graphium.routing.request import MAX_LOCATIONS, Criterion
from graphium.server.routers import Routers
from graphium.server.versions import VersionSource
from graphium.web.authorization import guarded
from graphium.web.errors import problem
from graphium.web.route_parameters import (
    VEHICLE_AND_TIME,
    Parameter,
    described,
    described_path,
    described_vehicle_and_time,
    require_known,
    route_options,
)
from graphium.web.routes.metadata import VERSION

if TYPE_CHECKING:
    from graphium.routing.router import Router

# How each service reads its request, and the method that answers it.
_SERVICES: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "route": (RouteRequest.parse, Services.route),
    "table": (OsrmTableRequest.parse, Services.table),
    "nearest": (NearestRequest.parse, Services.nearest),
    "match": (MatchRequest.parse, match),
}
_SUMMARIES = {
    "route": "The fastest route through some coordinates, as OSRM gives it.",
    "table": "The durations and distances of the fastest routes between coordinates, as in OSRM.",
    "nearest": "The nearest roads to one coordinate, as OSRM gives them.",
    "match": "The roads that a GPS trace follows, as OSRM gives them.",
}
_PATHS = {"version": VERSION, "current": "/graphs/{graph}"}


def osrm_routes(source: VersionSource, routers: Routers) -> APIRouter:
    router = guarded(Role.READER, "OSRM's API")

    async def serve(service: str, request: Request) -> Response:
        path, (parse, answer) = request.path_params, _SERVICES[service]
        coordinates, query = _coordinates_and_query(request)
        require_known(query, [*OPTIONS[service] | GENERAL_OPTIONS, *VEHICLE_AND_TIME])
        most = MAX_FIXES if service == "match" else MAX_LOCATIONS
        mode, common = parse_profile(path["profile"]), CommonOptions.parse(coordinates, query, most)
        asked = parse(query, len(common.locations))
        start = common.locations[asked.sources[0] if service == "table" else 0]
        options = await route_options(query, start, mode, Criterion.CURRENT_DURATION)
        version = await source.version(path["graph"], path.get("version", CURRENT))
        data = version.require_manifest().graph_part.digest

        def work(router: "Router", layers: LayerStore) -> bytes:
            return to_json(answer(Services(router, layers, options, common, data), asked))

        try:
            body = await routers.run(version, mode, work)
        except InvalidInput as error:  # "no route" is an answer about this version too
            return _refusal(error, version.headers)
        return Response(body, headers=version.headers, media_type="application/json")

    def endpoint(service: str) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            try:
                return await serve(service, request)
            except InvalidInput as error:
                return _refusal(error)

        return answer

    for which, graph in _PATHS.items():
        for service in _SERVICES:
            path = f"/osrm{graph}/{service}/v1/{{profile}}/{{coordinates}}"
            router.get(
                path,
                name=f"osrm_{service}_on_{which}",
                description=_SUMMARIES[service],
                openapi_extra={"parameters": _parameters(path, service)},
            )(endpoint(service))
    for graph in _PATHS.values():
        router.get(f"/osrm{graph}/{{rest:path}}", include_in_schema=False)(no_osrm_service)
    return router


async def no_osrm_service(request: Request) -> Response:
    """Say which part of a URL is wrong."""
    service, *rest = request.path_params["rest"].split("/")
    if len(rest) != 3 or not all(rest):
        error = OsrmError("the URL must end in /{service}/v1/{profile}/{coordinates}", "InvalidUrl")
    elif service not in _SERVICES:
        message = f"there is no service {service[:30]!r}. These are known: {', '.join(_SERVICES)}"
        error = OsrmError(message, "InvalidService")
    else:
        error = OsrmError(f"the API's version must be v1, not {rest[0][:30]!r}", "InvalidVersion")
    return _refusal(error)


def _refusal(error: InvalidInput, headers: dict[str, str] | None = None) -> Response:
    code = "TooBig" if isinstance(error, TooLarge) else "InvalidQuery"
    code = error.code if isinstance(error, OsrmError) else code
    return JSONResponse({"code": code} | problem(error).model_dump(), 400, headers)


def _coordinates_and_query(request: Request) -> tuple[str, QueryParams]:
    """A polyline may hold a "?", which OSRM does not need escaped. The query begins after it."""
    coordinates: str = request.path_params["coordinates"]
    if not coordinates.startswith("polyline") or ")" in coordinates:
        return coordinates, request.query_params
    rest, bracket, after = request.scope["query_string"].decode("latin-1").partition(")")
    suffix, _, query = after.partition("?")
    return f"{coordinates}?{unquote(rest)}{bracket}{suffix}", QueryParams(query)


def _parameters(path: str, service: str) -> list[Parameter]:
    in_path = described_path(path)
    in_path[-2]["schema"] |= {"enum": list(PROFILES)}
    in_path[-1]["description"] = "lon,lat;lon,lat, or polyline(...), or polyline6(...)"
    options = OPTIONS[service] | GENERAL_OPTIONS | OPTIONS[service]  # its own words count
    return [*in_path, *map(described, options, options.values()), *described_vehicle_and_time()]
