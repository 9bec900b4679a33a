"""The routes that tell what changed between two versions of a graph or view."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from central_server.central import Central
from central_server.derived.diffs import DiffFormat, LineageFormat, diff_file, lineage_file
from graphium.models.accounts import Role
from graphium.server.budget import Priority
from graphium.server.recipes import Recipe
from graphium.web.authorization import guarded

_BETWEEN = "/graphs/{graph}/versions/{old}/to/{new}"
_MEDIA_TYPES = {
    "summary": "application/json",
    "json": "application/json",
    "geojson": "application/geo+json",
    "parquet": "application/vnd.apache.parquet",
}


def diff_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, "Changes")

    async def send(request: Request, recipe: Callable[..., Recipe[Path]], format: str) -> Response:
        view = request.path_params["graph"]
        graph = await central.graphs.get(view)
        old, new = (graph.resolve(request.path_params[side]) for side in ("old", "new"))
        parts = graph.part(view, old), graph.part(view, new)
        work = central.derived.get(recipe(format, *parts), Priority.READER)
        headers = graph.version(view, new).headers | {"Graphium-Old-Version": old}
        path = await central.worker.wait(request, work)
        return FileResponse(path, headers=headers, media_type=_MEDIA_TYPES[format])

    @router.get("/diff" + _BETWEEN, responses=_answers(*DiffFormat))
    async def get_diff(
        graph: str, old: str, new: str, request: Request, format: DiffFormat = DiffFormat.SUMMARY
    ) -> Response:
        """Counts and kilometres, or every change as JSON or GeoJSON. A version may be `current`."""
        return await send(request, diff_file, format)

    @router.get("/lineage" + _BETWEEN, responses=_answers(*LineageFormat))
    async def get_lineage(
        graph: str, old: str, new: str, request: Request, format: LineageFormat = LineageFormat.JSON
    ) -> Response:
        """Which stretch of each old segment became which stretch of a new one, if any."""
        return await send(request, lineage_file, format)

    return router


def _answers(*formats: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {_MEDIA_TYPES[format]: {} for format in formats}}}
