"""What the central stores about one graph's fleet. Times are seconds since 1970."""

from enum import StrEnum

from pydantic import Field

from graphium.fleet.messages import Phase, Readiness
from graphium.models.base import Model
from graphium.models.layers import LogHead
from graphium.models.versions import State

CENTRAL = ""
"""The central counts as a group without members, under a name that no other can have."""


class Timing(Model):
    """The central's deadlines, in seconds."""

    check: float = 60
    """For a vote in check, counted from the member's last progress."""
    hold: float = 3
    lease_margin: float = 2
    """Added to a lease for the difference between clocks."""


class Group(Model):
    """Members that switch together."""

    history: list[str] = Field(default_factory=list)
    """The activated versions, oldest first. A rollback takes the last one off."""
    published: list[str] = Field(default_factory=list)
    """What members hold. It includes the history."""
    lease: float | None = None

    @property
    def current(self) -> str | None:
        return self.history[-1] if self.history else None

    @property
    def previous(self) -> str | None:
        return self.history[-2] if len(self.history) > 1 else None


class Kind(StrEnum):
    ACTIVATION = "activation"
    ROLLBACK = "rollback"
    REPAIR = "repair"


class Activation(Model):
    """An attempt to move some groups to a version."""

    id: str
    kind: Kind
    version: str
    group: str | None = None
    """The one group that the request named, if any."""
    groups: list[str]
    """The groups that move."""
    phase: Phase
    since: float
    """When the phase began."""
    deadline: float | None = None
    """When the first missing vote becomes overdue."""


class Culprit(Model):
    """A member that stopped an activation."""

    member: str
    name: str
    reason: str


class Outcome(Model):
    """How an activation ended."""

    activation: Activation
    refusal: str | None = None
    """Why it did not commit."""
    culprits: list[Culprit] = Field(default_factory=list)
    """The first few."""


class Recovery(Model):
    """What has become of the writes to layers that members hold and the central's log lacks."""

    lost: dict[str, LogHead] = Field(default_factory=dict)
    """By view, the last such write, until it is settled."""
    settled: dict[str, LogHead] = Field(default_factory=dict)
    """By view, the write up to which they were recovered or dropped."""
    asked: str | None = None
    """The member that is to send its records."""
    obstacle: str | None = None
    """Why the records that were sent last could not all be recovered."""


class Fleet(Model):
    epoch: int = 1
    """Raised by every change to any member's plan."""
    tag: str = ""
    """The epoch's tag. Whoever stores a raised epoch draws a new one."""
    groups: dict[str, Group] = Field(default_factory=lambda: {CENTRAL: Group()})
    states: dict[str, State] = Field(default_factory=dict)
    """Of the versions that were published and are not deleted."""
    activation: Activation | None = None
    outcome: Outcome | None = None
    diverged: bool = False
    """A member has shown history that this central lacks."""
    recovery: Recovery = Recovery()

    @property
    def central(self) -> Group:
        return self.groups[CENTRAL]

    @property
    def repairing(self) -> bool:
        return self.activation is not None and self.activation.kind is Kind.REPAIR

    def replanned(self, **changes: object) -> "Fleet":
        """Return a changed fleet in its next epoch."""
        return self.replace(epoch=self.epoch + 1, **changes)

    def state_of(self, version: str) -> State:
        state = self.states.get(version, State.INITIAL)
        if self.activation and self.activation.version == version and state is not State.ACTIVE:
            return State.ACTIVATING
        return state


class Run(Model):
    """The serials between which one process is known to have been alive."""

    first: int
    heard: int = 0
    number: int = 0


class Member(Model):
    """One subscription of one satellite."""

    id: str
    name: str
    group: str
    view: str
    """The name that it subscribed to: the graph's own, or that of a view."""
    account: str
    lease: float | None = None
    joined: float = 0
    contact: float
    progressed: float = 0
    """When it last got further with its versions."""
    readiness: Readiness = Field(Readiness(), alias="standing")
    highest_epoch: int = 0
    agreed: int = 0
    """The last epoch for which it voted yes."""
    refused: int = 0
    """The last epoch for which it voted no."""
    refusal: str = ""
    serial: int = 0
    runs: dict[str, Run] = Field(default_factory=dict)
    """Its last few runs, in the order of their last contact."""
    cloned: bool = False
    protocol: int = 1
    log: LogHead = LogHead()
    """The last write to the layers that it holds."""
    log_is_lost: bool = False
    """The central's log lacks that write."""

    @property
    def label(self) -> str:
        return f"{self.name} (member {self.id[:8]} of group {self.group})"
