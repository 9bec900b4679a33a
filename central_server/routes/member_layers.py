"""The routes by which satellites get their layers, and hand them back after a restore."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from central_server.catalog import jobs, layer_log
from central_server.catalog.snapshot import GraphSnapshot, load_members
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.fleet import members
from central_server.jobs import uploads
from central_server.layers.recovery import take_back
from central_server.routes.common import Download
from graphium.catalog import audit
from graphium.errors import Conflict, NotFound, Unavailable
from graphium.fleet import recovery
from graphium.fleet.messages import LayerRequest, Token
from graphium.fleet.requests import DIVERGED
from graphium.layers.copies import copies_from_bytes
from graphium.models.accounts import Role
from graphium.models.base import Name
from graphium.models.layers import LogHead
from graphium.web.authorization import Caller, guarded

_MAX_WAIT_FOR_LAYERS = 1


def member_layer_routes(central: Central) -> APIRouter:
    router = guarded(Role.SUBSCRIBER, "Between servers")

    @router.get("/graphs/{graph}/layer-updates/{version}", response_class=Download)
    async def download_layer_update(
        graph: str, version: Name, asked: Annotated[LayerRequest, Query()]
    ) -> Response:
        """What a version's layers have gained and lost since a place in the log; 503 meanwhile."""
        found, held = await central.graphs.get(graph), LogHead(seq=asked.seq, token=asked.token)
        if version not in found.fleet.states:
            raise NotFound(f"version {version} of {graph} is not published")
        await _require_nothing_lost(central, found, graph, held)
        update = central.layers.update(found, graph, version, asked)
        making = central.worker.spawn(update)
        making.add_done_callback(lambda task: task.cancelled() or task.exception())
        if not (await asyncio.wait([making], timeout=_MAX_WAIT_FOR_LAYERS))[0]:
            raise Unavailable(f"the layers are being carried to version {version}")
        return Response(making.result(), media_type=Download.media_type)

    @router.put("/graphs/{graph}/members/{member}/records", status_code=204)
    async def upload_records(graph: str, member: Token, request: Request, caller: Caller) -> None:
        """A member's layers, which a repair has asked for."""
        found = await central.graphs.get(graph)
        everyone = await central.catalog.ask(load_members, found.name)
        sender = next((each for each in everyone if each.id == member), None)
        if sender is None:
            raise NotFound(f"graph {graph} has no member {member}")
        members.require_own(sender, graph, caller.name)
        if not recovery.is_asked(found.fleet, sender):
            raise Conflict("the central has not asked this member for its records")
        async with central.job_runner.job(jobs.LAYER, found.name, None, caller.name) as job:
            path = await uploads.receive_body(request, job, central.settings.max_upload)
            copies = await asyncio.to_thread(lambda: copies_from_bytes(path.read_bytes()))
        await take_back(central, sender, copies)

    return router


async def _require_nothing_lost(
    central: Central, graph: GraphSnapshot, view: str, held: LogHead
) -> None:
    """An answer would replace the satellite's records. Its syncs need not have shown them."""

    def diverge(tx: Transaction) -> None:
        if not recovery.is_settled(tx.fleet, view, held):
            why = f"a satellite of {view}: {recovery.LOST_RECORDS}"
            members.diverge(tx, recovery.note_loss(tx.fleet, view, held), why)

    if held == graph.log or recovery.is_settled(graph.fleet, view, held):
        return
    if await central.catalog.ask(layer_log.has_lost, graph.name, held):
        await central.graphs.change(view, audit.SERVER, diverge)
        raise Conflict(DIVERGED)
