"""Matching a trace to the roads, on the central and on satellites."""

import asyncio
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response

from graphium.layers.lsm import LayerStore
from graphium.matching.replies import MatchReply, TraceRequest
from graphium.matching.requests import trace_of
from graphium.matching.trace import MatchOptions
from graphium.models.accounts import Role
from graphium.models.versions import CURRENT
from graphium.routing.request import Mode
from graphium.server.routers import Routers
from graphium.server.versions import VersionSource
from graphium.web.authorization import guarded
from graphium.web.route_parameters import choice, described, described_path, require_known
from graphium.web.routes.metadata import VERSION

if TYPE_CHECKING:
    from graphium.routing.router import Router

_GAPS = ["split", "ignore"]
_PARAMETERS = [
    described("mode", "Who travelled", enum=list(Mode), default=Mode.CAR),
    described("gaps", "What a long time without a point does", enum=_GAPS, default=_GAPS[0]),
]


def matching_routes(source: VersionSource, routers: Routers) -> APIRouter:
    api = guarded(Role.READER, "Map matching")

    async def match(request: Request, asked: TraceRequest) -> Response:
        """The roads that a GPS trace follows, in unbroken parts. There may be none."""
        query, names = request.query_params, request.path_params
        require_known(query, [parameter["name"] for parameter in _PARAMETERS])
        mode = Mode(choice(query, "mode", list(Mode)))
        options = MatchOptions(mode, split_gaps=choice(query, "gaps", _GAPS) == "split")
        trace = await asyncio.to_thread(trace_of, asked)

        def work(router: "Router", layers: LayerStore) -> str:
            from graphium.matching import describing
            from graphium.matching.matcher import Matcher

            found = Matcher(router).match(trace, options)
            parts = [describing.described(router, matching) for matching in found]
            return MatchReply.model_validate({"matchings": parts}).model_dump_json()

        version = await source.version(names["graph"], names.get("version", CURRENT))
        body = await routers.run(version, mode, work)
        return Response(body, headers=version.headers, media_type="application/json")

    for which, path in (("current", "/graphs/{graph}"), ("version", VERSION)):
        api.post(
            f"/matching{path}/match",
            name=f"match_on_{which}",
            response_model=MatchReply,
            openapi_extra={"parameters": [*described_path(path), *_PARAMETERS]},
        )(match)
    return api
