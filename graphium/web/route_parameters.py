"""The query parameters that routes, isochrones and OSRM's services have in common."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

from starlette.datastructures import QueryParams

from graphium.errors import InvalidInput
from graphium.routing.options import RouteOptions
from graphium.routing.parameters import parse_departure, parse_vehicle
from graphium.routing.request import Criterion, Mode, Where
from graphium.routing.vehicles import MEASURES
from graphium.util.times import iso_moment

VEHICLE_AND_TIME = (*MEASURES, "hazmat", "time")
"""The parameters that `route_options` reads."""

Parameter = dict[str, Any]
"""A parameter as OpenAPI describes it."""

_LOST_PLUS = re.compile(r"(\dT[\d:.]+|\d:\d\d:[\d.]+) (\d\d(?::?\d\d)?)$")


async def route_options(
    query: QueryParams, start: Where, mode: Mode, criterion: Criterion
) -> RouteOptions:
    """Read the vehicle and the departure, which without an offset is local at `start`."""
    vehicle, departure = parse_vehicle(query), None
    if text := query.get("time"):  # the first search for a zone loads the zones' borders
        departure = await asyncio.to_thread(parse_departure, _with_plus(text), start)
    return RouteOptions(mode, criterion, vehicle, departure)


def choice(query: QueryParams, name: str, choices: Sequence[str]) -> str:
    """Return one of some words, given in any letter case. The first is the default."""
    value = query.get(name, "").strip() or choices[0]
    if value.lower() not in choices:
        raise InvalidInput(f"{name} must be one of {', '.join(choices)}, not {value[:30]!r}")
    return value.lower()


def time_asked(text: str) -> str:
    """Return a query's time as ISO text."""
    return iso_moment(_with_plus(text))


def _with_plus(time: str) -> str:
    """An offset's unescaped "+" arrives as a space."""
    return _LOST_PLUS.sub(r"\1+\2", time)


def require_known(query: QueryParams, names: Sequence[str], lists: Sequence[str] = ()) -> None:
    """Refuse a parameter that would have no effect. Only those in `lists` may be repeated."""
    for name in query:
        if name not in (*names, *lists):
            known = ", ".join([*names, *lists])
            raise InvalidInput(f"there is no parameter {name[:30]!r}. These are known: {known}")
        if name in names and len(set(query.getlist(name))) > 1:
            raise InvalidInput(f"the parameter {name} has several values: give one")


def described(name: str, description: str, *, required: bool = False, **schema: Any) -> Parameter:
    """Describe a query parameter, which is text unless `schema` has another type."""
    place = {"name": name, "in": "query", "required": required}
    return place | {"description": description, "schema": {"type": "string"} | schema}


def described_path(path: str) -> list[Parameter]:
    """Describe the names that stand in braces in a path."""
    return [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"\{(\w+)", path)
    ]


def described_vehicle_and_time() -> list[Parameter]:
    return [
        *(
            described(name, f"The vehicle's, in {unit}. The default is the mode's", type="number")
            for name, (unit, _) in MEASURES.items()
        ),
        described("hazmat", "Whether the load is dangerous", type="boolean", default=False),
        described("time", "The departure. Without an offset, local at the start. Default now"),
    ]
