"""The command that shows a whole rollout on this machine."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from graphium.cli.checks import show_verdicts
from graphium.cli.demo import servers
from graphium.cli.demo.town import write_town
from graphium.cli.fleet_display import watching
from graphium.cli.output import out, progress_bar, say, table
from graphium.client import Client
from graphium.errors import InvalidInput, NotFound
from graphium.models.accounts import ADMIN, Role, new_password
from graphium.util.atomic import write_private
from graphium.util.paths import Location, is_url, require_readable

commands = Typer()

GRAPH = "demo"
_ENVIRONMENT = "env"


@commands.command(rich_help_panel="Start here")
def demo(
    osm: Annotated[
        list[str] | None,
        Argument(metavar="[OSM]...", help="A path or URL for each version. Default: a drawn town."),
    ] = None,
    folder: Annotated[Path, Option(help="Where the demo keeps its files.")] = Path("demo-data"),
    stop: Annotated[bool, Option("--stop", help="Stop the demo's servers.")] = False,
) -> None:
    """Start a central and two satellites, take them through a rollout, and leave them running."""
    if stop:
        if not (folder / _ENVIRONMENT).exists():
            raise NotFound(f"there is no demo in {folder}")
        return say(f"Stopped {servers.stop_all(folder)} servers.")
    for each in osm or []:
        if not is_url(each):
            require_readable(Path(each))
    _make_empty(folder)
    versions: dict[str, Location] = {f"v{number}": each for number, each in enumerate(osm or [], 1)}
    try:
        _run(folder, versions or dict(write_town(folder)))
    except BaseException:
        servers.stop_all(folder)
        raise
    return None


def _make_empty(folder: Path) -> None:
    """Only a folder that an earlier demo made is ever deleted."""
    marker = folder / ".graphium-demo"
    if marker.exists():
        servers.stop_all(folder)
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise InvalidInput(f"{folder} holds other files: name another folder with --folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker.touch()
    write_private(folder / _ENVIRONMENT, "")


def _run(folder: Path, versions: dict[str, Location]) -> None:
    _heading("Starting a central and two satellites")
    password = new_password()
    started = [
        servers.start("central", "central", 8080, folder, password),
        servers.start("satellite", "north", 8081, folder, password),
        servers.start("satellite", "south", 8082, folder, password),
    ]
    clients = {server.name: Client(server.url, ADMIN, password) for server in started}
    for server in started:
        server.wait_until_up()
        say(f"{server.name:8} {server.url}")
    central, *satellites = clients.values()
    subscriber = central.add_user("satellite", Role.SUBSCRIBER)
    for satellite in satellites:
        satellite.subscribe(GRAPH, central.url, "routers", "satellite", subscriber)
    say(f"Both satellites have subscribed to the graph {GRAPH}.")

    for version, source in versions.items():
        _roll_out(clients, version, source)
    _suggest(folder, password, central.url, satellites[0].url, list(versions))


def _roll_out(clients: dict[str, Client], version: str, source: Location) -> None:
    central = clients["central"]
    _heading(f"Importing {version}, once")
    with progress_bar() as progress:
        central.import_version(source, GRAPH, version, progress=progress)
    report = central.report(GRAPH, version)
    say(f"{report.segments:,} segments, {report.connections:,} turns, {report.kilometres:,.1f} km")
    assessment = central.check(GRAPH, version)
    if assessment.against:
        _heading(f"Checks: {version} is compared with {assessment.against} before it is published")
        show_verdicts(assessment)
    if assessment.failures:
        say(f"The central would refuse {version}. The demo goes on as with --force.")

    _heading(f"PUBLISH: the satellites fetch and verify {version}, but do not serve it yet")
    with watching() as watch:
        central.publish(GRAPH, version, force=bool(assessment.failures), watch=watch)
    _show_current(clients)

    _heading(f"ACTIVE: all switch to {version} at the same instant")
    with watching() as watch:
        central.activate(GRAPH, version, watch=watch)
    _show_current(clients)


def _show_current(clients: dict[str, Client]) -> None:
    rows: list[list[object]] = []
    for name, client in clients.items():
        holds = ", ".join(each.version for each in client.versions(GRAPH))
        try:
            current = client.metadata(GRAPH)
            rows.append([name, holds, current.version, current.segments_count])
        except NotFound:
            rows.append([name, holds, "none", None])
    out.print(table(["Server", "Holds", "Serves as current", "Segments>"], rows))


def _suggest(
    folder: Path, password: str, central: str, satellite: str, versions: list[str]
) -> None:
    settings = {"GRAPHIUM_URL": central, "GRAPHIUM_USER": ADMIN, "GRAPHIUM_PASSWORD": password}
    lines = [f"export {name}={value}" for name, value in settings.items()]
    lines.append(f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"')
    write_private(folder / _ENVIRONMENT, "\n".join(lines) + "\n")

    _heading("The servers are still running. Try:")
    elsewhere = "" if folder == Path("demo-data") else f" --folder {shlex.quote(str(folder))}"
    for command in [
        f". {shlex.quote(str(folder / _ENVIRONMENT))}",
        f"graphium status {GRAPH}",
        f"curl -u admin:$GRAPHIUM_PASSWORD {satellite}/metadata/graphs/{GRAPH}/versions/current",
        *([f"graphium rollback {GRAPH}"] if len(versions) > 1 else []),
        f"graphium convert {GRAPH}@current roads.gpkg",
        f"graphium demo --stop{elsewhere}",
    ]:
        say(f"  {command}")
    say(f"The API is described at {central}/docs.")
    _heading(f"Open the console as {ADMIN}, with the password in {folder / _ENVIRONMENT}:")
    say(central.removesuffix("api"))


def _heading(text: str) -> None:
    say(f"\n{text}", "bold")
