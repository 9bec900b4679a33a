"""The central's routes for readers: import reports, views, the fleet and jobs."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Request, Response

from central_server.catalog import jobs
from central_server.catalog.snapshot import load
from central_server.central import Central
from central_server.fleet.status import read_status
from central_server.routes.common import base_graph
from graphium.catalog.tables import contents
from graphium.errors import NotFound
from graphium.fleet.messages import Token
from graphium.fleet.status import FleetStatus
from graphium.models.accounts import Role
from graphium.models.api import Job, Retention, View
from graphium.models.versions import Imported, ImportReport
from graphium.web.authorization import Caller, guarded
from graphium.web.routes.metadata import VERSION


def report_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, "Reports")

    @router.get("/reports" + VERSION)
    async def get_import_report(graph: str, version: str, response: Response) -> ImportReport:
        """Counts and kilometres by class, and what the import skipped or did not understand."""
        found = await central.version(graph, version)
        name = found.metadata.version
        this = (contents.c.view == graph) & (contents.c.version == name)
        row = sa.select(contents.c.report).where(this)
        if not (text := await central.catalog.ask(lambda connection: connection.scalar(row))):
            raise NotFound(f"version {name} is deleted")
        response.headers.update(found.headers)
        return ImportReport.model_validate_json(text)

    @router.get("/digests" + VERSION, response_model_exclude_none=True)
    async def get_digest(graph: str, version: str, response: Response) -> Imported:
        """The digest of a version's graph, which is the same wherever the content is."""
        found = await central.version(graph, version)
        response.headers.update(found.headers)
        return Imported(metadata=found.metadata, digest=found.require_manifest().graph_part.digest)

    @router.get("/graphs/{graph}/fleet", response_model_exclude_none=True)
    async def get_fleet(graph: str) -> FleetStatus:
        """Groups, their members and progress, the running activation, and the last updates."""
        await base_graph(central, graph)

        def read(connection: sa.Connection) -> FleetStatus:
            return read_status(connection, load(connection, graph))

        return await central.catalog.ask(read)

    @router.get("/graphs/{graph}/views", response_model_exclude_none=True)
    async def list_views(graph: str) -> list[View]:
        views = (await base_graph(central, graph)).views
        return [view for name, view in views.items() if name != graph]

    @router.get("/graphs/{graph}/retention")
    async def get_retention(graph: str) -> Retention:
        return Retention(keep=(await base_graph(central, graph)).keep)

    @router.get("/imports", response_model_exclude_none=True)
    async def list_imports(caller: Caller) -> list[Job]:
        """The running imports, and each graph's last one if it failed within the last week."""
        running = [job for job in await central.running_jobs() if job.kind == jobs.IMPORT]
        last = {job.graph: job for job in await central.catalog.ask(jobs.failed_imports)}
        stored = {
            graph.name: max((each.storage_timestamp for each in graph.versions.values()), default=0)
            for graph in await central.graphs.all()
        }
        failed = [job for job in last.values() if job.started > stored.get(job.graph, 0)]
        return [job for job in running + failed if caller.covers(job.graph)]

    @router.get("/graphs/{graph}/jobs", response_model_exclude_none=True)
    async def list_running_jobs(graph: str) -> list[Job]:
        return [job for job in await central.running_jobs() if job.graph == graph]

    @router.get("/graphs/{graph}/jobs/{job}", response_model_exclude_none=True)
    async def get_job(
        graph: str,
        job: Token,
        request: Request,
        wait: Annotated[float, Query(ge=0, le=25, description="Seconds to wait for its end")] = 0,
    ) -> Job:
        """An import, a new view or an activation of the last week."""
        return await central.worker.wait(request, central.job_runner.wait_for(graph, job, wait))

    return router
