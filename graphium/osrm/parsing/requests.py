"""What each of OSRM's services is asked, read from the text of a URL."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from graphium.errors import OsrmError, TooLarge
from graphium.models.modes import MODE_NAMES, Mode, find_mode
from graphium.osrm.parsing.values import flag, indices, number, whole_number, word, words
from graphium.routing.request import MAX_CELLS

MAX_ALTERNATIVES = 3
MAX_NEAREST = 100

PROFILES = MODE_NAMES
GEOMETRIES = ("polyline", "polyline6", "geojson")
OVERVIEWS = ("simplified", "full", "false", "by_legs")
ANNOTATIONS = ("duration", "distance", "speed", "weight", "nodes", "datasources")

Query = Mapping[str, str]


def parse_profile(name: str) -> Mode:
    if (mode := find_mode(name)) is None:
        known = ", ".join(PROFILES)
        raise OsrmError(
            f"there is no profile {name[:30]!r}. These are known: {known}", "InvalidUrl"
        )
    return mode


@dataclass(frozen=True)
class RouteRequest:
    alternatives: int
    steps: bool
    annotations: tuple[str, ...]
    geometries: str
    overview: str
    continue_straight: bool | None
    """None leaves it to the mode."""
    waypoints: list[int]
    """The coordinates at which legs begin and end."""

    @classmethod
    def parse(cls, query: Query, count: int) -> Self:
        if count < 2:
            raise OsrmError("a route needs at least 2 coordinates", "InvalidOptions")
        waypoints = indices(query, "waypoints", count)
        is_rising = all(before < after for before, after in pairwise(waypoints))
        if not (is_rising and waypoints[0] == 0 and waypoints[-1] == count - 1):
            raise OsrmError(f"waypoints must rise from 0 to {count - 1}", "InvalidValue")
        annotations = words(query, "annotations", ("false", "true", *ANNOTATIONS))
        straight = word(query, "continue_straight", ("default", "true", "false"))
        return cls(
            alternatives=_alternatives(query),
            steps=flag(query, "steps", default=False),
            annotations=tuple(name for name in ANNOTATIONS if annotations & {name, "true"}),
            geometries=word(query, "geometries", GEOMETRIES),
            overview=word(query, "overview", OVERVIEWS),
            continue_straight=None if straight == "default" else straight == "true",
            waypoints=waypoints,
        )


@dataclass(frozen=True)
class OsrmTableRequest:
    sources: list[int]
    destinations: list[int]
    annotations: set[str]
    fallback_speed: float | None
    """In metres a second."""
    fallback_coordinate: str
    scale_factor: float

    @classmethod
    def parse(cls, query: Query, count: int) -> Self:
        if count < 2:
            raise OsrmError("a table needs at least 2 coordinates", "InvalidOptions")
        sources, destinations = (indices(query, key, count) for key in ("sources", "destinations"))
        if (cells := len(sources) * len(destinations)) > MAX_CELLS:
            raise TooLarge(f"a table may have at most {MAX_CELLS:,} cells, not {cells:,}")
        return cls(
            sources=sources,
            destinations=destinations,
            annotations=words(query, "annotations", ("duration", "distance")),
            fallback_speed=_positive(query, "fallback_speed"),
            fallback_coordinate=word(query, "fallback_coordinate", ("input", "snapped")),
            scale_factor=_positive(query, "scale_factor") or 1,
        )


@dataclass(frozen=True)
class NearestRequest:
    number: int

    @classmethod
    def parse(cls, query: Query, count: int) -> Self:
        if count != 1:
            raise OsrmError(f"nearest takes one coordinate, not {count}", "InvalidOptions")
        wanted = whole_number("number", query.get("number") or "1")
        if wanted < 1:
            raise OsrmError("number must be 1 or more", "InvalidOptions")
        if wanted > MAX_NEAREST:
            raise TooLarge(f"number may be at most {MAX_NEAREST}, not {wanted}")
        return cls(wanted)


def _alternatives(query: Query) -> int:
    text = query.get("alternatives", "").strip()
    if not re.fullmatch(r"\d+", text):
        return int(flag(query, "alternatives", default=False))
    if (wanted := whole_number("alternatives", text)) > MAX_ALTERNATIVES:
        raise TooLarge(f"alternatives may be at most {MAX_ALTERNATIVES}, not {wanted}")
    return wanted


def _positive(query: Query, name: str) -> float | None:
    if not query.get(name):
        return None
    if not 1e-6 <= (value := number(name, query[name])) <= 1e6:
        raise OsrmError(f"{name} must be more than 0: from 0.000001 to 1000000", "InvalidOptions")
    return value
