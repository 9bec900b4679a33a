"""What the route modules share, since they do not import each other."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Query, Request, Response
from fastapi.responses import FileResponse

from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from graphium.errors import Conflict
from graphium.models.accounts import Account
from graphium.models.api import Job

T = TypeVar("T")

Wait = Annotated[bool, Query(description="With false, answer 202 with the job at once")]
ACCEPTED: dict[int | str, dict[str, Any]] = {202: {"model": Job, "description": "The job runs"}}


async def follow(
    central: Central, request: Request, graph: str, id: str, wait: bool
) -> Response | None:
    """Return the 202 reply, or wait for the job's end and raise its error if it failed."""
    if not wait:
        job = await central.job_runner.wait_for(graph, id, wait=0)
        return Response(job.to_json(), 202, media_type="application/json")
    job = await central.worker.wait(request, central.job_runner.wait_for(graph, id, wait=None))
    job.raise_if_failed()
    return None


class Download(FileResponse):
    chunk_size = 256 << 10
    media_type = "application/octet-stream"


async def base_graph(central: Central, name: str) -> GraphSnapshot:
    """For a request that concerns a graph with all its views, and so cannot name a view."""
    graph = await central.graphs.get(name)
    _require_base(graph, name)
    return graph


async def change_base_graph(
    central: Central,
    name: str,
    caller: Account,
    work: Callable[[Transaction], T],
    create: bool = False,
) -> tuple[T, GraphSnapshot]:
    def checked(tx: Transaction) -> T:
        _require_base(tx.graph, name)
        return work(tx)

    return await central.graphs.change(name, caller.name, checked, create=create)


def _require_base(graph: GraphSnapshot, name: str) -> None:
    if graph.name != name:
        raise Conflict(f"{name} is a view and follows its graph: name the graph {graph.name}")
