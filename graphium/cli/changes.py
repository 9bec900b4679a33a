"""Commands that compare two versions."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from graphium.cli.options import Encoding, Json
from graphium.cli.output import out, print_json, progress_bar, say, table, tell_encoding
from graphium.cli.sources import source_files, stored_version
from graphium.client import Client
from graphium.models.diff import DiffSummary
from graphium.util.atomic import replacing

commands = Typer()
_PANEL = "Versions"
_SOURCE = "A path, a URL or GRAPH@VERSION."

Old = Annotated[str, Argument(metavar="OLD", help=_SOURCE)]
New = Annotated[str, Argument(metavar="NEW", help=_SOURCE)]


@commands.command(rich_help_panel=_PANEL)
def diff(
    old: Old,
    new: New,
    json: Annotated[bool, Option("--json", help="Print every change, as JSON.")] = False,
    geojson: Annotated[
        Path | None, Option(metavar="FILE", help="Write every change for a map.")
    ] = None,
) -> None:
    """Show what changed between two versions."""
    first, second = stored_version(old), stored_version(new)
    if first and second and first[0] == second[0] and _is_central():
        _diff_on_the_central(*first, second[1], json, geojson)
        return

    from graphium import comparison
    from graphium.remapping import check_targets

    check_targets([geojson] if geojson else [], [old, new])
    with progress_bar() as progress, source_files([old, new], progress) as (before, after):
        found = comparison.diff(before, after, progress)
    if geojson:
        with replacing(geojson) as draft, draft.open("wb") as file:
            file.writelines(found.geojson())
    if json:
        sys.stdout.buffer.writelines(found.json())
        return
    show_summary(found.summary)
    if geojson:
        say(f"Wrote {geojson}.")


@commands.command(rich_help_panel=_PANEL)
def remap(
    old: Old,
    new: New,
    data: Annotated[Path, Argument(metavar="DATA", help="CSV or Parquet, with the ids of OLD.")],
    output: Annotated[
        Path | None, Option(metavar="FILE", help="By default NAME.remapped.csv, beside DATA.")
    ] = None,
    orphans: Annotated[
        Path | None, Option(metavar="FILE", help="By default NAME.orphans.csv, beside the output.")
    ] = None,
    id_column: Annotated[
        str | None, Option(metavar="NAME", help="By default segment_id, segment or id.")
    ] = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Rewrite your own table to the segment ids of another version, and list the orphans."""
    from graphium import remapping

    with progress_bar() as progress, source_files([old, new], progress) as (before, after):
        report = remapping.remap(
            before,
            after,
            data,
            output,
            orphans,
            id_column=id_column,
            encoding=encoding,
            progress=progress,
        )
    if json:
        return print_json(report)
    tell_encoding(report.encoding)
    say(
        f"Of {report.rows:,} rows, {report.carried:,} were carried, "
        f"{report.partly_carried:,} in part and {report.orphaned:,} not at all."
    )
    return say(f"Wrote {report.output}, and the orphans to {report.orphans}.")


def _is_central() -> bool:
    with Client() as client:
        return client.status().role == "central"


def _diff_on_the_central(graph: str, old: str, new: str, json: bool, geojson: Path | None) -> None:
    with Client() as client, tempfile.TemporaryDirectory(prefix="graphium-") as folder:
        old, new = (client.metadata(graph, version).version for version in (old, new))
        if geojson:
            client.export_diff(graph, old, new, geojson, "geojson")
        if json:
            client.export_diff(graph, old, new, document := Path(folder, "diff.json"))
            with document.open("rb") as file:
                return shutil.copyfileobj(file, sys.stdout.buffer)
        show_summary(client.diff(graph, old, new))
    return say(f"Wrote {geojson}.") if geojson else None


def show_summary(summary: DiffSummary) -> None:
    lengths = [(c.street_type, c.kilometres_before, c.kilometres_after) for c in summary.classes]
    lengths.append(("all", summary.kilometres_before, summary.kilometres_after))
    rows = [
        [name, f"{before:,.1f}", f"{after:,.1f}", f"{after - before:+,.2f}" * (after != before)]
        for name, before, after in lengths
    ]
    out.print(table(["Class", "km before>", "km after>", "Change>"], rows))

    def counts(prefix: str, *kinds: str) -> str:
        return ", ".join(f"{getattr(summary, prefix + kind):,} {kind}" for kind in kinds)

    say(f"\nSegments: {summary.segments_before:,} before, {summary.segments_after:,} after")
    say("  " + counts("", "added", "removed", "reshaped", "retagged", "split", "merged"))
    say("Turns: " + counts("turns_", "added", "removed", "changed"))
    say("Forbidden paths: " + counts("forbidden_paths_", "added", "removed"))
    if summary.turn_restrictions_added or summary.turn_restrictions_removed:
        say("Other turn restrictions: " + counts("turn_restrictions_", "added", "removed"))
