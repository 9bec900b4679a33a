"""Asking before something is lost for good."""

import sys
from typing import Annotated

import typer

from graphium.cli.output import plain

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask at a terminal.")]


def confirm(question: str, yes: bool) -> None:
    """End the command unless the user agrees. Without a terminal, nobody is there to ask."""
    if not yes and sys.stdin.isatty() and sys.stdout.isatty():
        typer.confirm(plain(question), abort=True)
