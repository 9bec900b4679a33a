"""The route that tells the console who is looking at which server."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from central_server.central import Central
from graphium.errors import Unauthorized
from graphium.models.accounts import Account, Role
from graphium.models.base import Model
from graphium.web.authorization import Caller, guarded


class Session(Model):
    server_name: str
    account: Account
    anonymous: bool
    graphs: dict[str, str]
    """Each graph and view that the account may read, with the name of its graph."""
    base_map: str | None
    base_map_credit: str | None


def console_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, "Status")

    @router.get("/session")
    async def get_session(
        request: Request,
        caller: Caller,
        login: Annotated[bool, Query(description="Answer 401 without an account")] = False,
    ) -> Session:
        """The caller's account, what it may read, and the console's settings."""
        anonymous = "authorization" not in request.headers
        if login and anonymous:
            raise Unauthorized("send the account's name and password by HTTP Basic")
        names = sorted((await central.names()).items())
        return Session(
            server_name=central.settings.name,
            account=Account(name=caller.name, role=caller.role, graphs=caller.graphs),
            anonymous=anonymous,
            graphs={name: graph for name, graph in names if caller.covers(name, graph)},
            base_map=central.settings.base_map,
            base_map_credit=central.settings.base_map_credit,
        )

    return router
