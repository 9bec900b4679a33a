"""Making one consumer's calls, in the order that it was promised."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from functools import partial

from graphium.errors import Unavailable, is_bug
from graphium.fleet.messages import ConsumerStatus, as_reason
from graphium.models.layers import LogHead
from graphium.util.progress import Progress
from satellite_server.clock import now
from satellite_server.consumers.base import Consumer, Delivery, Printing, Resettable
from satellite_server.retries import Failures, wait_for_wake

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Goal:
    """Where a consumer should be."""

    deliveries: dict[str, Delivery]
    """By version, all that it should keep."""
    heads: dict[str, LogHead]
    """How far the layers of those versions have come."""
    epoch: int
    current: str | None
    """None while it may not switch."""
    may_drop: bool


class Driver:
    def __init__(
        self, consumer: Consumer, goal: Callable[["Driver"], Goal], changed: Callable[[], None]
    ) -> None:
        self.staged: set[str] = set()
        self.settled_on: str | None = None
        """The version that the consumer is known to serve. A failed switch leaves that open."""
        self.wake = asyncio.Event()
        self.failures = Failures()
        self._consumer = consumer
        self._goal = partial(goal, self)
        self._changed = changed
        self._switched: str | None = None
        self._switched_at = 0.0
        self._refreshed: dict[str, LogHead] = {}
        self._kept: set[str] | None = None
        self._staging: Delivery | None = None
        self._dropping = asyncio.Lock()

    def readiness(self, current: str | None) -> ConsumerStatus:
        consumer = self._consumer
        return ConsumerStatus(
            name=as_reason(consumer.name),
            current=self._switched,
            behind=current not in (None, self.settled_on),
            staged=sorted(self.staged),
            error=as_reason("; ".join(self.failures.reasons.values())) or None,
            output=consumer.output if isinstance(consumer, Printing) else [],
        )

    async def stage(self, delivery: Delivery, progress: Progress) -> None:
        version = delivery.version
        async with self._dropping:
            self._staging = delivery
            if self._kept is not None:
                self._kept.add(version)
        try:
            await self._consumer.stage(delivery, progress)
        except BaseException as error:
            self.staged.discard(version)
            if not isinstance(error, Exception):
                raise
            raise Unavailable(f"{self._consumer.name}: {_text(error)}") from error
        finally:
            self._staging = None
        self.staged.add(version)
        self._refreshed.pop(version, None)
        if self.settled_on == version:  # what it serves may have been made anew
            self.settled_on = None
        self._changed()

    def may_have(self, version: str) -> bool:
        """What the consumer has from before a start is unknown until it is told what to keep."""
        return self._kept is None or version in self._kept

    def forget_all_but(self, versions: Collection[str]) -> None:
        self.staged.intersection_update(versions)

    async def step(self) -> float:
        """Make the most urgent call, or wait until there is one."""
        self.wake.clear()
        calls = self._calls(self._goal())
        for needless in self.failures.reasons.keys() - calls.keys():
            self.failures.forget(needless)
            self._changed()
        what = next(filter(self.failures.is_due, calls), None)
        if what is None:
            await wait_for_wake(self.wake)
            return 0
        try:
            await calls[what]()
            self.failures.forget(what)
        except Exception as error:
            if self.failures.add(what, reason := f"{what} failed: {_text(error)}"):
                name = self._consumer.name
                log.warning("%s: %s", name, as_reason(reason), exc_info=is_bug(error))
        self._changed()
        return 0

    def _calls(self, goal: Goal) -> dict[str, Callable[[], Awaitable[None]]]:
        calls: dict[str, Callable[[], Awaitable[None]]] = {}
        if goal.current and goal.current in self.staged and goal.current != self.settled_on:
            delivery = goal.deliveries[goal.current]
            calls[f"the switch to {goal.current}"] = partial(self._switch, delivery, goal.epoch)
        elif goal.current and goal.current in self.staged and self._is_recheck_due():
            delivery = goal.deliveries[goal.current]
            calls[f"checking {goal.current}"] = partial(self._recheck, delivery, goal.epoch)
        staging = {self._staging.version: self._staging} if self._staging else {}
        kept = staging | goal.deliveries
        if goal.may_drop and kept.keys() != self._kept:
            calls["dropping old versions"] = partial(self._keep, kept)
        # Those that lag the most come first, so that a busy feed starves none.
        for version in sorted(goal.heads, key=lambda v: self._refreshed.get(v, LogHead()).seq):
            if version in self.staged and goal.heads[version] != self._refreshed.get(version):
                refresh = partial(self._refresh, goal.deliveries[version], goal.heads[version])
                calls[f"refreshing the layers of {version}"] = refresh
        return calls

    async def _switch(self, delivery: Delivery, epoch: int) -> None:
        self.settled_on = None
        await self._recheck(delivery, epoch)
        self.settled_on = self._switched = delivery.version
        log.info("%s: switched %s to %s", self._consumer.name, delivery.graph, delivery.version)

    def _is_recheck_due(self) -> bool:
        consumer, seconds = self._consumer, now() - self._switched_at
        return isinstance(consumer, Resettable) and seconds >= consumer.recheck_seconds

    async def _recheck(self, delivery: Delivery, epoch: int) -> None:
        await self._consumer.switch(delivery, epoch)
        self._switched_at = now()

    async def _refresh(self, delivery: Delivery, head: LogHead) -> None:
        await self._consumer.refresh(delivery)
        self._refreshed[delivery.version] = head

    async def _keep(self, kept: dict[str, Delivery]) -> None:
        async with self._dropping:  # no other version's stage begins meanwhile
            self.forget_all_but(kept)
            self._refreshed = {v: head for v, head in self._refreshed.items() if v in kept}
            await self._consumer.keep(list(kept.values()))
            self._kept = set(kept)


def _text(error: Exception) -> str:
    return str(error) or type(error).__name__
