"""What servers and clients say about layers. The records themselves are in `graphium.layers`."""

import secrets
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from graphium.models.base import Model
from graphium.models.versions import Part

CLOSURES, SPEEDS = "closures", "speeds"
"""The two layers that routing reads."""

RECORD_ID = "^[0-7][0-9a-fA-F]{15}$"


class LogHead(Model):
    """A place in a graph's log of writes. The random token tells a restored log from a lost one."""

    seq: Annotated[int, Field(ge=0, le=2**53)] = 0
    token: Annotated[str, Field(pattern=r"^[0-9a-f]{0,64}$")] = ""
    """16 random digits, and then the time of the write if that is known."""

    @property
    def time(self) -> int:
        """In microseconds since 1970, or 0."""
        return int(self.token[16:] or "0", 16)

    @property
    def order(self) -> tuple[int, int]:
        """Sorts writes, even those of a lost log among those of a restored one."""
        return self.time, self.seq

    def following(self, now: float) -> "LogHead":
        time = max(int(now * 1e6), self.time)
        return LogHead(seq=self.seq + 1, token=f"{secrets.token_hex(8)}{time:x}")


class WriteMode(StrEnum):
    ADD = "add"
    UPDATE = "update"
    """Erase what the layer has at the new records' places, then add them."""
    REPLACE = "replace"
    """Erase the whole layer, orphans included, then add."""
    ERASE = "erase"
    """Only erase what the layer has at the given places."""


class Written(Model):
    layer: str
    version: str
    """The version that the write's segment ids were taken to mean."""
    added: int
    erased: int | None = None
    """How many earlier records were erased in whole or in part, where that was counted."""
    unplaced: int | None = None
    """How many records found no road. Unless they were to be erased, they are kept as orphans."""
    ended: int | None = None
    """How many of the added closures or speeds have a period that is already over, if any."""
    encoding: str | None = None
    """That of a CSV, unless it is Unicode."""
    waits_for_repair: bool | None = None
    """True on a diverged graph, whose members get no writes."""


class Stretch(Model):
    """A part of a segment, in one direction or both, or the turn from it to another."""

    model_config = ConfigDict(extra="forbid")

    segment_id: Annotated[int, Field(ge=-(2**63), lt=2**63)]
    direction_tow: bool | None = None
    start_share: Annotated[float, Field(ge=0, le=1)] = 0
    end_share: Annotated[float, Field(ge=0, le=1)] = 1
    to_segment_id: Annotated[int, Field(ge=-(2**63), lt=2**63)] | None = None


class Candidate(Model):
    """Where a record that was not placed may belong."""

    stretches: list[Stretch]
    distance: float | None = None
    """From the record, in metres."""
    street: str | None = None


class NewPlace(Model):
    """Where an orphan belongs."""

    stretches: Annotated[list[Stretch], Field(max_length=10_000, default_factory=list)]
    candidate: Annotated[int, Field(ge=1)] | None = None
    """The number of one of its candidates, from 1."""

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if bool(self.stretches) == bool(self.candidate):
            raise ValueError("name either a candidate or a segment")
        return self


class Edit(Model):
    """What becomes of some records."""

    model_config = ConfigDict(extra="forbid")

    ids: Annotated[
        list[Annotated[str, Field(pattern=RECORD_ID)]], Field(min_length=1, max_length=10_000)
    ]
    """Each is a `graphiumRecord`, as the records are listed with `ids=true`."""
    fields: dict[str, Any] | None = None
    """The fields to set. One that is null is removed, and those that are left out stay."""
    erase: bool = False

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.fields is None) != self.erase:
            raise ValueError("either give fields or set erase")
        return self


class LayerChanges(Model):
    """How to bring a copy of a layer up to date."""

    revision: str
    """Ask with this as `since` the next time."""
    whole: bool
    """If true, `records` take the place of the whole copy."""
    segment_ids: list[int]
    """Otherwise they take the place of its records on these segments."""
    records: list[dict[str, Any]]


class LayerSummary(Model):
    name: str
    records: int
    """On this version, where a record that was split counts once for each piece."""


class Origin(Model):
    """A version that records were written against."""

    version: str
    part: Part | None = None
    """Its graph, until no record has to be carried from there."""
