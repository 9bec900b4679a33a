"""The routes that show a version's verdicts, and set a graph's thresholds and reference routes."""

from collections.abc import Callable

from fastapi import APIRouter, Request, Response

from central_server.catalog.graph_settings import write_setting
from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.checks.assessments import assess_now
from central_server.checks.results import TOPIC, baseline_of, last_assessments, settings_of
from central_server.derived.comparisons import reference_routes
from central_server.routes.common import base_graph, change_base_graph
from graphium.checks.settings import MAX_ROUTES, CheckSettings, ReferenceRoute, Thresholds
from graphium.checks.verdicts import Assessment, Outcome
from graphium.errors import InvalidInput, NotFound, TooLarge
from graphium.models.accounts import Account, Role
from graphium.models.base import Name
from graphium.server.budget import Priority
from graphium.web.authorization import Caller, guarded
from graphium.web.routes.metadata import VERSION


def verdict_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, "Checks")

    @router.get("/checks" + VERSION)
    async def check(graph: str, version: str, request: Request, response: Response) -> Assessment:
        """How a version compares with the current one: what changed, and each check's verdict."""
        found = await base_graph(central, graph)
        response.headers.update(found.version(graph, version).headers)
        work = assess_now(central, found, found.resolve(version))
        return await central.worker.wait(request, work)

    @router.get("/checks/graphs/{graph}")
    async def list_last_checks(graph: str) -> list[Assessment]:
        """What admission saw of each version, or else its last comparison. It compares nothing."""
        found = await base_graph(central, graph)
        return await central.catalog.ask(last_assessments, found)

    @router.get("/graphs/{graph}/checks")
    async def get_check_settings(graph: str) -> CheckSettings:
        await base_graph(central, graph)
        return await central.catalog.ask(settings_of, graph)

    return router


def check_setting_routes(central: Central) -> APIRouter:
    router = guarded(Role.OPERATOR, "Checks")

    async def edit(
        graph: str,
        caller: Account,
        action: str,
        detail: str,
        edited: Callable[[CheckSettings], CheckSettings],
    ) -> CheckSettings:
        def work(tx: Transaction) -> CheckSettings:
            settings = edited(settings_of(tx.connection, graph))
            write_setting(tx.connection, graph, TOPIC, settings)
            tx.record(action, detail=detail)
            return settings

        return (await change_base_graph(central, graph, caller, work))[0]

    @router.patch("/graphs/{graph}/checks/thresholds")
    async def set_thresholds(graph: str, thresholds: Thresholds, caller: Caller) -> CheckSettings:
        """Set some thresholds, in percent. Null turns a check off, and those left out stay."""

        def edited(settings: CheckSettings) -> CheckSettings:
            given = thresholds.model_dump(exclude_unset=True, by_alias=False)
            return settings.replace(thresholds=settings.thresholds.replace(**given))

        detail = thresholds.model_dump_json(exclude_unset=True)
        return await edit(graph, caller, "set thresholds", detail, edited)

    @router.post("/graphs/{graph}/checks/routes")
    async def add_reference_route(
        graph: str, route: ReferenceRoute, caller: Caller, request: Request
    ) -> CheckSettings:
        """Add a route, or replace the one of that name. It must exist on the current version."""
        found = await base_graph(central, graph)
        await central.worker.wait(request, _require_route(central, found, route))

        def edited(settings: CheckSettings) -> CheckSettings:
            routes = {each.name: each for each in [*settings.routes, route]}
            if len(routes) > MAX_ROUTES:
                raise TooLarge(f"a graph may have at most {MAX_ROUTES} reference routes")
            return settings.replace(routes=list(routes.values()))

        return await edit(graph, caller, "set reference route", route.to_json(), edited)

    @router.delete("/graphs/{graph}/checks/routes/{name}")
    async def remove_reference_route(graph: str, name: Name, caller: Caller) -> CheckSettings:
        def edited(settings: CheckSettings) -> CheckSettings:
            routes = [route for route in settings.routes if route.name != name]
            if routes == settings.routes:
                raise NotFound(f"graph {graph} has no reference route {name}")
            return settings.replace(routes=routes)

        return await edit(graph, caller, "remove reference route", name, edited)

    return router


async def _require_route(central: Central, graph: GraphSnapshot, route: ReferenceRoute) -> None:
    """A graph without a current version takes any route, and its first version is held to it."""
    if (current := await central.catalog.ask(baseline_of, graph)) is None:
        return
    found = await central.derived.get(reference_routes(current.part, [route]), Priority.READER)
    (verdict,) = found.verdicts
    if verdict.outcome is Outcome.FAILED:
        raise InvalidInput(
            f"the route {route.name} is refused, since on version {current.version} "
            f"{verdict.message}. Give each point as longitude, then latitude"
        )
