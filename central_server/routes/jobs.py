"""Answering a request that has started a job."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from central_server.central import Central
from graphium.models.api import Job

Wait = Annotated[bool, Query(description="With false, answer 202 with the job at once")]
ACCEPTED: dict[int | str, dict[str, Any]] = {202: {"model": Job, "description": "The job runs"}}


async def follow(
    central: Central, request: Request, graph: str, id: str, wait: bool
) -> Response | None:
    """Return the 202 reply, or wait for the job's end and raise its error if it failed."""
    if not wait:
        job = await central.job_runner.wait_for(graph, id, wait=0)
        return Response(job.to_json(), 202, media_type="application/json")
    (
        await central.worker.wait(request, central.job_runner.wait_for(graph, id, wait=None))
    ).raise_if_failed()
    return None
