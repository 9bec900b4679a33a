"""The routes that tell how a server is."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from fastapi import APIRouter

from graphium.errors import NotFound, Unavailable
from graphium.models.accounts import Role
from graphium.models.api import GraphStatus, ServerStatus
from graphium.models.versions import CURRENT, State
from graphium.server.versions import VersionSource
from graphium.web.authorization import Caller, guarded

_MAX_WAIT = 1


def probe_routes(source: VersionSource) -> APIRouter:
    router = APIRouter(tags=["Status"])
    no_account: dict[str, list[str]] = {"security": []}

    @router.get("/health", openapi_extra=no_account)
    async def health() -> dict[str, str]:
        """Answers while the process is alive."""
        return {"status": "ok"}

    @router.get("/ready", openapi_extra=no_account)
    async def ready() -> dict[str, str]:
        """Answers 503 while a load balancer should send no requests here."""
        try:
            await source.require_ready()
        except (NotFound, Unavailable):
            raise Unavailable("not ready") from None  # the cause is for those with an account
        return {"status": "ok"}

    return router


def status_routes(
    source: VersionSource, describe: Callable[[], Awaitable[ServerStatus]]
) -> APIRouter:
    router = guarded(Role.READER, "Status")

    async def status_of(name: str, graph: str) -> GraphStatus | None:
        versions = [each for each in await source.versions(name) if each.state != State.DELETED]
        if not versions:
            return None
        current = None
        with suppress(NotFound, Unavailable, TimeoutError):
            async with asyncio.timeout(_MAX_WAIT):
                current = (await source.version(name, CURRENT)).metadata.version
        return GraphStatus(
            graph=name,
            original_graph=graph,
            version_last_imported=max(versions, key=lambda each: each.storage_timestamp).version,
            version_currently_active=current,
        )

    @router.get("/status")
    async def get_status(account: Caller) -> ServerStatus:
        """The server's name, and the newest and the current version of each graph."""
        names = sorted((await source.names()).items())
        granted = [each for each in names if account.covers(*each)]
        statuses = await asyncio.gather(*(status_of(*each) for each in granted))
        return (await describe()).replace(graph_statuses=list(filter(None, statuses)))

    return router
