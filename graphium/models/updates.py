"""What the central knows of a graph's updates. Times are milliseconds since 1970."""

from typing import Annotated

from pydantic import Field

from graphium.models.base import Model, Name

MAX_MESSAGE = 2000


class UpdateReport(Model):
    """How one run of `update` ended. Every reader of the graph sees it."""

    failed: bool
    message: Annotated[str, Field(max_length=MAX_MESSAGE)]
    version: Name | None = None


class UpdateRun(UpdateReport):
    time: int
    account: str


class HeldBack(Model):
    """A version that the checks have refused."""

    version: str
    time: int
    failures: list[str]


class UpdateStatus(Model):
    last_success: UpdateRun | None = None
    last_failure: UpdateRun | None = None
    failing: bool = False
    """The last run that ended has failed."""
    unfinished_since: int | None = None
    """The first start that no end has followed. That run goes on, or was killed."""

    def after_start(self, time: int) -> "UpdateStatus":
        return self.replace(unfinished_since=self.unfinished_since or time)

    def after(self, run: UpdateRun) -> "UpdateStatus":
        ended = self.replace(failing=run.failed, unfinished_since=None)
        return ended.replace(last_failure=run) if run.failed else ended.replace(last_success=run)
