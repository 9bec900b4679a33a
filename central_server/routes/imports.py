"""The routes that import a version."""

import asyncio
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import ValidationError

from central_server.catalog import jobs
from central_server.central import Central
from central_server.jobs import uploads
from central_server.routes.common import ACCEPTED, Wait, follow
from central_server.versions.build import Import, ImportOptions
from central_server.versions.converted import ConvertedImport
from central_server.versions.imports import import_version, require_free
from graphium.conversion import check_readable
from graphium.errors import InvalidInput
from graphium.models.accounts import Role
from graphium.models.base import Name, explain
from graphium.models.versions import Conversion, Metadata
from graphium.web.authorization import guarded
from graphium.web.routes.metadata import VERSION

_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_OPTIONS = ImportOptions.model_json_schema()["properties"]
_CONVERSION = {"type": "string", "description": "JSON: against, metadata, findings, unlessKnown"}
_FOR_ROWS = ("overrideIfExists", "description", "validFrom", "tags")


def _body(fields: dict[str, Any]) -> dict[str, Any]:
    form = {"type": "object", "required": ["file"], "properties": {"file": _FILES} | fields}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}}}


def import_routes(central: Central) -> APIRouter:
    router = guarded(Role.OPERATOR, "Graphs and versions")

    async def run(
        request: Request,
        graph: str,
        version: str,
        override: bool | None,
        wait: bool,
        parse: Callable[[str, str, list[Path], dict[str, str]], Import],
    ) -> Metadata | Response:
        # A form field may still allow the override, so only a sure refusal comes before the upload.
        await require_free(central, graph, version, override is not False)
        async with AsyncExitStack() as stack:
            running = central.job_runner.job(jobs.IMPORT, graph, version, request.user.name)
            job = await stack.enter_async_context(running)
            upload = await uploads.receive(request, job, central.settings.max_upload)
            fields = dict(request.query_params) | upload.fields
            try:
                asked = await asyncio.to_thread(parse, graph, version, upload.files, fields)
            except ValidationError as error:
                raise InvalidInput(explain(error.errors())) from None
            await require_free(central, graph, version, asked.options.override_if_exists)
            central.job_runner.detach(stack.pop_all(), import_version(central, job, asked))
        accepted = await follow(central, request, graph, job.id, wait and not asked.unless_known)
        return accepted or (await central.version(graph, version)).metadata

    post = partial(
        router.post, response_model=Metadata, response_model_exclude_none=True, responses=ACCEPTED
    )

    @post("/segments" + VERSION, openapi_extra=_body(_OPTIONS))
    async def import_files(
        graph: str,
        version: Name,
        request: Request,
        override: Annotated[bool | None, Query(alias="overrideIfExists")] = None,
        wait: Wait = True,
    ) -> Metadata | Response:
        """Import one or more files, in any format that Graphium reads, as an INITIAL version.

        Options may be form fields or query parameters.
        """
        return await run(request, graph, version, override, wait, _files)

    fields = {name: _OPTIONS[name] for name in _FOR_ROWS} | {"conversion": _CONVERSION}

    @post("/converted" + VERSION, openapi_extra=_body(fields))
    async def import_converted(
        graph: str,
        version: Name,
        request: Request,
        override: Annotated[bool | None, Query(alias="overrideIfExists")] = None,
        wait: Wait = True,
    ) -> Metadata | Response:
        """Import rows that `graphium update` has converted: all, or those that changed.

        The first file has the rows, as Parquet. With changes, the second has the removed ids, as
        little-endian int64. Any further files are attached as the version's sources.
        """
        return await run(request, graph, version, override, wait, _rows)

    return router


def _files(graph: str, version: str, files: list[Path], fields: dict[str, str]) -> Import:
    options = ImportOptions.model_validate(fields)
    return Import(graph, version, list(map(_with_json_suffix, files)), options)


def _rows(graph: str, version: str, files: list[Path], fields: dict[str, str]) -> Import:
    conversion = Conversion.model_validate_json(fields.pop("conversion", "{}"))
    for name in fields.keys() - {*_FOR_ROWS, "wait"}:
        raise InvalidInput(f"converted rows take no option {name[:100]!r}")
    rows, *sources = files
    if conversion.against and not sources:
        raise InvalidInput("changed rows need a second file with the removed ids, even if empty")
    removed = sources.pop(0) if conversion.against else None
    options = ImportOptions.model_validate(fields).replace(keep_source=True)
    return ConvertedImport(graph, version, sources, options, rows, removed, conversion)


def _with_json_suffix(upload: Path) -> Path:
    """The Java Graphium takes JSON under any name. Give such a file the name that we need."""
    try:
        check_readable(upload.name)
    except InvalidInput:
        with upload.open("rb") as file:
            if file.read(1000).removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
                return upload.rename(f"{upload}.json")
    return upload
