"""The route that serves segments, on the central and on satellites."""

import math
import re
import zlib
from collections.abc import Callable, Coroutine, Iterable, Iterator
from functools import partial
from itertools import chain, pairwise, starmap
from typing import Any

import numpy as np
import pyarrow as pa
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.types import Receive, Scope, Send

from graphium.errors import Conflict, InvalidInput, TooLarge
from graphium.formats.graphium_json.row_writer import document_of
from graphium.formats.graphium_json.writer import document
from graphium.graph.columnar.arrays import Ints
from graphium.graph.columnar.batches import ids_of
from graphium.layers.lsm import LayerStore
from graphium.layers.to_json import add_xinfo, with_xinfo
from graphium.models.accounts import Role
from graphium.server.exports import CHUNK_BYTES, RECORD_BLOCK_BYTES, export, short_read
from graphium.server.versions import Version, VersionSource
from graphium.store.unpacked import Unpacked
from graphium.web.authorization import guarded
from graphium.web.routes.metadata import VERSION

MAX_IDS = 3000
"""As many as fit into the 64 kB that a URL may have."""

_MAX_ROWS_AT_ONCE, _FEW_RECORDS_BYTES = 64, 32 << 10  # more are written in a thread
_SEGMENT_BYTES = 1024  # of JSON, as a rule
_ID = re.compile(r"-?[0-9]{1,19}")
_ONE_ID = re.compile(rb"ids=([0-9]{1,18})")
_Box = tuple[float, float, float, float]
_BOOLEAN = TypeAdapter(bool)
_JSON, _GZIP = "application/json", "application/gzip"

_TEXT = {"type": "string"}
_PARAMETERS = [
    {"name": "graph", "in": "path", "required": True, "schema": _TEXT},
    {"name": "version", "in": "path", "required": True, "schema": _TEXT},
    {"name": "ids", "in": "query", "schema": _TEXT, "description": "Separated by commas"},
    {"name": "bbox", "in": "query", "schema": _TEXT, "description": "west,south,east,north"},
    {"name": "layers", "in": "query", "schema": {"type": "boolean", "default": True}},
    {"name": "compress", "in": "query", "schema": {"type": "boolean"}, "description": "As gzip"},
]


class _BareRoute(APIRoute):
    """Calls its endpoint with just the request, in a fraction of FastAPI's time."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        handle = self.get_route_handler()

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            response = await handle(Request(scope, receive))
            await response(scope, receive, send)

        self.app = app

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


def segment_routes(source: VersionSource) -> APIRouter:
    router = guarded(Role.READER, "Segments")
    router.route_class = type("GuardedBareRoute", (router.route_class, _BareRoute), {})

    @router.get("/segments" + VERSION, openapi_extra={"parameters": _PARAMETERS})
    async def get_segments(request: Request) -> Response:
        """A Graphium JSON document of all segments, those with some ids, or those that meet a box.

        `version` may be `current`. Unknown ids are skipped. Layers' records come as `xInfo`.
        """
        ids, box = _wanted(request)
        if box is not None:
            return await document_reply(source, request, lambda graph: graph.within(*box))
        return await document_reply(source, request, ids)

    return router


async def document_reply(
    source: VersionSource, request: Request, wanted: list[int] | Callable[[Unpacked], Ints] | None
) -> Response:
    """Answer with all segments, those with some ids, or those that a search in a thread finds."""
    compress, path = _boolean(request, "compress", False), request.path_params
    version = await source.version(path["graph"], path["version"])
    batches: Iterable[pa.RecordBatch] = []
    if version.manifest is not None:
        segments = await source.segments(version)
        graph = segments.unpacked
        store = await _layers_for(source, request, version) if version.has_layers else None
        positions = None
        if callable(wanted):
            positions = await short_read(partial(wanted, graph))
        elif wanted is not None:
            positions = graph.find(wanted)
        if positions is not None and len(positions) <= _MAX_ROWS_AT_ONCE and not compress:
            few = [segments.rows.segment(position) for position in positions.tolist()]
            if not store or _have_few_records(few, store):
                if store:
                    few = [add_xinfo(segment, store.rows_of(segment["id"])) for segment in few]
                body = document_of(version.metadata_json, few)
                return Response(body, headers=version.headers, media_type=_JSON)
        batches = _batches(graph, positions)
        batches = _with_records(batches, store) if store else batches
    chunks = document(version.metadata, batches)
    if compress:
        return await export(request, _gzipped(chunks), version.headers, _GZIP)
    return await export(request, chunks, version.headers)


def _have_few_records(segments: list[dict[str, Any]], store: LayerStore) -> bool:
    ids = np.array([segment["id"] for segment in segments], np.int64)
    return bool(store.sizes(ids).sum() <= _FEW_RECORDS_BYTES)


def _batches(graph: Unpacked, positions: Ints | None) -> Iterator[pa.RecordBatch]:
    """Return the segments for a chunk at a time. Until then, a position takes only one bit."""
    rows = CHUNK_BYTES // _SEGMENT_BYTES
    if positions is None:
        whole: list[pa.RecordBatch] = graph.table.to_batches(rows)
        return iter(whole)
    chosen = np.zeros(len(graph.table), bool)
    chosen[positions] = True
    bits, firsts = np.packbits(chosen), [*positions[::rows].tolist(), len(chosen)]

    def between(start: int, stop: int) -> Iterator[pa.RecordBatch]:
        marked = np.unpackbits(bits[start // 8 : stop // 8 + 1])[start % 8 :][: stop - start]
        return graph.batches(start + np.flatnonzero(marked))

    return chain.from_iterable(starmap(between, pairwise(firsts)))


def _with_records(batches: Iterable[pa.RecordBatch], store: LayerStore) -> Iterator[pa.RecordBatch]:
    """Add xInfo, to fewer segments at a time where they have many records."""
    for batch in batches:
        blocks = np.cumsum(store.sizes(ids_of(batch))) // RECORD_BLOCK_BYTES
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(blocks)) + 1, len(batch)]):
            yield with_xinfo(batch[start:stop], store)


async def _layers_for(
    source: VersionSource, request: Request, version: Version
) -> LayerStore | None:
    if not _boolean(request, "layers", True):
        return None
    try:
        store = await source.layer_store(version)
    except Conflict as error:  # a satellite keeps no layers for its older versions
        raise Conflict(f"{error}, or add layers=false to get the segments alone") from None
    return store if store.names else None


def _gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(level=3, wbits=16 + zlib.MAX_WBITS)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()


def _wanted(request: Request) -> tuple[list[int] | None, _Box | None]:
    if usual := _ONE_ID.fullmatch(request.scope["query_string"]):
        return [int(usual[1])], None
    query = request.query_params
    ids = parse_ids(query.getlist("ids")) if "ids" in query else None
    box = _box(query["bbox"]) if "bbox" in query else None
    if ids is not None and box is not None:
        raise InvalidInput("give either ids or bbox, not both")
    return ids, box


def _boolean(request: Request, name: str, default: bool) -> bool:
    if name.encode() not in request.scope["query_string"]:
        return default
    try:
        return _BOOLEAN.validate_python(request.query_params.get(name, default))
    except ValidationError:
        raise InvalidInput(f"{name} must be true or false") from None


def parse_ids(lists: list[str], name: str = "ids") -> list[int]:
    words = ",".join(lists).replace(",", " ").split()
    if len(words) > MAX_IDS:
        raise TooLarge(f"ask for at most {MAX_IDS} ids at a time")
    for word in words:
        if not _ID.fullmatch(word) or not -(2**63) <= int(word) < 2**63:
            raise InvalidInput(f"{name}: {word[:30]!r} is not a segment id")
    return sorted(set(map(int, words)))


def _box(text: str) -> _Box:
    try:
        west, south, east, north = map(float, text.split(","))
    except ValueError:
        west = south = east = north = math.nan
    if not (-180 <= west <= 180 and -180 <= east <= 180 and -90 <= south <= north <= 90):
        raise InvalidInput("bbox must be west,south,east,north in degrees, with south below north")
    return west, south, east, north
