import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from graphium.cli.osm2graphium import main


class Run(NamedTuple):
    status: int
    output: str


def osm2graphium(*arguments):
    """Run the command in this process, which saves most of a second."""
    with redirect_stdout(output := io.StringIO()), redirect_stderr(output):
        try:
            main(list(map(str, arguments)))
        except SystemExit as exit:
            if isinstance(exit.code, str):
                return Run(1, output.getvalue() + exit.code)
            return Run(exit.code, output.getvalue())
    return Run(0, output.getvalue())
