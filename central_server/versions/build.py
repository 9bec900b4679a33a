"""The heavy steps of jobs. Each runs in a process of its own and writes only into one folder."""

import pickle
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from central_server.derived.comparison_steps import Comparison, examine
from graphium.checks.settings import CheckSettings
from graphium.conversion import open_graph
from graphium.errors import InvalidInput
from graphium.formats.graphium_json.xinfo import count_connections, without_xinfo
from graphium.graph.geometry.area import parse_area
from graphium.graph.lineage import trace
from graphium.graph.report import Tally
from graphium.graph.schema import BATCH_ROWS
from graphium.graph.views import Selection
from graphium.models.api import View
from graphium.models.versions import (
    RDF,
    SEGMENTS,
    TRIPLES,
    Content,
    Finding,
    ImportReport,
    Manifest,
    Metadata,
)
from graphium.osm.input.truncation import unused_node_percent
from graphium.rdf.loading import load, totals
from graphium.store.mapped import write_mapped
from graphium.store.parts import read_part, write_part
from graphium.store.unpacked import Unpacked, copy_writer, write_triples_copy
from graphium.util.atomic import replacing
from graphium.util.progress import Progress


@dataclass(frozen=True)
class Built:
    """A version or one view of it, not yet stored."""

    path: Path
    content: Content
    report: ImportReport


Made = tuple[Metadata, Built, Path]
"""What the inputs say of themselves, their graph, and its unpacked copy."""

LINEAGE, _RECEIPT = "version.lineage", "version.pickle"

_POINT = r"-?[0-9]{1,3}(?:\.[0-9]+)? -?[0-9]{1,2}(?:\.[0-9]+)?"
_RING = rf"\({_POINT}(?:, ?{_POINT}){{3,}}\)"
_POLYGON = re.compile(rf"POLYGON ?\({_RING}(?:, ?{_RING})*\)")


def build_version(
    inputs: list[Path],
    edits_count: int,
    bounds: str | None,
    highway_types: list[str] | None,
    excluded_xinfo: list[str],
    folder: Path,
    progress: Progress,
) -> Made:
    area = parse_area(bounds) if bounds else None
    try:
        with open_graph(
            inputs,
            bounds=area,
            highway_types=highway_types,
            edits_count=edits_count,
            progress=progress,
        ) as graph:
            batches = graph.batches
            if excluded_xinfo:
                batches = (without_xinfo(batch, excluded_xinfo) for batch in batches)
            stated = _polygon(graph.metadata.covered_area)
            with copy_writer(folder / "version.arrow") as add:
                built = _write(batches, graph.findings, folder / "version.parquet", stated, add)
                progress("indexing", None)
    except InvalidInput as error:
        message = str(error)
        for path in inputs:  # users know their files by name, not by where the upload put them
            message = message.replace(str(path), path.name)
        raise type(error)(message) from None
    unused = [unused_node_percent(path) for path in inputs if path.suffix.lower() == ".pbf"]
    report = built.report.replace(unused_node_percent=max(unused, default=None))
    return graph.metadata, replace(built, report=report), folder / "version.arrow"


def build_triples(inputs: list[Path], folder: Path, progress: Progress) -> Made:
    triples = load(inputs, progress)
    progress("writing", None)
    part = write_part(triples.to_batches(BATCH_ROWS), folder / "version.parquet")
    write_triples_copy(triples, folder / "version.arrow")
    manifest = Manifest(kind=RDF, parts={TRIPLES: part})
    content = Content(manifest=manifest, segments_count=0, connections_count=0)
    report = ImportReport(
        segments=0, connections=0, kilometres=0, classes=[], findings=[], rdf=totals(triples)
    )
    built = Built(folder / "version.parquet", content, report)
    return Metadata(source="RDF", type=RDF), built, folder / "version.arrow"


def build_and_examine(
    build: Callable[[Progress], Made],
    current: Path,
    settings: CheckSettings,
    folder: Path,
    progress: Progress,
) -> tuple[Made, Comparison]:
    """Go on to compare with the current version, and leave the lineage in the folder."""
    made = build(progress)
    with replacing(folder / _RECEIPT) as draft:
        draft.write_bytes(pickle.dumps(made))
    progress("comparing with the current version", None)
    write_mapped(trace(Unpacked(current).table, Unpacked(made[2]).table), folder / LINEAGE)
    return made, examine(settings, current, made[2], folder / LINEAGE, progress)


def salvage(folder: Path) -> Made | None:
    """Return the version that a process had built before its comparison failed or killed it."""
    receipt = folder / _RECEIPT
    made: Made | None = pickle.loads(receipt.read_bytes()) if receipt.exists() else None
    return made


def build_view(view: View, base: Path, digest: str, target: Path, progress: Progress) -> Built:
    progress(f"selecting view {view.name}", None)
    selection = Selection(where=view.where, area=view.area)
    return _write(selection.apply(lambda: read_part(base, digest)), [], target)


def _polygon(wkt: str | None) -> str | None:
    """Return a file's own covered area, if it is a polygon in plain decimals."""
    return wkt if wkt and _POLYGON.fullmatch(wkt) else None


def _write(
    batches: Iterable[pa.RecordBatch],
    findings: list[Finding],
    path: Path,
    covered_area: str | None = None,
    also: Callable[[pa.RecordBatch], None] = lambda batch: None,
) -> Built:
    tally, connections = Tally(), []

    def counted(batch: pa.RecordBatch) -> pa.RecordBatch:
        connections.append(count_connections(batch))
        return batch

    part = write_part(map(counted, tally.watch(batches)), path, also=also)
    report = tally.report(findings)
    content = Content(
        manifest=Manifest(parts={SEGMENTS: part}),
        segments_count=report.segments,
        connections_count=sum(connections),
        covered_area=covered_area or tally.covered_area,
    )
    return Built(path, content, report)
