"""The coordinates of a request to OSRM's services, and the options that all of them take."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import polyline

from graphium.errors import InvalidInput, OsrmError, TooLarge
from graphium.osrm.parsing.values import elements, flag, malformed, number, one_of, word
from graphium.routing.parameters import parse_exclude
from graphium.routing.request import (
    MAX_LOCATIONS,
    MAX_RADIUS_METRES,
    Location,
    Point,
    check_ranges,
    parse_point,
)

APPROACHES = ("unrestricted", "curb", "opposite")

_POLYLINE = re.compile(r"polyline(6?)\((.*)\)")
_ENCODED_POINTS = re.compile(r"(?:(?:[_-~]{0,6}[?-^]){2})+")


@dataclass(frozen=True)
class CommonOptions:
    locations: list[Location]
    hints: list[str]
    exclude: int
    generate_hints: bool
    skip_waypoints: bool

    @classmethod
    def parse(cls, coordinates: str, query: Mapping[str, str], most: int = MAX_LOCATIONS) -> Self:
        points = parse_coordinates(coordinates, most)
        bearings, radiuses, approaches, hints = (
            elements(query, name, len(points))
            for name in ("bearings", "radiuses", "approaches", "hints")
        )
        sides = [one_of("each of approaches", text, APPROACHES) for text in approaches]
        any_road = word(query, "snapping", ("default", "any")) == "any"
        return cls(
            locations=[
                Location(
                    *point,
                    radius=_radius(radius),
                    bearing=_bearing(bearing),
                    curb=side == "curb",
                    opposite=side == "opposite",
                    connected=not any_road,
                    any_road=any_road,
                )
                for point, radius, bearing, side in zip(
                    points, radiuses, bearings, sides, strict=True
                )
            ],
            hints=hints,
            exclude=_excluded(query.get("exclude", "")),
            generate_hints=flag(query, "generate_hints", default=True),
            skip_waypoints=flag(query, "skip_waypoints", default=False),
        )


def parse_coordinates(text: str, most: int = MAX_LOCATIONS) -> list[Point]:
    """Read `lon,lat;lon,lat`, `polyline(...)` or `polyline6(...)`, which `.json` may follow."""
    if text.endswith(".flatbuffers"):
        raise OsrmError("the format flatbuffers is not served: ask for json", "NotImplemented")
    text = text.removesuffix(".json")
    if match := _POLYLINE.fullmatch(text):
        if not _ENCODED_POINTS.fullmatch(match[2]):
            raise malformed("the polyline", "whole points in Google's encoding", match[2])
        decoded = polyline.decode(match[2], 6 if match[1] else 5, geojson=True)
        points = [Point(*point) for point in decoded]
    else:
        points = [parse_point(each) for each in text.split(";")]
    if len(points) > most:
        raise TooLarge(f"a request may have at most {most} coordinates, not {len(points)}")
    try:
        check_ranges(points)
    except InvalidInput as error:
        raise OsrmError(str(error), "InvalidValue") from None
    return points


def _radius(text: str) -> float:
    if text.lower() in ("", "unlimited"):
        return MAX_RADIUS_METRES
    if (metres := number("each of radiuses", text)) < 0:
        raise OsrmError(
            f"radiuses must be 0 or more, or unlimited, not {metres:g}", "InvalidOptions"
        )
    return min(metres, MAX_RADIUS_METRES)


def _bearing(text: str) -> tuple[float, float] | None:
    if not text:
        return None
    if text.count(",") != 1:
        raise malformed("each of bearings", "degrees and a range, such as 90,20", text)
    degrees, leeway = (number("each part of bearings", part) for part in text.split(","))
    if not (0 <= degrees <= 360 and 0 <= leeway <= 180):
        message = f"bearings take 0 to 360 degrees and a range of 0 to 180, not {text[:40]!r}"
        raise OsrmError(message, "InvalidOptions")
    return degrees, leeway


def _excluded(text: str) -> int:
    try:
        return parse_exclude(text)
    except InvalidInput as error:
        raise OsrmError(str(error), "InvalidValue") from None
