"""The command that converts files without a server, and the report that it prints."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from graphium.cli import options
from graphium.cli.output import out, print_json, progress_bar, say, table
from graphium.cli.sources import source_files
from graphium.models.versions import ImportReport

commands = Typer()
_EXAMPLES_SHOWN = 3


@commands.command(rich_help_panel="Versions")
def convert(
    inputs: Annotated[list[str], Argument(metavar="IN...", help="Paths, URLs or a GRAPH@VERSION.")],
    output: Annotated[
        Path, Argument(metavar="OUT", help=".json, .zip, .parquet, .gpkg, .geojson or .nt")
    ],
    edits: options.Edits = None,
    bounds: options.Bounds = None,
    highway_types: options.HighwayTypes = None,
    at: Annotated[
        str | None,
        Option(metavar="TIME", help="The map of this time, from OSM history or change files."),
    ] = None,
    graph: Annotated[str | None, Option(help="The graph's name in the output.")] = None,
    version: Annotated[str | None, Option(help="The version's name in the output.")] = None,
    json: options.Json = False,
) -> None:
    """Make a road graph from OSM files, or change a graph's format. No server is needed."""
    from graphium import conversion
    from graphium.graph.geometry.area import parse_area

    area = parse_area(text) if (text := options.area_text(bounds)) is not None else None
    edits = edits or []
    with progress_bar() as progress, source_files(inputs + edits, progress) as files:
        report = conversion.convert(
            files,
            output,
            graph_name=graph,
            version=version,
            bounds=area,
            highway_types=options.words(highway_types),
            edits_count=len(edits),
            at=at,
            progress=progress,
        )
    if json:
        return print_json(report)
    show_report(report)
    return say(f"Wrote {output}.")


def show_report(report: ImportReport) -> None:
    if rdf := report.rdf:
        say(f"{rdf.triples:,} triples, {rdf.entities:,} entities, {rdf.predicates:,} predicates")
        return
    classes = [[c.street_type, c.segments, f"{c.kilometres:,.1f}"] for c in report.classes]
    out.print(table(["Class", "Segments>", "km>"], classes))
    if report.findings:
        say("\nSkipped or not understood", "bold")
    for finding in report.findings:
        examples = ", ".join(finding.examples[:_EXAMPLES_SHOWN])
        more = ", …" if finding.count > _EXAMPLES_SHOWN else ""
        say(f"{finding.count:>7,}  {finding.reason}: {examples}{more}")
    counts = f"{report.segments:,} segments, {report.connections:,} connections"
    say(f"\n{counts}, {report.kilometres:,.1f} km")
