"""The routes that list records which have no place on a version."""

import asyncio
from typing import Any

import pyarrow as pa
from fastapi import APIRouter, Request, Response

from central_server.central import Central
from central_server.routes.common import base_graph
from graphium.layers.to_json import orphan_list
from graphium.models.accounts import Role
from graphium.models.base import Name
from graphium.server.exports import export, long_read
from graphium.store.folders import scratch
from graphium.store.mapped import open_mapped, write_mapped
from graphium.web.authorization import guarded
from graphium.web.routes.metadata import VERSION


def orphan_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, "Layers")
    one_at_a_time = asyncio.Lock()  # placing takes memory for whole layers

    def on_disk(orphans: pa.Table) -> pa.Table:
        """Return them sorted and mapped from a file, so that slow readers hold no memory."""
        with scratch(central.derived.budget.scratch_root) as folder:
            write_mapped(orphans.sort_by("segment_id"), folder / "orphans.arrow")
            return open_mapped(folder / "orphans.arrow")

    @router.get("/orphans" + VERSION)
    async def count_orphans(graph: str, version: str, response: Response) -> dict[str, int]:
        """For every layer, how many records or stretches of records have no place on a version."""
        found = await base_graph(central, graph)
        response.headers.update(found.version(graph, version).headers)
        async with one_at_a_time:
            placements = await central.layers.placements(found, found.resolve(version))
        return {layer: len(placement.orphans) for layer, placement in placements.items()}

    @router.get("/orphans" + VERSION + "/{layer}", response_model=list[dict[str, Any]])
    async def list_orphans(graph: str, version: str, layer: Name, request: Request) -> Response:
        """Each with the version whose ids it uses, when it was written, and a point to look at."""
        found = await base_graph(central, graph)
        async with one_at_a_time:
            placements = await central.layers.placements(found, found.resolve(version), layer)
            orphans = await long_read(lambda: on_disk(placements.pop(layer).orphans))
        origins = (await central.graphs.get(graph)).origins
        names = {number: origin.version for number, origin in origins.items()}
        headers = found.version(graph, version).headers
        return await export(request, orphan_list(layer, orphans, names), headers)

    return router
