"""The routes that serve vector tiles and their TileJSON, on the central and on satellites."""

import asyncio
import gzip
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version as release_of
from typing import Any

from cachetools import LRUCache
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from xxhash import xxh3_128_hexdigest

from graphium.errors import NotFound
from graphium.layers.lsm import LayerStore
from graphium.models.accounts import Role
from graphium.models.base import Name
from graphium.models.versions import Manifest, Metadata
from graphium.server.exports import short_read
from graphium.server.versions import Version, VersionSource, layer_store_of
from graphium.server.worker import Worker
from graphium.tiles import records, roads
from graphium.tiles.grid import FINEST_ZOOM, LAST_LATITUDE, Tile
from graphium.web.authorization import guarded
from graphium.web.routes.metadata import VERSION

CACHE_BYTES = 64 << 20

_ENTRY_BYTES = 500  # what a cached tile costs beside its content
_THREADS = 2
_MEDIA_TYPE = "application/vnd.mapbox-vector-tile"
_TILE = "/{z}/{x}/{y}.pbf"
_ROADS, _RECORDS = "/tiles" + VERSION, "/tiles" + VERSION + "/layers/{layer}"
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"content": {_MEDIA_TYPE: {}}},
    204: {"description": "The tile is empty"},
}
_OSM_CREDIT = '<a href="https://www.openstreetmap.org/copyright">© OpenStreetMap contributors</a>'


class TileCache:
    """Gzipped tiles, made in threads of their own. One that nobody waits for is skipped."""

    def __init__(self, size: int = CACHE_BYTES) -> None:
        self._tiles = LRUCache[str, bytes](size, lambda tile: len(tile) + _ENTRY_BYTES)
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_THREADS, "tiles")

    def get(self, key: str) -> bytes | None:
        with self._lock:
            return self._tiles.get(key)

    async def make(self, key: str, draw: Callable[[], bytes]) -> bytes:
        def work() -> bytes:
            if (tile := self.get(key)) is None:
                plain = draw()
                tile = plain and gzip.compress(plain, 3, mtime=0)
                if len(tile) + _ENTRY_BYTES <= self._tiles.maxsize:
                    with self._lock:
                        self._tiles[key] = tile
            return tile

        return await asyncio.get_running_loop().run_in_executor(self._threads, work)


def tile_routes(versions: VersionSource, worker: Worker) -> APIRouter:
    router = guarded(Role.READER, "Tiles")
    cache, release = TileCache(), release_of("graphium-server")

    async def find(graph: str, version: str) -> tuple[Version, Manifest]:
        found = await versions.version(graph, version)
        return found, found.require_manifest()

    async def store_with(layer: str, version: Version) -> LayerStore:
        store = await layer_store_of(versions, version)
        if layer not in store.names:
            raise NotFound(f"layer {layer} has no records on version {version.metadata.version}")
        return store

    async def send(
        request: Request, version: Version, inputs: object, draw: Callable[..., bytes]
    ) -> Response:
        """`inputs` are all that the tile depends on. `draw` takes the graph."""
        key = xxh3_128_hexdigest(repr((release, inputs)).encode())
        headers = version.headers | {
            "Cache-Control": "private, no-cache",
            "ETag": f'W/"{key}"',
            "Vary": "Accept-Encoding",
        }
        if key in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        if (tile := cache.get(key)) is None:
            graph = (await versions.segments(version)).unpacked
            tile = await worker.wait(request, cache.make(key, partial(draw, graph)))
        if not tile:
            return Response(status_code=204, headers=headers)
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(tile, 200, headers | {"Content-Encoding": "gzip"}, _MEDIA_TYPE)
        return Response(await short_read(partial(gzip.decompress, tile)), 200, headers, _MEDIA_TYPE)

    @router.get(_ROADS + _TILE, response_class=Response, responses=_ANSWERS)
    async def get_tile(
        graph: str, version: str, z: int, x: int, y: int, request: Request
    ) -> Response:
        """A Mapbox vector tile with the layer `segments`. Below zoom 14 it is thinned."""
        tile, (found, manifest) = Tile(z, x, y), await find(graph, version)
        inputs = manifest.graph_part.digest, tile
        return await send(request, found, inputs, partial(roads.road_tile, tile=tile))

    @router.get(_RECORDS + _TILE, response_class=Response, responses=_ANSWERS)
    async def get_layer_tile(
        graph: str, version: str, layer: Name, z: int, x: int, y: int, request: Request
    ) -> Response:
        """A Mapbox vector tile with the layer `records`: the newest record at each place."""
        tile, (found, manifest) = Tile(z, x, y), await find(graph, version)
        store = await store_with(layer, found)
        inputs = manifest.graph_part.digest, tile, layer, store.cursor(layer)
        draw = partial(records.record_tile, store=store, layer=layer, tile=tile)
        return await send(request, found, inputs, draw)

    @router.get(_ROADS, response_model=dict[str, Any])
    async def get_tilejson(graph: str, version: str, request: Request) -> Response:
        """TileJSON. Its tiles are those of one version, also if that was asked for as `current`."""
        found, _ = await find(graph, version)
        return _tilejson(request, found, "", {"id": roads.LAYER, "fields": roads.FIELDS})

    @router.get(_RECORDS, response_model=dict[str, Any])
    async def get_layer_tilejson(
        graph: str, version: str, layer: Name, request: Request
    ) -> Response:
        """TileJSON of a layer, with each field's range or commonest values."""
        found, _ = await find(graph, version)
        fields = await short_read(partial(records.describe, await store_with(layer, found), layer))
        return _tilejson(request, found, f"/layers/{layer}", {"id": records.LAYER} | fields)

    return router


def _tilejson(request: Request, version: Version, tail: str, layer: dict[str, Any]) -> Response:
    metadata = version.metadata
    path = _ROADS.format(graph=metadata.graph_name, version=metadata.version) + tail
    document = {
        "tilejson": "3.0.0",
        "name": f"{metadata.graph_name}@{metadata.version}",
        "tiles": [str(request.base_url).rstrip("/") + path + _TILE],
        "minzoom": 0,
        "maxzoom": FINEST_ZOOM,
        "bounds": _bounds(metadata),
        "attribution": _OSM_CREDIT if metadata.source == "OSM" else "",
        "vector_layers": [layer],
    }
    return JSONResponse(document, headers=version.headers)


def _bounds(metadata: Metadata) -> list[float]:
    """The covered area is a polygon in WKT, or else the graph is empty."""
    numbers = list(map(float, re.findall(r"-?[\d.]+", metadata.covered_area or "")))
    lons, lats = numbers[::2] or [-180, 180], numbers[1::2] or [-90, 90]
    lats = [max(-LAST_LATITUDE, min(lat, LAST_LATITUDE)) for lat in lats]
    return [min(lons), min(lats), max(lons), max(lats)]
