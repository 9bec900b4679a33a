"""The routes by which an operator steers a fleet."""

import secrets
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from central_server.catalog.transaction import Change
from central_server.central import Central
from central_server.fleet import members
from central_server.routes.common import change_whole
from central_server.routes.jobs import ACCEPTED, Wait, follow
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

        def work(change: Change) -> Activation:
            id = secrets.token_hex(8)
            fleet = requests.roll_back(change.fleet, groupname, id, change.now, target)
            current = fleet.groups[groupname or CENTRAL].current
            if expected not in (None, current):
                raise Conflict(f"the current version is {current}, not {expected}")
            change.apply(fleet)
            assert fleet.activation
            return fleet.activation

        rollback, _ = await change_whole(central, graph, request.user, work)
        accepted = await follow(central, request, graph, rollback.id, wait)
        return accepted or {"current": rollback.version}

    @router.delete("/graphs/{graph}/activation", status_code=204)
    async def cancel_activation(graph: str, caller: Caller) -> None:
        """Stop the running activation or rollback. Every group keeps its version."""

        def work(change: Change) -> None:
            fleet = requests.cancel(change.fleet, caller.name)
            change.record("cancel")
            change.apply(fleet)

        await change_whole(central, graph, caller, work)

    @router.delete("/graphs/{graph}/members/{member}", status_code=204)
    async def evict_member(graph: str, member: Token, caller: Caller) -> None:
        """Stop waiting for a member. If it is alive, it joins again under a new id."""
        await change_whole(central, graph, caller, partial(members.evict, id=member))

    @router.put("/graphs/{graph}/groups/{group}")
    async def set_group(
        graph: str, group: Name, settings: GroupSettings, caller: Caller
    ) -> GroupSettings:
        """Create a group, or change the lease of those who join it from now on."""

        def work(change: Change) -> None:
            change.apply(membership.set_lease(change.fleet, group, settings.lease))
            lease = f"a lease of {settings.lease:g} s" if settings.lease else "no lease"
            change.record("set group", detail=f"{group} with {lease}")

        await change_whole(central, graph, caller, work)
        return settings

    @router.delete("/graphs/{graph}/groups/{group}", status_code=204)
    async def delete_group(graph: str, group: Name, caller: Caller) -> None:
        """Forget a group that has no members."""

        def work(change: Change) -> None:
            if group not in change.fleet.groups:
                raise NotFound(f"graph {graph} has no group {group}")
            if any(member.group == group for member in change.members()):
                raise Conflict(f"group {group} still has members: unsubscribe or evict them first")
            change.apply(membership.close_group(change.fleet, group))
            change.record("delete group", detail=group)

        await change_whole(central, graph, caller, work)

    return router
