"""The routes that satellites call. `{graph}` is the graph or view that they subscribed to."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from central_server.central import Central
from central_server.derived.deltas import delta
from central_server.fleet import members, turned_away
from central_server.routes.common import Download
from graphium.errors import NotFound, Unavailable
from graphium.fleet import membership
from graphium.fleet.messages import Answer, Joining, Plan, ProtocolVersion, Report, Token
from graphium.fleet.state import Member
from graphium.models.accounts import Role
from graphium.models.base import Model, Name
from graphium.models.versions import Digest, Manifest, Sha256
from graphium.server.budget import Priority
from graphium.web.authorization import Caller, guarded

_MAX_WAIT_FOR_DELTA = 10
_MEMBER = "/graphs/{graph}/members/{member}"


def protocol_routes(central: Central) -> APIRouter:
    router = guarded(Role.SUBSCRIBER, "Between servers")

    @router.post(_MEMBER + "/sync", response_model=Answer)
    async def sync(graph: str, member: Token, report: Report, request: Request) -> Response:
        """Report what a member has, and wait for a newer plan."""
        answering = central.syncs.sync(graph, member, request.user.name, report)
        return _json(await central.worker.wait(request, answering))

    @router.get("/graphs/{graph}/preview", response_model=Plan)
    async def preview(
        graph: str, groupname: Name, caller: Caller, protocol: ProtocolVersion = 1
    ) -> Response:
        """The plan that a new member of a group would get, so that it can download first."""
        try:
            found = await central.graphs.get(graph)
        except NotFound:
            return _json(Plan(member="", epoch=0, tag=""))
        nobody = Member(id="", name="", group=groupname, view=graph, account=caller.name, contact=0)
        nobody = nobody.replace(protocol=protocol)
        await turned_away.note(central.graphs, found, nobody)
        return _json(found.plan(nobody))

    @router.put(_MEMBER, response_model=Plan)
    async def join(graph: str, member: Token, who: Joining, caller: Caller) -> Response:
        """Become a member. This is refused while the group is in an activation."""
        work = partial(members.join, view=graph, id=member, who=who)
        joined, found = await central.graphs.change(graph, caller.name, work, create=True)
        membership.require_plans(found.fleet)
        return _json(found.plan(joined))

    @router.post(_MEMBER + "/leave", status_code=204)
    async def leave(graph: str, member: Token, caller: Caller) -> None:
        if await central.catalog.ask(members.is_removed, member):
            return  # its graph may have been deleted since, and must not come back
        work = partial(members.leave, view=graph, id=member)
        await central.graphs.change(graph, caller.name, work, create=True)

    async def published(name: str) -> list[Manifest]:
        graph = await central.graphs.get(name)
        return [graph.contents[name, version].manifest for version in graph.fleet.states]

    @router.get("/graphs/{graph}/files/{sha256}", response_class=Download)
    async def download_file(graph: str, sha256: Sha256) -> Response:
        """A file of a published version. Ranges work."""
        if all(sha256 not in manifest.hashes for manifest in await published(graph)):
            raise NotFound(f"no published version of {graph} has this file")
        return Download(await central.stored(sha256))

    @router.get("/graphs/{graph}/deltas/{digest}", response_class=Download)
    async def download_delta(
        graph: str, digest: Digest, base: Annotated[Digest, Query(alias="from")]
    ) -> Response:
        """The rows that turn one published part into another; 503 while they are being found."""
        parts = {p.digest: p for each in await published(graph) for p in each.graph_part.files}
        if not {base, digest} <= parts.keys():
            raise NotFound(f"no published version of {graph} has this digest")
        recipe = delta(parts[base], parts[digest])
        try:
            async with asyncio.timeout(_MAX_WAIT_FOR_DELTA):
                return Download(await central.derived.get(recipe, Priority.URGENT))
        except TimeoutError:
            raise Unavailable("the delta is being made") from None

    return router


def _json(value: Model) -> Response:
    return Response(value.to_json(), media_type="application/json")
