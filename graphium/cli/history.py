"""The command that analyses a graph through time."""

import re
import signal
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from time import time_ns
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from graphium.cli import history_cutoff
from graphium.cli.history_display import LinePrinter, show_road
from graphium.cli.options import Encoding, HasHeader, Header, Scheduler, Tracks, mode_option
from graphium.cli.output import progress_bar, warn
from graphium.client import Client
from graphium.errors import InvalidInput
from graphium.net.downloads import shown
from graphium.routing.request import Mode
from graphium.util.progress import silent
from graphium.util.time_parsing import NUMBER, TimeUnit
from graphium.util.times import parse_duration

if TYPE_CHECKING:
    from graphium.analysis.history.ingestion import Ingestion
    from graphium.analysis.history.source import Source

commands = Typer()

_STORED = re.compile(r"(\w[\w.-]*)(?:@([\w.-]+))?")
_FILE_SUFFIX = re.compile(
    r"(?i)\.([ct]sv|txt|log|(nd)?jsonl?|gz|bz2|pbf|os[mch]|o5[mc]|parquet|zip)$"
)
_SHARED = "shared:"
_MAX_PLOTTED_LIVE = 20_000


def _option(metavar: str, help: str, panel: str = "When") -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel=panel)


@commands.command(rich_help_panel="Analysis")
def history(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...",
            help="A stored GRAPH or GRAPH@VERSION, OSM history or changes, an edge list, events in "
            "CSV or JSON Lines, a feed's URL, kafka://HOST:PORT/TOPIC, or shared:NAME.",
        ),
    ],
    at: Annotated[
        str | None,
        _option("TIME", "Such as 2016-08-01, in UTC, or now. By default, the last event."),
    ] = None,
    start: Annotated[str | None, _option("TIME", "By default, the first event.")] = None,
    end: Annotated[str | None, _option("TIME", "By default, the last event.")] = None,
    step: Annotated[str | None, _option("DURATION", "Such as 1d, or milliseconds.")] = None,
    live: Annotated[
        bool, Option("--live", help="Follow the sources until Ctrl+C.", rich_help_panel="When")
    ] = False,
    windows: Annotated[
        str | None, _option("D,D", "Only what was added within each duration, or `none`.")
    ] = None,
    analyser: Annotated[
        str,
        Option(metavar="NAME", help="components, degree, pagerank, length or FILE.py:FUNCTION."),
    ] = "components",
    road: Annotated[
        str | None, Option(metavar="ID", help="Instead, list the changes of a segment or way/ID.")
    ] = None,
    mode: Annotated[
        Mode | None, mode_option("Instead, tell which streets were cut off for")
    ] = None,
    tracks: Tracks = True,
    parser: Annotated[
        str | None, Option(metavar="FILE.py:FUNCTION", help="Turns each record into events.")
    ] = None,
    time_unit: Annotated[
        TimeUnit | None,
        Option(case_sensitive=False, help="What the events' times are, if they are bare numbers."),
    ] = None,
    header: Header = None,
    has_header: HasHeader = None,
    encoding: Encoding = None,
    scheduler: Scheduler = None,
    share: Annotated[
        str | None, Option(metavar="NAME", help="Let others analyse it there, as shared:NAME.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each answer.")] = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw a .png, .svg or .pdf.")] = None,
    every: Annotated[str, _option("DURATION", "The pause between polls.", "Feeds")] = "1s",
    wait: Annotated[
        bool, Option(help="Let a view wait for its time in a feed.", rich_help_panel="Feeds")
    ] = True,
    metrics: Annotated[
        str | None, _option("[HOST:]PORT", "Serve metrics for Prometheus meanwhile.", "Feeds")
    ] = None,
) -> None:
    """Analyse a graph at one time, through a range of times, or live as it changes."""
    is_attached = any(source.startswith(_SHARED) for source in sources)
    if share is not None and not (scheduler and live):
        raise InvalidInput("--share needs --scheduler and --live")
    if is_attached and (not scheduler or len(sources) > 1 or share or road or parser):
        raise InvalidInput("shared:NAME needs --scheduler, and must be the only source")
    if mode is not None:
        if live or windows or road or parser or scheduler or analyser != "components":
            raise InvalidInput("--mode goes with --at, --start, --end, --step, --json and --plot")
        return _cut_offs(sources, mode, tracks, at, (start, end, step), json, plot)
    if not tracks:
        raise InvalidInput("--no-tracks needs --mode")
    is_range = any(each is not None for each in (start, end, step))
    questions = (at is not None) + is_range + live + (road is not None)
    if questions > 1 or (not step if is_range else not questions and any(map(_stored, sources))):
        raise InvalidInput("give one of --at T, --start T --end T --step D, --live and --road ID")
    if road is not None:
        if windows or plot:
            raise InvalidInput("--road takes neither --windows nor --plot")
        return show_road(_road_history(sources, road), json)

    from graphium.analysis.cluster import connected
    from graphium.analysis.edge_lists import Reading
    from graphium.analysis.history.analysers import built_in, length
    from graphium.analysis.history.ingestion import Attachment, Ingestion
    from graphium.analysis.history.own_code import own_function
    from graphium.analysis.history.queries import analyse, parse_windows, time_range, times_asked
    from graphium.analysis.history.router import Shared, routing
    from graphium.analysis.history.sources import opened

    if plot:
        from graphium.analysis.history import plot as plotting

        plotting.check_target(plot)
    asked = (at, at) if at is not None else (start, end)
    jump, sizes, pause = parse_duration(step or "1"), parse_windows(windows), parse_duration(every)
    first, last = (None if NUMBER.fullmatch(text or "0") else _time(text) for text in asked)
    if first is not None and last is not None:
        time_range(first, last, jump)  # a wrong range is refused before a long read
    analyse_view = own_function(analyser) if ":" in analyser else built_in(analyser)
    measure = "kilometres" if analyse_view is length else analyser
    title = f"{measure} of {', '.join(Path(shown(source)).name for source in sources)}"
    answers: deque[dict[str, Any]] = deque(maxlen=_MAX_PLOTTED_LIVE if live else None)
    lines = LinePrinter(json)

    with ExitStack() as stack:
        if live:  # being stopped is how it ends
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.enter_context(suppress(KeyboardInterrupt))
        with progress_bar() as bar:
            progress = silent if live else bar
            others = [source for source in sources if not (_stored(source) or is_attached)]
            parse = own_function(parser) if parser else None
            reading = Reading.of(header, encoding, has_header)
            found = stack.enter_context(opened(others, parse, live, progress, time_unit, reading))
            for stored in filter(None, map(_stored, sources)):
                found.append(_stored_roads(stack.enter_context(Client()), *stored))
            if scheduler and is_attached:
                shared = Shared(
                    stack.enter_context(connected(scheduler)), sources[0][len(_SHARED) :]
                )
                ingestion: Ingestion = Attachment(shared, pause / 1000, warn)
            else:
                router = stack.enter_context(routing(scheduler, share)) if scheduler else None
                ingestion = Ingestion(found, pause / 1000, warn, router)
            if metrics:
                _serve_metrics(metrics, ingestion)
            ingestion.poll()
        runs: Iterable[Sequence[int]] = ingestion.live()
        if not live:
            first, last = (_time(text, ingestion.graph.span, time_unit) for text in asked)
            if not questions:
                first = last = int(ingestion.graph.span[-1]) if len(ingestion.graph.span) else 0
            times = times_asked(ingestion.graph, first, last, jump)
            runs = ingestion.reaching(times) if wait else [times]
        for run in runs:
            for answer in analyse(ingestion.graph, run, sizes, analyse_view):
                lines.show(answer)
                if plot:
                    answers.append(answer)
            if plot:
                plotting.plot(answers, title, plot)
    return None


def _time(text: str | None, events: Any = (), unit: TimeUnit | None = None) -> int | None:
    from graphium.analysis.history.event_times import time_in

    if text is None:
        return None
    return time_ns() // 1_000_000 if text == "now" else time_in(text, events, unit)


def _stored(source: str) -> tuple[str, str | None] | None:
    """Return the graph and any version that a source names, unless it is or looks like a file."""
    if not (match := _STORED.fullmatch(source)) or _FILE_SUFFIX.search(source):
        return None
    return None if Path(source).is_file() else (match[1], match[2])


def _stored_roads(client: Client, graph: str, version: str | None) -> "Source":
    import pyarrow as pa
    import pyarrow.parquet as pq

    from graphium.analysis.history.sources import RoadHistory

    def fetch(known: Any) -> tuple[str, pa.Table] | None:
        found = client.spells(graph, version, unless=known)
        return found and (found[0], pq.ParquetFile(pa.BufferReader(found[1])).read())

    return RoadHistory(fetch, follows_clock=True)


def _cut_offs(
    sources: list[str],
    mode: Mode,
    tracks: bool,
    at: str | None,
    range_: tuple[str | None, str | None, str | None],
    json: bool,
    plot: Path | None,
) -> None:
    if at is not None and any(range_):
        raise InvalidInput("give either --at, or --start, --end and --step")
    start, end, step = range_ if at is None else (at, at, "1")
    if plot:
        from graphium.analysis.history.plot import check_target

        check_target(plot)
        if not step:
            raise InvalidInput("--plot needs a --step")
    jump = parse_duration(step) if step else None
    asked = history_cutoff.Question(mode, tracks, _time(start), _time(end), jump)
    if len(sources) == 1 and (stored := _stored(sources[0])):
        found = history_cutoff.on_the_central(*stored, asked)
    else:
        found = history_cutoff.in_osm_files(sources, asked)
    history_cutoff.show(found, asked.end, json, plot, f"streets cut off for the mode {mode}")


def _road_history(sources: list[str], road: str) -> list[dict[str, Any]]:
    if len(sources) == 1 and (stored := _stored(sources[0])):
        with Client() as client:
            return client.road_history(stored[0], road, stored[1])

    from graphium.analysis.history.one_road import Road, road_history
    from graphium.analysis.history.roads import osm_intervals
    from graphium.conversion import is_osm
    from graphium.net.downloads import local_files

    wanted = Road.parse(road)
    with progress_bar() as progress, local_files(sources, progress) as files:
        if not all(is_osm(file.name) for file in files):
            raise InvalidInput("--road needs one stored graph, or OSM files")
        return road_history(osm_intervals(files, progress), wanted)


def _serve_metrics(address: str, ingestion: "Ingestion") -> None:
    from prometheus_client import CollectorRegistry, start_http_server

    host, _, port = address.rpartition(":")
    if not (port.isdecimal() and int(port) < 2**16):
        raise InvalidInput("--metrics takes a port, or HOST:PORT")
    registry = CollectorRegistry()
    registry.register(ingestion)
    try:
        server, _ = start_http_server(int(port), host.strip("[]") or "127.0.0.1", registry)
    except OSError as error:
        raise InvalidInput(f"cannot serve metrics at {address}: {error.strerror}") from None
    warn(f"metrics are at http://{host or '127.0.0.1'}:{server.server_port}/metrics")
