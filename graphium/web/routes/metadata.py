"""The routes that describe graphs and versions, on the central and on satellites."""

import json
from typing import Annotated

from fastapi import APIRouter, Query, Response

from graphium.errors import InvalidInput, NotFound
from graphium.models.accounts import Role
from graphium.models.versions import Attachment, Metadata
from graphium.server.versions import VersionSource
from graphium.web.authorization import Caller, guarded

VERSION = "/graphs/{graph}/versions/{version}"


def metadata_routes(source: VersionSource) -> APIRouter:
    router = guarded(Role.READER, "Graphs and versions")

    @router.get("/metadata/graphs")
    async def list_graphs(account: Caller) -> list[str]:
        """The names of all graphs and views that the account may read."""
        names = await source.names()
        return sorted(name for name, graph in names.items() if account.covers(name, graph))

    @router.get("/metadata/graphs/{graph}/versions", response_model_exclude_none=True)
    async def list_versions(
        graph: str,
        start: Annotated[int | None, Query(alias="startTimestamp")] = None,
        end: Annotated[int | None, Query(alias="endTimestamp")] = None,
    ) -> list[Metadata]:
        """A graph's versions, oldest first; optionally only those valid at some time in a span."""
        return [
            version
            for version in await versions_if_any(source, graph)
            if (end is None or version.valid_from <= end)
            and (start is None or version.valid_to is None or version.valid_to >= start)
        ]

    @router.get("/metadata" + VERSION, response_model=Metadata)
    async def get_metadata(graph: str, version: str) -> Response:
        """One version, by its name or as `current`."""
        found = await source.version(graph, version)
        return Response(found.metadata_json, headers=found.headers, media_type="application/json")

    @router.get("/metadata" + VERSION + "/{field}")
    async def get_field(graph: str, version: str, field: str, response: Response) -> dict[str, str]:
        """One field of a version's metadata, as text."""
        found = await source.version(graph, version)
        fields = found.metadata.model_dump(mode="json")
        if field not in fields:
            raise InvalidInput(f"there is no such field; the fields are {', '.join(fields)}")
        response.headers.update(found.headers)
        value = fields[field]
        return {field: value if isinstance(value, str) else json.dumps(value)}

    @router.get("/attachments" + VERSION)
    async def list_attachments(graph: str, version: str, response: Response) -> list[Attachment]:
        """The files that travel with a version. A view has none."""
        found = await source.version(graph, version)
        if found.manifest is None:
            raise NotFound(f"version {found.metadata.version} of {graph} is deleted")
        response.headers.update(found.headers)
        return [Attachment.of(*each) for each in sorted(found.manifest.attachments.items())]

    return router


async def versions_if_any(source: VersionSource, graph: str) -> list[Metadata]:
    """Clients ask for a graph's versions before its first import, too."""
    try:
        return await source.versions(graph)
    except NotFound:
        return []
