"""The command graphium. Commands parse, call the library, and print."""

import atexit
import gc
from importlib.metadata import version
from typing import Annotated

import typer

from graphium.cli import (
    administration,
    attachments,
    changes,
    checks,
    components,
    demo,
    history,
    layers,
    match,
    mine,
    query,
    rollouts,
    route,
    status,
    subscriptions,
    updates,
    users,
    versions,
    views,
    watch,
)
from graphium.cli.output import exit_on_errors, say

app = typer.Typer(
    help="Keep a fleet of servers on one road graph.\n\n"
    "Commands find their server in GRAPHIUM_URL, GRAPHIUM_USER and GRAPHIUM_PASSWORD.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # it would print local variables, passwords among them
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (demo, versions, changes, rollouts, status, route, subscriptions, administration):
    app.add_typer(module.commands)
for module in (match, checks, history, components, query, updates, watch):
    app.add_typer(module.commands)
app.add_typer(views.commands, name="view", rich_help_panel="Versions")
app.add_typer(attachments.commands, name="attachment", rich_help_panel="Versions")
app.add_typer(mine.commands, name="mine", rich_help_panel="Analysis")
app.add_typer(layers.commands, name="layer", rich_help_panel="Your data")
app.add_typer(rollouts.group_commands, name="group", rich_help_panel="Rollouts")
app.add_typer(users.commands, name="user", rich_help_panel="Administration")


def _show_release(wanted: bool) -> None:
    if wanted:
        say(f"Graphium {version('graphium-server')}")
        raise typer.Exit


@app.callback()
def _options(
    release: Annotated[
        bool, typer.Option("--version", callback=_show_release, help="Show the installed release.")
    ] = False,
) -> None:
    pass


def main() -> None:
    atexit.register(gc.freeze)  # or Python would search all libraries for garbage as it ends
    with exit_on_errors():
        app(prog_name="graphium")
