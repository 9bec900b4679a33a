"""What the central has only for clients of the Java Graphium."""

from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import ConfigDict, ValidationError

from central_server.catalog.snapshot import load_members
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.fleet import members
from central_server.jobs import uploads
from central_server.layers import parsing
from central_server.layers.writes import delete_layer, write
from central_server.routes.common import base_graph
from central_server.routes.layer_writes import put_records, target, uploaded
from graphium.errors import Conflict, InvalidInput, NotFound
from graphium.layers.drafts import Draft
from graphium.layers.from_json import Id, Record
from graphium.models.accounts import Role
from graphium.models.base import Model, Name, explain
from graphium.models.layers import CLOSURES, WriteMode
from graphium.models.versions import CURRENT
from graphium.web.authorization import Caller, guarded
from graphium.web.java.reads import BLOCKED_ROADS, TAG, XINFOS, Owner, imported_xinfo

_SUBSCRIPTIONS = "/graphs/{graph}/subscriptions"


class Subscriber(Model):
    server_name: str
    view_name: str
    url: str = ""
    """Always empty: the central never calls a satellite, and does not know its address."""
    timestamp: int
    subscription_group_name: str


class BlockedRoad(Model):
    """Any other member is read as in a record of the layer `closures`."""

    model_config = ConfigDict(extra="allow")

    id: Id
    link_direction_forward: bool | None = None
    """Leave it out for both directions."""
    valid_from: str | int | None = None
    valid_to: str | int | None = None
    """Such as "2026-12-31 18:00:00" in local time at the road, or with an offset."""

    def record(self) -> Record:
        try:
            return Record.model_validate(self.model_dump(exclude_unset=True))
        except ValidationError as error:
            raise InvalidInput(f"segment {self.id}: {explain(error.errors())}") from None


class BlockedRoads(Model):
    segments: list[BlockedRoad]


def subscriber_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, TAG)

    async def subscribers(names: dict[str, str], server: str | None) -> list[Subscriber]:
        def read(connection: sa.Connection) -> list[Subscriber]:
            return [
                Subscriber(
                    server_name=member.name,
                    view_name=member.view,
                    timestamp=int(member.joined * 1000),
                    subscription_group_name=member.group,
                )
                for graph in set(names.values())
                for member in load_members(connection, graph)
                if member.view in names and server in (None, member.name)
            ]

        if found := await central.catalog.ask(read):
            return sorted(found, key=lambda each: (each.view_name, each.server_name))
        raise NotFound("there are no such subscriptions")

    @router.get("/subscriptions")
    async def list_all_subscribers(
        caller: Caller, servername: str | None = None
    ) -> list[Subscriber]:
        """The members of all graphs and views; 404 if there are none."""
        names = (await central.names()).items()
        return await subscribers(dict(each for each in names if caller.covers(*each)), servername)

    @router.get(_SUBSCRIPTIONS)
    async def list_subscribers(graph: str, servername: str | None = None) -> list[Subscriber]:
        """The members that follow a graph or view; 404 if there are none."""
        return await subscribers({graph: (await central.graphs.get(graph)).name}, servername)

    return router


def subscriber_write_routes(central: Central) -> APIRouter:
    router = guarded(Role.OPERATOR, TAG)

    @router.post(_SUBSCRIPTIONS, include_in_schema=False)
    async def refuse_subscription(graph: str) -> None:
        await central.graphs.get(graph)
        raise Conflict(
            "a central never calls a satellite: send this request to the satellite, "
            "with the central's url"
        )

    @router.delete(_SUBSCRIPTIONS, response_class=PlainTextResponse)
    async def evict_subscriber(graph: str, servername: Name, caller: Caller) -> str:
        """Evict the members of that name. One that is still running joins again."""

        def work(tx: Transaction) -> None:
            named = [m for m in tx.members() if (m.view, m.name) == (graph, servername)]
            if not named:
                raise Conflict(f"{servername} is not subscribed to {graph}")
            for member in named:
                members.evict(tx, member.id)

        await central.graphs.change(graph, caller.name, work)
        return "unsubscription successful"

    return router


def java_layer_routes(central: Central) -> APIRouter:
    router = guarded(Role.EDITOR, TAG)

    @router.post(XINFOS, openapi_extra=uploads.ONE_FILE)
    async def add_xinfo(owner: Owner, graph: str, version: str, request: Request) -> Response:
        """Add an xinfo document's records, each to the layer that its type names."""

        async def read(path: Path, options: dict[str, str], large: bool) -> dict[str, Draft]:
            excluded = options.get("excludedXInfos", "").replace(",", " ").split()
            budget, limits = central.derived.budget, central.settings.layer_limits
            return await parsing.xinfo(
                budget, path, owner == "connections", excluded, limits, large
            )

        to = await target(central, graph, version)
        async with uploaded(central, request, to, read) as drafts:
            request.user.require_layers(*drafts)
            await write(central, to, request.user.name, WriteMode.ADD, drafts)
        return Response(status_code=201 if owner == "segments" else 200)

    @router.delete(XINFOS + "/{type}", response_class=PlainTextResponse)
    async def delete_xinfo(
        owner: Owner, graph: str, version: str, type: Name, caller: Caller
    ) -> str:
        """Delete a layer's records on segments, or those on connections, from all versions."""
        caller.require_layers(type)
        to = await target(central, graph, version)
        if await imported_xinfo(central, to.graph.version(graph, to.version), owner, type):
            raise Conflict(
                f"xInfo of the type {type} came with the file of version {to.version}, which "
                f"never changes: import the file again with excludedXInfos={type}"
            )
        with suppress(NotFound):
            await delete_layer(central, graph, caller.name, type, only_turns=owner == "connections")
        return "Deleted"

    async def block(graph: str, caller: Caller, mode: WriteMode, roads: BlockedRoads) -> int:
        caller.require_layers(CLOSURES)
        to, records = await target(central, graph, CURRENT), [r.record() for r in roads.segments]
        return (await put_records(central, to, caller.name, CLOSURES, mode, records)).added

    @router.post(BLOCKED_ROADS)
    async def replace_blocked_roads(graph: str, roads: BlockedRoads, caller: Caller) -> int:
        """Make these the only closures. The ids are those of the current version."""
        return await block(graph, caller, WriteMode.REPLACE, roads)

    @router.put(BLOCKED_ROADS)
    async def add_blocked_roads(graph: str, roads: BlockedRoads, caller: Caller) -> int:
        return await block(graph, caller, WriteMode.ADD, roads)

    @router.delete(BLOCKED_ROADS)
    async def clear_blocked_roads(graph: str, caller: Caller) -> bool:
        caller.require_layers(CLOSURES)
        await base_graph(central, graph)
        with suppress(NotFound):
            await delete_layer(central, graph, caller.name, CLOSURES)
        return True

    return router
