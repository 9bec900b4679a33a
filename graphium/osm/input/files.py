"""Telling what an OSM file is, and refusing one that is damaged or would swamp the machine."""

import bz2
import gzip
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import IO
from xml.parsers import expat

from graphium.errors import GraphiumError, InvalidInput, Unavailable
from graphium.osm.input import dialects, pbf
from graphium.util.file_limits import check_unpacked

_CHUNK_BYTES, _HEADER_BYTES = 1 << 20, 4096
_UNPACKERS: dict[str, Callable[[Path], BufferedIOBase]] = {
    ".gz": gzip.GzipFile,
    ".bz2": bz2.BZ2File,
}
_O5M_END = b"\xfe"
_SIGNS_OF_A_CUT = ("no element found", "unclosed token", "partial character", "end of file")

# Each suffix with the name that osmium has for its format.
_FORMATS = {
    ".pbf": "pbf",
    ".o5m": "o5m",
    ".o5c": "o5c",
    **{
        f".{suffix}{packing}": encoding
        for suffix, encoding in [("osm", "osm"), ("xml", "osm"), ("osc", "osc"), ("osh", "osh")]
        for packing in ["", ".gz", ".bz2"]
    },
}

SUFFIXES = tuple(_FORMATS)
"""How the names of OSM files end, in lower case."""


@dataclass(frozen=True)
class OsmFile:
    path: Path
    format: str
    copy: IO[bytes] | None = None
    """The content as plain XML, where osmium cannot be trusted with the file as it is."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def is_xml(self) -> bool:
        return self.format in ("osm", "osc")

    def xml(self) -> Iterator[bytes]:
        """Yield the content of an XML file, unpacked."""
        with ExitStack() as stack:
            yield from _chunks(self.copy or stack.enter_context(self.path.open("rb")))


def format_of(path: Path) -> str | None:
    return next((known for end, known in _FORMATS.items() if path.name.lower().endswith(end)), None)


def start_of(path: Path) -> bytes:
    """Return enough of an XML file, unpacked, to hold its header."""
    unpack = _UNPACKERS.get(path.suffix.lower())
    with unpack(path) if unpack else path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def examine(path: Path, copies: ExitStack, *, history: bool = False) -> OsmFile:
    """Check all that can be checked of a file before osmium reads it.

    If the file has to be rewritten, the copy lasts until `copies` is closed.
    """
    name, encoding = path.name.lower(), format_of(path)
    try:
        if path.is_dir():
            raise InvalidInput(f"{path} is a folder, not an OSM file")
        if path.stat().st_size == 0:
            raise InvalidInput(f"{path.name} is empty")
        if encoding is None:
            raise InvalidInput(
                f"{path.name} is not named like an OSM file: "
                "use .osm.pbf, .osm, .osm.gz, .osm.bz2, .o5m or .osc"
            )
        if not history and (encoding == "osh" or name.endswith(".osh.pbf")):
            raise history_refusal(path.name)
        if encoding == "pbf":
            _check_pbf(path)
        elif encoding.startswith("o5"):
            _check_o5m(path)
        else:
            return OsmFile(path, encoding, _plain_xml(path, copies))
        return OsmFile(path, encoding)
    except FileNotFoundError:
        raise InvalidInput(f"{path} does not exist") from None
    except EOFError:
        raise _cut_short(path.name) from None
    except (OSError, zlib.error, expat.ExpatError) as error:
        raise unreadable(path.name, error) from None


def unreadable(name: str, error: Exception) -> GraphiumError:
    """Return the error to raise for one that came from reading a file."""
    cause = str(error)[:200]
    if "No space left" in cause:
        return Unavailable(f"{tempfile.gettempdir()} is full: make room or set TMPDIR")
    if "Unicode codepoint" in cause:
        return InvalidInput(f"{name} is damaged: it holds text that is not UTF-8")
    if any(sign in cause for sign in _SIGNS_OF_A_CUT):
        return InvalidInput(f"{name} is cut short or is no OSM file: {cause}")
    return InvalidInput(f"{name} cannot be read as an OSM file: {cause}")


def _cut_short(name: str) -> InvalidInput:
    return InvalidInput(f"{name} is cut short: fetch or copy it again")


def history_refusal(name: str, evidence: str = "") -> InvalidInput:
    return InvalidInput(
        f"{name} is a history file{evidence}, not one state of the map: "
        "choose a time with `graphium convert --at 2016-08-01`"
    )


def _check_pbf(path: Path) -> None:
    size, unpacked = path.stat().st_size, 0
    for block in pbf.blocks(path):
        unpacked += block.unpacked_size()
        check_unpacked(unpacked, size, path.name)
        if not block.has_sound_text():
            raise InvalidInput(f"{path.name} is damaged: it holds text that is not UTF-8")


def _check_o5m(path: Path) -> None:
    with path.open("rb") as file:
        if b"o5" not in file.read(7):
            raise InvalidInput(f"{path.name} is not an o5m file")
        file.seek(-1, os.SEEK_END)
        if file.read() != _O5M_END:
            raise _cut_short(path.name)


def _plain_xml(path: Path, copies: ExitStack) -> IO[bytes] | None:
    """Return an unpacked copy in standard form, or None if the file is both already.

    osmium could unpack it too, but sets no limit, and loses the end of a bzip2 file that was
    packed in parallel.
    """
    unpack = _UNPACKERS.get(path.suffix.lower())
    if unpack is None:
        xml: IO[bytes] = copies.enter_context(path.open("rb"))
    else:
        xml, size = scratch_file(copies), path.stat().st_size
        with unpack(path) as packed:
            while chunk := packed.read(_CHUNK_BYTES):
                xml.write(chunk)
                check_unpacked(xml.tell(), size, path.name)
    if not dialects.may_be_dialect(_chunks(xml)):
        return None if unpack is None else xml

    standard = scratch_file(copies)
    remark = dialects.standardise(_chunks(xml), standard)
    if "error" in remark:
        raise InvalidInput(f"{path.name} is an incomplete Overpass answer: {remark[:200]}")
    return standard


def scratch_file(stack: ExitStack) -> IO[bytes]:
    """Return a temporary file without a name, of which even a kill leaves nothing."""
    return stack.enter_context(tempfile.TemporaryFile())


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    while chunk := file.read(_CHUNK_BYTES):
        yield chunk
