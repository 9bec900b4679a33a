"""A graph's thresholds and reference routes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field

from graphium.models.base import Model, Name
from graphium.routing.request import MAX_POINTS, Mode

MAX_ROUTES = 200

Percent = Annotated[float, Field(ge=0, le=100)]
_Longitude = Annotated[float, Field(ge=-180, le=180)]
_Latitude = Annotated[float, Field(ge=-90, le=90)]


class Thresholds(Model):
    """The most that passes, in percent. None turns a check off."""

    model_config = ConfigDict(extra="forbid")  # a misspelt name must not leave the default in force

    length_lost: Percent | None = 1
    roads_gone: Percent | None = 10
    roads_displaced: Percent | None = 0
    restrictions_lost: Percent | None = 1
    network_left: Percent | None = 1
    network_closed: Percent | None = 5
    route_longer: Annotated[float, Field(ge=0, le=10_000)] | None = 20
    records_orphaned: Percent | None = 5
    view_lost: Percent | None = 10
    input_cut: Percent | None = 20
    edit_conflict: Percent | None = 0


NetworkFiles = Mapping[Mode, Path]
"""A version's routing networks. That of another mode is built in memory when a route needs it."""


class ReferenceRoute(Model):
    """A trip that must stay possible, and about as short."""

    model_config = ConfigDict(extra="forbid")

    name: Name
    points: Annotated[
        list[tuple[_Longitude, _Latitude]], Field(min_length=2, max_length=MAX_POINTS)
    ]
    mode: Mode = Mode.CAR


class CheckSettings(Model):
    thresholds: Thresholds = Thresholds()
    routes: list[ReferenceRoute] = Field(default_factory=list)
