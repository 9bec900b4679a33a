"""The help and the options of `graphium` itself."""

from typing import Annotated

import typer

from graphium.cli.output import say


def root_command() -> typer.Typer:
    """Return `graphium` without any of its commands."""
    app = typer.Typer(
        help="Keep a fleet of servers on one road graph.\n\n"
        "Commands find their server in GRAPHIUM_URL, GRAPHIUM_USER and GRAPHIUM_PASSWORD.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # it would print local variables, passwords among them
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    return app


def _show_release(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version  # slow to import

        say(f"Graphium {version('graphium-server')}")
        raise typer.Exit


def _options(
    release: Annotated[
        bool, typer.Option("--version", callback=_show_release, help="Show the installed release.")
    ] = False,
) -> None:
    pass
