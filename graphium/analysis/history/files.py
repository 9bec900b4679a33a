"""Files of events, in CSV or JSON Lines, which may be packed with gzip and may grow."""

import gzip
import io
import zlib
from pathlib import Path

from xxhash import xxh3_128_digest

from graphium.analysis.history.records import Parser, document, events_of, lines_of
from graphium.analysis.history.sheets import HEADER_KEYS, csv_events
from graphium.analysis.history.source import Source
from graphium.errors import InvalidInput
from graphium.formats.user_tables.csv import read_sheet
from graphium.formats.user_tables.encodings import unless_unicode
from graphium.store.folders import Stamp, stamp

TABLES, LINES = (".csv", ".tsv"), (".jsonl", ".ndjson")
_GRAPHS = (".parquet", ".geoparquet", ".zip", ".gpkg", ".geojson")
_NO_HISTORY = "it is one graph, with no history: import it as a version, and name that graph"


class EventFile(Source):
    """While a file grows, its last line counts only once it has ended."""

    def __init__(
        self, path: Path, parser: Parser | None, grows: bool, encoding: str | None = None
    ) -> None:
        super().__init__()
        self._path, self._parser, self._grows = path, parser, grows
        self._encoding = encoding
        self._suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self._stamp: Stamp | None = None
        self._read = 0, b""
        """How many bytes of lines have been read, and their hash."""

    def poll(self) -> None:
        if (found := stamp(self._path)) and found == self._stamp:
            return
        try:
            if self._suffix in _GRAPHS:
                raise InvalidInput(_NO_HISTORY)
            data = self._path.read_bytes()
            self._take(_unpacked(data) if self._path.suffix.lower() == ".gz" else data)
        except OSError as error:
            raise InvalidInput(f"cannot read {self._path}: {error.strerror}") from None
        except InvalidInput as error:
            raise type(error)(f"cannot read {self._path.name}: {error}") from error.__cause__
        self._stamp = found

    def _take(self, data: bytes) -> None:
        if self._suffix == ".json":
            if b'"graphVersionMetadata"' in data:
                raise InvalidInput(_NO_HISTORY)
            self.events = events_of(document(data).records, self._parser, self.times)
            return
        if self._grows and not (data := data[: data.rfind(b"\n") + 1]):
            return
        if self._suffix in TABLES or not (self._suffix in LINES or self._parser):
            sheet = read_sheet(io.BytesIO(data), HEADER_KEYS, self._encoding)
            self.events = csv_events(sheet, self._parser, self.times)
            if not self._encoding and (taken := unless_unicode(sheet.style.encoding)):
                self.remark = f"{self._path.name} was read as {taken} (see --encoding)"
            return
        size, digest = self._read
        if xxh3_128_digest(data[:size]) == digest:
            lines = lines_of(data[size:], data.count(b"\n", 0, size) + 1)
            self._add(events_of(lines, self._parser, self.times))
        else:
            self.events = events_of(lines_of(data), self._parser, self.times)
        self._read = len(data), xxh3_128_digest(data)


def _unpacked(packed: bytes) -> bytes:
    chunks, source = [], io.BytesIO(packed)
    try:
        with gzip.GzipFile(fileobj=source) as file:
            while chunk := file.read1(1 << 20):
                chunks.append(chunk)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        fault = "cut short" if isinstance(error, EOFError) else "damaged or not gzip"
        line = sum(chunk.count(b"\n") for chunk in chunks) + 1
        raise InvalidInput(f"it is {fault}, at offset {source.tell()} in line {line}") from None
    return b"".join(chunks)
