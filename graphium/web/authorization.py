"""Routers whose routes check the account's role and grants before they read anything."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.types import Message

from graphium.errors import Forbidden
from graphium.models.accounts import Account, Role
from graphium.models.api import Problem
from graphium.models.base import check_name
from graphium.server.exports import limited

MAX_JSON_BODY_BYTES = 16 << 20
_TOO_LARGE = f"a JSON body may have at most {MAX_JSON_BODY_BYTES >> 20} MiB"


def guarded(role: Role, tag: str, whole_server: bool = False) -> APIRouter:
    """Return a router for a role. A `{graph}` in a path must be granted to the account,
    and so must the `{layer}` of an editor's route.

    Routes for the `whole_server` are closed to accounts that are limited to some graphs.
    """

    class Route(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()
            needed = "admin" if whole_server else str(role)
            self.openapi_extra = (self.openapi_extra or {}) | {"x-role": needed}

            async def check_and_handle(request: Request) -> Response:
                account: Account = request.user
                account.require(role)
                if whole_server and account.graphs is not None:
                    raise Forbidden("this needs an operator that is not limited to some graphs")
                if graph := request.path_params.get("graph"):
                    check_name(graph)
                    if not account.covers(graph):
                        await _require_graph_of_view(request, account, graph)
                if role is Role.EDITOR and (layer := request.path_params.get("layer")):
                    account.require_layers(check_name(layer))
                response = await handle(_with_body_limit(request) if self.body_field else request)
                return limited(response) if role is Role.READER else response

            return check_and_handle

    responses: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": Problem, "description": "The request is at fault"},
        "5XX": {"model": Problem, "description": "A server is at fault"},
    }
    return APIRouter(route_class=Route, tags=[tag], responses=responses)


async def _account(request: Request) -> Account:
    account: Account = request.user
    return account


Caller = Annotated[Account, Depends(_account)]


async def _require_graph_of_view(request: Request, account: Account, view: str) -> None:
    graphs = await request.app.state.source.names()
    if not account.covers(graphs.get(view, view)):
        raise Forbidden(f"the account {account.name} has not been granted the graph {view}")


def _with_body_limit(request: Request) -> Request:
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        if size > MAX_JSON_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return Request(request.scope, receive)
