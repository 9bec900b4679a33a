"""The Java Graphium's route for map matching."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import orjson
from fastapi import APIRouter, Depends, Query, Request, Response

from graphium.errors import GraphiumError, NotFound
from graphium.layers.lsm import LayerStore
from graphium.matching.trace import Trace
from graphium.models.accounts import Role
from graphium.models.versions import CURRENT, Metadata, State
from graphium.routing.request import Mode
from graphium.server.routers import Routers
from graphium.server.versions import Version, VersionSource
from graphium.util.times import EARLIEST, LATEST, time_text
from graphium.web.authorization import guarded
from graphium.web.java.reads import TAG
from graphium.web.java.tracks import Track, match_track, track_reply
from graphium.web.route_parameters import choice, require_known

if TYPE_CHECKING:
    from graphium.routing.router import Router

_TIMEOUT_MS, _FIXES_TO_PREPARE = 10_000, 30
_PARAMETERS = ["routingMode", "outputVerbose", "timeoutMs", "timeoutMS", "startSegmentId"]
_Timeout = Annotated[int | None, Query(gt=0, le=86_400_000)]


class _Options:
    def __init__(
        self,
        request: Request,
        routingMode: str = Mode.CAR,
        outputVerbose: bool = False,
        timeoutMs: _Timeout = None,
        timeoutMS: _Timeout = None,
        startSegmentId: int | None = None,
    ) -> None:
        require_known(request.query_params, _PARAMETERS)
        self.mode = Mode(choice(request.query_params, "routingMode", list(Mode)))
        self.verbose, self.start_id = outputVerbose, startSegmentId
        self.timeout = timeoutMs or timeoutMS or _TIMEOUT_MS


def matchtrack_routes(source: VersionSource, routers: Routers) -> APIRouter:
    api = guarded(Role.READER, TAG)

    async def answer(version: Version, track: Track, options: _Options) -> Response:
        trace, rows = await asyncio.to_thread(track.trace), (await source.segments(version)).rows

        def work(router: "Router", layers: LayerStore) -> bytes:
            if not (found := match_track(router, trace, options.mode, options.start_id)):
                return b""
            return orjson.dumps(track_reply(found, len(trace.lons), rows, options.verbose))

        def prepare(router: "Router", layers: LayerStore) -> None:
            start = Trace(trace.lons[:_FIXES_TO_PREPARE], trace.lats[:_FIXES_TO_PREPARE])
            match_track(router, start, options.mode, None)

        # Building the network and compiling the matcher do not count against the time.
        await routers.run(version, options.mode, prepare)
        # Work that is given up keeps its place among the searches until it ends.
        matching = asyncio.ensure_future(routers.run(version, options.mode, work))
        matching.add_done_callback(lambda done: done.cancelled() or done.exception())
        if not (await asyncio.wait([matching], timeout=options.timeout / 1000))[0]:
            raise GraphiumError(f"matching took more than {options.timeout} ms: raise timeoutMs")
        body = matching.result()
        return Response(body, 200, version.headers, "application/json" if body else None)

    @api.post("/matching/graphs/{graph}/matchtrack")
    async def match_track_on_valid_version(
        graph: str, track: Track, options: Annotated[_Options, Depends()]
    ) -> Response:
        """The segments of a track, on the active version that is valid at the track's start."""
        return await answer(await _valid_version(source, graph, track.start), track, options)

    @api.post("/matching/graphs/{graph}/versions/current/matchtrack")
    async def match_track_on_current(
        graph: str, track: Track, options: Annotated[_Options, Depends()]
    ) -> Response:
        """The segments of a track, on the current version. With no match, an empty body."""
        return await answer(await source.version(graph, CURRENT), track, options)

    return api


async def _valid_version(source: VersionSource, graph: str, time: float | None) -> Version:
    """Prefer the current version, and then the one whose validity began last."""
    if time is None:
        return await source.version(graph, CURRENT)

    def is_valid(version: Metadata) -> bool:
        return version.valid_from <= time and (version.valid_to is None or time <= version.valid_to)

    versions = await source.versions(graph)
    with suppress(NotFound):
        if is_valid((current := await source.version(graph, CURRENT)).metadata):
            return current
    if valid := [each for each in versions if each.state is State.ACTIVE and is_valid(each)]:
        return await source.version(graph, max(valid, key=lambda v: (v.valid_from, v.id)).version)
    when = time_text(int(min(max(time, EARLIEST), LATEST)))
    raise GraphiumError(
        f"no active version of {graph} is valid at {when}: use versions/current/matchtrack"
    )
