"""Commands for backups and the audit trail."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from graphium.cli.options import AnyGraph, Json
from graphium.cli.output import out, print_json, progress_bar, say, table, when
from graphium.client import Client
from graphium.util.paths import require_readable

commands = Typer()
_PANEL = "Administration"


@commands.command(rich_help_panel=_PANEL)
def backup(file: Path) -> None:
    """Save all that a running central holds in one file."""
    with Client() as client, progress_bar() as progress:
        client.backup(file, progress)
    say(f"Wrote and verified {file} ({file.stat().st_size:,} bytes).")


@commands.command(rich_help_panel=_PANEL)
def restore(
    file: Path,
    data: Annotated[
        Path | None,
        Option(
            help="Restore into the data folder of a central that is not running. "
            "GRAPHIUM_DATABASE_URL and GRAPHIUM_STORAGE_URL apply as they do for the central."
        ),
    ] = None,
) -> None:
    """Fill a central that has no versions from a backup."""
    if data:
        _restore_offline(file, data)
    else:
        with Client() as client, progress_bar() as progress:
            client.restore(file, progress)
    say("Restored. A graph that changed after the backup will show as diverged in graphium status.")


@commands.command(rich_help_panel=_PANEL)
def audit(
    graph: AnyGraph = None,
    limit: Annotated[int, Option(help="How many of the newest entries.")] = 50,
    json: Json = False,
) -> None:
    """Show who did what, and when."""
    with Client() as client:
        entries = client.audit(graph, limit)[::-1]
    if json:
        return print_json(entries)
    rows = [[when(e.time), e.account, e.action, e.graph, e.version, e.detail] for e in entries]
    return out.print(table(["Time", "Account", "Action", "Graph", "Version", "Detail"], rows))


def _restore_offline(file: Path, data: Path) -> None:
    from graphium.catalog import audit, backup
    from graphium.catalog.database import Catalog
    from graphium.store.files import open_files
    from graphium.store.folders import scratch

    require_readable(file)
    backup.verify(file)
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    files = open_files(data, os.environ.get("GRAPHIUM_STORAGE_URL"))
    catalog = Catalog.of(data, os.environ.get("GRAPHIUM_DATABASE_URL"))
    with closing(catalog), scratch(data / "work") as folder:
        catalog.migrate()
        backup.restore(file, catalog, files, folder, audit.SERVER)
