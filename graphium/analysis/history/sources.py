"""Telling what kind of source a user has named."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pyarrow as pa

from graphium.analysis.edge_lists import Reading
from graphium.analysis.history.event_times import EventTimes
from graphium.analysis.history.files import TABLES, EventFile
from graphium.analysis.history.graph import TemporalGraph
from graphium.analysis.history.partitioned import PartitionedGraph
from graphium.analysis.history.records import Parser
from graphium.analysis.history.rest import RestFeed
from graphium.analysis.history.roads import osm_intervals, road_events
from graphium.analysis.history.router import routing
from graphium.analysis.history.source import Source
from graphium.net.downloads import local_files
from graphium.osm import SUFFIXES
from graphium.store.folders import stamp
from graphium.util.paths import Location, is_url
from graphium.util.progress import Progress, silent
from graphium.util.time_parsing import TimeUnit

Fetch = Callable[[object], tuple[object, pa.Table] | None]
"""Given the tag of the known intervals, returns newer ones with theirs, if there are any."""


class RoadHistory(Source):
    def __init__(self, fetch: Fetch, follows_clock: bool = False) -> None:
        super().__init__()
        self.follows_clock = follows_clock
        self._fetch = fetch
        self._tag: object = None

    def poll(self) -> None:
        if found := self._fetch(self._tag):
            self._tag, intervals = found
            self._replace([road_events(intervals)])


def read(
    *locations: Location,
    parser: Parser | None = None,
    time_unit: TimeUnit | str | None = None,
    header: str | Sequence[str] | None = None,
    has_header: bool | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> TemporalGraph:
    """Return the graph of all that some files, URLs or topics hold now."""
    unit = None if time_unit is None else TimeUnit(time_unit)
    with opened(
        locations, parser, False, progress, unit, Reading.of(header, encoding, has_header)
    ) as sources:
        for source in sources:
            source.poll()
        return TemporalGraph(*(source.events for source in sources))


@contextmanager
def read_onto(
    scheduler: str,
    *locations: Location,
    parser: Parser | None = None,
    time_unit: TimeUnit | str | None = None,
    header: str | Sequence[str] | None = None,
    has_header: bool | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Iterator[PartitionedGraph]:
    """Like `read`, but the workers of a Dask cluster hold the events, each a part of them."""
    unit = None if time_unit is None else TimeUnit(time_unit)
    with routing(scheduler) as router:
        with opened(
            locations, parser, False, progress, unit, Reading.of(header, encoding, has_header)
        ) as found:
            for number, source in enumerate(found):
                source.send_to(router, number)
                source.poll()
        yield router.commit()


@contextmanager
def opened(
    locations: Sequence[Location],
    parser: Parser | None,
    live: bool,
    progress: Progress,
    time_unit: TimeUnit | None = None,
    reading: Reading | None = None,
) -> Iterator[list[Source]]:
    """Yield sources that have yet to be polled. All OSM files together are one."""
    feeds = [str(each) for each in locations if _is_feed(each)]
    with ExitStack() as stack:
        sources = [stack.enter_context(closing(_feed(each, parser))) for each in feeds]
        files = stack.enter_context(local_files([x for x in locations if x not in feeds], progress))
        osm = [file for file in files if file.name.lower().endswith(SUFFIXES)]
        sources += [EventFile(file, parser, live, reading) for file in files if file not in osm]
        for source in sources:
            source.times = EventTimes(time_unit)
        yield sources + ([_osm_roads(osm, progress)] if osm else [])


def _is_feed(location: Location) -> bool:
    """A URL is one unless it ends like a file, and is then downloaded once."""
    if is_url(location):
        path = re.split("[?#]", str(location))[0]
        return not path.lower().endswith((*SUFFIXES, *TABLES, ".gz"))
    return str(location).lower().startswith("kafka://")


def _feed(address: str, parser: Parser | None) -> Source:
    if is_url(address):
        return RestFeed(address, parser)
    from graphium.analysis.history.kafka import KafkaFeed

    return KafkaFeed(address, parser)


def _osm_roads(files: list[Path], progress: Progress) -> RoadHistory:
    def fetch(known: object) -> tuple[object, pa.Table] | None:
        stamps = [stamp(file) for file in files]
        return None if stamps == known else (stamps, osm_intervals(files, progress))

    return RoadHistory(fetch)
