"""The commands as an operator types them."""

import functools
import http.server
import json
import subprocess
import sys
import threading

import pytest

import graphium as package
from tests.support.maps import Map
from tests.support.servers import SUBSCRIBER, Server, graphium, reserve_port

TOWN = Map(
    """
    A---B---C
        |
        D
    """,
    ways={"ABC": {"highway": "primary", "maxspeed": "[bold]\x9b2J fast"}, "BD": "highway=footway"},
)


@pytest.fixture(scope="module")
def central(shared_site):
    return shared_site.central()


@pytest.fixture(scope="module")
def town(shared_site):
    return TOWN.write(shared_site.folder / "town.osm.pbf")


@pytest.fixture(scope="module")
def website(town):
    """Serves the town, and as cut.osm.pbf only a part of what it declares."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return super().translate_path(path.replace("cut.", "town."))

        def copyfile(self, source, target):
            target.write(source.read()[: -9 if "cut." in self.path else None])

    handler = functools.partial(Handler, directory=town.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def succeeds(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def fails(result):
    assert result.returncode == 1, result.stdout
    assert result.stderr.splitlines()[-1].startswith("Error: "), result.stderr
    return result.stderr


def test_a_rollout_from_a_url_to_an_export(central, shared_site, graph, town, website, tmp_path):
    (satellite,) = shared_site.satellites("north")
    subscribe = ["subscribe", graph, "--central", central.url, "--user", SUBSCRIBER[0]]
    succeeds(satellite.cli(*subscribe, input=SUBSCRIBER[1] + "\n"))

    imported = central.cli("import", f"{website}/town.osm.pbf", "--graph", graph, "--version", "v1")
    assert "3 segments" in succeeds(imported)
    assert "[bold]" in imported.stdout
    assert "\x9b" not in imported.stdout
    assert "downloading town.osm.pbf" in imported.stderr
    assert "the central and 1 member." in succeeds(central.cli("activate", graph, "v1"))

    box = ["--bounds", "-1,-0.001,9.001,0.001", "--json"]
    imported = central.cli("import", town, "--graph", graph, "--version", "v2", *box)
    assert json.loads(succeeds(imported))["metadata"]["segmentsCount"] == 1
    assert "length-lost" in central.cli("publish", graph, "v2").stderr
    assert json.loads(succeeds(central.cli("publish", graph, "v2", "--json", "--force")))[
        "states"
    ] == {
        "v1": "ACTIVE",
        "v2": "SYNCHRONIZED",
    }
    status = succeeds(central.cli("status", graph))
    assert "v1 (current)" in status
    assert "on v1, holds v2" in status
    assert [graph, "v1"] in [
        line.split()[:2] for line in succeeds(satellite.cli("status")).splitlines()
    ]

    assert "1  " in succeeds(
        central.cli(
            "view", "create", f"{graph}_paths", "--of", graph, "--where", "streetType='footway'"
        )
    )
    succeeds(central.cli("convert", f"{graph}_paths@current", tmp_path / "paths.parquet"))
    assert package.read(tmp_path / "paths.parquet")["street_type"].to_pylist() == ["footway"]
    assert "no earlier version" in fails(central.cli("rollback", graph))


def test_mistakes_get_one_line_that_names_the_cause(central, graph, town, website, tmp_path):
    names = ["--graph", graph, "--version", "v1"]
    assert "No such file" in fails(central.cli("import", tmp_path / "none.osm.pbf", *names))
    assert "complete" in fails(central.cli("import", f"{website}/cut.osm.pbf", *names))
    missing = fails(central.cli("import", f"{website}/none.osm.pbf?key=hush", *names))
    assert "404" in missing
    assert "hush" not in missing
    assert "not a valid name" in fails(
        central.cli("import", town, "--graph", "../x", "--version", "v")
    )
    assert "password is wrong" in fails(central.cli("status", account=("admin", "guess")))
    assert "GRAPHIUM_PASSWORD" in fails(graphium("status", URL=central.url))
    with reserve_port() as closed:
        assert "cannot reach" in fails(
            graphium("status", URL=f"http://127.0.0.1:{closed.getsockname()[1]}")
        )
    assert graph not in central.client.graphs()


@pytest.mark.parametrize(
    ("role", "options", "cause"),
    [
        ("central", ["--port", "eighty"], "--port"),
        ("central", ["--storage-url", "ftp://files"], "storage URL"),
        ("satellite", ["--name", "north", "--subscribe", "osm"], "--central-url"),
    ],
)
def test_a_server_with_bad_options_says_which(role, options, cause, tmp_path):
    command = [sys.executable, "-m", f"{role}_server", "--data", tmp_path, *options]
    assert cause in fails(subprocess.run(command, capture_output=True, text=True, check=False))


def test_a_taken_port_or_data_folder_is_named(central, site):
    (first,) = site.satellites("north")
    for data, port, cause in [
        (first.data, 0, "another satellite"),
        (site.folder, first.port, "in use"),
    ]:
        second = Server("satellite", "south", data)
        second.port = port
        assert second.launch().process.wait(60) == 1
        assert cause in second.log.read_text()
        second.close()


def test_the_commands_start_without_the_heavy_libraries():
    probe = "import sys, graphium.cli.application; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", probe], capture_output=True, text=True, check=True
    )
    assert not {"pyarrow", "numpy", "sqlalchemy", "fastapi", "numba"} & set(loaded.stdout.split())
