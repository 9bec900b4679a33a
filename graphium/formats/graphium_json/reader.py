"""Reading Graphium JSON, plain or zipped, in bounded memory."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO

import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.formats.field_names import METADATA_KEY, SEGMENT_TYPES, Members
from graphium.formats.graphium_json.blocks import Blocks
from graphium.formats.graphium_json.columns import to_batch
from graphium.formats.graphium_json.records import decode, parse
from graphium.formats.validation import Admitted, admit, checked_metadata
from graphium.graph.schema import OPTIONAL
from graphium.graph.stream import GraphStream
from graphium.models.versions import Metadata
from graphium.util.file_limits import check_unpacked
from graphium.util.progress import Progress, silent

NOT_GEOJSON = (
    "it is GeoJSON, which is only written: read the OSM, Graphium JSON or GeoParquet file "
    "that it came from"
)
_ENCRYPTED = 0x1


@contextmanager
def read_json(path: Path, progress: Progress = silent) -> Iterator[GraphStream]:
    with path.open("rb") as file, _read(file, path.stat().st_size, progress) as stream:
        yield stream


@contextmanager
def read_zip(path: Path, progress: Progress = silent) -> Iterator[GraphStream]:
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
            entry = _graph_entry(archive, path.stat().st_size)
            file = stack.enter_context(archive.open(entry))
            stream = stack.enter_context(_read(file, entry.file_size, progress))
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
            raise InvalidInput(f"it is cut short, damaged or no zip file ({error})") from None
        yield stream


def _graph_entry(archive: zipfile.ZipFile, size: int) -> zipfile.ZipInfo:
    """Pick the only file, or the only .json file, passing over the hidden ones that macOS adds."""
    files = [
        entry
        for entry in archive.infolist()
        if not entry.filename.endswith("/") and not PurePosixPath(entry.filename).match(".*")
    ]
    if len(files) > 1:
        files = [entry for entry in files if entry.filename.lower().endswith(".json")]
    if len(files) != 1:
        raise InvalidInput(f"it must hold one Graphium JSON file, but holds {len(files)}")
    (entry,) = files
    if entry.header_offset < 0:
        raise zipfile.BadZipFile("its start is missing")
    if entry.flag_bits & _ENCRYPTED:
        raise InvalidInput("it is encrypted: unzip it first")
    # Only these two methods are unpacked in pieces of a bounded size.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInput("it is not compressed with deflate: unzip it first")
    check_unpacked(entry.file_size, size)
    return entry


@contextmanager
def _read(file: IO[bytes], size: int, progress: Progress) -> Iterator[GraphStream]:
    blocks = Blocks(file)
    head, has_array = blocks.head()
    _metadata(parse(head + b"]}" if has_array else head))
    connections, has_optional = 0, False

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal connections, has_optional
        segments = 0
        for block in blocks.items() if has_array else ():
            progress("reading segments", file.tell() / size)
            records, extras = decode(block, segments)
            segments += len(records)
            connections += sum(map(len, filter(None, [record.connection for record in records])))
            has_optional = has_optional or any(
                each.node_tags is not None or each.turn_restrictions is not None for each in records
            )
            if records:
                yield to_batch(records, extras)

    with admit(batches(), progress) as graph:
        metadata = _metadata(parse(head + blocks.tail()))
        _check_counts(metadata, graph, connections)
        yield replace(graph, left_out=() if has_optional else OPTIONAL.names).stream(metadata)


def _check_counts(metadata: Metadata, graph: Admitted, connections: int) -> None:
    """A count above 0 must be right."""
    if 0 < metadata.segments_count != graph.segments:
        raise InvalidInput(
            f"it declares {metadata.segments_count} segments but holds {graph.segments}"
        )
    if 0 < metadata.connections_count != connections:
        raise InvalidInput(
            f"it declares {metadata.connections_count} connections but holds {connections}"
        )


def _metadata(document: Members) -> Metadata:
    """Check a document that lacks its segments, and return its metadata."""
    if "elements" in document or "osm3s" in document:
        raise InvalidInput(
            "it is Overpass JSON, not Graphium JSON: ask Overpass for XML, with [out:xml], "
            "and save that as .osm"
        )
    if "features" in document or "type" in document:
        raise InvalidInput(NOT_GEOJSON)
    if "basesegment" in document:
        raise InvalidInput(
            "it holds only xinfo ('basesegment'), and no geometry to make a graph of"
        )
    types = [key for key, value in document.items() if key != METADATA_KEY and value is not None]
    for key in types:
        if key not in SEGMENT_TYPES or not isinstance(document[key], list):
            raise InvalidInput(
                f"it is not Graphium JSON: its member {key[:50]!r} is neither {METADATA_KEY} "
                f"nor an array named {' or '.join(SEGMENT_TYPES)}"
            )
    if len(types) > 1 or any(document[key] for key in types):
        raise InvalidInput("it has more than one array of segments")
    members = document.get(METADATA_KEY) or {}
    if not isinstance(members, dict) or document.get(METADATA_KEY) == []:
        raise InvalidInput(f"its {METADATA_KEY} is no object")
    return checked_metadata(members | {"type": next(iter(types), None)})
