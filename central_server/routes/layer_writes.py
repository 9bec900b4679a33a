"""What our routes and the Java Graphium's share for writing to a layer."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from functools import partial

from fastapi import Request

from central_server.catalog import jobs
from central_server.central import Central
from central_server.jobs import uploads
from central_server.layers import parsing
from central_server.layers.writes import Target, write
from central_server.routes.common import base_graph
from graphium.errors import InvalidInput
from graphium.layers.drafts import Draft
from graphium.layers.from_json import Record, draft_of_records
from graphium.layers.from_tables import encoding_of
from graphium.models.layers import WriteMode, Written
from graphium.util.time_parsing import TimeUnit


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
) -> Written:
    erasing = mode is WriteMode.ERASE
    draft = await asyncio.to_thread(draft_of_records, records, layer, erasing, time_unit)
    return (await write(central, to, account, mode, {layer: Draft(draft)}))[0]


async def put_upload(
    central: Central,
    request: Request,
    to: Target,
    mode: WriteMode,
    reader: Callable[[dict[str, str]], parsing.Reader],
) -> list[Written]:
    """Large files are read one at a time, so that their memory does not add up."""
    account, limits = request.user.name, central.settings.layer_limits
    limits.check_upload(int(request.headers.get("content-length", 0)))
    async with AsyncExitStack() as held:
        async with central.job_runner.job(jobs.LAYER, to.graph.name, to.version, account) as job:
            upload = await uploads.receive(request, job, central.settings.max_upload)
            if len(upload.files) > 1:
                raise InvalidInput("send one file at a time")
            path = upload.files[0]
            read = partial(reader(dict(request.query_params) | upload.fields), limits, path)
            limits.check_upload(path.stat().st_size)
            if large := await asyncio.to_thread(parsing.is_large, path):
                await held.enter_async_context(central.layers.lock("large file"))
            drafts = await parsing.parse(central.derived.budget, read, path, large)
        written = await write(central, to, account, mode, {n: Draft(d) for n, d in drafts.items()})
    return [each.replace(encoding=encoding_of(drafts[each.layer])) for each in written]
