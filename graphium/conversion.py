"""From any file that Graphium reads to any that it writes, told apart by suffix."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import gettempdir

import pyarrow as pa

from graphium import osm
from graphium.errors import GraphiumError, InvalidInput
from graphium.formats.geo.geoparquet_reader import read_geoparquet
from graphium.formats.geo.geoparquet_writer import write_geoparquet
from graphium.formats.geo.gis import write_geojson, write_geopackage
from graphium.formats.graphium_json.reader import NOT_GEOJSON, read_json, read_zip
from graphium.formats.graphium_json.writer import write_json, write_zip
from graphium.graph.geometry.area import Area
from graphium.graph.report import GraphTotals
from graphium.graph.schema import FULL_SCHEMA
from graphium.graph.stream import GraphStream
from graphium.graph.views import subset, within
from graphium.models.base import check_name
from graphium.models.versions import Finding, ImportReport
from graphium.rdf import is_rdf
from graphium.rdf.writer import write_ntriples
from graphium.util.atomic import replacing
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent
from graphium.util.times import parse_time

Writer = Callable[[GraphStream, Path], None]

_READERS: dict[str, Callable[[Path, Progress], AbstractContextManager[GraphStream]]] = {
    ".json": read_json,
    ".zip": read_zip,
    ".parquet": read_geoparquet,
    ".geoparquet": read_geoparquet,
}
_ONLY_WRITTEN = {".geojson": NOT_GEOJSON, ".gpkg": NOT_GEOJSON.replace("GeoJSON,", "a GeoPackage,")}


def convert(
    inputs: Sequence[Location],
    output: Location,
    *,
    graph_name: str | None = None,
    version: str | None = None,
    bounds: Area | None = None,
    highway_types: Collection[str] | None = None,
    edits_count: int = 0,
    at: int | str | None = None,
    progress: Progress = silent,
) -> ImportReport:
    """Make one graph of the inputs and write it. `output` is replaced whole or not at all."""
    output = Path(output)
    keeps_columns = _writer(output) is write_geoparquet
    if output.exists() and any(Path(path).exists() and output.samefile(path) for path in inputs):
        raise InvalidInput(f"{output.name} is also an input: choose another name for the output")
    names = {"graph_name": graph_name, "version": version}
    try:
        names = {key: check_name(name) for key, name in names.items() if name is not None}
    except ValueError as error:
        raise InvalidInput(str(error)) from None

    totals = GraphTotals()
    with open_graph(
        inputs,
        bounds=bounds,
        highway_types=highway_types,
        edits_count=edits_count,
        at=at,
        progress=progress,
    ) as graph:
        write_graph(
            GraphStream(graph.metadata.replace(**names), totals.watch(graph.batches)), output
        )
    findings = list(graph.findings)
    if not keeps_columns and (
        lost := [name for name in totals.columns if name not in FULL_SCHEMA.names]
    ):
        reason = "further column left out, since only Parquet can hold it"
        findings.append(Finding(reason=reason, count=len(lost), examples=lost))
    return totals.report(findings)


def read(
    *paths: Location,
    bounds: Area | None = None,
    highway_types: Collection[str] | None = None,
    edits_count: int = 0,
    at: int | str | None = None,
    progress: Progress = silent,
) -> pa.Table:
    """Return the graph in these files as one table, in memory."""
    with open_graph(
        paths,
        bounds=bounds,
        highway_types=highway_types,
        edits_count=edits_count,
        at=at,
        progress=progress,
    ) as graph:
        return pa.Table.from_batches(graph.batches)


def open_graph(
    paths: Sequence[Location],
    *,
    bounds: Area | None = None,
    highway_types: Collection[str] | None = None,
    edits_count: int = 0,
    at: int | str | None = None,
    progress: Progress = silent,
) -> AbstractContextManager[GraphStream]:
    """Open one graph file, or any number of OSM files.

    The last `edits_count` of them are private edits, which stay on top of all others.
    `at` picks the map of a time, as an ISO date or milliseconds, from OSM history or changes.
    """
    files = [Path(path) for path in paths]
    if not files:
        raise InvalidInput("no input file was given")
    graphs = [file for file in files if not is_osm(file.name)]
    for file in graphs:
        check_readable(file.name)
    if not graphs:
        time = None if at is None else parse_time(at)
        return osm.read_osm(
            files,
            bounds=bounds,
            highway_types=highway_types,
            edits_count=edits_count,
            at=time,
            progress=progress,
        )
    if at is not None:
        raise InvalidInput(f"{graphs[0].name} is a finished graph: only OSM files have a history")
    if len(files) > 1:
        raise InvalidInput(
            f"{graphs[0].name} is a finished graph and cannot be merged with other inputs: "
            "only OSM files can"
        )
    return _open_finished(files[0], bounds, highway_types, progress)


def write_graph(stream: GraphStream, path: Location) -> None:
    """Write in the format that the suffix names. `path` is replaced whole or not at all."""
    path = Path(path)
    write = _writer(path)
    try:
        with replacing(path) as draft:
            write(stream, draft)
    except OSError as error:
        raise GraphiumError(f"cannot write {path}: {error.strerror or error}") from error


def is_osm(name: str) -> bool:
    return name.lower().endswith(tuple(osm.SUFFIXES))


def is_readable(name: str) -> bool:
    """Say whether a file name has the suffix of a road graph that can be read."""
    return is_osm(name) or Path(name).suffix.lower() in _READERS


def check_readable(name: str) -> None:
    """Refuse a file name whose suffix is that of no format that can be read."""
    suffix = Path(name).suffix.lower()
    if is_rdf(name):
        raise InvalidInput(f"{name} is RDF, not roads: it can only be imported and queried")
    if suffix in _ONLY_WRITTEN:
        raise InvalidInput(f"cannot read {name}: {_ONLY_WRITTEN[suffix]}")
    if not is_readable(name):
        known = ", ".join([*osm.SUFFIXES, *_READERS])
        raise InvalidInput(f"cannot tell the format of {name}: its name must end in one of {known}")


def _writer(path: Path) -> Writer:
    """Return the writer for a path, having checked what can be checked before any work."""
    entry_name = path.stem if path.stem.lower().endswith(".json") else f"{path.stem}.json"
    writers: dict[str, Writer] = {
        ".json": write_json,
        ".zip": partial(write_zip, entry_name=entry_name),
        ".parquet": write_geoparquet,
        ".geoparquet": write_geoparquet,
        ".gpkg": write_geopackage,
        ".geojson": write_geojson,
        ".nt": write_ntriples,
    }
    if path.suffix.lower() not in writers:
        known = ", ".join(writers)
        raise InvalidInput(f"cannot write {path.name}: its name must end in one of {known}")
    if not path.parent.is_dir():
        raise InvalidInput(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_dir():
        raise InvalidInput(f"cannot write {path}: it is a folder")
    if not os.access(path.parent, os.W_OK):
        raise InvalidInput(f"cannot write {path}: its folder is not writable")
    return writers[path.suffix.lower()]


@contextmanager
def _open_finished(
    path: Path, bounds: Area | None, highway_types: Collection[str] | None, progress: Progress
) -> Iterator[GraphStream]:
    with ExitStack() as stack:
        try:
            path.open("rb").close()
        except OSError as error:
            raise InvalidInput(f"cannot read {path}: {error.strerror}") from None
        try:
            stream = stack.enter_context(_READERS[path.suffix.lower()](path, progress))
        except InvalidInput as error:
            raise type(error)(f"cannot read {path.name}: {error}") from None
        except OSError as error:
            raise GraphiumError(f"cannot sort {path.name} in {gettempdir()}: {error}") from error
        if bounds is not None or highway_types is not None:
            stream = replace(
                stream,
                metadata=stream.metadata.replace(segments_count=-1, covered_area=None),
                batches=_selected(path, stream, bounds, highway_types),
            )
        yield stream


def _selected(
    path: Path, stream: GraphStream, bounds: Area | None, highway_types: Collection[str] | None
) -> Iterator[pa.RecordBatch]:
    # The readers of finished graphs keep their batches on disk, and can give them twice.
    for batch in subset(lambda: stream.batches, within(bounds, highway_types)):
        if not len(batch):
            raise InvalidInput(f"no segment of {path.name} is within the bounds and highway types")
        yield batch
