"""The satellite's web application."""

from fastapi import FastAPI

from graphium.catalog.database import Catalog
from graphium.fleet.member_state import Start
from graphium.models.api import ServerStatus
from graphium.server.worker import Life
from graphium.web.app import Server, create_app
from satellite_server.routes import listing_routes, subscription_routes
from satellite_server.serving import SatelliteLibrary
from satellite_server.settings import SatelliteSettings
from satellite_server.subscriptions import Subscriptions
from satellite_server.sync.syncer import Syncer

ROOT = "/graphium-satellite-server/api"


def satellite_app(settings: SatelliteSettings, start: Start) -> FastAPI:
    life, catalog, subscriptions = Life(), Catalog.of(settings.data), Subscriptions(settings.data)
    library = SatelliteLibrary(settings, start, subscriptions, life)

    def begin() -> None:
        life.spawn(Syncer(settings, start, subscriptions, life).run())
        life.repeat("Closing deleted files", library.shelf.tidy)
        life.repeat("Closing deleted layers", library.ledgers.tidy)

    async def describe() -> ServerStatus:
        return ServerStatus(server_name=settings.name, role="satellite")

    return create_app(
        Server(
            title="Graphium satellite",
            root=ROOT,
            settings=settings,
            catalog=catalog,
            library=library,
            life=life,
            start=begin,
            describe=describe,
            routers=[
                subscription_routes(subscriptions, catalog),
                listing_routes(subscriptions, library),
            ],
        )
    )
