"""The command graphium-satellite."""

import secrets
from contextlib import ExitStack, closing
from functools import partial

from graphium.errors import Conflict
from graphium.fleet.member_state import Start
from graphium.models.base import check_name
from graphium.net.http import api_root
from graphium.server.settings import reveal
from graphium.store.folders import locked
from graphium.web.serve import exit_on_error, prepare, serve
from satellite_server.app import ROOT, satellite_app
from satellite_server.clock import now
from satellite_server.settings import SatelliteSettings
from satellite_server.subscriptions import Subscription, Subscriptions


def main() -> None:
    with exit_on_error(), ExitStack() as stack:
        settings = SatelliteSettings(_cli_parse_args=True, _cli_prog_name="graphium-satellite")
        if settings.postgis_url:  # a malformed URL or a missing extra shows at the start
            from satellite_server.consumers.postgis.database import Database

            Database(settings.postgis_url.get_secret_value())
        prepare(settings)
        try:
            stack.enter_context(locked(settings.data, wait=False))
        except BlockingIOError:
            raise Conflict(f"another satellite is running on {settings.data}") from None
        _subscribe(settings)
        start = Start(id=secrets.token_hex(8), trusts_from=now() + settings.start_timeout)
        serve(partial(satellite_app, settings, start), settings, ROOT)


def _subscribe(settings: SatelliteSettings) -> None:
    """Only store the subscriptions: the central may well start later."""
    with closing(Subscriptions(settings.data)) as subscriptions:
        for graph in settings.graphs:
            subscription = Subscription(
                graph=check_name(graph),
                central_graph=graph,
                server_name="central",
                url=api_root(settings.central_url or ""),
                group=settings.group,
                user=settings.central_user,
                password=reveal(settings.central_password),
            )
            subscriptions.add(subscription, replace=True)


if __name__ == "__main__":
    main()
