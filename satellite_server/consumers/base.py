"""Other systems that follow a subscription's versions, such as a routing engine or a database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from graphium.fleet.messages import Output
from graphium.models.versions import Metadata, Part
from graphium.util.progress import Progress


@dataclass(frozen=True)
class Delivery:
    """A version whose files the satellite holds and has verified."""

    graph: str
    """The name under which this satellite serves it."""
    metadata: Metadata
    digest: str
    """Of its segments. Two versions may share one."""
    segments: Path
    """The copy that `Unpacked` opens."""
    layer_store: Path | None
    """The folder that `LayerStore.open` reads, or None while the graph has no layers."""
    attachments: Path
    """The version's folder, with each attachment under its name."""
    parts: Mapping[str, Part] = field(default_factory=dict)
    """The attachments, by name."""

    @property
    def version(self) -> str:
        return self.metadata.version


class Consumer(Protocol):
    """Follows one subscription. Any call may be repeated, or cancelled part of the way through.

    An exception's text goes into the fleet's status, so it must hold no secret, and the call is
    made again after a pause. Calls run on the event loop that also serves reads, and must not
    block it. `switch`, `refresh` and `keep` come one at a time, but a `stage` may run beside them.
    """

    @property
    def name(self) -> str:
        """What the fleet's status calls it."""

    async def stage(self, delivery: Delivery, progress: Progress) -> None:
        """Do the slow work, unseen by readers. A live version is not ready before this returns.

        It is called again after each start and in each check, so it should return at once if its
        work is still there. An activation waits for as long as it runs.
        """

    async def switch(self, delivery: Delivery, epoch: int) -> None:
        """Serve a staged version, which has been committed. Versions may be skipped.

        It is called again after each start. Epochs never fall within one subscription.
        """

    async def refresh(self, delivery: Delivery) -> None:
        """Take over a staged version's layers, which may have changed since the last call."""

    async def keep(self, deliveries: Sequence[Delivery]) -> None:
        """Drop what was staged for all other versions.

        These include the one that was switched to last, and any that is being staged.
        """


@runtime_checkable
class Resettable(Protocol):
    """A consumer whose system can be restored or emptied without the satellite's knowledge."""

    @property
    def recheck_seconds(self) -> float:
        """How often its `switch` to the current version is repeated, to put that right."""


@runtime_checkable
class Printing(Protocol):
    """A consumer that has output for the fleet's status."""

    @property
    def output(self) -> list[Output]: ...
