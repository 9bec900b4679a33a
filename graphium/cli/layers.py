"""Commands for users' records on a graph."""

from datetime import UTC
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from graphium.cli import layer_corrections, layer_loading
from graphium.cli.confirmation import Yes, confirm
from graphium.cli.layer_corrections import Layer, OnVersion
from graphium.cli.options import Graph, Json, mode_option
from graphium.cli.output import (
    out,
    print_json,
    say,
    show_table,
    table,
)
from graphium.client import Client
from graphium.errors import InvalidInput
from graphium.models.layers import CLOSURES, SPEEDS
from graphium.models.versions import CURRENT
from graphium.routing.request import Mode
from graphium.util.times import EARLIEST, LATEST, time_text

commands = Typer(help="Load, export and delete your own records on a graph.", no_args_is_help=True)

commands.add_typer(layer_loading.commands)
commands.add_typer(layer_corrections.commands)

_FORMATS = ".csv, .parquet, .geojson or .gpkg"
Output = Annotated[Path | None, Option(help=f"Write all of them to a file: {_FORMATS}.")]

_ROWS_SHOWN = 30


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
        records = client.records(graph, layer, version, geometry=bool(output))
    return print_json(records) if json else _present(layer, records, output, "records")


@commands.command()
def export(
    graph: Graph,
    layer: Layer,
    file: Annotated[Path, Argument(help=f"The file to write: {_FORMATS}.")],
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
            records = client.records(graph, layer, version, geometry=True)
            return _present(layer, records, file, "records")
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
    """Show the records that have no place on a version, each with its id and its reason."""
    with Client() as client:
        found = client.orphans(graph, layer, version, geometry=not json)
    rows = [_orphan_for_a_file(e) if output else _orphan_for_a_screen(layer, e) for e in found]
    return print_json(found) if json else _present(layer, rows, output, "orphans")


@commands.command()
def delete(graph: Graph, layer: Layer, yes: Yes = False) -> None:
    """Delete a layer from all versions, with its orphans."""
    confirm(f"Delete layer {layer} from all versions of {graph}, with all its records?", yes)
    with Client() as client:
        client.delete_layer(graph, layer)
    say(f"Deleted layer {layer}.")


def _orphan_for_a_file(orphan: dict[str, Any]) -> dict[str, Any]:
    notes = {"graphiumOrphan": "id", "graphiumReason": "reason", "graphiumVersion": "version"}
    return {**orphan["record"], **{note: orphan[name] for note, name in notes.items()}}


def _orphan_for_a_screen(layer: str, orphan: dict[str, Any]) -> dict[str, Any]:
    record = {name: value for name, value in orphan["record"].items() if value is not None}
    record = _for_a_table(layer, record) if layer in (CLOSURES, SPEEDS) else record
    record.pop("graphiumGeometry", None)
    near = [record.pop("graphiumStreet", None), orphan["lon"], orphan["lat"]]
    candidates = (
        f"{number}: {each.get('street') or 'segment'} {each['stretches'][0]['segmentId']}"
        for number, each in enumerate(orphan["candidates"], 1)
    )
    return {
        "Orphan": orphan["id"],
        "Reason": "\n".join([orphan["reason"], *candidates]),
        "Near": " ".join(str(each) for each in near if each is not None),
        "Written for": orphan["version"],
        "Record": ", ".join(f"{name}={value}" for name, value in record.items()),
    }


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
        listing = table(names, [[str(row.get(name, "")) for name in names] for row in shown])
        listing.columns[0].no_wrap = True  # so that an id can be copied
        out.print(listing)
        if len(rows) > len(shown):
            say(f"… of {len(rows):,} {kind}. For all, use --output or --json.")
