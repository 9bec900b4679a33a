"""What the checks say of a version."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Self

from pydantic import Field

from graphium.models.base import Model
from graphium.models.diff import DiffSummary
from graphium.models.suspects import NewSuspects

MAX_PLACES = 10


class Check(StrEnum):
    """Each has the threshold of the same name."""

    LENGTH_LOST = "length-lost"
    ROADS_GONE = "roads-gone"
    ROADS_DISPLACED = "roads-displaced"
    RESTRICTIONS_LOST = "restrictions-lost"
    NETWORK_LEFT = "network-left"
    NETWORK_CLOSED = "network-closed"
    ROUTE_LONGER = "route-longer"
    RECORDS_ORPHANED = "records-orphaned"
    VIEW_LOST = "view-lost"
    INPUT_CUT = "input-cut"
    EDIT_CONFLICT = "edit-conflict"

    @property
    def field(self) -> str:
        return self.name.lower()


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class Place(Model):
    """Where to look, on the version that was compared with."""

    segment_id: int
    way_id: int | None
    lon: float
    lat: float
    name: str | None = None
    """That of the street."""

    def __str__(self) -> str:
        way = "" if self.way_id is None else f"way {self.way_id}, "
        street = f"{self.name}, " if self.name else ""
        return f"{street}{way}segment {self.segment_id}, at {self.lon},{self.lat}"


class Verdict(Model):
    check: Check
    subject: str | None = None
    """The route, layer or view that it is about."""
    outcome: Outcome
    value: float | None = None
    """In percent, like the threshold. A skipped check and a broken route have none."""
    threshold: float | None = None
    message: str
    places: list[Place] = Field(default_factory=list)
    """The most telling first."""

    @classmethod
    def measured(
        cls, check: Check, value: float, threshold: float, message: str, places: Iterable[Place]
    ) -> Self:
        return cls(
            check=check,
            outcome=Outcome.FAILED if value > threshold else Outcome.PASSED,
            value=float(f"{value:.4g}"),
            threshold=float(f"{threshold:.4g}"),
            message=message,
            places=list(places),
        )

    @classmethod
    def skipped(cls, check: Check, reason: str) -> Self:
        return cls(check=check, outcome=Outcome.SKIPPED, message=reason)

    @classmethod
    def turned_off(cls, check: Check) -> Self:
        return cls.skipped(check, "it is turned off")

    @property
    def title(self) -> str:
        return f"{self.check} {self.subject}" if self.subject else self.check

    def __str__(self) -> str:
        figures = "" if self.value is None else f" is {self.value:g}%, limit {self.threshold:g}%"
        where = f" (see {self.places[0]})" if self.places else ""
        return f"{self.title}{figures}: {self.message}{where}"


class Assessment(Model):
    """How a version compares with the current one."""

    version: str
    against: str | None = None
    """None if there was nothing to compare with, and so most checks are skipped."""
    changes: DiffSummary | None = None
    verdicts: list[Verdict]
    new_suspects: NewSuspects | None = None
    forced: str | None = None
    """What stood against the version when it was published by force, whatever is found today."""

    @property
    def failures(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.outcome is Outcome.FAILED]
