"""What the commands for routing share: who travels, when, between which places, and on what."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from graphium.cli.options import mode_option
from graphium.cli.output import progress_bar, warn
from graphium.cli.sources import source_files
from graphium.errors import InvalidInput, NoRoad
from graphium.routing.options import RouteOptions
from graphium.routing.parameters import (
    EXCLUDABLE,
    mode_of,
    parse_departure,
    parse_exclude,
    parse_vehicle,
)
from graphium.routing.replies import MAX_TABLE_POINTS
from graphium.routing.request import Criterion, Mode, parse_point
from graphium.routing.vehicles import MEASURES, Vehicle
from graphium.util.times import local_text, zone_at

if TYPE_CHECKING:
    from graphium.formats.user_tables.places import Place
    from graphium.routing.router import Router

_VEHICLE = "The vehicle (what you leave out takes the mode's default)"

Traveller = Annotated[Mode | None, mode_option("Who travels, if not a car")]
Metres = Annotated[str | None, Option(metavar="METRES", rich_help_panel=_VEHICLE)]
Tonnes = Annotated[str | None, Option(metavar="TONNES", rich_help_panel=_VEHICLE)]
Hazmat = Annotated[
    bool, Option("--hazmat", help="It carries dangerous goods.", rich_help_panel=_VEHICLE)
]
Departure = Annotated[
    str | None, Option(help="The departure in local time at the start, as 08:00 or with a date.")
]
Exclude = Annotated[
    list[str] | None, Option(metavar="ROADS", help=f"Keep off some of {', '.join(EXCLUDABLE)}.")
]


def vehicle(
    height: str | None,
    width: str | None,
    length: str | None,
    weight: str | None,
    axleload: str | None,
    hazmat: bool,
) -> Vehicle:
    sizes = {"height": height, "width": width, "length": length}
    return parse_vehicle(sizes | {"weight": weight, "axleload": axleload, "hazmat": str(hazmat)})


def options(
    start: tuple[float, float],
    mode: Mode | None,
    criterion: Criterion,
    time: str | None,
    exclude: list[str] | None,
    vehicle: Vehicle,
) -> RouteOptions:
    """Also say how a departure was read, apart from the results that programs may read."""
    mode, departure = mode_of(mode, vehicle), parse_departure(time, start) if time else None
    if departure is not None:
        zone = zone_at(*start)
        warn(f"Leaving at {local_text(departure, zone)}, local time in {zone}.")
    return RouteOptions(mode, criterion, vehicle, departure, parse_exclude(",".join(exclude or [])))


def arguments(options: RouteOptions, **others: object) -> dict[str, Any]:
    """Return the traveller and the departure as the methods of `Client` take them."""
    given = {name: value for name, value in asdict(options.vehicle).items() if value}
    exclude = [name for name, flag in EXCLUDABLE.items() if flag & options.exclude]
    return given | others | {"mode": options.mode, "time": options.departure, "exclude": exclude}


def size_text(vehicle: Vehicle | None, mode: Mode) -> str:
    """Say which size a vehicle was taken to have, if that may well have decided its route."""
    is_usual = vehicle == Vehicle().for_mode(mode) and mode not in (Mode.TRUCK, Mode.BUS)
    if vehicle is None or is_usual:
        return ""
    sizes = [
        f"{name} {size:g} {unit[0]}"
        for name, (unit, _) in MEASURES.items()
        if (size := getattr(vehicle, name))
    ]
    sizes += ["dangerous goods"] * vehicle.hazmat
    return f"The vehicle has {', '.join(sizes)}."


def places(texts: list[str], encoding: str | None) -> list["Place"]:
    """Return the places that are typed or in files."""
    from graphium.formats.user_tables.places import Place, read_places

    found = []
    for text in texts:
        if Path(text).exists():
            in_file, guessed = read_places(Path(text), MAX_TABLE_POINTS, encoding)
            found += in_file
            if guessed:
                warn(f"{text} was read as {guessed} (see --encoding).")
        elif "," in text or text.startswith("-"):
            found.append(Place(*parse_point(text)))
        else:
            raise InvalidInput(f"{text[:200]!r} is neither a file nor a point such as 14.51,35.9")
    return found


def names(places: list["Place"]) -> list[str]:
    return [place.name or str(number) for number, place in enumerate(places, 1)]


@contextmanager
def naming(sources: list["Place"], destinations: list["Place"]) -> Iterator[None]:
    """Call a table's place that is far from any road by its line and name, not by its number."""
    try:
        yield
    except NoRoad as error:
        if not (found := re.match(r"(source|destination) (\d+)", str(error))):
            raise
        place = (sources if found[1] == "source" else destinations)[int(found[2]) - 1]
        name = f" ({place.name[:60]})" if place.name else ""
        raise NoRoad(f"{place.origin or found[0]}{name}{str(error)[found.end() :]}") from None


@contextmanager
def router_on(source: str, step: str | None = "routing") -> Iterator["Router"]:
    """Yield a router for a file or URL, and show `step`, if any, while it is in use."""
    from graphium.conversion import open_graph
    from graphium.routing.router import Router

    with progress_bar() as progress:
        with source_files([source], progress) as files, open_graph(files, progress=progress) as g:
            router = Router.of(g.batches)
        if step:
            progress(step, None)
            yield router
    if not step:
        yield router
