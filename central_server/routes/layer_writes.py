"""What our routes and the Java Graphium's share for writing to a layer."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeVar

from fastapi import Request

from central_server.catalog import jobs
from central_server.central import Central
from central_server.jobs import uploads
from central_server.layers import parsing
from central_server.layers.target import Target
from central_server.layers.writes import write
from central_server.routes.common import base_graph
from graphium.errors import InvalidInput
from graphium.layers.drafts import Draft
from graphium.layers.from_json import Record, draft_of_records
from graphium.models.layers import WriteMode, Written
from graphium.util.time_parsing import TimeUnit

T = TypeVar("T")


async def target(central: Central, graph: str, version: str) -> Target:
    found = await base_graph(central, graph)
    found.part(graph, found.resolve(version))
    return Target(found, found.resolve(version))


async def put_records(
    central: Central,
    to: Target,
    account: str,
    layer: str,
    mode: WriteMode,
    records: Iterable[Record],
    time_unit: TimeUnit | None = None,
    key: str | None = None,
) -> Written:
    erasing = mode is WriteMode.ERASE
    rows = await asyncio.to_thread(draft_of_records, records, layer, erasing, time_unit)
    return (await write(central, to, account, mode, {layer: Draft(rows, key=key)}))[0]


@asynccontextmanager
async def uploaded(
    central: Central,
    request: Request,
    to: Target,
    read: Callable[[Path, dict[str, str], bool], Awaitable[T]],
) -> AsyncIterator[T]:
    """Yield what `read` makes of the file, the options, and whether the file is large.

    Large files are read and written one at a time, so that their memory does not add up.
    """
    account, limits = request.user.name, central.settings.layer_limits
    limits.check_upload(int(request.headers.get("content-length", 0)))
    async with AsyncExitStack() as held:
        async with central.job_runner.job(jobs.LAYER, to.graph.name, to.version, account) as job:
            upload = await uploads.receive(request, job, central.settings.max_upload)
            if len(upload.files) > 1:
                raise InvalidInput("send one file at a time, and a Shapefile's files as one zip")
            path = upload.files[0]
            limits.check_upload(path.stat().st_size)
            if large := await asyncio.to_thread(parsing.is_large, path):
                await held.enter_async_context(central.layers.lock("large file"))
            result = await read(path, dict(request.query_params) | upload.fields, large)
        yield result
