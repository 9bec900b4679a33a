"""Reading OSM files as one graph."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.graph.columnar.arrays import Ints
from graphium.graph.geometry.area import Area
from graphium.graph.stream import GraphStream
from graphium.graph.views import subset, within
from graphium.models.versions import Metadata
from graphium.osm.findings import Findings
from graphium.osm.graph import OsmGraph, time_ferries
from graphium.osm.holidays import report_holidays
from graphium.osm.input.snapshot import Snapshot, read_snapshot
from graphium.osm.input.tags import Tagged
from graphium.osm.network import connect
from graphium.osm.node_tags import NodeTags
from graphium.osm.restrictions import resolve
from graphium.osm.rules.highways import CLASSES
from graphium.osm.segments import Cuts, Segments, at_junctions, cut
from graphium.osm.shuttle_trains import turns_at_crossings
from graphium.osm.unknown_tags import TIMED_KEYS
from graphium.osm.way_attributes import interpret
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent


@contextmanager
def read_osm(
    paths: Location | Iterable[Location],
    *,
    bounds: Area | None = None,
    highway_types: Iterable[str] | None = None,
    edits_count: int = 0,
    at: int | None = None,
    progress: Progress = silent,
) -> Iterator[GraphStream]:
    """Yield the graph of one or more OSM files, of which the last `edits_count` are private edits.

    `bounds` and `highway_types` select whole segments from the graph of all the input, so they
    change no id and make no new turn. Bad input raises `InvalidInput` on entry, never later.
    With `at`, in milliseconds, the files are a history, and the graph is that of this time.
    """
    files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    types, findings = known_types(highway_types), Findings()
    graph = build(files, findings, progress, at_junctions, at, edits_count)
    yield GraphStream(
        Metadata(), select(graph, _names(files), bounds, types, progress), findings.all()
    )


def select(
    graph: OsmGraph,
    name: str,
    bounds: Area | None,
    types: set[str] | None,
    progress: Progress,
) -> Iterator[pa.RecordBatch]:
    """Return the segments within the bounds and of the types, or raise at once if there is none."""
    pa.default_memory_pool().release_unused()
    if bounds is None and types is None:
        batches = graph.batches()
    else:
        progress("selecting segments", None)
        selected = filter(len, subset(graph.batches, within(bounds, types)))
        if (first := next(selected, None)) is None:
            which = " of the given highway types" * (types is not None)
            where = " within the bounds" * (bounds is not None)
            order = ". A box is west,south,east,north, with longitudes first" * bool(where)
            raise InvalidInput(f"there are no roads{which}{where} in {name}{order}")
        batches = chain([first], selected)
    return _watched(batches, graph, progress)


def known_types(given: Iterable[str] | None) -> set[str] | None:
    if given is None:
        return None
    names = given.split(",") if isinstance(given, str) else given
    types = {name.strip().lower() for name in names} - {""}
    if unknown := sorted(types - set(CLASSES)):
        raise InvalidInput(
            f"{unknown[0][:50]!r} is not a highway type that makes a road: "
            f"choose from {', '.join(CLASSES)}"
        )
    return types


def build(
    paths: list[Path],
    findings: Findings,
    progress: Progress,
    cuts: Cuts,
    at: int | None = None,
    edits_count: int = 0,
) -> OsmGraph:
    if not paths:
        raise InvalidInput("no OSM file was given")
    snapshot = read_snapshot(paths, edits_count, at, findings, progress)
    try:
        return graph_of(snapshot, findings, progress, cuts)
    except NoRoads as error:
        raise InvalidInput(str(error).format(_names(paths))) from None


class NoRoads(Exception):
    """A map makes no segment. The message leaves a place for the names of its files."""


def graph_of(
    snapshot: Snapshot, findings: Findings, progress: Progress = silent, cuts: Cuts = at_junctions
) -> OsmGraph:
    progress("reading tags", None)
    attributes = interpret(snapshot.ways, findings)
    if not attributes.is_road.any():
        raise NoRoads("there are no roads in {}")

    progress("joining segments", None)
    segments, is_whole = cut(snapshot, attributes.is_road, cuts, findings)
    if len(segments.ids) == 0:
        raise NoRoads(
            "there are no roads with coordinates in {}: the nodes of its ways are missing"
        )
    time_ferries(attributes, segments, is_whole, findings)
    _report_holidays(snapshot.ways, segments, findings)
    network = connect(segments, attributes, snapshot.barriers, findings)
    restrictions = resolve(
        snapshot, network, turns_at_crossings(snapshot, attributes, network), findings
    )
    return OsmGraph(attributes, network, restrictions, NodeTags.of(snapshot, segments, findings))


def _report_holidays(ways: Tagged, segments: Segments, findings: Findings) -> None:
    def first_nodes(rows: Ints) -> Ints:
        return segments.points[segments.firsts[segments.ways.searchsorted(rows)]]

    has_segment = np.zeros(len(ways.ids), np.bool_)
    has_segment[segments.ways] = True
    report_holidays(ways, has_segment, findings, TIMED_KEYS, segments.nodes, first_nodes)


def _watched(
    batches: Iterator[pa.RecordBatch], graph: OsmGraph, progress: Progress
) -> Iterator[pa.RecordBatch]:
    ids = graph.network.segments.ids
    progress("writing segments", 0.0)
    for batch in batches:
        yield batch
        progress("writing segments", int(np.searchsorted(ids, batch["id"][-1].as_py())) / len(ids))
    progress("writing segments", 1.0)


def _names(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths)
