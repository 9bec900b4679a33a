"""Commands that keep a graph up to date without anybody watching."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option, Typer

from graphium.cli import options
from graphium.cli.fleet_display import watching
from graphium.cli.output import out, print_json, progress_bar, say, table
from graphium.cli.rollouts import exit_if_lagging
from graphium.client import Client
from graphium.client.updates import Update

commands = Typer()
source_commands = Typer(help="Say what `update` makes a graph from.", no_args_is_help=True)
commands.add_typer(source_commands, name="source", rich_help_panel="Versions")


@commands.command(rich_help_panel="Rollouts")
def update(
    graph: options.Graph,
    activate: Annotated[bool, Option("--activate", help="Also make it current.")] = False,
    group: options.Group = None,
    json: options.Json = False,
) -> None:
    """Import, check and publish the graph's source if it has changed. Meant for cron."""
    with Client() as client, progress_bar() as progress, watching() as watch:
        done = client.update(graph, activate=activate, group=group, progress=progress, watch=watch)
        lags = client.await_consumers(graph, group, watch=watch) if activate else []
    if json:
        print_json(done)
    else:
        say(_told(f"{graph}@{done.version}", done))
        for verdict in done.layers or []:
            say(f"Layer {verdict.subject}: {verdict.message}.")
    exit_if_lagging(lags)


@source_commands.command("set")
def set_source(
    graph: options.Graph,
    file: Annotated[str, Argument(metavar="FILE", help="A URL or a path.")],
    feed: Annotated[
        str | None, Option(metavar="URL", help="An OSM replication feed that updates the file.")
    ] = None,
    edits: options.Edits = None,
    bounds: options.Bounds = None,
    highway_types: options.HighwayTypes = None,
    keep_source: options.KeepSource = False,
) -> None:
    """Set a graph's source, in place of any earlier one. The graph is created if it is new."""
    with Client() as client:
        client.set_source(
            graph,
            file,
            feed=feed,
            edits=edits or [],
            bounds=options.area_text(bounds),
            highway_types=options.words(highway_types),
            keep_source=keep_source,
        )
    say(f"Set the source of {graph}. Next: graphium update {graph}")


@source_commands.command()
def show(graph: options.Graph, json: options.Json = False) -> None:
    """Show a graph's source."""
    with Client() as client:
        source = client.source(graph)
    if json:
        return print_json(source)
    rows: list[Sequence[str | None]] = [
        ["file", source.file],
        ["feed", source.feed],
        *(["edits", edit] for edit in source.edits),
        ["bounds", source.bounds and " ".join(source.bounds.split())[:80]],
        ["highway types", ", ".join(source.highway_types or [])],
        ["keep source", "yes" if source.keep_source else None],
    ]
    return out.print(table(["Setting", "Value"], [row for row in rows if row[1]]))


@source_commands.command()
def delete(graph: options.Graph) -> None:
    """Forget a graph's source."""
    with Client() as client:
        client.delete_source(graph)
    say(f"{graph} has no source any more.")


def _told(version: str, done: Update) -> str:
    if done.held_back:
        return f"{version} is left alone: {done.held_back}."
    steps = [step for step in ("imported", "published", "activated") if getattr(done, step)]
    if not steps and done.same_rows:
        return f"Nothing to do: the source has the same roads as {version}."
    if not steps:
        return f"Nothing to do: the source is unchanged since {version}."
    return f"{version}: {', '.join(steps)}."
