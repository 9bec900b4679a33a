"""The routes that only the Java Graphium's clients read."""

from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
from fastapi import APIRouter, Query, Request, Response

from graphium.formats.graphium_json.xinfo import embedded_xinfo, leading_to
from graphium.formats.user_tables.aliases import OWN_FIELDS
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import array
from graphium.layers import to_json
from graphium.layers.lsm import LayerStore
from graphium.layers.scopes import split_scope
from graphium.models.accounts import Role
from graphium.models.base import Name
from graphium.models.layers import CLOSURES
from graphium.models.versions import CURRENT, State
from graphium.routing.live.periods import zones_of_segments
from graphium.server.exports import export, short_read
from graphium.server.versions import Version, VersionSource
from graphium.store.unpacked import Unpacked
from graphium.util.json_lists import json_list
from graphium.util.times import local_text
from graphium.web.authorization import guarded
from graphium.web.routes.layers import blocks_of, with_layers
from graphium.web.routes.metadata import VERSION, versions_if_any
from graphium.web.routes.segments import document_reply, parse_ids

CAPABILITIES = ["core", "hd", "routing", "mapMatching"]
TAG = "For clients of the Java Graphium"
XINFOS = "/{owner}" + VERSION + "/xinfos"
BLOCKED_ROADS = "/blockedroads/graphs/{graph}"

Owner = Literal["segments", "connections"]

_PUBLISHED = (State.PUBLISH, State.SYNCHRONIZED, State.ACTIVE)


def java_read_routes(source: VersionSource) -> APIRouter:
    router = guarded(Role.READER, TAG)

    @router.get("/capabilities")
    async def list_capabilities() -> list[str]:
        return CAPABILITIES

    @router.get("/capabilities/{name}")
    async def has_capability(name: str) -> bool:
        return name in CAPABILITIES

    @router.get("/metadata/graphs/{graph}/checkupdate")
    async def check_update(
        graph: str, last: Annotated[str, Query(alias="lastImportedVersion")] = "null"
    ) -> dict[str, str]:
        """The published version that starts last, if later than the given one, or "false"."""
        versions = await versions_if_any(source, graph)
        later = [each for each in versions if each.state in _PUBLISHED]
        if last not in ("", "null"):
            start = next((each.valid_from for each in versions if each.version == last), None)
            later = [each for each in later if start is not None and each.valid_from > start]
        newest = max(later, key=lambda each: (each.valid_from, each.id), default=None)
        return {"update": newest.version if newest else "false"}

    @router.get("/segments" + VERSION + "/incomingconnected")
    async def get_incoming_segments(
        graph: str, version: str, ids: Annotated[list[str], Query()], request: Request
    ) -> Response:
        """A Graphium JSON document of the segments that have a connection to one of `ids`."""
        targets = set(parse_ids(ids))

        def find(unpacked: Unpacked) -> Ints:
            marked = [leading_to(batch, targets) for batch in unpacked.batches()]
            return np.flatnonzero(np.concatenate([np.zeros(0, bool), *marked]))

        return await document_reply(source, request, find)

    @router.get(XINFOS + "/{type}")
    async def get_xinfo(
        owner: Owner, graph: str, version: str, type: Name, request: Request
    ) -> Response:
        """The xInfo of a type, from the imported file and the layer. With none, an empty body."""
        found, store = await with_layers(source, graph, version)
        embedded = await imported_xinfo(source, found, owner, type)
        if embedded is None and not await short_read(lambda: any(_owned(store, type, owner))):
            return Response(headers=found.headers)
        chunks = to_json.xinfo_document(type, _owned(store, type, owner), embedded or ())
        return await export(request, chunks, found.headers)

    @router.get(BLOCKED_ROADS)
    async def get_blocked_roads(graph: str, request: Request) -> Response:
        """The closures on the current version, in the form that a write takes."""
        found, store = await with_layers(source, graph, CURRENT)
        table = (await source.segments(found)).unpacked.table
        blocks = _owned(store, CLOSURES, "segments")
        roads = (road for block in blocks for road in _blocked_roads(block, table))
        chunks = chain([b'{"segments":'], json_list(roads), [b"}"])
        return await export(request, chunks, found.headers)

    return router


async def imported_xinfo(
    source: VersionSource, version: Version, owner: Owner, type: str
) -> Iterator[dict[str, Any]] | None:
    """Return the segments that the version's file gave xInfo of a type, if there are any."""
    if version.manifest is None:
        return None
    batches = (await source.segments(version)).unpacked.batches()
    segments = embedded_xinfo(batches, type, on_connections=owner == "connections")
    first = await short_read(lambda: next(segments, None))
    return None if first is None else chain([first], segments)


def _owned(store: LayerStore, layer: str, owner: Owner) -> Iterator[pa.Table]:
    for block in blocks_of(store, layer):
        turns = block["to_id"]
        if len(rows := block.filter(turns.is_null() if owner == "segments" else turns.is_valid())):
            yield rows


def _blocked_roads(records: pa.Table, graph: pa.Table) -> Iterator[dict[str, Any]]:
    zones = zones_of_segments(graph, array(records, "segment_id"))
    for row, zone in zip(records.to_pylist(), zones, strict=True):
        scope, fields = split_scope(row["data"])
        period = {
            name: local_text(fields.pop(name), zone)
            for name in ("validFrom", "validTo")
            if name in fields
        }
        road = {"id": row["segment_id"], "linkDirectionForward": row["direction_tow"]}
        road |= to_json.shares(row) | period | scope.members
        yield road | ({OWN_FIELDS: fields} if fields else {})
