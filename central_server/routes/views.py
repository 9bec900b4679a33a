"""The routes that create and delete views."""

from contextlib import AsyncExitStack
from functools import partial

from fastapi import APIRouter, Request, Response

from central_server.catalog import jobs
from central_server.central import Central
from central_server.routes.common import ACCEPTED, Wait, change_base_graph, follow
from central_server.versions import views
from graphium.errors import Forbidden
from graphium.models.accounts import Role
from graphium.models.api import View, ViewDefinition
from graphium.models.base import Name
from graphium.web.authorization import Caller, guarded

_VIEW = "/graphs/{graph}/views/{view}"


def view_routes(central: Central) -> APIRouter:
    router = guarded(Role.OPERATOR, "Views")

    @router.post(_VIEW, response_model=View, response_model_exclude_none=True, responses=ACCEPTED)
    async def create_view(
        graph: str, view: Name, definition: ViewDefinition, request: Request, wait: Wait = True
    ) -> View | Response:
        """Name a subset of a graph, in all its present and future versions."""
        owner = (await central.names()).get(view, graph)
        if not request.user.covers(owner):
            raise Forbidden(f"the name {view} is taken, and not granted to {request.user.name}")
        created = View(name=view, graph=graph, where=definition.where, area=definition.area)
        await views.require_creatable(central, created)
        async with AsyncExitStack() as stack:
            running = central.job_runner.job(jobs.VIEW, graph, None, request.user.name)
            job = await stack.enter_async_context(running)
            central.job_runner.detach(stack.pop_all(), views.create_view(central, job, created))
        return await follow(central, request, graph, job.id, wait) or created

    @router.delete(_VIEW, status_code=204)
    async def delete_view(graph: str, view: Name, caller: Caller) -> None:
        """Delete a view that has no subscribers."""
        await change_base_graph(central, graph, caller, partial(views.delete_view, name=view))

    return router
