"""Commands for views."""

from typing import Annotated

from typer import Option, Typer

from graphium.cli.options import AREA_HELP, AnyGraph, Json, area_text
from graphium.cli.output import print_json, progress_bar, say, show_table
from graphium.cli.status import show_versions
from graphium.client import Client

commands = Typer(help="Create, list and delete named subsets of a graph.", no_args_is_help=True)


@commands.command()
def create(
    name: str,
    of: Annotated[str, Option(metavar="GRAPH", help="The graph to select from.")],
    where: Annotated[
        str | None, Option(metavar="CQL2", help="A filter on fields and tags.")
    ] = None,
    area: Annotated[str | None, Option(metavar="AREA", help=AREA_HELP)] = None,
) -> None:
    """Name a subset of a graph, in all its present and future versions."""
    with Client() as client:
        with progress_bar() as progress:
            client.create_view(name, of, where=where, area=area_text(area), progress=progress)
        show_versions(client.versions(name), client.fleet(of).current)
    say(f"Created view {name}. Read it and subscribe to it like a graph.")


@commands.command("list")
def list_(graph: AnyGraph = None, json: Json = False) -> None:
    """List the views of one graph, or of all."""
    with Client() as client:
        lists = [client.views(graph)] if graph else client.all_views().values()
    views = [view for each in lists for view in each]
    if json:
        return print_json(views)
    rows = [[view.name, view.graph, view.where, "yes" if view.area else None] for view in views]
    return show_table(["View", "Of", "Where", "Area"], rows, "No views.")


@commands.command()
def delete(name: str) -> None:
    """Delete a view that has no subscribers."""
    with Client() as client:
        client.delete_view(name)
    say(f"Deleted view {name}.")
