"""The routes that add, remove and hand out attachments."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from central_server.catalog import jobs
from central_server.catalog.transaction import Transaction
from central_server.central import Central
from central_server.jobs import uploads
from central_server.routes.common import Download
from central_server.versions import attachments
from graphium.errors import Conflict, InvalidInput, NotFound
from graphium.models.accounts import Role
from graphium.models.base import Name
from graphium.models.versions import Attachment, Part, Sha256
from graphium.web.authorization import Caller, guarded
from graphium.web.routes.metadata import VERSION

_PATH = "/attachments" + VERSION + "/{name}"
_BYTES = Download.media_type
_BODY = {"requestBody": {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}}


def attachment_download_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, "Attachments")

    @router.get(_PATH, response_class=Download)
    async def download_attachment(graph: str, version: str, name: Name) -> Response:
        """One attachment's bytes. Ranges work."""
        found = await central.version(graph, version)
        if not (part := found.manifest and found.manifest.attachments.get(name)):
            raise NotFound(f"version {found.metadata.version} of {graph} has no attachment {name}")
        headers = found.headers | {"ETag": f'"{part.sha256}"'}
        path = await central.stored(part.sha256)
        return Download(path, headers=headers, media_type=_BYTES, filename=name)

    return router


def attachment_routes(central: Central) -> APIRouter:
    router = guarded(Role.OPERATOR, "Attachments")

    @router.put(_PATH, openapi_extra=_BODY)
    async def attach(
        graph: str,
        version: str,
        name: Name,
        request: Request,
        sha256: Annotated[Sha256 | None, Query(description="What the body must hash to")] = None,
    ) -> Attachment:
        """Add the body to an unpublished version as a file, or replace the file of that name."""
        before = await central.graphs.get(graph)
        attachments.require_room(attachments.require_open(before, graph, version), [name])
        async with central.job_runner.job(jobs.ATTACH, graph, version, request.user.name) as job:
            path = await uploads.receive_body(request, job, central.settings.max_upload)
            part = await attachments.store(central.job_runner, job, path)
            if sha256 not in (None, part.sha256):
                raise InvalidInput(f"{name} arrived with another SHA-256 than the one given")

            def commit(tx: Transaction) -> None:
                if tx.graph.versions[version].id != before.versions[version].id:
                    raise Conflict(f"version {version} was replaced during the upload")
                jobs.succeed(tx.connection, job.id)
                attachments.attach(tx, graph, version, name, part)

            await central.graphs.change(graph, request.user.name, commit)
        return Attachment.of(name, part)

    @router.post(_PATH)
    async def attach_again(
        graph: str, version: str, name: Name, sha256: Sha256, caller: Caller
    ) -> Attachment:
        """Add a file that a version of this graph has already, without sending it; else 404."""

        def commit(tx: Transaction) -> Part:
            attachments.require_room(attachments.require_open(tx.graph, graph, version), [name])
            part = attachments.known_part(tx.graph, sha256)
            attachments.attach(tx, graph, version, name, part)
            return part

        part, _ = await central.graphs.change(graph, caller.name, commit)
        return Attachment.of(name, part)

    @router.delete(_PATH, status_code=204)
    async def detach(graph: str, version: str, name: Name, caller: Caller) -> None:
        """Take a file off an unpublished version."""
        await central.graphs.change(
            graph, caller.name, lambda tx: attachments.detach(tx, graph, version, name)
        )

    return router
