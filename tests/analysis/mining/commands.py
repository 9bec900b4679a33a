"""graphium mine in this process, where the compiled code is loaded already."""

import json

from typer.testing import CliRunner

from graphium.cli.application import app


def mine(*arguments):
    """Return what a command prints, parsed if it is JSON. Errors are raised."""
    done = CliRunner().invoke(app, ["mine", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout) if "--json" in arguments else done.output
