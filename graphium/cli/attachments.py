"""Commands for the files that travel with a version."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from graphium.cli.options import Graph, Json, Version
from graphium.cli.output import print_json, progress_bar, say, show_table
from graphium.client import Client
from graphium.models.versions import CURRENT, Attachment

commands = Typer(help="Send files along with a version, for other engines.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME")]


@commands.command()
def add(
    graph: Graph,
    version: Version,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Files, or folders of them.")],
    name: Annotated[str | None, Option(help="Another name for a single file.")] = None,
    json: Json = False,
) -> None:
    """Attach files to a version that is not published yet."""
    with Client() as client, progress_bar() as progress:
        added = client.attach(graph, version, files, name=name, progress=progress)
    (print_json if json else _show)(added)


@commands.command("list")
def list_(graph: Graph, version: Version = CURRENT, json: Json = False) -> None:
    """Show a version's attachments."""
    with Client() as client:
        (print_json if json else _show)(client.attachments(graph, version))


@commands.command()
def get(
    graph: Graph, version: Version, name: Name, output: Annotated[Path, Argument(metavar="OUT")]
) -> None:
    """Download an attachment from the central."""
    with Client() as client, progress_bar() as progress:
        client.save_attachment(graph, version, name, output, progress)
    say(f"Wrote {output}.")


@commands.command()
def remove(graph: Graph, version: Version, name: Name) -> None:
    """Take an attachment off a version that is not published yet."""
    with Client() as client:
        client.detach(graph, version, name)
    say(f"Removed {name} from {graph}@{version}.")


def _show(attachments: list[Attachment]) -> None:
    rows = [[each.name, each.size, each.sha256] for each in attachments]
    show_table(["Name", "Bytes>", "SHA-256"], rows, "No attachments.")
