"""The web application that both servers extend."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from graphium.catalog.accounts import Accounts
from graphium.catalog.database import Catalog
from graphium.models.api import ServerStatus
from graphium.server.routers import Routers
from graphium.server.settings import ServerSettings
from graphium.server.versions import VersionSource
from graphium.server.worker import Worker
from graphium.web.api_page.page import STATIC, add_api_page
from graphium.web.authentication import Authenticator
from graphium.web.errors import answer_errors
from graphium.web.java.aliases import JavaAliases
from graphium.web.java.matchtrack import matchtrack_routes
from graphium.web.java.reads import java_read_routes
from graphium.web.middleware import RequestMiddleware
from graphium.web.request_metrics import RequestMetrics
from graphium.web.routes.administration import account_routes, audit_routes
from graphium.web.routes.connectivity import connectivity_routes
from graphium.web.routes.events import Feed, event_routes
from graphium.web.routes.layers import layer_routes
from graphium.web.routes.matching import matching_routes
from graphium.web.routes.metadata import metadata_routes
from graphium.web.routes.metrics import CollectMetrics, metrics_routes
from graphium.web.routes.osrm import osrm_routes
from graphium.web.routes.query import query_routes
from graphium.web.routes.routing import routing_routes
from graphium.web.routes.search import search_routes
from graphium.web.routes.segments import segment_routes
from graphium.web.routes.status import probe_routes, status_routes
from graphium.web.routes.tiles import tile_routes


@dataclass(frozen=True)
class Server:
    """What makes a worker a central or a satellite."""

    title: str
    root: str
    settings: ServerSettings
    catalog: Catalog
    source: VersionSource
    routing: Routers
    worker: Worker
    start: Callable[[], None]
    """Starts the background tasks."""
    describe: Callable[[], Awaitable[ServerStatus]]
    routers: list[APIRouter]
    collect_metrics: CollectMetrics | None = None
    pages: ASGIApp | None = None
    """Serves what lies beside the API root."""


def create_app(server: Server) -> FastAPI:
    routers = server.routing
    feed = Feed(server.source.offers)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with server.worker.running():
            server.start()
            server.worker.repeat("dropping old route networks", routers.tidy)
            server.worker.repeat("Looking for events", feed.step)
            yield
        server.catalog.close()

    app: FastAPI = FastAPIOffline(
        title=server.title,
        version=version("graphium-server"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        static_url=STATIC,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # Its spans would record the password in a subscription's URL.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    source, accounts = server.source, Accounts(server.catalog, server.settings.accounts_file)
    logins = Authenticator(accounts, server.settings.anonymous_role)
    metrics = RequestMetrics(shared=server.settings.workers > 1)
    app.state.source, app.state.logins = source, logins
    pages = app.router.routes.copy()
    app.router.routes.clear()
    for router in [
        segment_routes(source),  # routes are tried in order, so the busiest is first
        query_routes(source, server.worker, server.settings),
        *server.routers,
        metadata_routes(source),
        search_routes(source, server.worker),
        routing_routes(source, routers),
        osrm_routes(source, routers),
        matching_routes(source, routers),
        matchtrack_routes(source, routers),
        connectivity_routes(source),
        layer_routes(source),
        java_read_routes(source),
        tile_routes(source, server.worker),
        event_routes(feed, logins, server.worker),
        status_routes(source, server.describe),
        probe_routes(source),
        metrics_routes(source, metrics, server.settings.data, server.collect_metrics),
        account_routes(accounts),
        audit_routes(server.catalog),
    ]:
        app.router.routes.extend(router.routes)
    app.router.routes.extend(pages)
    answer_errors(app)
    app.add_middleware(
        RequestMiddleware, root=server.root, logins=logins, metrics=metrics, pages=server.pages
    )
    app.add_middleware(JavaAliases, root=server.root)
    add_api_page(app, has_console=server.pages is not None)
    return app
