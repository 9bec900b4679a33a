"""The API's values beside versions and fleets. Times are milliseconds since 1970."""

from enum import StrEnum
from typing import Annotated

from pydantic import ConfigDict, Field

from graphium.errors import GraphiumError, named
from graphium.models.base import Model, Name


class Problem(Model):
    """The body of every error reply."""

    exception: str
    message: str

    def error(self) -> GraphiumError:
        return (named(self.exception) or GraphiumError)(self.message)


class JobState(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Job(Model):
    """Work that outlives the request that started it."""

    id: str
    kind: str
    graph: str
    version: str | None = None
    account: str
    started: int
    state: JobState = JobState.RUNNING
    step: str | None = None
    share: float | None = None
    problem: Problem | None = None
    known_digest: str | None = None
    """That of an import's rows, if it made no version because an earlier one has them."""

    def raise_if_failed(self) -> None:
        if self.problem:
            raise self.problem.error()


class ViewDefinition(Model):
    model_config = ConfigDict(extra="forbid")  # a misspelt filter must not select everything

    where: str | None = None
    """A CQL2 filter on fields and tags."""
    area: str | None = None
    """GeoJSON, the text of a .poly file, or "west,south,east,north"."""


class View(ViewDefinition):
    """A named subset of a graph. Its definition never changes."""

    name: Name
    graph: Name


class Retention(Model):
    keep: Annotated[int, Field(ge=1, le=1_000_000)] | None
    """How many of the newest versions to keep, or None for all."""


class GroupSettings(Model):
    lease: Annotated[float, Field(ge=1, le=86_400)] | None
    """The seconds for which a member serves without the central, or None for no limit."""


class AuditEntry(Model):
    id: int
    time: int
    account: str
    action: str
    graph: str | None = None
    version: str | None = None
    detail: str | None = None


class GraphStatus(Model):
    graph: str
    original_graph: str
    version_last_imported: str | None
    version_currently_active: str | None


class ServerStatus(Model):
    server_name: str
    role: str
    """"central" or "satellite"."""
    graph_statuses: list[GraphStatus] = Field(default_factory=list)
    running_imports: int = 0


class SubscriptionStatus(Model):
    """A satellite's subscription, without its password."""

    server_name: str
    view_name: str
    """The name under which the satellite serves the graph."""
    url: str
    timestamp: int
    subscription_group_name: str
    central_graph: str
    """The name of the graph or view on the central."""
    member: str
    current: str | None
    problem: str | None
    """Why the satellite cannot serve the current version or reach the central."""
