"""The route that tells which streets closures cut off, on the central and on satellites."""

import asyncio
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from cachetools import LRUCache
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BeforeValidator

from graphium.analysis.components.report import CutOffSummary
from graphium.layers.lsm import EMPTY, LayerStore
from graphium.models.accounts import Role
from graphium.routing.request import Mode
from graphium.server.exports import export
from graphium.server.versions import VersionSource, layer_store_of
from graphium.store.unpacked import Unpacked
from graphium.web.authorization import guarded
from graphium.web.route_parameters import require_known, time_asked
from graphium.web.routes.metadata import VERSION
from graphium.web.routes.segments import parse_ids

if TYPE_CHECKING:
    from graphium.analysis.components.cut_off import OpenRoads

NETWORKS_KEPT = 3

_Key = tuple[str, Mode, bool]
"""A graph's digest, a mode, and whether tracks count."""


class _GeoJson(StreamingResponse):
    media_type = "application/geo+json"


def connectivity_routes(source: VersionSource) -> APIRouter:
    router = guarded(Role.READER, "Routing")
    networks: LRUCache[_Key, OpenRoads] = LRUCache(NETWORKS_KEPT)
    one_at_a_time = asyncio.Lock()

    @router.get("/connectivity" + VERSION + "/cutoff", response_class=_GeoJson)
    async def get_cut_off(
        graph: str,
        version: str,
        request: Request,
        mode: Annotated[Mode, BeforeValidator(str.lower)] = Mode.CAR,
        close: Annotated[list[str] | None, Query(description="Segment ids, as 1,2")] = None,
        closures: Annotated[bool, Query(description="Whether that layer counts")] = True,
        when: Annotated[str | None, Query(alias="time", description="Local at each road")] = None,
        tracks: Annotated[bool, Query(description="Whether tracks count as roads")] = True,
    ) -> Response:
        """The streets that the closures cut off, or would if the segments in `close` were too."""
        require_known(request.query_params, ["mode", "closures", "time", "tracks"], ["close"])
        ids = parse_ids(close or [], "close")
        moment = time_asked(when) if when else time.time() * 1000
        found = await source.version(graph, version)
        unpacked = (await source.segments(found)).unpacked
        store = await layer_store_of(source, found) if closures else EMPTY
        key = found.require_manifest().graph_part.digest, mode, tracks
        async with one_at_a_time:
            chunks = await asyncio.to_thread(answer, key, unpacked, store, moment, ids)
        return await export(request, chunks, found.headers, _GeoJson.media_type)

    def answer(
        key: _Key, graph: Unpacked, store: LayerStore, moment: float | str, ids: list[int]
    ) -> Iterator[bytes]:
        from graphium.analysis.components.cut_off import CutOff, OpenRoads
        from graphium.routing.live.closures import Closures, closing

        closures = closing(graph.table, ids, Closures.at(moment, key[1], store, graph))
        if not closures:
            return CutOff(graph.table, CutOffSummary(), {}).geojson()
        if key not in networks:
            networks[key] = OpenRoads(graph.table, *key[1:])
        return networks[key].cut_off(graph.table, closures).geojson()

    return router
