"""What the commands for routing share: who travels, when, between which places, and on what."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from graphium.cli.output import progress_bar, warn
from graphium.cli.sources import source_files
from graphium.errors import InvalidInput
from graphium.routing.options import RouteOptions
from graphium.routing.parameters import EXCLUDABLE, parse_departure, parse_exclude, parse_vehicle
from graphium.routing.replies import MAX_TABLE_POINTS
from graphium.routing.request import Criterion, Mode, Where, parse_point
from graphium.routing.vehicles import MEASURES, Vehicle

if TYPE_CHECKING:
    from graphium.routing.router import Router

_VEHICLE = "The vehicle (what you leave out takes the mode's default)"

Metres = Annotated[str | None, Option(metavar="METRES", rich_help_panel=_VEHICLE)]
Tonnes = Annotated[str | None, Option(metavar="TONNES", rich_help_panel=_VEHICLE)]
Hazmat = Annotated[
    bool, Option("--hazmat", help="It carries dangerous goods.", rich_help_panel=_VEHICLE)
]
Departure = Annotated[
    str | None, Option(help="The departure, in local time at the start. By default now.")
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
    start: Where,
    mode: Mode,
    criterion: Criterion,
    time: str | None,
    exclude: list[str] | None,
    vehicle: Vehicle,
) -> RouteOptions:
    departure = parse_departure(time, start) if time else None
    return RouteOptions(mode, criterion, vehicle, departure, parse_exclude(",".join(exclude or [])))


def arguments(options: RouteOptions, **others: object) -> dict[str, Any]:
    """Return the traveller and the departure as the methods of `Client` take them."""
    given = {name: value for name, value in asdict(options.vehicle).items() if value}
    exclude = [name for name, flag in EXCLUDABLE.items() if flag & options.exclude]
    return given | others | {"mode": options.mode, "time": options.departure, "exclude": exclude}


def size_text(vehicle: Vehicle | None, mode: Mode) -> str:
    """Say which size a lorry or bus was taken to have, since that often decides its route."""
    if vehicle is None or mode not in (Mode.TRUCK, Mode.BUS):
        return ""
    sizes = (f"{name} {getattr(vehicle, name):g} {unit[0]}" for name, (unit, _) in MEASURES.items())
    return f"The vehicle has {', '.join(sizes)}{', and dangerous goods' * vehicle.hazmat}."


def places(texts: list[str], encoding: str | None) -> tuple[list[str], list[tuple[float, float]]]:
    """Return the names and points of places, typed or in files. One without a name is numbered."""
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
    names = [place.name or str(number) for number, place in enumerate(found, 1)]
    return names, [(place.lon, place.lat) for place in found]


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
