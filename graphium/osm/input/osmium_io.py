"""Running osmium over a file: its header, its objects as OPL text, and its nodes' locations."""

import ctypes
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import islice
from typing import IO, Any

import osmium
from osmium.osm import NODE, NOTHING

from graphium.graph.geometry.polylines import Box
from graphium.osm.input import opl, pbf
from graphium.osm.input.files import OsmFile, unreadable
from graphium.util.progress import Progress

_PIECES_PER_TEXT = 32


def read_header(file: OsmFile) -> tuple[osmium.io.Header, bool]:
    """Return the header, and whether the file declares itself as changes or history."""
    with _osmium_errors(file), osmium.io.Reader(_whole(file), NOTHING) as reader:
        header = reader.header()
    return header, header.has_multiple_object_versions or file.format in ("osc", "o5c")


def box_of(header: osmium.io.Header) -> Box | None:
    low, high = header.box().bottom_left, header.box().top_right
    return (low.x, low.y, high.x, high.y) if header.box().valid() else None


def location_recorder(location_file: IO[bytes]) -> Any:
    index = osmium.index.create_map(f"sparse_file_array,{_path_of(location_file)}")
    recorder = osmium.NodeLocationsForWays(index)
    recorder.apply_nodes_to_ways = False
    return recorder


def record_locations(file: OsmFile, location_file: IO[bytes]) -> Box | None:
    """Fill a file with the locations of all nodes, and return the header's box."""
    with _osmium_errors(file), osmium.io.Reader(_whole(file), NODE) as reader:
        box = box_of(reader.header())
        osmium.apply(reader, location_recorder(location_file))
    return box


def read_opl(
    file: OsmFile,
    handlers: Iterable[Any],
    progress: Progress,
    located_ways: bool = False,
    dated: bool = False,
) -> Iterator[opl.Block]:
    """Yield the objects that pass the handlers."""
    metadata = "version+timestamp" if dated else "version"
    options = f"add_metadata={metadata},locations_on_ways={str(located_ways).lower()}"
    threads, pieces = osmium.io.ThreadPool(), _pieces(file)
    progress(f"reading {file.name}", None)
    while True:
        with tempfile.TemporaryFile() as text:
            target, count = osmium.io.File(_path_of(text), f"opl,{options}"), 0
            with _osmium_errors(file), _writing(target) as writer:
                # osmium holds the interpreter's lock, so other threads run only between pieces.
                for source, share in islice(pieces, _PIECES_PER_TEXT):
                    with osmium.io.Reader(source, thread_pool=threads) as reader:
                        osmium.apply(reader, *handlers, writer)
                    progress(f"reading {file.name}", share)
                    count += 1
            text.seek(0)
            yield from opl.read_blocks(text, dated)
        if count < _PIECES_PER_TEXT:
            return


def opl_writer(target: IO[bytes]) -> AbstractContextManager[osmium.SimpleWriter]:
    """Write objects with all their metadata."""
    return _writing(osmium.io.File(_path_of(target), "opl"))


@contextmanager
def _writing(target: osmium.io.File) -> Iterator[osmium.SimpleWriter]:
    writer = osmium.SimpleWriter(target, overwrite=True)

    def close() -> None:
        try:
            writer.close()
        except Exception:
            # The destructor of a writer that has failed aborts the process, so it must never run.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(writer))
            raise

    try:
        yield writer
    except BaseException:
        with suppress(Exception):
            close()
        raise
    close()


def _pieces(file: OsmFile) -> Iterator[tuple[osmium.io.File | osmium.io.FileBuffer, float]]:
    if file.format != "pbf":
        yield _whole(file), 1.0
        return
    for piece, share in pbf.pieces(file.path):
        yield osmium.io.FileBuffer(piece, "pbf"), share


def _whole(file: OsmFile) -> osmium.io.File:
    if file.copy is not None:
        file.copy.seek(0)
        file.copy.flush()
        return osmium.io.File(_path_of(file.copy), file.format)
    # An absolute path cannot be taken for a URL, which osmium would fetch.
    return osmium.io.File(file.path.absolute(), file.format)


def _path_of(nameless: IO[bytes]) -> str:
    return f"/dev/fd/{nameless.fileno()}"


@contextmanager
def _osmium_errors(file: OsmFile) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise unreadable(file.name, error) from None
