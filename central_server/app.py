"""The central's web application."""

from fastapi import FastAPI

from central_server.central import Central
from central_server.console.pages import console_pages
from central_server.layers.compaction import Compactor
from central_server.metrics import collect_metrics
from central_server.routes.attachments import attachment_download_routes, attachment_routes
from central_server.routes.backups import backup_routes
from central_server.routes.checks import check_setting_routes, verdict_routes
from central_server.routes.console import console_routes
from central_server.routes.diffs import diff_routes
from central_server.routes.fleet import fleet_routes
from central_server.routes.history import history_routes
from central_server.routes.imports import import_routes
from central_server.routes.java import java_layer_routes, subscriber_routes, subscriber_write_routes
from central_server.routes.layers import layer_write_routes
from central_server.routes.member_layers import member_layer_routes
from central_server.routes.orphans import correction_routes, orphan_routes
from central_server.routes.protocol import protocol_routes
from central_server.routes.reports import report_routes
from central_server.routes.sources import source_routes
from central_server.routes.traces import trace_routes
from central_server.routes.versions import version_routes
from central_server.routes.views import view_routes
from central_server.settings import CentralSettings
from graphium.server.routers import Routers
from graphium.web.app import Server, create_app

ROOT = "/graphium/api"


def central_app(settings: CentralSettings) -> FastAPI:
    central = Central(settings)
    routes = [
        protocol_routes,
        member_layer_routes,
        report_routes,
        import_routes,
        attachment_routes,
        attachment_download_routes,
        version_routes,
        fleet_routes,
        view_routes,
        diff_routes,
        history_routes,
        verdict_routes,
        check_setting_routes,
        source_routes,
        backup_routes,
        layer_write_routes,
        orphan_routes,
        correction_routes,
        trace_routes,
        console_routes,
        java_layer_routes,
        subscriber_routes,
        subscriber_write_routes,
    ]

    def start() -> None:
        central.start()
        central.worker.repeat("Keeping the layers' log short", Compactor(central).step)

    return create_app(
        Server(
            title="Graphium central",
            root=ROOT,
            settings=settings,
            catalog=central.catalog,
            source=central,
            routing=Routers(central),
            worker=central.worker,
            start=start,
            describe=central.describe,
            collect_metrics=lambda: collect_metrics(central),
            pages=console_pages(settings.base_map),
            routers=[router(central) for router in routes],
        )
    )
