"""The command that finds a route."""

import sys
from datetime import timedelta
from typing import Annotated

from typer import Option, Typer

from graphium.cli.options import Json, Points, Source, Traveller
from graphium.cli.output import many, out, progress_bar, say, table
from graphium.cli.sources import source_files, stored_version
from graphium.client import Client
from graphium.errors import InvalidInput
from graphium.routing.request import Criterion, Mode, Point, check_points, parse_point
from graphium.routing.route import Route

commands = Typer()


# A negative longitude looks like an option, and has to pass as an argument.
@commands.command(rich_help_panel="Analysis", context_settings={"ignore_unknown_options": True})
def route(
    source: Source,
    points: Points,
    mode: Traveller = Mode.CAR,
    fastest: Annotated[
        bool, Option("--fastest/--shortest", help="What makes a route the best.")
    ] = False,
    speeds: Annotated[
        bool, Option("--speeds", help="Find the fastest route by the layer speeds.")
    ] = False,
    time: Annotated[
        str | None,
        Option(help="When closures and speeds count, in local time at the start. By default now."),
    ] = None,
    json: Json = False,
) -> None:
    """Find the best route through some points. If there is none, the exit status is 1."""
    stops = [parse_point(text) for text in points]
    check_points(stops)
    criterion = Criterion.MIN_DURATION if fastest else Criterion.LENGTH
    found = _find(source, stops, mode, Criterion.CURRENT_DURATION if speeds else criterion, time)
    if json:
        print(found.model_dump_json(indent=2))
    elif found.geometry:
        _show(found, f"{'Fastest' if fastest or speeds else 'Shortest'} route for the mode {mode}")
    if not found.geometry:
        sys.exit(f"There is no route through these points for the mode {mode}.")


def _find(
    source: str, points: list[Point], mode: Mode, criterion: Criterion, time: str | None
) -> Route:
    if stored := stored_version(source):
        graph, version = stored
        with Client() as client:
            return client.route(graph, points, version, mode=mode, criteria=criterion, time=time)
    if time or criterion is Criterion.CURRENT_DURATION:
        raise InvalidInput(
            "a file has no closures or speeds: --time and --speeds need GRAPH@VERSION"
        )

    from graphium.conversion import open_graph
    from graphium.routing.router import Router

    with progress_bar() as progress:
        with source_files([source], progress) as files, open_graph(files, progress=progress) as g:
            router = Router.of(g.batches)
        progress("routing", None)
        return router.route(points, mode, criterion)


def _show(found: Route, title: str) -> None:
    say(
        f"{title}: {found.length / 1000:,.3f} km in {timedelta(seconds=found.duration)}, "
        f"over {many(len(found.segments), 'segment')}."
    )
    rows = [
        [number, f"{stop.lon},{stop.lat}", f"{stop.distance:.1f} m"]
        for number, stop in enumerate(found.waypoints, 1)
    ]
    out.print(table(["Point>", "On the road at", "Moved by>"], rows))
