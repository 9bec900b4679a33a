"""The routes that tell what changed between two versions of a graph or view."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from central_server.central import Central
from central_server.derived.comparison_steps import (
    DiffFormat,
    LineageFormat,
    export_lineage,
    write_diff,
)
from graphium.models.accounts import Role
from graphium.web.authorization import guarded

_BETWEEN = "/graphs/{graph}/versions/{old}/to/{new}"
_MEDIA_TYPES = {
    "summary": "application/json",
    "json": "application/json",
    "geojson": "application/geo+json",
    "parquet": "application/vnd.apache.parquet",
}


def change_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, "Changes")

    async def send(
        request: Request, kind: str, format: str, write: Callable[..., None]
    ) -> Response:
        view = request.path_params["graph"]
        graph = await central.graphs.get(view)
        old, new = (graph.resolve(request.path_params[side]) for side in ("old", "new"))
        parts = graph.part(view, old), graph.part(view, new)
        work = central.comparisons.document(*parts, f"{kind}-{format}", partial(write, format))
        headers = graph.version(view, new).headers | {"Graphium-Old-Version": old}
        path = await central.worker.wait(request, work)
        return FileResponse(path, headers=headers, media_type=_MEDIA_TYPES[format])

    @router.get("/diff" + _BETWEEN, responses=_answers(*DiffFormat))
    async def get_diff(
        graph: str, old: str, new: str, request: Request, format: DiffFormat = DiffFormat.SUMMARY
    ) -> Response:
        """Counts and kilometres, or every change as JSON or GeoJSON. A version may be `current`."""
        return await send(request, "diff", format, write_diff)

    @router.get("/lineage" + _BETWEEN, responses=_answers(*LineageFormat))
    async def get_lineage(
        graph: str, old: str, new: str, request: Request, format: LineageFormat = LineageFormat.JSON
    ) -> Response:
        """Which stretch of each old segment became which stretch of a new one, if any."""
        return await send(request, "lineage", format, export_lineage)

    return router


def _answers(*formats: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {_MEDIA_TYPES[format]: {} for format in formats}}}
