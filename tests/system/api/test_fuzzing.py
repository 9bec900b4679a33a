"""Schemathesis, on the servers' own OpenAPI descriptions."""

import subprocess
import sys

import pytest

from tests.support.servers import ADMIN, reserve_port

GRAPH = "roads"

# Half of the requests name things that exist, so that they get past the first lookup.
CONFIGURATION = """
hooks = "hooks.py"

[dictionaries]
graphs.values = ["{graph}"]
versions.values = ["v1", "v2", "current"]
fields.values = ["description", "validFrom", "validTo"]
states.values = ["PUBLISH", "ACTIVE", "DELETED"]

[parameters]
"path.graph" = {{ dictionary = "graphs", probability = 0.7 }}
"path.version" = {{ dictionary = "versions", probability = 0.7 }}
"path.field" = {{ dictionary = "fields", probability = 0.7 }}
"path.state" = {{ dictionary = "states", probability = 0.7 }}
"query.wait" = "0"

[checks.not_a_server_error]
expected-statuses = ["2xx", "4xx", 502, 503]
"""

# A satellite calls whatever `url` names, so that is never left to chance.
# The graph is not deleted, since later requests need it.
HOOKS = """
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    case.query = dict(case.query or {{}}, url="{nowhere}", follow="false")
    if case.method == "DELETE" and case.path.endswith("/graphs/{{graph}}"):
        case.path_parameters["graph"] += "_"
"""


def fuzz(server, folder):
    with reserve_port() as closed:
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
        (folder / "schemathesis.toml").write_text(CONFIGURATION.format(graph=GRAPH))
        (folder / "hooks.py").write_text(HOOKS.format(nowhere=nowhere))
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        options = ["--auth", ":".join(ADMIN), "--checks", "not_a_server_error", "--seed", "1"]
        options += ["--phases", "fuzzing", "--max-examples", "12", "--no-color"]
        options += ["--request-timeout", "300"]  # an installation's first route is compiled first
        run = subprocess.run(
            command + options, cwd=folder, capture_output=True, text=True, check=False
        )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
    assert "passed" in run.stdout


@pytest.fixture
def stocked(central, towns):
    if GRAPH not in central.client.graphs():
        for version in ("v1", "v2"):
            central.client.import_version(towns[version], GRAPH, version)
            central.client.activate(GRAPH, version)
    return central


def test_a_central_has_no_500(stocked, tmp_path):
    fuzz(stocked, tmp_path)


def test_a_satellite_has_no_500(site, towns, tmp_path):
    central = site.central()
    central.client.import_version(towns["v1"], GRAPH, "v1")
    central.client.activate(GRAPH, "v1")
    (satellite,) = site.satellites("north", graph=GRAPH)
    fuzz(satellite, tmp_path)
