"""The command that tells what is connected."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from graphium.analysis.components import report
from graphium.cli.options import (
    Encoding,
    HasHeader,
    Header,
    Json,
    Scheduler,
    Source,
    mode_option,
    words,
)
from graphium.cli.output import err, many, out, progress_bar, say, table
from graphium.cli.sources import source_files
from graphium.errors import InvalidInput
from graphium.routing.request import Mode

commands = Typer()
_ROADS, _STREAMS, _SKETCHES = "Roads", "Streams", "Sketches"
_MEMBERS_SHOWN = 5

Traveller = Annotated[Mode, mode_option(rich_help_panel=_ROADS)]
Tracks = Annotated[bool, Option(help="Whether tracks count as roads.", rich_help_panel=_ROADS)]


def _tuning(help: str, low: int = 1, high: int = 4096) -> Any:
    return Option(metavar="N", min=low, max=high, help=help, rich_help_panel=_SKETCHES)


@commands.command(rich_help_panel="Analysis")
def components(
    source: Source,
    mode: Traveller = Mode.CAR,
    strong: Annotated[
        bool, Option("--strong/--weak", help="Which kind to list.", rich_help_panel=_ROADS)
    ] = False,
    tracks: Tracks = True,
    after: Annotated[
        list[str] | None,
        Option(metavar="N,N", help="Also report after so many updates.", rich_help_panel=_STREAMS),
    ] = None,
    sketch: Annotated[
        bool | None, Option("--sketch/--exact", help="By default, whichever is cheaper.")
    ] = None,
    threads: Annotated[int, _tuning("Threads that apply updates.", high=256)] = 1,
    disk: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Work in this folder, not in memory.", rich_help_panel=_SKETCHES
        ),
    ] = None,
    batch: Annotated[
        int, _tuning("Updates that wait for each vertex.")
    ] = report.SketchOptions.batch,
    columns: Annotated[int | None, _tuning("Samplers for each vertex; 18 or more.")] = None,
    seed: Annotated[int | None, _tuning("By default a random one.", 0, 2**64 - 1)] = None,
    top: Annotated[int, Option(metavar="N", min=0, help="How many components to list.")] = 10,
    header: Header = None,
    has_header: HasHeader = None,
    encoding: Encoding = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Find the connected components of a road graph, an edge list or a stream of updates."""
    from graphium.analysis.components.replay import replay
    from graphium.analysis.components.roads import road_components
    from graphium.conversion import is_readable, read

    stops = _numbers(after, "--after")
    seeded = {} if seed is None else {"seed": seed}
    options = report.SketchOptions(
        columns=columns, batch=batch, threads=threads, disk=disk, **seeded
    )
    method = {None: None, True: report.Method.SKETCH, False: report.Method.EXACT}[sketch]
    how: dict[str, Any] = {"top": top, "method": method, "options": options, "scheduler": scheduler}
    with progress_bar() as progress, source_files([source], progress) as (file,):
        found: list[report.Components]
        if is_readable(file.name):
            if stops:
                raise InvalidInput("--after is for streams, and this is a road graph")
            graph = read(file, progress=progress)
            progress("finding components", None)
            found = [road_components(graph, mode, strong=strong, tracks=tracks, **how)]
        elif strong:
            raise InvalidInput("--strong is for road graphs: a stream's edges have no direction")
        else:
            found = list(
                replay(
                    file,
                    after=stops,
                    header=header,
                    has_header=has_header,
                    encoding=encoding,
                    progress=progress,
                    **how,
                )
            )
    for each in found:
        if json:
            print(each.to_json())
        else:
            _show(each)


def _numbers(option: list[str] | None, name: str) -> list[int]:
    listed = words(option) or []
    for word in listed:
        if not (word.removeprefix("-").isdecimal() and len(word) < 21 and abs(int(word)) < 2**63):
            raise InvalidInput(f"{name} takes whole numbers, not {word[:30]!r}")
    return list(map(int, listed))


def _show(found: report.Components) -> None:
    headers = ["Vertices>", "Members"]
    rows: list[list[object]] = [[each.size, _first(each.members)] for each in found.largest]
    if isinstance(found, report.StreamComponents):
        say(
            f"After {many(found.updates, 'update')}: {many(found.components, 'component')}, "
            f"{found.singletons:,} of a single vertex (method: {found.method})."
        )
        if found.warning:
            err.print(f"Warning: {found.warning}.", soft_wrap=True)
    elif isinstance(found, report.RoadComponents):
        say(
            f"The mode {found.mode} has {many(found.segments, 'segment')} in "
            f"{many(found.weak_components, 'weak component')} and {found.strong_components:,} "
            f"strong. The longest {'strong' if found.strong else 'weak'} ones:"
        )
        headers = ["km>", "Segments>", "Members"]
        for row, each in zip(rows, found.largest, strict=True):
            row.insert(0, f"{(each.length or 0) / 1000:,.2f}")
    if rows:
        out.print(table(headers, rows))


def _first(members: list[int] | list[str]) -> str:
    return " ".join(map(str, members[:_MEMBERS_SHOWN])) + " …" * (len(members) > _MEMBERS_SHOWN)
