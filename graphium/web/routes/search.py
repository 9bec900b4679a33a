"""The route that finds a street, on the central and on satellites."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from graphium.graph.streets import find_streets
from graphium.models.accounts import Role
from graphium.models.streets import DEFAULT_STREETS, Streets
from graphium.routing.request import check_ranges, parse_point
from graphium.server.budget import Priority
from graphium.server.streets import streets
from graphium.server.versions import VersionSource
from graphium.server.worker import Worker
from graphium.web.authorization import guarded
from graphium.web.route_parameters import require_known
from graphium.web.routes.metadata import VERSION

_TEXT = Query(description="A name, a ref, way/ID or a segment's id", examples=["Main Street"])
_NEAR = Query(description="As LON,LAT. Of equally good matches, the nearest come first")


def search_routes(source: VersionSource, worker: Worker) -> APIRouter:
    router = guarded(Role.READER, "Segments")

    @router.get("/search" + VERSION, response_model_exclude_none=True)
    async def search(
        graph: str,
        version: str,
        request: Request,
        response: Response,
        text: Annotated[str, _TEXT],
        near: Annotated[str | None, _NEAR] = None,
        limit: int = DEFAULT_STREETS,
    ) -> Streets:
        """The streets that have a name or ref, whatever its letter case and accents."""
        require_known(request.query_params, ["text", "near", "limit"])
        if point := parse_point(near) if near else None:
            check_ranges([point])
        found = await source.version(graph, version)
        table = (await source.segments(found)).unpacked.table
        recipe = streets(found.require_manifest().graph_part)
        index = await worker.wait(request, source.derived.get(recipe, Priority.READER))
        results = await asyncio.to_thread(find_streets, table, index, text, point, limit)
        response.headers.update(found.headers)
        return Streets(results=results)

    return router
