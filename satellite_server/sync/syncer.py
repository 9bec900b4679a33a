"""The one worker that talks to centrals: a follower for each subscription, and pending leaves."""

import asyncio
import shutil
from contextlib import ExitStack, aclosing, suppress
from functools import partial

from graphium.errors import GraphiumError
from graphium.fleet.member_state import Start
from graphium.server.derived import DerivedFiles
from graphium.server.worker import Worker
from graphium.store.folders import locked, sweep
from satellite_server.central_client import CentralClient
from satellite_server.settings import SatelliteSettings
from satellite_server.subscriptions import Subscription, Subscriptions, SubscriptionState
from satellite_server.sync.follower import Follower
from satellite_server.sync.password_file import PasswordFile


class Syncer:
    def __init__(
        self,
        settings: SatelliteSettings,
        start: Start,
        subscriptions: Subscriptions,
        worker: Worker,
        derived: DerivedFiles,
    ) -> None:
        self._settings = settings
        self._new_follower = partial(Follower, settings, start, subscriptions, derived)
        self._subscriptions = subscriptions
        self._worker = worker
        self._folder = settings.data / "graphs"
        self._lock = ExitStack()  # held until the process ends
        self._followers: dict[str, tuple[Follower, asyncio.Task[None]]] = {}
        self._tidy = False

    async def run(self) -> None:
        """Wait until no other worker syncs, then do so."""
        self._folder.mkdir(exist_ok=True)
        while True:
            with suppress(BlockingIOError):
                self._lock.enter_context(locked(self._folder, wait=False))
                break
            await asyncio.sleep(0.2)
        self._worker.repeat("Reading the subscriptions", self._match_subscriptions)
        self._worker.repeat("Leaving", self._send_leaves)
        password_file = PasswordFile(self._settings, self._subscriptions)
        self._worker.repeat("Taking the central's password from its file", password_file.step)

    async def _match_subscriptions(self) -> float:
        """A new password does not interrupt a follower's downloads, hooks or votes."""
        entries = self._subscriptions.all()
        for id in self._followers.keys() - {entry.id for entry in entries}:
            (_, task), self._tidy = self._followers.pop(id), False
            task.cancel()
            await asyncio.wait([task])
        for entry in entries:
            if entry.id in self._followers:
                self._followers[entry.id][0].use_login_of(entry.subscription)
            else:
                follower = self._new_follower(entry)
                self._followers[entry.id] = follower, self._worker.spawn(follower.run())
        if not self._tidy:
            await asyncio.to_thread(self._remove_all_but, entries)
            self._tidy = True
        return 0.1

    def _remove_all_but(self, entries: list[SubscriptionState]) -> None:
        data, ids = self._settings.data, {entry.id for entry in entries}
        graphs = {entry.subscription.graph for entry in entries}
        sweep(data / "work")
        for kind, kept in {"graphs": ids, "layers": ids, "staged": ids, "versions": graphs}.items():
            for folder in data.glob(f"{kind}/*"):
                if folder.name not in kept:
                    shutil.rmtree(folder, ignore_errors=True)

    async def _send_leaves(self) -> float:
        for member, subscription in self._subscriptions.departures().items():
            await leave(self._subscriptions, subscription, member)
        return 2


async def leave(subscriptions: Subscriptions, subscription: Subscription, member: str) -> None:
    """Tell the central that a member has left. If that fails, the syncer keeps trying."""
    with suppress(GraphiumError):
        async with aclosing(CentralClient(subscription)) as client:
            await client.leave(member)
        await asyncio.to_thread(subscriptions.confirm_departure, member)
