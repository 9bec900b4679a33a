"""Commands for users' records on a graph."""

from datetime import UTC
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from graphium.cli.options import Encoding, Graph, Json, mode_option
from graphium.cli.output import (
    many,
    out,
    print_json,
    progress_bar,
    say,
    show_table,
    table,
    tell_encoding,
)
from graphium.client import Client
from graphium.errors import InvalidInput
from graphium.models.layers import CLOSURES, SPEEDS, WriteMode
from graphium.models.versions import CURRENT
from graphium.routing.request import Mode
from graphium.util.time_parsing import TimeUnit
from graphium.util.times import EARLIEST, LATEST, time_text

commands = Typer(help="Load, export and delete your own records on a graph.", no_args_is_help=True)

Layer = Annotated[str, Argument(metavar="LAYER")]
OnVersion = Annotated[str, Option("--version", help="The version whose segment ids are meant.")]
Output = Annotated[Path | None, Option(help="Write all of them to a .csv or .parquet file.")]

_ROWS_SHOWN = 30


@commands.command()
def load(
    graph: Graph,
    layer: Layer,
    file: Annotated[
        str, Argument(help="CSV or Parquet, with a column segment_id. A path or a URL.")
    ],
    version: OnVersion = CURRENT,
    mode: Annotated[
        WriteMode,
        Option(
            case_sensitive=False,
            help="How to write, not who travels (that is the column modes): "
            "add keeps the layer's records, update erases those at the same places and times, "
            "replace erases all of them, and erase adds none.",
        ),
    ] = WriteMode.ADD,
    time_unit: Annotated[
        TimeUnit | None,
        Option(help="What bare numbers in validFrom and validTo are, if that is unclear."),
    ] = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Write a file's rows to a layer. They follow the roads into every other version."""
    with Client() as client, progress_bar() as progress:
        written = client.load_layer(
            graph,
            layer,
            file,
            version,
            mode=mode,
            time_unit=time_unit,
            encoding=encoding,
            progress=progress,
        )
    if json:
        return print_json(written)
    tell_encoding(written.encoding)
    erased = f" and erased {written.erased:,}" if written.erased else ""
    say(f"Added {many(written.added, 'record')} to {layer}{erased}, on {graph}@{written.version}.")
    if written.ended:
        say(f"The period of {many(written.ended, 'record')} is already over: check the dates.")
    if written.waits_for_repair:
        say(f"No satellite gets this until the graph is repaired. See: graphium status {graph}")
    return None


@commands.command("list")
def list_(graph: Graph, version: OnVersion = CURRENT, json: Json = False) -> None:
    """List the layers, with their numbers of records and of orphans on a version."""
    with Client() as client:
        version = client.metadata(graph, version).version
        records = {each.name: each.records for each in client.layers(graph, version)}
        is_base = client.status().role == "central" and graph in client.all_views()
        orphans = client.count_orphans(graph, version) if is_base else {}
    layers = [
        {"name": name, "records": records.get(name, 0), "orphans": orphans.get(name)}
        for name in sorted(records.keys() | orphans.keys())
    ]
    if json:
        return print_json(layers)
    rows = [list(layer.values()) for layer in layers]
    return show_table(["Layer", "Records>", "Orphans>"], rows, "No layers.")


@commands.command()
def show(
    graph: Graph,
    layer: Layer,
    version: OnVersion = CURRENT,
    output: Output = None,
    json: Json = False,
) -> None:
    """Show a layer's records as they lie on a version."""
    with Client() as client:
        records = client.records(graph, layer, version)
    return print_json(records) if json else _present(layer, records, output, "records")


@commands.command()
def export(
    graph: Graph,
    layer: Layer,
    file: Annotated[Path, Argument(help="The file to write: .csv or .parquet.")],
    version: OnVersion = CURRENT,
    osrm: Annotated[
        bool, Option("--osrm", help="Write a CSV of speeds by pairs of OSM nodes, for OSRM.")
    ] = False,
    mode: Annotated[Mode | None, mode_option("With --osrm, whose speeds, if not a car's")] = None,
) -> None:
    """Write a layer's records to a file, as they lie on a version."""
    if mode and not osrm:
        raise InvalidInput("--mode needs --osrm: any other export has the records of all modes")
    with Client() as client:
        if not osrm:
            return _present(layer, client.records(graph, layer, version), file, "records")
        version = client.metadata(graph, version).version
        client.export_osrm_speeds(graph, layer, file, version, mode=mode or Mode.CAR)
    return say(f"Wrote the speeds of {graph}@{version} to {file}.")


@commands.command()
def orphans(
    graph: Graph,
    layer: Layer,
    version: OnVersion = CURRENT,
    output: Output = None,
    json: Json = False,
) -> None:
    """Show the records that have no place on a version, with the ids they were written with."""
    with Client() as client:
        found = client.orphans(graph, layer, version)
    rows = [
        each["record"]
        | {"writtenAgainst": each["version"], "nearLon": each["lon"], "nearLat": each["lat"]}
        for each in found
    ]
    return print_json(found) if json else _present(layer, rows, output, "orphans")


@commands.command()
def delete(graph: Graph, layer: Layer) -> None:
    """Delete a layer from all versions, with its orphans."""
    with Client() as client:
        client.delete_layer(graph, layer)
    say(f"Deleted layer {layer}.")


def _for_a_table(layer: str, record: dict[str, Any]) -> dict[str, Any]:
    """Nobody can read milliseconds, and a spreadsheet rounds them. A cell holds no list."""
    from graphium.layers.periods import PERIOD, period_of

    if modes := record.get("modes"):
        record = record | {"modes": ", ".join(modes)}
    counts = {name: record[name] for name in PERIOD if type(record.get(name)) is int}
    edges = zip(PERIOD, period_of(counts, layer, UTC), strict=True)
    return record | {name: time_text(int(at)) for name, at in edges if EARLIEST <= at <= LATEST}


def _present(layer: str, rows: list[dict[str, Any]], output: Path | None, kind: str) -> None:
    if layer in (CLOSURES, SPEEDS):
        rows = [_for_a_table(layer, row) for row in rows]
    if output:
        from graphium.layers.fields import reserved_in
        from graphium.layers.to_tables import write_records

        write_records(rows, output, reserved_in(layer))
        say(f"Wrote {len(rows):,} {kind} to {output}.")
    elif not rows:
        say(f"No {kind}.")
    else:
        shown = rows[:_ROWS_SHOWN]
        names = list(dict.fromkeys(name for row in shown for name in row))
        out.print(table(names, [[str(row.get(name, "")) for name in names] for row in shown]))
        if len(rows) > len(shown):
            say(f"… of {len(rows):,} {kind}. For all, use --output or --json.")
