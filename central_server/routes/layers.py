"""The routes that write layers."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import SkipValidation, ValidationError

from central_server.central import Central
from central_server.jobs import uploads
from central_server.layers import parsing
from central_server.layers.target import Target
from central_server.layers.writes import check, delete_layer, write
from central_server.routes.common import base_graph
from central_server.routes.layer_writes import put_records, target, uploaded
from graphium.errors import InvalidInput
from graphium.formats.user_tables.csv import bare_name
from graphium.layers.from_json import Record
from graphium.locating.names import needs_locating
from graphium.locating.options import LoadOptions, Located
from graphium.models.accounts import Role
from graphium.models.base import Name
from graphium.models.layers import WriteMode, Written
from graphium.models.locating import DEFAULT_DISTANCE, MAX_DISTANCE, Preview, Roads
from graphium.util.time_parsing import TimeUnit
from graphium.web.authorization import Caller, guarded
from graphium.web.routes.metadata import VERSION

_LAYER = "/layers" + VERSION + "/{layer}"
_MAX_RECORDS_IN_A_THREAD = 5000

Mode = Annotated[WriteMode, Query(description="What becomes of the records that the layer has")]
Unit = Annotated[
    TimeUnit | None,
    Query(alias="timeUnit", description="What bare numbers in validFrom and validTo are"),
]
Key = Annotated[
    str | None,
    Query(min_length=1, description="The field by which a record replaces an earlier one"),
]
OnRoads = Annotated[Roads | None, Query(description="The roads that points and lines may lie on")]
Distance = Annotated[
    float,
    Query(alias="maxDistance", gt=0, le=MAX_DISTANCE, description="From them, in metres"),
]
Crs = Annotated[str | None, Query(description="The coordinate system, such as EPSG:25832")]


async def _options(
    layer: Name,
    request: Request,
    mode: Mode = WriteMode.ADD,
    key: Key = None,
    roads: OnRoads = None,
    max_distance: Distance = DEFAULT_DISTANCE,
    crs: Crs = None,
    time_unit: Unit = None,
) -> LoadOptions:
    if "dryrun" in map(bare_name, request.query_params):
        raise InvalidInput("for a dry run, post the file to …/file/preview, without dryRun")
    return LoadOptions(layer, mode, key, roads, max_distance, crs, time_unit=time_unit)


Options = Annotated[LoadOptions, Depends(_options)]


async def _file_options(
    options: Options,
    table: Annotated[str | None, Query(description="The sheet or table, among several")] = None,
    encoding: Annotated[str | None, Query(description="Of its text, such as cp1250")] = None,
) -> LoadOptions:
    return replace(options, table=table, encoding=encoding)


FileOptions = Annotated[LoadOptions, Depends(_file_options)]


def layer_write_routes(central: Central) -> APIRouter:
    router, limits = guarded(Role.EDITOR, "Layers"), central.settings.layer_limits

    async def read_file(
        to: Target, options: LoadOptions, path: Path, _: dict[str, str], large: bool
    ) -> Located:
        work = partial(parsing.of_file, path, replace(options, limits=limits))
        return await parsing.located(central, to, work, large)

    async def put(to: Target, account: str, options: LoadOptions, found: Located) -> Written:
        (written,) = await write(central, to, account, options.mode, {options.layer: found.draft})
        return written.replace(encoding=found.encoding)

    @router.post(_LAYER, response_model_exclude_none=True)
    async def write_records(
        graph: str,
        version: str,
        records: list[SkipValidation[Record]],
        caller: Caller,
        options: Options,
    ) -> Written:
        """Write records, which lie on the roads of `version`. They reach every version.

        In place of `segmentId`, a record may have `lon` and `lat` with a `heading`, a `geometry`,
        a `wayId`, or a `fromNodeId` and a `toNodeId`.
        """
        to, given = await target(central, graph, version), list[Any](records)
        if not await asyncio.to_thread(needs_locating, given, options.key, options.erasing):
            how = options.mode, _validated(given), options.time_unit, options.key
            return await put_records(central, to, caller.name, options.layer, *how)
        work = partial(parsing.of_records, given, replace(options, limits=limits))
        found = await parsing.located(central, to, work, len(given) > _MAX_RECORDS_IN_A_THREAD)
        return await put(to, caller.name, options, found)

    @router.post(_LAYER + "/file", response_model_exclude_none=True, openapi_extra=uploads.ONE_FILE)
    async def load_records(
        graph: str, version: str, request: Request, caller: Caller, options: FileOptions
    ) -> Written:
        """Write the records of a table or a GIS file. Those that find no road become orphans."""
        to = await target(central, graph, version)
        async with uploaded(central, request, to, partial(read_file, to, options)) as found:
            return await put(to, caller.name, options, found)

    @router.post(_LAYER + "/file/preview", response_model=Preview, openapi_extra=uploads.ONE_FILE)
    async def preview_records(
        graph: str, version: str, request: Request, options: FileOptions
    ) -> Response:
        """Tell where each record of a file would land, and change nothing."""
        if options.key and options.erasing:
            raise InvalidInput("erasing by key places no record, so there is nothing to preview")
        to = await target(central, graph, version)
        read = partial(read_file, to, replace(options, dry_run=True))
        async with uploaded(central, request, to, read) as found:
            await check(central, to, options.mode, {options.layer: found.draft})
        head = Preview(layer=options.layer, version=to.version, encoding=found.encoding, records=[])
        return StreamingResponse(_preview(head, found), media_type="application/json")

    @router.delete("/layers/graphs/{graph}/{layer}", status_code=204)
    async def delete(graph: str, layer: Name, caller: Caller) -> None:
        """Delete a layer from all versions, with its orphans."""
        await base_graph(central, graph)
        await delete_layer(central, graph, caller.name, layer)

    return router


def _preview(head: Preview, found: Located) -> Iterator[bytes]:
    yield head.to_json().encode().removesuffix(b"]}")
    yield from (block.as_py() for block in found.landings["json"]) if found.landings else ()
    yield b"]}"


def _validated(records: list[Any]) -> Iterator[Record]:
    """One at a time, since as models they take twenty times the memory of their JSON."""
    for at, record in enumerate(records):
        try:
            yield Record.model_validate(record)
        except ValidationError as error:
            faults = [each | {"loc": ("body", at, *each["loc"])} for each in error.errors()]
            raise RequestValidationError(faults) from None
