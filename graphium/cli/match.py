"""The command that matches files of GPS traces to the roads."""

import os
from datetime import tzinfo
from functools import partial
from math import inf
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from typer import Argument, Option, Typer

from graphium.cli.options import Encoding, Source
from graphium.cli.output import many, progress_bar, say, warn
from graphium.cli.travelling import router_on
from graphium.errors import InvalidInput
from graphium.routing.request import Mode
from graphium.util.atomic import replacing
from graphium.util.time_parsing import TimeUnit

commands = Typer()

_TABLES = "Reading tables"
Column = Annotated[str | None, Option(metavar="NAME", rich_help_panel=_TABLES)]


@commands.command(rich_help_panel="Your data")
def match(
    source: Source,
    files: Annotated[list[Path], Argument(metavar="TRACES...", help="GPX, CSV or Parquet files.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A .geojson, .parquet or .csv file.")
    ],
    mode: Annotated[Mode, Option(case_sensitive=False, help="Who travelled.")] = Mode.CAR,
    speeds: Annotated[
        bool, Option("--speeds", help="Write the speed on each segment, for the layer speeds.")
    ] = False,
    min_passages: Annotated[
        int, Option(min=1, help="With --speeds, leave out the segments that have fewer.")
    ] = 1,
    fixes: Annotated[bool, Option("--fixes", help="Write where each fix meets the road.")] = False,
    split_gaps: Annotated[
        bool, Option("--split-gaps/--join-gaps", help="What a long time without a fix does.")
    ] = True,
    threads: Annotated[int | None, Option(min=1, help="By default one for each core.")] = None,
    vehicle_column: Column = None,
    time_column: Column = None,
    time_unit: Annotated[
        TimeUnit | None,
        Option(case_sensitive=False, help="Of times that are numbers.", rich_help_panel=_TABLES),
    ] = None,
    time_zone: Annotated[
        str | None,
        Option(metavar="NAME", help="Of times without an offset.", rich_help_panel=_TABLES),
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Find the roads that GPS traces follow, and write each passage along a segment."""
    from graphium.analysis.tasks import sharing
    from graphium.matching.batches import Job, Product, Run
    from graphium.matching.files.fixes import Reading
    from graphium.matching.files.gathering import Traces
    from graphium.matching.files.writing import write_csv, writer_for
    from graphium.matching.rows import Rows
    from graphium.matching.trace import MatchOptions

    write = writer_for(output)
    _check_options(output, [Path(source), *files], speeds, fixes, min_passages)
    product = Product.SPEEDS if speeds else Product.FIXES if fixes else Product.PASSAGES
    reading = Reading(vehicle_column, time_column, time_unit, _zone(time_zone), encoding)
    with TemporaryFile(dir=output.parent) as scratch:
        with progress_bar() as progress:
            traces = Traces(files, reading, scratch, progress)
        if speeds and len(traces.untimed) == len(traces):
            raise InvalidInput("speeds need times, and the traces have none: give --time-column")
        if speeds and len(traces.untimed) + len(traces.coarse) == len(traces):
            raise InvalidInput(
                f"the times are too coarse for speeds: {traces.coarse[0][:80]} is in several "
                "places at one time. If a spreadsheet has cut off the seconds, export the traces "
                "again. If these are several vehicles, give --vehicle-column"
            )
        with router_on(source, None) as router, progress_bar() as progress:
            options = MatchOptions(mode, split_gaps, most_metres=inf)
            job = Job(Rows(router, write is not write_csv), options, product)
            run = Run(job, traces, progress)
            with sharing(job, threads or os.cpu_count() or 1) as each, replacing(output) as draft:
                write(run.batches(partial(each, Job.run), min_passages), draft)

    if untimed := traces.untimed:
        effect = "tell no speeds" if speeds else "were taken in the order of their rows"
        warn(f"Traces without times {effect}: {len(untimed):,}, such as {untimed[0][:80]}.")
    if coarse := traces.coarse:
        effect = "tell no speeds" if speeds else "have inexact times"
        warn(
            f"Traces that are in several places at one time {effect}: {len(coarse):,}, "
            f"such as {coarse[0][:80]}."
        )
    say(
        f"Matched {run.matched:,} of {traces.rows:,} fixes, from {many(len(traces), 'trace')}, "
        f"in {many(run.matchings, 'matching')}."
    )
    noun = {"speeds": "speed", "fixes": "point", "passages": "passage"}[product]
    say(f"Wrote {many(run.rows, noun)} to {output}.")


def _check_options(
    output: Path, inputs: list[Path], speeds: bool, fixes: bool, min_passages: int
) -> None:
    if speeds and fixes:
        raise InvalidInput("give either --speeds or --fixes")
    if min_passages > 1 and not speeds:
        raise InvalidInput("--min-passages is for --speeds")
    if output.resolve() in map(Path.resolve, inputs):
        raise InvalidInput(f"{output} is one of the inputs: give --output another name")
    if output.is_dir() or not output.parent.is_dir():
        raise InvalidInput(f"cannot write {output}: name a file in a folder that exists")


def _zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    known = {zone.lower(): zone for zone in available_timezones()}
    if name.strip().lower() not in known:
        raise InvalidInput(f"there is no zone {name[:40]!r}: name one such as UTC or Europe/Vienna")
    return ZoneInfo(known[name.strip().lower()])
