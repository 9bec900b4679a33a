"""The routes that analyse a graph or view through its versions and closures."""

from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BeforeValidator

from central_server.central import Central
from central_server.versions.left_out import HistoryVersion, history_versions
from graphium.analysis.components.report import CutOffStreet
from graphium.models.accounts import Role
from graphium.routing.request import Mode
from graphium.web.authorization import guarded
from graphium.web.route_parameters import require_known

if TYPE_CHECKING:
    from central_server.versions.histories import Histories, Span

_HISTORY = "/history/graphs/{graph}"
_PARQUET = "application/vnd.apache.parquet"

Last = Annotated[str | None, Query(description="Leave out the versions after this one")]
Time = Annotated[str | None, Query(description="An ISO date or time, or epoch milliseconds")]
Duration = Annotated[str | None, Query(description="Such as 1d, or milliseconds")]


def history_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, "History")

    @cache
    def histories() -> "Histories":
        from central_server.versions.histories import Histories

        return Histories(central)

    @router.get(_HISTORY, response_model=list[dict[str, Any]])
    async def get_history(
        graph: str,
        request: Request,
        version: Last = None,
        at: Time = None,
        start: Time = None,
        end: Time = None,
        step: Duration = None,
        windows: Annotated[str | None, Query(description="Durations between commas")] = None,
        analyser: Annotated[
            str, Query(description="components, degree, pagerank or length")
        ] = "components",
    ) -> Response:
        """An answer for each time and window. Without `at` or `step`, at each time of change."""
        span = await histories().span(graph, version)
        asked = {"at": at, "start": start, "end": end, "step": step}
        work = histories().answers(span, asked | {"windows": windows, "analyser": analyser})
        body = await central.worker.wait(request, work)
        return Response(body, headers=_headers(span), media_type="application/json")

    @router.get(_HISTORY + "/cutoff", response_model=list[CutOffStreet])
    async def get_cut_off_history(
        graph: str,
        request: Request,
        version: Last = None,
        mode: Annotated[Mode, BeforeValidator(str.lower)] = Mode.CAR,
        tracks: Annotated[bool, Query(description="Whether tracks count as roads")] = True,
        start: Time = None,
        end: Time = None,
    ) -> Response:
        """The streets that versions and closures have cut off for a mode, and for how long."""
        require_known(request.query_params, ["version", "mode", "tracks", "start", "end"], [])
        span = await histories().span(graph, version)
        work = histories().cut_offs(span, mode, tracks, start, end)
        body = await central.worker.wait(request, work)
        return Response(body, headers=_headers(span), media_type="application/json")

    @router.get(_HISTORY + "/versions")
    async def list_history_versions(graph: str) -> list[HistoryVersion]:
        """When each version begins, and whether the history leaves it out."""
        return await central.catalog.ask(history_versions, await central.graphs.get(graph))

    @router.get(_HISTORY + "/road")
    async def get_road_history(
        graph: str,
        id: Annotated[str, Query(description="A segment's id, or way/ID")],
        request: Request,
        response: Response,
        version: Last = None,
    ) -> list[dict[str, Any]]:
        """Each change of one road."""
        span = await histories().span(graph, version)
        response.headers.update(_headers(span))
        return await central.worker.wait(request, histories().road(span, id))

    @router.get(
        _HISTORY + "/spells",
        response_class=Response,
        responses={200: {"content": {_PARQUET: {}}}, 204: {"description": "Nothing has changed"}},
    )
    async def get_spells(
        graph: str,
        request: Request,
        version: Last = None,
        unless: Annotated[str | None, Query(description="An earlier Graphium-History")] = None,
    ) -> Response:
        """A row for each state of each segment, with its period, to be analysed elsewhere."""
        span = await histories().span(graph, version)
        if unless == span.tag:
            return Response(status_code=204, headers=_headers(span))
        body = await central.worker.wait(request, histories().intervals(span))
        return Response(body, headers=_headers(span), media_type=_PARQUET)

    return router


def _headers(span: "Span") -> dict[str, str]:
    """The version that is named is the last."""
    return span.graph.version(span.view, span.versions[-1]).headers | {"Graphium-History": span.tag}
