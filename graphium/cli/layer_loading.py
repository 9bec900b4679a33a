"""The command that loads a file into a layer."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from graphium.cli.layer_corrections import Layer, OnVersion
from graphium.cli.options import Encoding, Graph, Json
from graphium.cli.output import many, out, print_json, progress_bar, say, table, tell_encoding
from graphium.client import Client
from graphium.client.layer_loading import Reading
from graphium.models.layers import Stretch, WriteMode, Written
from graphium.models.locating import DEFAULT_DISTANCE, Landing, Preview, Roads
from graphium.models.versions import CURRENT
from graphium.util.time_parsing import TimeUnit

commands = Typer()

SOME_UNPLACED = 4
_ROWS_SHOWN, _STRETCHES_SHOWN = 50, 3
_FILE = "CSV, .xlsx, Parquet, JSON, GeoJSON, GeoPackage or Shapefile. A path or a URL."


@commands.command()
def load(
    graph: Graph,
    layer: Layer,
    file: Annotated[str, Argument(help=_FILE)],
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
    key: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The field by which a record replaces an earlier one."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show where each record would land, and change nothing.")
    ] = False,
    roads: Annotated[
        Roads | None,
        Option(
            case_sensitive=False,
            metavar="MODE",
            help="Place points and lines on the roads of this mode, or on all. By default those "
            "of a record's modes count, or else those of cars.",
        ),
    ] = None,
    max_distance: Annotated[
        float | None,
        Option(
            metavar="METRES",
            help=f"How far they may be from their road. By default {DEFAULT_DISTANCE:g}.",
        ),
    ] = None,
    crs: Annotated[
        str | None,
        Option(help="The coordinate system, such as EPSG:25832, if the file does not state it."),
    ] = None,
    table_name: Annotated[
        str | None, Option("--table", help="The sheet or table, if the file has several.")
    ] = None,
    time_unit: Annotated[
        TimeUnit | None,
        Option(help="What bare numbers in validFrom and validTo are, if that is unclear."),
    ] = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Write a file's records to a layer, by their segments, positions, lines, ways or nodes.

    If some of them find no road, the others are written, and the exit status is 4.
    """
    reading = Reading(key=key, roads=roads, max_distance=max_distance, crs=crs, time_unit=time_unit)
    with Client() as client, progress_bar() as progress:
        send = client.preview_load if dry_run else client.load_layer
        reply = send(
            *(graph, layer, file, version),
            mode=mode,
            table=table_name,
            encoding=encoding,
            progress=progress,
            **reading,
        )
    if json:
        print_json(reply)
    elif isinstance(reply, Preview):
        _show(graph, reply)
    else:
        _report(graph, mode, reply)
    if any(each.reason for each in reply.records) if isinstance(reply, Preview) else reply.unplaced:
        raise Exit(SOME_UNPLACED)


def _report(graph: str, mode: WriteMode, written: Written) -> None:
    tell_encoding(written.encoding)
    layer, erased = written.layer, f" and erased {written.erased:,}" if written.erased else ""
    say(f"Added {many(written.added, 'record')} to {layer}{erased}, on {graph}@{written.version}.")
    if written.unplaced:
        missed = f"No road was found for {many(written.unplaced, 'record')}"
        if mode is WriteMode.ERASE:
            say(f"{missed}. To see why, add --dry-run.")
        else:
            say(f"{missed}, now among the orphans. See: graphium layer orphans {graph} {layer}")
    if written.ended:
        say(f"The period of {many(written.ended, 'record')} is already over: check the dates.")
    if written.waits_for_repair:
        say(f"No satellite gets this until the graph is repaired. See: graphium status {graph}")


def _show(graph: str, preview: Preview) -> None:
    """Records that find no road come first."""
    tell_encoding(preview.encoding)
    records = sorted(preview.records, key=lambda each: not each.reason)
    if records:
        headers = ["Record", "Lands on", "Street", "Metres away>"]
        out.print(table(headers, [row for each in records[:_ROWS_SHOWN] for row in _rows(each)]))
    if len(records) > _ROWS_SHOWN:
        say(f"… of {len(records):,} records. For all, use --json.")
    placed = sum(not each.reason for each in records)
    say(
        f"{placed:,} of {many(len(records), 'record')} would be placed on "
        f"{graph}@{preview.version}. Nothing was changed."
    )


def _rows(landing: Landing) -> list[list[object]]:
    if not landing.reason:
        return [[landing.source, _text(landing.stretches), landing.street, landing.distance]]
    others: list[list[object]] = [
        ["", f"perhaps {_text(each.stretches)}", each.street, each.distance]
        for each in landing.candidates or ()
    ]
    return [[landing.source, f"nothing: {landing.reason}", None, None], *others]


def _text(stretches: Sequence[Stretch]) -> str:
    def one(stretch: Stretch) -> str:
        start, end = stretch.start_share, stretch.end_share
        part = f" at {start:.0%}" if start == end else f" {start:.0%} to {end:.0%}"
        direction = {True: " tow", False: " bkw", None: ""}[stretch.direction_tow]
        return f"{stretch.segment_id}{direction}{'' if (start, end) == (0, 1) else part}"

    more = len(stretches) - _STRETCHES_SHOWN
    return ", ".join(map(one, stretches[:_STRETCHES_SHOWN])) + f" and {more} more" * (more > 0)
