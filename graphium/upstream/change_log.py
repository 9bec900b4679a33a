"""The changes that a feed has made since its copy's PBF file was written, as one file of OPL.

The log keeps whole objects, so unlike the map store it does not depend on the rules of a release.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path
from typing import IO, Self

import numpy as np
import osmium
import xxhash

from graphium.osm.input.extract import Extract, read_whole
from graphium.osm.input.files import OsmFile
from graphium.util.atomic import flush
from graphium.util.progress import silent

_READ_BYTES = 1 << 18
_LINES_PER_BUFFER = 1 << 16


@dataclass(frozen=True)
class ChangeLog:
    """Of the lines about one object, the last counts. Bytes past `size` are from a killed run."""

    path: Path
    size: int = 0

    def checksum(self) -> str:
        """Return that of as many of the bytes as the file has."""
        checksum = xxhash.xxh3_128()
        with suppress(FileNotFoundError):
            for chunk in self._chunks(0):
                checksum.update(chunk)
        return checksum.hexdigest()

    def extended(self, lines: Iterable[bytes]) -> Self:
        with self.path.open("ab") as file:
            file.truncate(self.size)
            file.writelines(lines)
        flush(self.path)
        return replace(self, size=self.path.stat().st_size)

    def read(self, start: int, scratch: IO[bytes]) -> Extract:
        """Return the objects from a byte on, in the log's order."""
        scratch.writelines(self._chunks(start))
        return read_whole(OsmFile(self.path, "opl", scratch), silent)

    def apply(self, source: Path, target: Path, header: osmium.io.Header) -> None:
        """Write a sorted map with the changes made."""
        changes, lines = osmium.MergeInputReader(), self._last_lines()
        while buffer := b"".join(islice(lines, _LINES_PER_BUFFER)):
            changes.add_buffer(buffer, "opl")
        with osmium.io.Reader(source) as reader:
            writer = osmium.io.Writer(osmium.io.File(target), header)
            changes.apply_to_reader(reader, writer, False)
            writer.close()

    def _last_lines(self) -> Iterator[bytes]:
        """osmium would go by versions, which fall when an object returns to an extract."""
        self.extended([])
        with self.path.open("rb") as file:
            objects = (int(line[1 : line.index(b" ")]) * 3 + b"nwr".index(line[0]) for line in file)
            keys = np.fromiter(objects, np.int64)
            is_last = np.zeros(len(keys), np.bool_)
            is_last[::-1][np.unique(keys[::-1], return_index=True)[1]] = True
            file.seek(0)
            yield from compress(file, is_last)

    def _chunks(self, start: int) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(start)
            while chunk := file.read(min(_READ_BYTES, self.size - file.tell())):
                yield chunk


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
