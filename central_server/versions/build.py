"""Building a version. This runs in a child process and writes only into one folder."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Json, NonNegativeInt

from central_server.versions.writing import Built, Predecessor, with_findings, write_whole
from graphium.errors import InvalidInput
from graphium.formats.graphium_json.xinfo import without_xinfo
from graphium.graph.deltas import Batches
from graphium.graph.geometry.area import parse_area
from graphium.graph.schema import BATCH_ROWS
from graphium.models.base import Model
from graphium.models.versions import (
    RDF,
    ROADS,
    TRIPLES,
    Content,
    ImportReport,
    Manifest,
    Metadata,
    Time,
)
from graphium.rdf import is_rdf
from graphium.rdf.loading import load, totals
from graphium.store.parts import write_part
from graphium.store.unpacked import write_triples_copy
from graphium.util.progress import Progress

# Shapely alone would also take hexadecimals and text after a NUL, and crash on deep collections.
_PLAIN_POLYGON = re.compile(r"POLYGON ?\([-0-9., ()]+")


class ImportOptions(Model):
    override_if_exists: bool = False
    """Replace a version of the same name, which must be INITIAL."""
    edits_count: NonNegativeInt = 0
    """So many of the last files are private edits, which stay on top of all others."""
    bounds: str | None = None
    """Take only the roads that meet an area: GeoJSON, a .poly file's text, or a box."""
    highway_types: str | None = None
    """Take only these values of `highway`, separated by commas."""
    excluded_x_infos: str = ""
    """Leave out a Graphium file's xInfo of these types, separated by commas."""
    keep_source: bool = False
    """Attach the uploaded files to the version."""
    description: str | None = None
    valid_from: Time | None = None
    """By default, the time that the file states, or else the present."""
    tags: Json[dict[str, str]] | None = None
    """A JSON object of strings, added to the metadata's tags."""


@dataclass(frozen=True)
class BuildResult:
    source_metadata: Metadata
    """What the inputs say of themselves."""
    base: Built
    data_time: int | None = None
    """What the headers of OSM files say, apart from private edits."""


@dataclass(frozen=True)
class Import:
    graph: str
    version: str
    inputs: list[Path]
    options: ImportOptions

    @property
    def kind(self) -> str:
        return RDF if any(is_rdf(path.name) for path in self.inputs) else ROADS

    @property
    def against(self) -> str | None:
        """The digest of the version that it changes, if it is not complete in itself."""
        return None

    @property
    def unless_known(self) -> bool:
        """Whether it is to make no version if an earlier one has the same rows."""
        return False

    @property
    def file_names(self) -> list[str]:
        return [path.name for path in self.inputs]

    def build(self, folder: Path, previous: Predecessor | None, progress: Progress) -> BuildResult:
        if self.kind == RDF:
            return _build_triples(self.inputs, self.options, folder, progress)
        return _build_roads(self.inputs, self.options, folder, previous, progress)


def _build_roads(
    inputs: list[Path],
    options: ImportOptions,
    folder: Path,
    previous: Predecessor | None,
    progress: Progress,
) -> BuildResult:
    # Loaded late, since an import of converted rows needs no converter.
    from graphium.conversion import open_graph
    from graphium.osm.input.headers import data_time
    from graphium.osm.input.truncation import unused_node_percent

    area = parse_area(options.bounds) if options.bounds else None
    types = options.highway_types.replace(",", " ").split() if options.highway_types else None
    try:
        with open_graph(
            inputs,
            bounds=area,
            highway_types=types,
            edits_count=options.edits_count,
            progress=progress,
        ) as graph:
            batches = graph.batches
            if excluded := options.excluded_x_infos.replace(",", " ").split():
                batches = (without_xinfo(batch, excluded) for batch in batches)
            built = write_whole(_then_indexing(batches, progress), folder, previous)
    except InvalidInput as error:
        message = str(error)
        for path in inputs:  # users know their files by name, not by where the upload put them
            message = message.replace(str(path), path.name)
        raise type(error)(message) from None
    unused = [unused_node_percent(path) for path in inputs if path.suffix.lower() == ".pbf"]
    if stated := _polygon(graph.metadata.covered_area):
        built = replace(built, content=built.content.replace(covered_area=stated))
    built = with_findings(built, graph.findings, max(unused, default=None))
    upstream = inputs[: len(inputs) - options.edits_count]
    return BuildResult(graph.metadata, built, data_time(upstream))


def _then_indexing(batches: Batches, progress: Progress) -> Batches:
    yield from batches
    progress("indexing", None)


def _build_triples(
    inputs: list[Path], options: ImportOptions, folder: Path, progress: Progress
) -> BuildResult:
    if not all(is_rdf(path.name) for path in inputs):
        raise InvalidInput("RDF and roads cannot be in one version: import them as two graphs")
    if options.bounds or options.highway_types or options.excluded_x_infos:
        raise InvalidInput("bounds, highway types and xInfo types are for roads, not for RDF")
    triples = load(inputs, progress)
    progress("writing", None)
    part = write_part(triples.to_batches(BATCH_ROWS), folder / "version.parquet")
    write_triples_copy(triples, folder / "version.arrow")
    manifest = Manifest(kind=RDF, parts={TRIPLES: part})
    content = Content(manifest=manifest, segments_count=0, connections_count=0)
    report = ImportReport(
        segments=0, connections=0, kilometres=0, classes=[], findings=[], rdf=totals(triples)
    )
    built = Built(folder / "version.parquet", folder / "version.arrow", content, report)
    return BuildResult(Metadata(source="RDF", type=RDF), built)


def _polygon(wkt: str | None) -> str | None:
    """Return a file's own covered area, if it is a polygon in plain decimals."""
    if not wkt or not _PLAIN_POLYGON.fullmatch(wkt):
        return None
    import shapely

    polygon = shapely.from_wkt(wkt, on_invalid="ignore")
    return wkt if polygon and shapely.box(-180, -90, 180, 90).covers(polygon.envelope) else None
