"""The command that follows a server's events."""

import time
from typing import Annotated

from typer import Option, Typer

from graphium.cli.options import AnyGraph, Json
from graphium.cli.output import say, when
from graphium.client import Client
from graphium.events import Event, LayerEvent, VersionEvent

commands = Typer()


@commands.command(rich_help_panel="Rollouts")
def watch(
    graph: AnyGraph = None,
    layers: Annotated[bool, Option("--layers", help="Also show writes to layers.")] = False,
    json: Json = False,
) -> None:
    """Show the versions and the current one, then a line for each change, until Ctrl-C."""
    with Client() as client:
        for event in client.watch(graph, layers=layers):
            if json:
                print(event.model_dump_json(), flush=True)
            else:
                say(f"{when(int(time.time() * 1000))}  {event.graph}: {_sentence(event)}")


def _sentence(event: Event) -> str:
    if isinstance(event, VersionEvent):
        return f"{event.version} is {event.state}"
    if isinstance(event, LayerEvent):
        return f"layer {event.layer} " + (f"has write {event.write}" if event.write else "is gone")
    return f"{event.version or 'no version'} is current"
