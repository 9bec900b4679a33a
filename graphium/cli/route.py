"""The commands that find routes, tables of travel times, nearest roads and isochrones."""

import sys
from pathlib import Path
from typing import Annotated

import orjson
from typer import Argument, Option, Typer

from graphium.cli import travelling as travel
from graphium.cli.options import Encoding, Json, Points, Source
from graphium.cli.output import many, print_json, say
from graphium.cli.route_display import save_table, show_nearest, show_route, show_travel_table
from graphium.cli.sources import stored_version
from graphium.client import Client
from graphium.errors import InvalidInput
from graphium.routing.parameters import parse_minutes
from graphium.routing.replies import TableRequest, check_number
from graphium.routing.request import Criterion, check_points, check_ranges, parse_point
from graphium.util.atomic import replacing

commands = Typer()

# A negative longitude looks like an option, and has to pass as an argument.
_command = commands.command(
    rich_help_panel="Routing", context_settings={"ignore_unknown_options": True}
)

_ONE_SIDE = "A point or a file. Repeatable."
OnePoint = Annotated[str, Argument(metavar="LON,LAT")]
Fastest = Annotated[bool, Option("--fastest/--shortest", help="What makes a route the best.")]
NoSpeeds = Annotated[
    bool, Option("--no-speeds", help="Go by the map's own speeds, without the layer speeds.")
]


@_command
def route(
    source: Source,
    points: Points,
    mode: travel.Traveller = None,
    fastest: Fastest = False,
    no_speeds: NoSpeeds = False,
    time: travel.Departure = None,
    steps: Annotated[bool, Option("--steps", help="List the turns to take.")] = False,
    exclude: travel.Exclude = None,
    height: travel.Metres = None,
    width: travel.Metres = None,
    length: travel.Metres = None,
    weight: travel.Tonnes = None,
    axleload: travel.Tonnes = None,
    hazmat: travel.Hazmat = False,
    json: Json = False,
) -> None:
    """Find the best route through some points. If there is none, the exit status is 1."""
    check_points(stops := [parse_point(text) for text in points])
    vehicle = travel.vehicle(height, width, length, weight, axleload, hazmat)
    options = travel.options(stops[0], mode, _criterion(fastest, no_speeds), time, exclude, vehicle)
    if stored := stored_version(source):
        with Client() as client:
            given = travel.arguments(options, criteria=options.criterion, steps=steps)
            found = client.route(stored[0], stops, stored[1], **given)
    else:
        from graphium.osrm.guidance.directions import find_route

        with travel.router_on(source) as router:
            found = find_route(router, stops, options, steps=steps)
    if json:
        print(found.model_dump_json(indent=2, exclude=None if steps else {"steps"}))
    elif found.geometry:
        show_route(found, f"{'Fastest' if fastest else 'Shortest'} route", options.mode)
    if not found.geometry:
        size = travel.size_text(found.vehicle, options.mode)
        failure = f"There is no route through these points for the mode {options.mode}."
        sys.exit(f"{failure} {size}".strip())


@_command
def table(
    source: Source,
    places: Annotated[
        list[str] | None,
        Argument(metavar="[PLACES]", help="Points as LON,LAT, or CSV or Parquet files."),
    ] = None,
    starts: Annotated[list[str] | None, Option("--from", metavar="PLACES", help=_ONE_SIDE)] = None,
    to: Annotated[list[str] | None, Option(metavar="PLACES", help=_ONE_SIDE)] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Save the table as CSV.")
    ] = None,
    mode: travel.Traveller = None,
    fastest: Fastest = True,
    no_speeds: NoSpeeds = False,
    time: travel.Departure = None,
    exclude: travel.Exclude = None,
    height: travel.Metres = None,
    width: travel.Metres = None,
    length: travel.Metres = None,
    weight: travel.Tonnes = None,
    axleload: travel.Tonnes = None,
    hazmat: travel.Hazmat = False,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Find the time and length between all places, or from some to others."""
    if (starts or to) if places else not (starts and to):
        raise InvalidInput("give either a list of places, or --from and --to before each place")
    starts = places or starts or []
    if output:
        _check_table_file(output, [*starts, *(to or [])], json)
    rows = travel.places(starts, encoding)
    columns = travel.places(to, encoding) if to else rows
    names, end_names = travel.names(rows), travel.names(columns)
    sources = [(place.lon, place.lat) for place in rows]
    destinations = [(place.lon, place.lat) for place in columns] if to else None
    asked = TableRequest(sources=sources, destinations=destinations)
    asked.check()
    vehicle = travel.vehicle(height, width, length, weight, axleload, hazmat)
    criterion = _criterion(fastest, no_speeds)
    options = travel.options(sources[0], mode, criterion, time, exclude, vehicle)
    if stored := stored_version(source):
        with Client() as client, travel.naming(rows, columns):
            given = travel.arguments(options, criteria=criterion)
            found = client.table(stored[0], sources, destinations, stored[1], **given)
    else:
        from graphium.routing.lookups import travel_table

        with travel.router_on(source) as router, travel.naming(rows, columns):
            found = travel_table(router, asked, options)
    if output:
        save_table(found, names, end_names, output)
    elif json:
        print(found.model_dump_json())
    else:
        show_travel_table(found, names, end_names)


@_command
def nearest(
    source: Source,
    point: OnePoint,
    number: Annotated[int, Option(help="How many segments to list.")] = 1,
    mode: travel.Traveller = None,
    time: travel.Departure = None,
    exclude: travel.Exclude = None,
    height: travel.Metres = None,
    width: travel.Metres = None,
    length: travel.Metres = None,
    weight: travel.Tonnes = None,
    axleload: travel.Tonnes = None,
    hazmat: travel.Hazmat = False,
    json: Json = False,
) -> None:
    """Find the roads nearest to a point that a traveller may use, with their segments' ids."""
    check_ranges([place := parse_point(point)])
    check_number(number)
    vehicle = travel.vehicle(height, width, length, weight, axleload, hazmat)
    options = travel.options(place, mode, Criterion.LENGTH, time, exclude, vehicle)
    if stored := stored_version(source):
        with Client() as client:
            given = travel.arguments(options)
            roads = client.nearest(stored[0], place, stored[1], number=number, **given)
    else:
        from graphium.routing.lookups import nearest_roads

        with travel.router_on(source) as router:
            roads = nearest_roads(router, place, number, options)
    (print_json if json else show_nearest)(roads)


@_command
def isochrone(
    source: Source,
    point: OnePoint,
    minutes: Annotated[list[str], Option(metavar="LIMITS", help="One or more, as 5,10,15.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default it is printed.")
    ] = None,
    mode: travel.Traveller = None,
    no_speeds: NoSpeeds = False,
    time: travel.Departure = None,
    exclude: travel.Exclude = None,
    height: travel.Metres = None,
    width: travel.Metres = None,
    length: travel.Metres = None,
    weight: travel.Tonnes = None,
    axleload: travel.Tonnes = None,
    hazmat: travel.Hazmat = False,
    json: Annotated[bool, Option("--json", hidden=True)] = True,
) -> None:
    """Find the areas that can be reached from a point in some minutes, as GeoJSON."""
    check_ranges([start := parse_point(point)])
    limits = parse_minutes(" ".join(minutes))
    vehicle = travel.vehicle(height, width, length, weight, axleload, hazmat)
    options = travel.options(start, mode, _criterion(True, no_speeds), time, exclude, vehicle)
    if stored := stored_version(source):
        with Client() as client:
            given = travel.arguments(options, criteria=options.criterion)
            areas = client.isochrone(stored[0], start, limits, stored[1], **given)
    else:
        from graphium.routing.isochrones.polygons import isochrones

        with travel.router_on(source) as router:
            areas = isochrones(router, start, limits, options)
    document = orjson.dumps(areas, option=orjson.OPT_APPEND_NEWLINE)
    if output is None:
        sys.stdout.buffer.write(document)
        return
    with replacing(output) as draft:
        draft.write_bytes(document)
    say(f"Wrote {many(len(limits), 'isochrone')} to {output}.")


def _criterion(fastest: bool, no_speeds: bool) -> Criterion:
    if not fastest:
        return Criterion.LENGTH
    return Criterion.MIN_DURATION if no_speeds else Criterion.CURRENT_DURATION


def _check_table_file(output: Path, places: list[str], json: bool) -> None:
    if json or output.suffix.lower() != ".csv":
        raise InvalidInput("--output writes CSV: end its name in .csv, and leave out --json")
    if output.resolve() in (Path(text).resolve() for text in places):
        raise InvalidInput(f"{output} holds the places: give --output another name")
