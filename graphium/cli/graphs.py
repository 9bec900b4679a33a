"""Commands for whole graphs."""

from typer import Typer

from graphium.cli.confirmation import Yes, confirm
from graphium.cli.options import Graph
from graphium.cli.output import many, say
from graphium.client import Client

commands = Typer(help="Delete graphs.", no_args_is_help=True)


@commands.command()
def delete(graph: Graph, yes: Yes = False) -> None:
    """Delete a graph that has no members, with its versions, views, layers and settings."""
    with Client() as client:
        versions = many(len(client.fleet(graph).states), "version")
        confirm(f"Delete graph {graph} with {versions} and all its views and layers?", yes)
        client.delete_graph(graph)
    say(f"Deleted graph {graph}.")
