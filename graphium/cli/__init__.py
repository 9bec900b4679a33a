"""The command graphium. Commands parse, call the library, and print."""

import atexit
import gc
import os
import sys

from typer import Typer

from graphium.cli.output import exit_on_errors


def main() -> None:
    atexit.register(gc.freeze)  # or Python would search all libraries for garbage as it ends
    if sys.argv[1:2] in (["convert"], ["update"]):
        _prepare_for_converting()
    app = _convert_alone() if sys.argv[1:2] == ["convert"] else _all_commands()
    with exit_on_errors():
        app(prog_name="graphium")


def _all_commands() -> Typer:
    from graphium.cli.application import app

    return app


def _prepare_for_converting() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or numpy starts threads that only spin
    gc.set_threshold(100_000)  # a conversion makes many small objects, and few cycles


def _convert_alone() -> Typer:
    """Leave out the other commands, which are slow to load."""
    from graphium.cli import convert
    from graphium.cli.root import root_command

    app = root_command()
    app.add_typer(convert.commands)
    return app
