"""What a satellite and the central say to each other."""

from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from graphium.models.base import Model, Name
from graphium.models.layers import LogHead
from graphium.models.versions import Manifest, Metadata

PROTOCOL = 2
"""What this release speaks. A message without a protocol version has version 1."""

MAX_WAIT = 25.0
"""The seconds for which the central may keep a sync open."""

MAX_REASON_LENGTH = 500
MAX_OUTPUT_LENGTH = 2000

Token = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{1,64}$")]
Counter = Annotated[int, Field(ge=0, le=2**53)]
Reason = Annotated[
    str, StringConstraints(max_length=MAX_REASON_LENGTH, pattern=r"^[^\x00-\x1f\x7f]*$")
]


def _require_spoken(protocol: int) -> int:
    if protocol > PROTOCOL:
        raise ValueError(f"the central speaks version {PROTOCOL}, not {protocol}: upgrade it first")
    return protocol


ProtocolVersion = Annotated[int, Field(ge=1), AfterValidator(_require_spoken)]


def as_reason(text: str) -> str:
    """Make any text fit into a report: one line, of limited length."""
    return "".join(char if char.isprintable() else " " for char in text[:MAX_REASON_LENGTH])


class Phase(StrEnum):
    IDLE = "idle"
    CHECK = "check"
    """Members verify the next version and vote, while they go on serving."""
    HOLD = "hold"
    """Members make reads of the current version wait, and vote."""


class Release(Model):
    """A version as a member should hold it."""

    metadata: Metadata
    manifest: Manifest

    def is_like(self, other: "Release") -> bool:
        """Tell whether they differ at most in their state."""
        return (self.metadata.id, self.manifest) == (other.metadata.id, other.manifest)


class Plan(Model):
    """All that a member should have and do. It replaces every plan of a lower epoch."""

    member: str
    epoch: int
    tag: str
    """Drawn at random for each epoch, so that a central can tell that it has lost history."""
    phase: Phase = Phase.IDLE
    current: str | None = None
    next: str | None = None
    activation: str | None = None
    """Stays the same from the first check to the last hold of one attempt."""
    keep: dict[Name, Release] = Field(default_factory=dict)
    """By version, in the order of publication."""
    live: list[Name] = Field(default_factory=list)
    """The kept versions whose layers the member follows."""
    log: LogHead = LogHead()
    """The last write to the layers when the plan was sent. Later writes do not raise the epoch."""
    lease: float | None = None


class Joining(Model):
    """Who a member is."""

    name: Name
    """Only a label: two members may share it."""
    group: Name
    protocol: ProtocolVersion = 1


class Identity(Joining):
    """All that a central needs to record a member that it has lost."""

    model_config = ConfigDict(from_attributes=True)

    lease: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """As in the member's stored plan, which may differ from its group's present lease."""


class Activity(Model):
    """What a member is doing to get a version ready."""

    version: Name
    step: Reason
    share: Annotated[float, Field(ge=0, le=1)] | None = None
    seconds: Counter | None = None
    """For how long the version has been staging."""


class Output(Model):
    """The end of what a hook's command has printed."""

    step: Name
    version: Name
    text: Annotated[str, StringConstraints(max_length=MAX_OUTPUT_LENGTH)]
    failed: bool = False


class ConsumerStatus(Model):
    """How far another system has followed a member."""

    name: Reason
    current: Name | None = None
    """The version of its last successful switch, since the member started."""
    behind: bool = False
    """It is not known to serve the plan's current version."""
    staged: list[Name] = Field(default_factory=list)
    error: Reason | None = None
    """A failed stage is among the member's errors instead."""
    output: list[Output] = Field(default_factory=list, max_length=2)


class Readiness(Model):
    """What a member has, as of the plan that it has stored."""

    epoch: Counter = 0
    tag: Token = "0"
    vote: bool | None = None
    """On the plan's phase. None until the member knows."""
    ready: list[Name] = Field(default_factory=list)
    errors: dict[Name, Reason] = Field(default_factory=dict)
    """Why versions are not ready."""
    fault: Reason | None = None
    """What keeps the member from storing a newer plan."""
    layer_error: Reason | None = None
    """What keeps it from following the writes to the layers."""
    activity: Activity | None = None
    consumers: list[ConsumerStatus] = Field(default_factory=list, max_length=8)


class Report(Model):
    """The body of a sync."""

    identity: Identity
    readiness: Readiness = Field(alias="standing")
    run: Token
    """Drawn at random whenever a process starts to sync."""
    number: Counter
    """Counts the run's reports, so that a late one does not replace a newer one."""
    heard: Counter = 0
    """The serial of the run's last answer."""
    log: LogHead = LogHead()
    """The last write to the layers that it has heard of. Another ends the wait."""
    held: LogHead | None = None
    """The last write to the layers that it has on its disk."""
    wait: Annotated[float, Field(ge=0, le=MAX_WAIT)] = 0


class LayerRequest(LogHead):
    """Asks for what has happened to a version's layers since a place in the log."""

    protocol: ProtocolVersion = 1
    whole: bool = False
    """Send all records, as those that the member holds were chosen for another protocol."""
    base: Annotated[str, Field(max_length=64)] = ""
    """The member starts from its copy of this store of another version, which is at that place."""


class Answer(Model):
    """The reply to a sync."""

    serial: int
    """Counts the member's syncs across all runs. Two runs that both hear some are clones."""
    log: LogHead = LogHead()
    plan: Plan | None = None
    """Left out while the member's stored plan is the newest."""
