"""The satellite's web application."""

from fastapi import FastAPI

from graphium.catalog.database import Catalog
from graphium.fleet.member_state import Start
from graphium.models.api import ServerStatus
from graphium.server.routers import Routers
from graphium.server.worker import Worker
from graphium.web.app import Server, create_app
from satellite_server.metrics import collect_metrics
from satellite_server.routes import listing_routes, subscription_routes
from satellite_server.serving import ServedVersions
from satellite_server.settings import SatelliteSettings
from satellite_server.subscriptions import Subscriptions
from satellite_server.sync.syncer import Syncer
from satellite_server.warm_up import WarmUp

ROOT = "/graphium-satellite-server/api"


def satellite_app(settings: SatelliteSettings, start: Start) -> FastAPI:
    worker, catalog = Worker(), Catalog.of(settings.data)
    subscriptions = Subscriptions(settings.data)
    source = ServedVersions(settings, start, subscriptions, worker)
    routing = Routers(source)

    def begin() -> None:
        if settings.modes:
            worker.spawn(WarmUp(settings, subscriptions, source, routing).run())
        worker.spawn(Syncer(settings, start, subscriptions, worker, source.derived).run())
        worker.repeat("Evicting derived files", source.evict_derived)
        worker.repeat("Closing deleted files", source.open_copies.tidy)
        worker.repeat("Closing deleted layers", source.layer_stores.tidy)

    async def describe() -> ServerStatus:
        return ServerStatus(server_name=settings.name, role="satellite")

    return create_app(
        Server(
            title="Graphium satellite",
            root=ROOT,
            settings=settings,
            catalog=catalog,
            source=source,
            routing=routing,
            worker=worker,
            start=begin,
            describe=describe,
            collect_metrics=lambda: collect_metrics(subscriptions),
            routers=[
                subscription_routes(subscriptions, catalog),
                listing_routes(subscriptions, source),
            ],
        )
    )
