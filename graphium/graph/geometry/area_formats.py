"""Reading the rings of an area from a .poly file, GeoJSON or a typed box."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from graphium.errors import InvalidInput, TooLarge
from graphium.graph.columnar.arrays import Floats

MAX_CHARACTERS = 64 * 2**20
MAX_POINTS = 1_000_000
_MAX_NESTING = 16
_MAX_BOX_CHARACTERS = 1000

_NUMBER = r"[-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:[eE][-+]?\d++)?"
_POINT = re.compile(rf"({_NUMBER})(?:\s*+[,;]\s*+|\s++)({_NUMBER})")
_FORMS = "give GeoJSON, a .poly file or a box as west,south,east,north, such as 1.4,42.4,1.8,42.7"


@dataclass(frozen=True)
class Ring:
    """Longitude and latitude in each row. The first point need not be repeated."""

    points: Floats
    is_hole: bool = False


def read_outlines(text: str) -> list[list[Ring]]:
    """Return lists of rings. The area is the union of what each list encloses."""
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"an area may have {MAX_CHARACTERS:,} characters: simplify its outline")
    text = text.removeprefix("\ufeff").strip()
    if not text:
        raise InvalidInput(f"the area is empty: {_FORMS}")
    # Each count comes near that of the points, and stops the worst before it takes memory.
    if text.startswith("{"):
        _limit_points((text.count("[") + text.count("{")) // 2)
        outlines = _geojson(text)
    elif len(text) > _MAX_BOX_CHARACTERS or _is_poly(text):
        _limit_points(max(text.count("\n"), text.count("\r")) // 3)
        outlines = [_poly(text)]
    else:
        outlines = [[_box(text)]]
    _limit_points(sum(len(ring.points) for rings in outlines for ring in rings))
    return outlines


def closed_lines(text: str) -> list[Floats]:
    """Return the points of each GeoJSON line that ends where it starts."""
    if not (text := text.removeprefix("\ufeff").strip()).startswith("{"):
        return []
    lines = map(_list, _coordinates(orjson.loads(text), "linestring", _MAX_NESTING))
    return [_ring(line, False).points for line in lines if len(line) > 3 and line[0] == line[-1]]


def _is_poly(text: str) -> bool:
    lines = [line.strip().upper() for line in text.splitlines()]
    return "END" in lines or len(lines) > 6  # a box may have a line per number and bracket


def _limit_points(count: int) -> None:
    if count > MAX_POINTS:
        raise TooLarge(f"an area may have {MAX_POINTS:,} points: simplify its outline")


def _ring(positions: Any, is_hole: bool) -> Ring:
    try:
        points = np.array([position[:2] for position in positions])
    except (TypeError, ValueError, KeyError):
        points = np.array(None)
    if points.shape[1:] != (2,) or points.dtype.kind not in "if" or len(points) < 3:
        raise InvalidInput("each ring of an area needs three or more points of two numbers each")
    strays = points[~(np.abs(points) <= (360, 90)).all(axis=1)]
    if len(strays):
        raise InvalidInput(
            f"the area's point {strays[0, 0]:.10g}, {strays[0, 1]:.10g} is not on Earth: "
            "give longitude, then latitude, in WGS84 degrees"
        )
    return Ring(points.astype(np.float64), is_hole)


def _box(text: str) -> Ring:
    numbers = text.replace("\N{MINUS SIGN}", "-").strip("[]()\"' ")
    words = re.findall(r"[^\s;]+", numbers)
    if len(words) == 4 and not any(word.endswith(",") for word in words):
        words = [word.replace(",", ".") for word in words]
    else:
        words = re.findall(r"[^\s;,]+", numbers)
    if len(words) != 4 or not all(re.fullmatch(_NUMBER, word) for word in words):
        raise InvalidInput(f"{text[:80]!r} is not an area: {_FORMS}")
    west, south, east, north = map(float, words)
    _ring([(west, south), (east, south), (east, north)], is_hole=False)
    if south >= north:
        raise InvalidInput(f"the box's south, {south:g}, must be less than its north, {north:g}")
    if west > east:
        east += 360
        if not 0 <= east - west <= 180:
            raise InvalidInput(
                f"the box's west, {west:g}, lies east of its east: swap them or, to go more than "
                "half way round across the antimeridian, count on beyond 180"
            )
    lons = np.linspace(west, east, 2 + int((east - west) // 180))
    return Ring(np.array([*((lon, south) for lon in lons), *((lon, north) for lon in lons[::-1])]))


def _poly(text: str) -> list[Ring]:
    """Read Osmosis's format: a name, then rings of a label, points and END, then END."""
    rings: list[Ring] = []
    points: list[tuple[float, float]] = []
    labels: list[str] = []
    is_closed = False
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        is_name = number == 1  # which may well be two numbers
        point = None if is_name else _POINT.fullmatch(line)
        if line.upper() == "END":
            is_closed = not (points or labels)
            if not is_closed:
                rings.append(_ring(points, is_hole=bool(labels) and labels[-1].startswith("!")))
            points, labels = [], []
        elif point:
            points.append((float(point[1]), float(point[2])))
            is_closed = False
        elif points or len(labels) >= (2 if is_closed or not rings else 1):
            raise InvalidInput(
                f"line {number} of the .poly file, {line[:80]!r}, is neither END nor a longitude "
                "and a latitude, such as 1.52 42.51"
            )
        else:
            labels.append(line)
    if not (rings or points):
        raise InvalidInput(f"{text[:80]!r} is not an area: {_FORMS}")
    if points or labels or not is_closed:
        raise InvalidInput(
            "the .poly file is cut short: each ring, and then the file, needs an END"
        )
    return rings


def _geojson(text: str) -> list[list[Ring]]:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"the area is not valid GeoJSON: {error}") from error
    outlines = [
        [_ring(positions, is_hole=number > 0) for number, positions in enumerate(_list(polygon))]
        for polygon in _coordinates(document, "polygon", _MAX_NESTING)
    ]
    if not outlines:
        raise InvalidInput("the GeoJSON has no Polygon or MultiPolygon to take as the area")
    return outlines


def _coordinates(member: Any, kind: str, depth: int) -> Iterator[Any]:
    """Yield the coordinates of each polygon or of each linestring."""
    if not depth:
        raise TooLarge(f"an area's GeoJSON may be nested {_MAX_NESTING} deep")
    if member is None:
        return
    match str(member.get("type") if isinstance(member, dict) else None).lower():
        case found if found == kind:
            yield member.get("coordinates")
        case found if found == f"multi{kind}":
            yield from _list(member.get("coordinates"))
        case "feature":
            yield from _coordinates(member.get("geometry"), kind, depth - 1)
        case "featurecollection" | "geometrycollection":
            for child in _list(member.get("features", member.get("geometries"))):
                yield from _coordinates(child, kind, depth - 1)
        case "point" | "multipoint" | "linestring" | "multilinestring" | "polygon" | "multipolygon":
            pass
        case _:
            raise InvalidInput('the area is not valid GeoJSON: an object has no known "type"')


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidInput("the area is not valid GeoJSON: coordinates or features are not a list")
    return value
