"""Building a version's routing networks, and learning that every worker is ready to use them."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from graphium.errors import Unavailable, is_bug
from graphium.models.versions import ROADS, Manifest
from graphium.routing.request import Mode
from graphium.server.budget import Priority
from graphium.server.derived import DerivedFiles
from graphium.server.networks import network
from graphium.store.folders import sweep
from graphium.web.errors import known
from satellite_server.clock import now
from satellite_server.settings import SatelliteSettings
from satellite_server.subscriptions import SubscriptionState

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.02
_WARM_UP_SECONDS = 120
"""A worker that takes longer is stuck, and must not hold up the whole group."""


def workers_path(data: Path) -> Path:
    """Each worker has a locked folder here, with an empty file for each version that is warm."""
    return data / "workers"


def warm_name(entry: SubscriptionState, manifest: Manifest) -> str:
    return f"{entry.id}.{manifest.graph_part.digest}"


def modes_to_prepare(settings: SatelliteSettings, manifest: Manifest) -> tuple[Mode, ...]:
    return settings.modes if manifest.kind == ROADS else ()


class Networks:
    def __init__(
        self, settings: SatelliteSettings, entry: SubscriptionState, derived: DerivedFiles
    ) -> None:
        self._settings = settings
        self._entry = entry
        self._derived = derived

    def are_wanted(self, manifest: Manifest) -> bool:
        return bool(modes_to_prepare(self._settings, manifest))

    async def build(self, manifest: Manifest) -> None:
        """Make sure that the networks of a version which is held are there and intact."""
        for mode in modes_to_prepare(self._settings, manifest):
            try:
                await self._derived.get(network(manifest.graph_part, mode), Priority.URGENT)
            except Exception as error:
                if is_bug(error):
                    log.exception("Building the routing network for %s failed", mode)
                raise Unavailable(
                    f"its routing network for {mode} (--routing-modes) could not be built: "
                    f"{known(error)}"
                ) from None

    async def wait_for_workers(self, manifest: Manifest, is_next: Callable[[], bool]) -> None:
        """Workers warm up for the next version only, so wait only while this one is it."""
        root, name = workers_path(self._settings.data), warm_name(self._entry, manifest)

        def are_warm() -> bool:
            sweep(root)
            return all((folder / name).exists() for folder in root.iterdir())

        deadline = now() + _WARM_UP_SECONDS
        while is_next() and not await asyncio.to_thread(are_warm):
            if now() > deadline:
                log.warning("A worker is not ready to route after %d s", _WARM_UP_SECONDS)
                return
            await asyncio.sleep(_LOOK_SECONDS)
