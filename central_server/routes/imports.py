"""The route that imports a version."""

import asyncio
from codecs import BOM_UTF8
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import ValidationError

from central_server.catalog import jobs
from central_server.central import Central
from central_server.jobs import uploads
from central_server.routes.common import ACCEPTED, Wait, follow
from central_server.versions.build import Import, ImportOptions
from central_server.versions.imports import import_version, require_free
from graphium.conversion import check_readable
from graphium.errors import InvalidInput
from graphium.models.accounts import Role
from graphium.models.base import Name, explain
from graphium.models.versions import Metadata
from graphium.web.authorization import guarded
from graphium.web.routes.metadata import VERSION

_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {"file": _FILES} | ImportOptions.model_json_schema()["properties"],
}
_BODY = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}


def import_routes(central: Central) -> APIRouter:
    router = guarded(Role.OPERATOR, "Graphs and versions")

    @router.post(
        "/segments" + VERSION,
        response_model=Metadata,
        response_model_exclude_none=True,
        responses=ACCEPTED,
        openapi_extra=_BODY,
    )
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
        # A form field may still allow the override, so only a sure refusal comes before the upload.
        await require_free(central, graph, version, override is not False)
        async with AsyncExitStack() as stack:
            running = central.job_runner.job(jobs.IMPORT, graph, version, request.user.name)
            job = await stack.enter_async_context(running)
            upload = await uploads.receive(request, job, central.settings.max_upload)
            try:
                options = ImportOptions.model_validate(dict(request.query_params) | upload.fields)
            except ValidationError as error:
                raise InvalidInput(explain(error.errors())) from None
            await require_free(central, graph, version, options.override_if_exists)
            files = await asyncio.to_thread(lambda: list(map(_with_json_suffix, upload.files)))
            rest = import_version(central, job, Import(graph, version, files, options))
            central.job_runner.detach(stack.pop_all(), rest)
        accepted = await follow(central, request, graph, job.id, wait)
        return accepted or (await central.version(graph, version)).metadata

    return router


def _with_json_suffix(upload: Path) -> Path:
    """The Java Graphium takes JSON under any name. Give such a file the name that we need."""
    try:
        check_readable(upload.name)
    except InvalidInput:
        with upload.open("rb") as file:
            if file.read(1000).removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
                return upload.rename(f"{upload}.json")
    return upload
