"""The routes that keep a graph's source, and hear of its updates. The central fetches nothing."""

from functools import partial

import sqlalchemy as sa
from fastapi import APIRouter

from central_server.catalog import updates
from central_server.catalog.graph_settings import read_setting, write_setting
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.routes.common import base_graph, change_base_graph
from graphium.catalog import audit
from graphium.errors import Conflict, NotFound
from graphium.models.accounts import Role
from graphium.models.base import Name
from graphium.models.updates import UpdateReport
from graphium.upstream.source import Source, UpdateHistory
from graphium.util.paths import server_of
from graphium.web.authorization import Caller, guarded

_TOPIC = "source"


def source_routes(central: Central) -> APIRouter:
    router = guarded(Role.OPERATOR, "Graphs and versions")

    @router.get("/graphs/{graph}/source", response_model_exclude_none=True)
    async def get_source(graph: str) -> Source:
        """What `graphium update` makes the graph from."""
        await base_graph(central, graph)
        if source := await central.catalog.ask(read_setting, graph, _TOPIC, Source):
            return source
        raise NotFound(f"graph {graph} has no source: run `graphium source set {graph} URL`")

    @router.put("/graphs/{graph}/source", response_model_exclude_none=True)
    async def set_source(graph: Name, source: Source, caller: Caller) -> Source:
        """Set the source. The graph is created if it is new."""

        def work(tx: Transaction) -> None:
            write_setting(tx.connection, graph, _TOPIC, source)
            tx.record("set source", detail=server_of(source.feed or source.file))

        await change_base_graph(central, graph, caller, work, create=True)
        return source

    @router.delete("/graphs/{graph}/source", status_code=204)
    async def delete_source(graph: str, caller: Caller) -> None:
        def work(tx: Transaction) -> None:
            write_setting(tx.connection, graph, _TOPIC, None)
            updates.forget(tx)
            tx.record("delete source")

        await change_base_graph(central, graph, caller, work)

    @router.get("/graphs/{graph}/updates", response_model_exclude_none=True)
    async def get_update_history(graph: str) -> UpdateHistory:
        """What `graphium update` goes by: every version there has been, and the last restore."""
        found = await base_graph(central, graph)
        versions = [
            each.replace(state=found.fleet.state_of(name)) if name in found.retained else each
            for name, each in found.versions.items()
        ]
        restored = await central.catalog.ask(_restored, graph)
        return UpdateHistory(versions=versions, restored=restored, digests=found.digests)

    @router.post("/graphs/{graph}/updates/start", status_code=204)
    async def report_update_start(graph: str, caller: Caller) -> None:
        """Tell that a run of `graphium update` begins, so that one which is killed shows."""
        await change_base_graph(central, graph, caller, updates.record_start)

    @router.post("/graphs/{graph}/updates", status_code=204)
    async def report_update(graph: Name, report: UpdateReport, caller: Caller) -> None:
        """Tell how a run of `graphium update` ended, even if that was for want of the graph."""
        work = partial(updates.record_end, report=report)
        try:
            await change_base_graph(central, graph, caller, work)
        except (NotFound, Conflict):
            await central.catalog.commit(updates.log_end, graph, caller.name, report)

    return router


def _restored(connection: sa.Connection, graph: str) -> int | None:
    """A database that was restored by other means shows only by the repair that follows."""
    restores = audit.with_action(connection, None, "restore")
    repairs = audit.with_action(connection, graph, "commit repair")
    return max((entry.time for entry in restores + repairs), default=None)
