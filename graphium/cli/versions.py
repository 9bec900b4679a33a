"""Commands that make, describe and delete versions."""

from typing import Annotated

from typer import Argument, Option, Typer

from graphium.checks.verdicts import Assessment
from graphium.cli import options
from graphium.cli.checks import show_assessment
from graphium.cli.convert import show_report
from graphium.cli.output import print_json, progress_bar, say, warn
from graphium.client import Client
from graphium.errors import GraphiumError, InvalidInput
from graphium.models.versions import CURRENT

commands = Typer()
_PANEL = "Versions"


@commands.command("import", rich_help_panel=_PANEL)
def import_(
    inputs: Annotated[list[str], Argument(metavar="IN...", help="Paths or URLs.")],
    graph: Annotated[str, Option(help="The graph, which is created if it is new.")],
    version: Annotated[str, Option(help="A name for the version, such as its date.")],
    edits: options.Edits = None,
    bounds: options.Bounds = None,
    highway_types: options.HighwayTypes = None,
    description: Annotated[str | None, Option(help="A note for the metadata.")] = None,
    valid_from: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="The time that the map shows. By default, what its file says, or else now.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace an unpublished version of that name.")
    ] = False,
    keep_source: options.KeepSource = False,
    json: options.Json = False,
) -> None:
    """Import OSM, graph or RDF files into the central as one new version."""
    edits = edits or []
    with Client() as client:
        with progress_bar() as progress:
            metadata = client.import_version(
                inputs + edits,
                graph,
                version,
                edits_count=len(edits),
                overwrite=overwrite,
                keep_source=keep_source,
                bounds=options.area_text(bounds),
                highway_types=options.words(highway_types),
                description=description,
                valid_from=valid_from,
                progress=progress,
            )
        report, assessment = client.report(graph, version), _assessment(client, graph, version)
    if json:
        return print_json({"metadata": metadata, "report": report, "assessment": assessment})
    show_report(report)
    if assessment and (assessment.changes or assessment.failures):
        say()
        show_assessment(assessment)
        say()
    if assessment and assessment.failures:
        return say(f"Imported {graph}@{version}. It fails its checks, so it would need --force.")
    return say(f"Imported {graph}@{version}. Next: graphium activate {graph} {version}")


def _assessment(client: Client, graph: str, version: str) -> Assessment | None:
    """The import has succeeded, whatever becomes of this."""
    try:
        return client.check(graph, version)
    except GraphiumError as error:
        warn(f"The checks could not run: {error}")
        return None


@commands.command(rich_help_panel=_PANEL)
def report(
    graph: options.Graph, version: options.Version = CURRENT, json: options.Json = False
) -> None:
    """Show what an import made of its input, and what it skipped."""
    with Client() as client:
        (print_json if json else show_report)(client.report(graph, version))


@commands.command(rich_help_panel=_PANEL)
def delete(graph: options.Graph, version: options.Version) -> None:
    """Delete a version from the central and all satellites, unless it is in use."""
    with Client() as client:
        client.delete(graph, version)
    say(f"Deleted {graph}@{version}.")


@commands.command(rich_help_panel=_PANEL)
def retain(
    graph: options.Graph,
    keep: Annotated[str | None, Argument(metavar="[N|all]", help="Leave it out to ask.")] = None,
) -> None:
    """Keep only the newest N versions, and those that are in use or needed for a rollback."""
    if keep is not None and keep.lower() != "all" and not keep.isdecimal():
        raise InvalidInput("give the number of versions to keep, or all")
    with Client() as client:
        if keep is not None:
            client.retain(graph, int(keep) if keep.isdecimal() else None)
        count, kept = client.retention(graph), client.fleet(graph).states
    rule = f"the newest {count} and those that are needed" if count else "all versions"
    say(f"{graph} keeps {rule}. It has: {', '.join(kept) or 'none'}")
