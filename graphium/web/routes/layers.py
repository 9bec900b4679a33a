"""The routes that read layers, on the central and on satellites."""

import time
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BeforeValidator

from graphium.errors import NotFound
from graphium.graph.columnar.batches import array
from graphium.layers import to_json
from graphium.layers.following import changes_document
from graphium.layers.lsm import LayerStore
from graphium.models.accounts import Role
from graphium.models.base import Name
from graphium.models.layers import SPEEDS, LayerChanges, LayerSummary
from graphium.routing.request import Mode
from graphium.server.exports import CHUNK_BYTES, RECORD_BLOCK_BYTES, export, long_read, short_read
from graphium.server.versions import Version, VersionSource, layer_store_of
from graphium.web.authorization import guarded
from graphium.web.routes.metadata import VERSION

WithGeometry = Annotated[
    bool, Query(description="Add each record's place as WKT, and the name of its street")
]


class _Csv(StreamingResponse):
    media_type = "text/csv"


def layer_routes(source: VersionSource) -> APIRouter:
    router = guarded(Role.READER, "Layers")

    @router.get("/layers" + VERSION)
    async def list_layers(graph: str, version: str, response: Response) -> list[LayerSummary]:
        """The layers that have records on a version."""
        found, store = await with_layers(source, graph, version)
        response.headers.update(found.headers)
        counts = await short_read(lambda: [(name, _count(store, name)) for name in store.names])
        return [LayerSummary(name=name, records=count) for name, count in counts if count]

    @router.get("/layers" + VERSION + "/{layer}", response_model=list[dict[str, Any]])
    async def get_records(
        graph: str,
        version: str,
        layer: Name,
        request: Request,
        geometry: WithGeometry = False,
        ids: Annotated[bool, Query(description="Add the id by which to edit each")] = False,
    ) -> Response:
        """A layer's records as they lie on a version, in the form that a write takes."""
        found, store = await with_layers(source, graph, version)
        _require(store, layer)
        roads = (await source.segments(found)).unpacked.table if geometry else None
        records = to_json.record_list(layer, blocks_of(store, layer), roads, ids)
        return await export(request, records, found.headers)

    @router.get("/layers" + VERSION + "/{layer}/changes", response_model=LayerChanges)
    async def get_changes(
        graph: str,
        version: str,
        layer: Name,
        request: Request,
        since: Annotated[str | None, Query(description="The revision of the last reply")] = None,
        geometry: WithGeometry = False,
    ) -> Response:
        """The records of the segments that have changed since a revision, or else all.

        A layer that does not exist has none, so it can be followed before and after its life.
        """
        found, store = await with_layers(source, graph, version)
        roads = (await source.segments(found)).unpacked.table if geometry else None
        document = changes_document(store, layer, since, RECORD_BLOCK_BYTES, roads)
        return await export(request, document, found.headers)

    @router.get("/layers" + VERSION + "/{layer}/osrm", response_class=_Csv)
    async def get_osrm_speeds(
        graph: str,
        version: str,
        layer: Name,
        request: Request,
        mode: Annotated[Mode, BeforeValidator(str.lower)] = Mode.CAR,
    ) -> Response:
        """A layer of speeds as OSRM's segment speed file: from_osm_id,to_osm_id,speed.

        It has the speeds that hold now for a mode.
        """
        from graphium.osrm.speed_file import speed_file

        found, store = await with_layers(source, graph, version)
        roads = (await source.segments(found)).unpacked
        if layer != SPEEDS:
            _require(store, layer)

        now = time.time() * 1000

        def files() -> Iterator[Iterator[bytes]]:
            for block in store.blocks(layer, CHUNK_BYTES // 2):
                first, last = roads.positions(array(block, "segment_id")[[0, -1]])
                yield speed_file(roads.table[first : last + 1], block, now, layer, mode)

        checked = files()  # so that a record is refused before the reply begins
        while await long_read(lambda: next(checked, None)):
            pass
        return await export(request, chain.from_iterable(files()), found.headers, _Csv.media_type)

    return router


async def with_layers(
    source: VersionSource, graph: str, version: str
) -> tuple[Version, LayerStore]:
    found = await source.version(graph, version)
    return found, await layer_store_of(source, found)


def blocks_of(store: LayerStore, layer: str) -> Iterator[pa.Table]:
    return store.blocks(layer, RECORD_BLOCK_BYTES)


def _require(store: LayerStore, layer: str) -> None:
    if layer not in store.writes and layer not in store.names:
        raise NotFound(f"the graph has no layer {layer}")


def _count(store: LayerStore, layer: str) -> int:
    return sum(map(len, store.blocks(layer, 8 * CHUNK_BYTES)))
