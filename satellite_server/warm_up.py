"""Getting one worker ready to route on the current and the next versions, before anyone asks."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from graphium.errors import NotFound, Unavailable, is_bug
from graphium.fleet.messages import Release
from graphium.server.networks import network
from graphium.server.routers import Routers
from graphium.server.versions import VersionSource
from graphium.server.worker import repeat
from graphium.store.folders import scratch
from satellite_server.downloads.networks import modes_to_prepare, warm_name, workers_path
from satellite_server.settings import SatelliteSettings
from satellite_server.subscriptions import Subscriptions, SubscriptionState

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.1


class WarmUp:
    """The worker that syncs builds the networks, and votes once all workers have warmed up."""

    def __init__(
        self,
        settings: SatelliteSettings,
        subscriptions: Subscriptions,
        source: VersionSource,
        routers: Routers,
    ) -> None:
        self._settings = settings
        self._subscriptions = subscriptions
        self._source = source
        self._routers = routers
        self._warm: set[str] = set()

    async def run(self) -> None:
        with scratch(workers_path(self._settings.data)) as folder:
            await repeat("Getting ready to route", partial(self._step, folder))

    async def _step(self, folder: Path) -> float:
        wanted = {warm_name(entry, each.manifest): (entry, each) for entry, each in self._wanted()}
        for name in self._warm - wanted.keys():
            (folder / name).unlink(missing_ok=True)
            self._warm.remove(name)
        for name, (entry, release) in wanted.items():
            if name not in self._warm and await self._try(entry, release):
                (folder / name).touch()
                self._warm.add(name)
        return _LOOK_SECONDS

    def _wanted(self) -> Iterator[tuple[SubscriptionState, Release]]:
        for entry in self._subscriptions.all():
            if plan := entry.member_state.plan:
                yield from ((entry, plan.keep[name]) for name in (plan.current, plan.next) if name)

    async def _try(self, entry: SubscriptionState, release: Release) -> bool:
        """Return False if it is too early. Failing only makes the first route slower."""
        manifest, name = release.manifest, release.metadata.version
        modes, cache = modes_to_prepare(self._settings, manifest), self._source.derived.folder
        files = (cache / network(manifest.graph_part, mode).file_name for mode in modes)
        if not all(map(Path.exists, files)):
            return False
        try:
            version = await self._source.version(entry.subscription.graph, name)
            for mode in modes:
                await self._routers.warm_up(version, mode)
        except (NotFound, Unavailable):
            return False
        except Exception as error:
            log.warning("Getting ready to route on %s: %s", name, error, exc_info=is_bug(error))
        return True
