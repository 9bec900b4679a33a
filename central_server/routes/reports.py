"""The central's routes for readers: import reports, views, the fleet and jobs."""

import time
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Request, Response

from central_server.catalog.snapshot import load, load_members
from central_server.central import Central
from central_server.routes.common import base_graph
from graphium.catalog.tables import contents
from graphium.errors import NotFound
from graphium.fleet.messages import Token
from graphium.fleet.status import FleetStatus, describe
from graphium.models.accounts import Role
from graphium.models.api import Job, Retention, View
from graphium.models.versions import Imported, ImportReport
from graphium.web.authorization import guarded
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
        """Groups, their members and their progress, and the running activation."""
        await base_graph(central, graph)

        def read(connection: sa.Connection) -> FleetStatus:
            found, members = load(connection, graph), load_members(connection, graph)
            return describe(
                graph, found.fleet, found.retained, members, time.time(), found.protocols
            )

        return await central.catalog.ask(read)

    @router.get("/graphs/{graph}/views", response_model_exclude_none=True)
    async def list_views(graph: str) -> list[View]:
        views = (await base_graph(central, graph)).views
        return [view for name, view in views.items() if name != graph]

    @router.get("/graphs/{graph}/retention")
    async def get_retention(graph: str) -> Retention:
        return Retention(keep=(await base_graph(central, graph)).keep)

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
