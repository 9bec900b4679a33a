"""The routes by which an operator steers a fleet."""

import secrets
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.fleet import members
from central_server.routes.common import ACCEPTED, Wait, change_base_graph, follow
from graphium.errors import Conflict, NotFound
from graphium.fleet import membership, requests
from graphium.fleet.messages import Token
from graphium.fleet.state import CENTRAL, Activation
from graphium.models.accounts import Role
from graphium.models.api import GroupSettings
from graphium.models.base import Name
from graphium.web.authorization import Caller, guarded


def fleet_routes(central: Central) -> APIRouter:
    router = guarded(Role.OPERATOR, "Fleet")

    @router.post("/graphs/{graph}/rollback", response_model=dict[str, str], responses=ACCEPTED)
    async def roll_back(
        graph: str,
        request: Request,
        groupname: Annotated[Name | None, Query(description="Only this group")] = None,
        expected: Annotated[
            Name | None, Query(alias="from", description="Refuse unless this version is current")
        ] = None,
        target: Annotated[
            Name | None, Query(alias="to", description="Refuse to go to any other version")
        ] = None,
        wait: Wait = True,
    ) -> dict[str, str] | Response:
        """Return to the version that was current before. With `from` it is safe to repeat."""

        def work(tx: Transaction) -> Activation:
            id = secrets.token_hex(8)
            fleet = requests.roll_back(tx.fleet, groupname, id, tx.now, target)
            current = fleet.groups[groupname or CENTRAL].current
            if expected not in (None, current):
                raise Conflict(f"the current version is {current}, not {expected}")
            tx.apply(fleet)
            assert fleet.activation
            return fleet.activation

        rollback, _ = await change_base_graph(central, graph, request.user, work)
        accepted = await follow(central, request, graph, rollback.id, wait)
        return accepted or {"current": rollback.version}

    @router.delete("/graphs/{graph}/activation", status_code=204)
    async def cancel_activation(graph: str, caller: Caller) -> None:
        """Stop the running activation or rollback. Every group keeps its version."""

        def work(tx: Transaction) -> None:
            fleet = requests.cancel(tx.fleet, caller.name)
            tx.record("cancel")
            tx.apply(fleet)

        await change_base_graph(central, graph, caller, work)

    @router.delete("/graphs/{graph}/members/{member}", status_code=204)
    async def evict_member(graph: str, member: Token, caller: Caller) -> None:
        """Stop waiting for a member. If it is alive, it joins again under a new id."""
        await change_base_graph(central, graph, caller, partial(members.evict, id=member))

    @router.put("/graphs/{graph}/groups/{group}")
    async def set_group(
        graph: str, group: Name, settings: GroupSettings, caller: Caller
    ) -> GroupSettings:
        """Create a group, or change the lease of those who join it from now on."""

        def work(tx: Transaction) -> None:
            tx.apply(membership.set_lease(tx.fleet, group, settings.lease))
            lease = f"a lease of {settings.lease:g} s" if settings.lease else "no lease"
            tx.record("set group", detail=f"{group} with {lease}")

        await change_base_graph(central, graph, caller, work)
        return settings

    @router.delete("/graphs/{graph}/groups/{group}", status_code=204)
    async def delete_group(graph: str, group: Name, caller: Caller) -> None:
        """Forget a group that has no members."""

        def work(tx: Transaction) -> None:
            if group not in tx.fleet.groups:
                raise NotFound(f"graph {graph} has no group {group}")
            if any(member.group == group for member in tx.members()):
                raise Conflict(f"group {group} still has members: unsubscribe or evict them first")
            tx.apply(membership.close_group(tx.fleet, group))
            tx.record("delete group", detail=group)

        await change_base_graph(central, graph, caller, work)

    return router
