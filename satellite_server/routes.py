"""The satellite's own routes."""

import asyncio
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import APIRouter, Body, Query
from fastapi.responses import PlainTextResponse
from pydantic import SecretStr

from graphium.catalog import audit
from graphium.catalog.database import Catalog
from graphium.errors import Conflict, GraphiumError, NotFound, Unreachable
from graphium.models.accounts import Role
from graphium.models.api import SubscriptionStatus
from graphium.models.base import Name
from graphium.net.http import api_root
from graphium.server.settings import reveal
from graphium.web.authorization import Caller, guarded
from graphium.web.java.aliases import FormRoute
from satellite_server.central_client import CentralClient
from satellite_server.serving import ServedVersions
from satellite_server.subscriptions import Subscription, Subscriptions, SubscriptionState, taken
from satellite_server.sync.syncer import leave

_WAIT_FOR_JOIN = 5
_PATH = "/graphs/{graph}/subscriptions"
_CENTRALS_OWN = [
    f"/{topic}/graphs/{{graph}}{{rest:path}}"
    for topic in ("segments", "connections", "metadata", "layers", "blockedroads", "attachments")
]


def subscription_routes(subscriptions: Subscriptions, catalog: Catalog) -> APIRouter:
    router = guarded(Role.OPERATOR, "Subscriptions")
    router.route_class = type("GuardedFormRoute", (router.route_class, FormRoute), {})

    async def record(account: str, action: str, subscription: Subscription) -> None:
        detail = f"{subscription.url}, group {subscription.group}"
        await catalog.commit(audit.record, account, action, subscription.graph, detail=detail)

    @router.post(_PATH, response_class=PlainTextResponse)
    async def subscribe(
        graph: str,
        caller: Caller,
        servername: Annotated[Name, Query(description="A name for the central")],
        url: Annotated[str, Query(description="The central's API root", max_length=2000)],
        groupname: Name,
        user: Annotated[Name | None, Query(description="The account on the central")] = None,
        password: SecretStr | None = None,
        hidden: Annotated[
            SecretStr | None,
            Body(alias="password", embed=True, description="Here no proxy logs the password"),
        ] = None,
        centralgraph: Annotated[
            Name | None, Query(description="The name on the central, if it is not `graph`")
        ] = None,
    ) -> str:
        """Follow a graph or view of a central. Subscribing again changes the password."""
        subscription = Subscription(
            graph=graph,
            central_graph=centralgraph or graph,
            server_name=servername,
            url=api_root(url),
            group=groupname,
            user=user,
            password=reveal(hidden or password),
        )
        with suppress(NotFound):
            if not (present := subscriptions.get(graph).subscription).is_like(subscription):
                raise taken(present)
        await _require_accepted(subscription)
        await asyncio.to_thread(subscriptions.add, subscription, replace=False)
        await record(caller.name, "subscribe", subscription)
        with suppress(TimeoutError):  # a large graph's download goes on without the request
            async with asyncio.timeout(_WAIT_FOR_JOIN):
                while subscriptions.get(graph).member_state.plan is None:  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
        return f"Subscription for {graph} and server {servername} successful"

    @router.delete(_PATH, response_class=PlainTextResponse)
    async def unsubscribe(graph: str, caller: Caller, servername: Name | None = None) -> str:
        """Stop serving a graph and delete its files. The central is told as soon as can be."""
        entry = await asyncio.to_thread(subscriptions.remove, graph, servername)
        await record(caller.name, "unsubscribe", entry.subscription)
        await leave(subscriptions, entry.subscription, entry.member_state.member)
        return "unsubscription successful"

    return router


def listing_routes(subscriptions: Subscriptions, source: ServedVersions) -> APIRouter:
    router = guarded(Role.READER, "Subscriptions")

    def describe(entry: SubscriptionState) -> SubscriptionStatus:
        subscription, current, problems = entry.subscription, None, [entry.problem]
        try:
            current = source.current(subscription.graph).metadata.version
        except GraphiumError as error:
            problems.append(None if isinstance(error, NotFound) else str(error))
        return SubscriptionStatus(
            server_name=subscription.server_name,
            view_name=subscription.graph,
            url=subscription.url,
            timestamp=entry.since,
            subscription_group_name=subscription.group,
            central_graph=subscription.central_graph,
            member=entry.member_state.member,
            current=current,
            problem="; ".join(filter(None, problems)) or None,
        )

    def listed(entries: list[SubscriptionState], server: str | None) -> list[SubscriptionStatus]:
        found = [describe(e) for e in entries if server in (None, e.subscription.server_name)]
        if not found:
            raise NotFound("there are no such subscriptions")
        return found

    @router.get("/subscriptions")
    async def list_subscriptions(
        caller: Caller, servername: str | None = None
    ) -> list[SubscriptionStatus]:
        """404 if there are none."""
        granted = [e for e in subscriptions.all() if caller.covers(e.subscription.graph)]
        return listed(granted, servername)

    @router.get(_PATH)
    async def get_subscription(
        graph: str, servername: str | None = None
    ) -> list[SubscriptionStatus]:
        return listed([subscriptions.get(graph)], servername)

    async def refuse_local_change(graph: str) -> None:
        raise Conflict(f"this is a satellite: change {graph} on its central")

    for path in _CENTRALS_OWN:
        router.add_api_route(
            path, refuse_local_change, methods=["POST", "PUT", "DELETE"], include_in_schema=False
        )
    return router


async def _require_accepted(subscription: Subscription) -> None:
    try:
        async with aclosing(CentralClient(subscription)) as client:
            await client.preview()
    except Unreachable:
        raise
    except GraphiumError as error:
        raise Unreachable(f"the central at {subscription.url} refused: {error}") from None
