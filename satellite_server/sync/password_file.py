"""Taking a new password or token for the central from its file, without a restart."""

import asyncio
import logging
from contextlib import aclosing

from graphium.errors import Conflict, GraphiumError, Unavailable
from graphium.server.settings import reveal
from graphium.util.paths import secret_from_file
from satellite_server.central_client import CentralClient
from satellite_server.settings import SatelliteSettings
from satellite_server.subscriptions import Subscription, Subscriptions

log = logging.getLogger(__name__)

_LOOK_SECONDS = 1


class PasswordFile:
    """For the subscriptions that the options name.

    The old secret stays in use until the central accepts the new one, so a file that is wrong,
    early or half-written cuts nothing off.
    """

    def __init__(self, settings: SatelliteSettings, subscriptions: Subscriptions) -> None:
        self._subscriptions = subscriptions
        self._graphs = settings.graphs
        self._taken = reveal(settings.central_password)

    async def step(self) -> float:
        secret = await asyncio.to_thread(secret_from_file, "GRAPHIUM_CENTRAL_PASSWORD")
        if secret and secret != self._taken:
            entries = self._subscriptions.all()
            stale = [
                each.subscription
                for each in entries
                if each.subscription.graph in self._graphs and each.subscription.password != secret
            ]
            changes = (self._change(each, secret) for each in stale)
            for failure in filter(None, await asyncio.gather(*changes, return_exceptions=True)):
                raise failure
            self._taken = secret
        return _LOOK_SECONDS

    async def _change(self, old: Subscription, secret: str) -> None:
        new = old.replace(password=secret)
        if not new.is_like(old):
            raise Conflict(
                f"it is for another account than {old.account}, whose old one stays in use. "
                "Restart the satellite to join anew under that account"
            )
        try:
            async with aclosing(CentralClient(new)) as client:
                await client.preview()
        except GraphiumError as error:
            raise Unavailable(f"the old one stays in use for {old.graph}: {error}") from None
        await asyncio.to_thread(self._subscriptions.change_login, new)
        log.info("Following the central of %s with the new password", old.graph)
