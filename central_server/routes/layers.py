"""The routes that write layers."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import SkipValidation, ValidationError

from central_server.central import Central
from central_server.jobs import uploads
from central_server.layers import parsing
from central_server.layers.writes import delete_layer
from central_server.routes.common import base_graph
from central_server.routes.layer_writes import put_records, put_upload, target
from graphium.layers.from_json import Record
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


def _validated(records: list[Any]) -> Iterator[Record]:
    """One at a time, since as models they take twenty times the memory of their JSON."""
    for at, record in enumerate(records):
        try:
            yield Record.model_validate(record)
        except ValidationError as error:
            faults = [each | {"loc": ("body", at, *each["loc"])} for each in error.errors()]
            raise RequestValidationError(faults) from None
