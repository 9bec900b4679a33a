"""The command that finds a street."""

from typing import Annotated

from typer import Argument, Option, Typer

from graphium.cli.options import Json, Source
from graphium.cli.output import print_json, progress_bar, show_table
from graphium.cli.sources import source_files, stored_version
from graphium.client import Client
from graphium.models.streets import DEFAULT_STREETS, MAX_STREETS, Street
from graphium.routing.request import Point, check_ranges, parse_point

commands = Typer()
_WAYS_SHOWN = 3


@commands.command(rich_help_panel="Your data")
def search(
    source: Source,
    text: Annotated[list[str], Argument(metavar="TEXT", help="A name, a ref or way/ID.")],
    near: Annotated[str | None, Option(metavar="LON,LAT", help="The nearest come first.")] = None,
    limit: Annotated[
        int, Option(min=1, max=MAX_STREETS, help="At most so many.")
    ] = DEFAULT_STREETS,
    json: Json = False,
) -> None:
    """Find a street by its name or ref, whatever the letter case and accents."""
    if point := parse_point(near) if near else None:
        check_ranges([point])
    wanted = " ".join(text)
    if stored := stored_version(source):
        with Client() as client:
            found = client.search(stored[0], wanted, stored[1], near=point, limit=limit)
    else:
        found = _search_file(source, wanted, point, limit)
    if json:
        return print_json(found)
    headers = ["Name", "Ref", "Type", "km>", "At", "Ways"]
    return show_table(headers, list(map(_row, found)), f"No street matches {wanted!r}.")


def _search_file(source: str, text: str, near: Point | None, limit: int) -> list[Street]:
    from graphium.analysis.query.files import read_roads
    from graphium.graph.streets import find_streets, street_index

    with progress_bar() as progress, source_files([source], progress) as files:
        table = read_roads(files, progress).graph.table
    return find_streets(table, street_index(table), text, near, limit)


def _row(street: Street) -> list[str | None]:
    ways, more = street.way_ids[:_WAYS_SHOWN], len(street.way_ids) - _WAYS_SHOWN
    listed = ", ".join(map(str, ways)) + (f" and {more:,} more" if more > 0 else "")
    place = f"{street.lon:.5f},{street.lat:.5f}"
    return [street.name, street.ref, street.street_type, f"{street.kilometres:.2f}", place, listed]
