"""The route that reads a file of GPS traces for a caller that cannot, such as the console."""

import asyncio
import re
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request

from central_server.central import Central
from graphium.errors import TooLarge
from graphium.graph.columnar.arrays import Floats
from graphium.matching.replies import MAX_POINTS, TraceRequest
from graphium.matching.trace import Trace
from graphium.models.accounts import Role
from graphium.models.base import Model
from graphium.store.folders import scratch
from graphium.web.authorization import guarded

MAX_MEGABYTES = 32
MAX_TRACES = 1000

_BYTES = {"schema": {"type": "string", "format": "binary"}}
_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": _BYTES}}}


class FoundTrace(Model):
    name: str
    trace: TraceRequest
    """In the form that a request to match it takes."""


def trace_routes(central: Central) -> APIRouter:
    router = guarded(Role.READER, "Map matching")
    one_at_a_time = asyncio.Lock()

    @router.post("/matching/traces", openapi_extra=_BODY)
    async def read_traces(
        request: Request, name: Annotated[str, Query(description="The file's name")] = "trace"
    ) -> list[FoundTrace]:
        """The traces in a GPX, CSV or Parquet file, whose bytes are the body."""
        with scratch(central.derived.budget.scratch_root) as folder:
            path = folder / (re.sub(r"[^\w .+-]", "_", name)[-60:].lstrip(".") or "trace")
            with path.open("wb") as file:
                async for chunk in request.stream():
                    if file.tell() + len(chunk) > MAX_MEGABYTES << 20:
                        raise _too_many(MAX_MEGABYTES, "MiB")
                    await asyncio.to_thread(file.write, chunk)
            async with one_at_a_time:
                return await asyncio.to_thread(_traces_in, path)

    return router


def _traces_in(path: Path) -> list[FoundTrace]:
    from graphium.matching.files.fixes import Reading
    from graphium.matching.files.gathering import Traces

    def check(rows: int, traces: int) -> None:
        if rows > MAX_POINTS:
            raise _too_many(MAX_POINTS, "points")
        if traces > MAX_TRACES:
            raise _too_many(MAX_TRACES, "traces")

    with TemporaryFile(dir=path.parent) as file:
        traces = Traces([path], Reading(), file, check_counts=check)
        return [FoundTrace(name=name, trace=_as_request(trace)) for name, trace in traces]


def _as_request(trace: Trace) -> TraceRequest:
    def known(values: Floats | None) -> list[float | None] | None:
        return None if values is None else [None if np.isnan(v) else v for v in values.tolist()]

    return TraceRequest(
        points=np.column_stack([trace.lons, trace.lats]).tolist(),
        times=None if trace.times is None else [f"{time:.0f}ms" for time in trace.times],
        accuracies=known(trace.accuracies),
        headings=known(trace.headings),
    )


def _too_many(limit: int, what: str) -> TooLarge:
    return TooLarge(f"the file has more than {limit:,} {what}: use graphium match for it")
