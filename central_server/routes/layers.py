"""The routes that write layers."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import AsyncExitStack
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import SkipValidation, ValidationError

from central_server.catalog import jobs
from central_server.central import Central
from central_server.jobs import uploads
from central_server.layers import parsing
from central_server.layers.writes import Target, delete_layer, write
from central_server.routes.common import base_graph
from graphium.errors import InvalidInput
from graphium.layers.from_json import Record, draft_of_records
from graphium.layers.from_tables import encoding_of
from graphium.models.accounts import Role
from graphium.models.base import Name
from graphium.models.layers import WriteMode, Written
from graphium.server.budget import Priority
from graphium.util.time_parsing import TimeUnit
from graphium.web.authorization import Caller, guarded
from graphium.web.routes.metadata import VERSION

_LAYER = "/layers" + VERSION + "/{layer}"

Mode = Annotated[WriteMode, Query(description="What becomes of the records that the layer has")]
Unit = Annotated[
    TimeUnit | None,
    Query(alias="timeUnit", description="What bare numbers in validFrom and validTo are"),
]


def layer_write_routes(central: Central) -> APIRouter:
    router = guarded(Role.EDITOR, "Layers")

    @router.post(_LAYER, response_model_exclude_none=True)
    async def write_records(
        graph: str,
        version: str,
        layer: Name,
        records: list[SkipValidation[Record]],
        caller: Caller,
        mode: Mode = WriteMode.ADD,
        time_unit: Unit = None,
    ) -> Written:
        """Write records, whose segment ids are those of `version`. They reach every version."""
        to = await target(central, graph, version)
        checked = _validated(records)
        return await put_records(central, to, caller.name, layer, mode, checked, time_unit)

    @router.post(_LAYER + "/file", response_model_exclude_none=True, openapi_extra=uploads.ONE_FILE)
    async def load_records(
        graph: str,
        version: str,
        layer: Name,
        request: Request,
        mode: Mode = WriteMode.ADD,
        time_unit: Unit = None,
        encoding: Annotated[str | None, Query(description="Of a CSV, such as cp1250")] = None,
    ) -> Written:
        """Write the rows of a CSV or Parquet file as records."""
        to = await target(central, graph, version)
        copy = await central.copy_path(to.graph.part(graph, to.version), Priority.URGENT)
        read = partial(parsing.table, layer, mode is WriteMode.ERASE, time_unit, encoding, copy)
        return (await put_upload(central, request, to, mode, lambda options: read))[0]

    @router.delete("/layers/graphs/{graph}/{layer}", status_code=204)
    async def delete(graph: str, layer: Name, caller: Caller) -> None:
        """Delete a layer from all versions, with its orphans."""
        await base_graph(central, graph)
        await delete_layer(central, graph, caller.name, layer)

    return router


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
    return (await write(central, to, account, mode, {layer: draft}))[0]


async def put_upload(
    central: Central,
    request: Request,
    to: Target,
    mode: WriteMode,
    reader: Callable[[dict[str, str]], parsing.Reader],
) -> list[Written]:
    """Large files take turns, so that their memory does not add up."""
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
        written = await write(central, to, account, mode, drafts)
    return [each.replace(encoding=encoding_of(drafts[each.layer])) for each in written]


def _validated(records: list[Any]) -> Iterator[Record]:
    """One at a time, since as models they take twenty times the memory of their JSON."""
    for at, record in enumerate(records):
        try:
            yield Record.model_validate(record)
        except ValidationError as error:
            faults = [each | {"loc": ("body", at, *each["loc"])} for each in error.errors()]
            raise RequestValidationError(faults) from None
