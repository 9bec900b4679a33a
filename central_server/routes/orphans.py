"""The routes for records that have no place on a version, and for changing single records."""

from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Path, Query, Request, Response

from central_server.central import Central
from central_server.layers import corrections
from central_server.layers.editing import edit_records
from central_server.layers.writes import write
from central_server.routes.common import base_graph
from central_server.routes.layer_writes import target
from graphium.errors import NotFound
from graphium.layers.drafts import Draft
from graphium.layers.to_json import orphan_list
from graphium.models.accounts import Role
from graphium.models.base import Name
from graphium.models.layers import RECORD_ID, Edit, NewPlace, WriteMode, Written
from graphium.server.budget import Priority
from graphium.server.exports import export, long_read
from graphium.store.folders import scratch
from graphium.store.mapped import open_mapped, write_mapped
from graphium.web.authorization import Caller, guarded
from graphium.web.routes.layers import WithGeometry
from graphium.web.routes.metadata import VERSION

_ORPHANS = "/orphans" + VERSION + "/{layer}"

OrphanId = Annotated[str, Path(pattern=RECORD_ID, description="As it is listed")]


def orphan_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, "Layers")
    one_at_a_time = central.layers.lock("orphans")  # placing takes memory for whole layers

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

    @router.get(_ORPHANS, response_model=list[dict[str, Any]])
    async def list_orphans(
        graph: str, version: str, layer: Name, request: Request, geometry: WithGeometry = False
    ) -> Response:
        """Each with its id, its reason, the version whose ids it uses, and a point to look at."""
        found = await base_graph(central, graph)
        async with one_at_a_time:
            placements = await central.layers.placements(found, found.resolve(version), layer)
            orphans = await long_read(lambda: on_disk(placements.pop(layer).orphans))
        origins = (await central.graphs.get(graph)).origins
        names = {number: origin.version for number, origin in origins.items()}
        roads = {
            abs(number): (await central.copies.get(part, Priority.READER)).unpacked.table
            for number in orphans["origin"].unique().to_pylist()
            if geometry and (part := origins[abs(number)].part)
        }
        listed = orphan_list(layer, orphans, names, roads if geometry else None)
        return await export(request, listed, found.version(graph, version).headers)

    return router


def correction_routes(central: Central) -> APIRouter:
    router = guarded(Role.EDITOR, "Layers")

    @router.delete("/layers" + VERSION + "/{layer}/records", response_model_exclude_none=True)
    async def erase_by_key(
        graph: str,
        version: str,
        layer: Name,
        key: Annotated[str, Query(min_length=1, description="The field that is the key")],
        value: Annotated[list[str], Query(description="Give it once for each record")],
        caller: Caller,
    ) -> Written:
        """Erase the records with some keys from all versions, wherever they lie."""
        to = await target(central, graph, version)
        if layer not in await central.layers.last_writes(to.graph):
            raise NotFound(f"graph {graph} has no layer {layer}")
        drafts = {layer: Draft.of_keys(key, value)}
        return (await write(central, to, caller.name, WriteMode.ERASE, drafts))[0]

    @router.post("/layers" + VERSION + "/{layer}/edit", response_model_exclude_none=True)
    async def edit_by_id(
        graph: str, version: str, layer: Name, edit: Edit, caller: Caller
    ) -> Written:
        """Change the fields of some records, or erase them. Others at their places stay."""
        to = await target(central, graph, version)
        return await edit_records(central, to, caller.name, layer, edit)

    @router.post(_ORPHANS + "/{id}", response_model_exclude_none=True)
    async def place_orphan(
        graph: str, version: str, layer: Name, id: OrphanId, place: NewPlace, caller: Caller
    ) -> Written:
        """Put an orphan on one of its candidates, or on stretches of this version."""
        to = await target(central, graph, version)
        return await corrections.place_orphan(central, to, caller.name, layer, int(id, 16), place)

    @router.post(_ORPHANS, response_model_exclude_none=True)
    async def place_orphans(graph: str, version: str, layer: Name, caller: Caller) -> Written:
        """Look on this version for the roads of all records that were never placed."""
        to = await target(central, graph, version)
        async with central.layers.lock("orphans"):
            return await corrections.place_orphans(central, to, caller.name, layer)

    @router.delete(_ORPHANS + "/{id}", response_model_exclude_none=True)
    async def drop_orphan(
        graph: str, version: str, layer: Name, id: OrphanId, caller: Caller
    ) -> Written:
        """Erase an orphan from all versions. What has a place of its record stays."""
        to = await target(central, graph, version)
        return await corrections.drop_orphans(central, to, caller.name, layer, int(id, 16))

    @router.delete(_ORPHANS, response_model_exclude_none=True)
    async def drop_orphans(graph: str, version: str, layer: Name, caller: Caller) -> Written:
        """Erase from all versions what has no place on this one."""
        to = await target(central, graph, version)
        async with central.layers.lock("orphans"):
            return await corrections.drop_orphans(central, to, caller.name, layer, None)

    return router
